/* The rows of one view under one filter, in whatever columns and order are asked for. It reads the store only
 * for what its earlier results cannot give: a new measure, or in a long table a new order or a far row. For
 * one thread at a time. */
#pragma once

#include "store/cache/projection.h"
#include "store/table/page.h"

struct cached_table {
    struct session *session;       /* held */
    VEC(struct result_set *) sets; /* least recently used first */
    struct projection projection;  /* of the last query */
    char *layout;                  /* that query's columns and order, as text */
    atomic_bool reads_store;       /* for another thread to watch */
};

/* What all the queries of one cached table have in common. The caller frees it. */
char *cached_table_key(const struct query *query);
struct cached_table *cached_table_create(struct session *session);
/* For cache_put. Accepts NULL. */
struct cache_item cached_table_item(struct cached_table *cached);

/* Call before the three that follow, and give them the same query. `index` and `anchor` are as for
 * result_set_read. Other columns or another order end the life of earlier pages. */
bool cached_table_select(struct cached_table *cached, const struct query *query, uint64_t index,
                         const uint64_t *anchor, struct progress *progress, struct error *error);
/* Up to `count` rows around one. The page only borrows its table: free it with cached_table_free_page. */
bool cached_table_page(struct cached_table *cached, const struct query *query, uint64_t index, size_t count,
                       struct page *page, struct progress *progress, struct error *error);

struct row_finding {
    const char *text; /* see row_search.h */
    uint64_t index;   /* where to start, and then what was found */
    bool skips_first, backwards;
    bool found, wrapped;
};

/* The row at the start must have been read. */
bool cached_table_search(struct cached_table *cached, const struct query *query, struct row_finding *finding,
                         struct progress *progress, struct error *error);
/* Gives the sink up to `count` of the rows that have been read, those nearest to one first. */
bool cached_table_visit(const struct cached_table *cached, uint64_t index, size_t count, row_sink *sink,
                        void *context, struct error *error);

static inline void cached_table_free_page(struct page *page)
{
    page->table = NULL;
    page_free(page);
}
