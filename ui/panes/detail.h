/* The pane under the table: what lies behind the selected row. */
#pragma once

#include "store/analysis/breakdown.h"
#include "store/sharing/contention.h"
#include "ui/model/pager.h"
#include "ui/panes/calls.h"
#include "ui/panes/ranking.h"
#include "ui/term/dialog.h"

struct detail {
    bool hidden, ready;
    char *cache_key; /* the view and filter, as text, of what is shown or being read */
    struct job job;
    struct session *session;
    struct filter filter;
    struct filter function; /* as callers and callees take it; empty if the pane does not list them */
    enum view_pane kind;
    const struct ranking *ranking; /* or NULL */
    struct detail_content {
        struct session *session; /* held */
        struct breakdown breakdown;
        struct contention contention;
        struct page targets, ranking;
        struct calls_lists calls;
    } reading, shown;
};

/* Lines, with its title; 0 if it is hidden or there is no room. */
int detail_height(const struct detail *detail, const struct pager *pager);
/* `table` may be NULL. */
bool detail_has_nothing_to_chart(const struct table *table);
/* Whether the pane lists the callers and callees of the table's rows. `table` may be NULL. */
bool detail_lists_calls(const struct table *table);
/* Whether it is a row of a layout that no sample touched. */
bool detail_is_unused_part(const struct table *table, const uint64_t *row);
/* Starts or takes in the reading of the selected row's breakdown. */
void detail_update(struct detail *detail, const struct pager *pager);
void detail_draw(const struct detail *detail, const struct pager *pager, int y, int height);
/* Shows every column of the selected row in full. */
void detail_open_row(struct dialog *dialog, const struct pager *pager);
void detail_free(struct detail *detail);
