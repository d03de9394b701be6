/* The pane under the table: what lies behind the selected row. */
#pragma once

#include "store/cache/row_details.h"
#include "ui/model/pager.h"
#include "ui/panes/calls.h"
#include "ui/panes/ranking.h"
#include "ui/term/dialog.h"

struct detail_content {
    struct session *session; /* held */
    struct row_detail row;
    struct page ranking;
    struct calls_lists calls;
};

/* Where a pane would take a scan, one scan reads those of many rows, if their table suits that. Other panes
 * are read one at a time, and kept in a cache of their own so that they do not crowd out tables. */
struct detail {
    bool hidden, ready;
    bool is_answered; /* what is shown, or the failure, is the request's */
    struct error failure;
    struct {
        uint64_t pages, cursor;
        int columns;
    } place; /* at which the request was made */
    struct detail_request {
        char *key;               /* the rest, as text; NULL without a request */
        struct session *session; /* held */
        struct filter filter;
        struct filter function; /* as callers and callees take it; empty if the pane does not list them */
        const struct view *view;
        bool is_of_many; /* its row_detail is in `rows`, under the next member */
        uint64_t row[1 + GROUP_KEYS_LIMIT];
    } request;
    struct job job;
    bool reads_many; /* the job has `rows`, and otherwise `request`, `reading` and `paths` */
    struct detail_content reading, shown;
    struct cache panes;
    struct cache_slot reading_slot, shown_slot; /* there */
    struct row_details *rows;
    struct cache_slot rows_slot;  /* in the pager's cache */
    char *rows_table, *rows_key;  /* the cached_table_key that they go with, and their own */
    struct path_weights *paths;   /* for lists of calls; of the request's session */
    struct cache_slot paths_slot; /* in the pager's cache */
};

/* Lines, with its title; 0 if it is hidden or there is no room. */
int detail_height(const struct detail *detail, const struct pager *pager);
bool detail_has_charts(const struct session *session);
/* Whether the pane shows more than the row holds. */
bool detail_needs_reading(const struct table *table);
/* `table` may be NULL. */
bool detail_has_nothing_to_chart(const struct table *table);
/* Whether the pane lists the callers and callees of the table's rows. `table` may be NULL. */
bool detail_lists_calls(const struct table *table);
/* Whether it is a row of a layout that no sample touched. */
bool detail_is_unused_part(const struct table *table, const uint64_t *row);
/* Finds the selected row's pane, or starts or takes in its reading. */
void detail_update(struct detail *detail, const struct pager *pager);
void detail_draw(const struct detail *detail, const struct pager *pager, int y, int height);
/* Shows every column of the selected row in full. */
void detail_open_row(struct dialog *dialog, const struct pager *pager);
/* Call after emptying the caches, if the table on screen would now have other panes. */
void detail_reread(struct detail *detail);
void detail_free(struct detail *detail);

static inline bool detail_is_of_cache_line(const struct view *view)
{
    return view->pane == VIEW_PANE_ROW_LINE || view->pane == VIEW_PANE_FILTERED_LINE;
}
