/* A view of a store under a filter, as rows of typed cells in a set order. Every view is read the same way,
 * whole or a window at a time, in bounded memory.
 *
 * A row is words: its sort key, then a bit for each column that has a value, then the cells. A key stays
 * good for any table made from the same query and store. */
#pragma once

#include "base/names.h"
#include "store/groups.h"
#include "store/sorter.h"
#include "store/views.h"

enum direction {
    NATURAL, /* amounts largest first, all else smallest first */
    ASCENDING,
    DESCENDING,
};

/* Strings are lists of column names; NULL means the view's own. */
struct query {
    const struct view *view;
    const char *group_by; /* with view_grouped() */
    const struct filter *filter;
    const char *columns;
    bool all_columns; /* every other column that the view can have follows those */
    const char *sort;
    enum direction direction;
};

struct table_column {
    struct heading heading;
    bool is_measure;
    unsigned id;  /* an enum measure, an enum column, or the place among a listing's columns */
    bool lacking; /* no sample of the capture has it */
};

enum {
    TABLE_COLUMNS = 48
};

struct table {
    const struct view *view;
    struct filter filter;
    struct grouping grouping;
    struct table_column columns[TABLE_COLUMNS];
    size_t chosen; /* columns that the query named, or the view's own */
    size_t count;  /* with those that follow */
    bool own_columns;
    size_t sort; /* TABLE_COLUMNS for the rows' own order */
    bool descending;
    size_t key_words, row_words;
    struct store *store;
    struct names texts[TABLE_COLUMNS]; /* of columns whose texts are not the store's */
};

struct totals {
    uint64_t rows;    /* in the whole table */
    uint64_t before;  /* rows that the window passed over to reach its start */
    uint64_t samples; /* that the rows stand for */
};

/* Needs no store, so that a mistake in a query shows before a long import. */
struct table *table_create(const struct query *query, struct error *error);
void table_destroy(struct table *table);
/* Call once, before reading. The table holds the store from then on. */
void table_attach(struct table *table, struct store *store);
/* Call once. `totals` and the columns' texts are ready before the first row reaches the sink. */
bool table_read(struct table *table, const struct window *window, row_sink *sink, void *context,
                struct totals *totals, struct progress *progress, struct error *error);
/* TABLE_COLUMNS if the table has no such column. */
size_t table_find(const struct table *table, const char *name);

static inline bool table_has(const struct table *table, const uint64_t *row, size_t column)
{
    return row[table->key_words] >> column & 1;
}

static inline uint64_t table_cell(const struct table *table, const uint64_t *row, size_t column)
{
    return row[table->key_words + 1 + column];
}
