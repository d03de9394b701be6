/* Keeps a thousand rows around the cursor in memory, however long the table is. The cursor moves freely,
 * and the rows catch up. */
#pragma once

#include "store/cache/cached_table.h"
#include "ui/model/view_state.h"
#include "ui/term/job.h"
#include "ui/term/message.h"

/* A table that is out of the cache. */
struct held_table {
    struct cached_table *cached;
    struct cache_slot slot;
};

/* The owner sets the first three members, and zeroes the rest. */
struct pager {
    struct view_state *state; /* whose rows these are; the pager moves its cursor */
    const struct terminal *terminal;
    struct cache *cache;
    struct page page;       /* no table until the state's first rows have come */
    uint64_t pages;         /* counts those that have been shown */
    struct held_table held; /* that the page is of; the job's while it is busy */
    size_t widths[TABLE_COLUMNS];
    bool stale;           /* the same store would now give other rows */
    struct error stopped; /* why no more is being read; else empty */
    char *search;
    struct job job;
    struct page_fetch {
        struct view_state state;
        struct cached_table *cached; /* the one that is held, or else `next` */
        struct held_table next;
        struct row_finding finding; /* without a search, just the row that is wanted */
        char *search;
        size_t rows;
        struct page page;
        size_t widths[TABLE_COLUMNS];
    } fetch;
};

/* Drops the rows, because the state has changed. */
void pager_reset(struct pager *pager);
/* Takes in rows that have been read, and says how a search ended. */
void pager_collect(struct pager *pager, struct message *message);
/* Starts reading, if the cursor needs other rows or they are not from the newest store. */
void pager_update(struct pager *pager, struct session *newest);
/* Stops a reading that the cursor is waiting for. False if there is none. */
bool pager_cancel(struct pager *pager);
void pager_free(struct pager *pager);
/* For the state's `anchor`, and the caller to free. Until rows have come, it is the one that the state has.
 */
uint64_t *pager_anchor(const struct pager *pager);

/* NULL if that row is not in memory. */
const uint64_t *pager_row_at(const struct pager *pager, uint64_t index);
const uint64_t *pager_row(const struct pager *pager);
/* Whether the table's length is known, or never will be, and no search is about to move the cursor. */
bool pager_is_settled(const struct pager *pager);
/* The same, and the cursor's row is here if there is one. */
bool pager_has_caught_up(const struct pager *pager);
void pager_move(struct pager *pager, int64_t rows);
/* Looks for pager.search from the cursor's row, which must be in memory, and wraps round. */
void pager_search(struct pager *pager, bool backwards, bool skip_this_row);
/* Appends a cell as the screen shows it, which is what `widths` measures: see table_show. */
unsigned pager_show_cell(const struct table *table, const uint64_t *row, size_t column, const char *at_least,
                         struct buffer *out);
/* The heading that goes with such cells. */
const char *pager_title(const struct table *table, size_t column);

/* Whether it is running a query for its first rows, and not just arranging those that it has. */
static inline bool pager_is_querying(const struct pager *pager)
{
    return !pager->page.table && pager->job.busy && pager->fetch.cached->reads_store;
}
