/* The views, each defined once. The screen, reports and exports only render the table that a view makes. */
#pragma once

#include "base/error.h"

enum view_rows {
    ROWS_GROUPS,
    ROWS_SAMPLES,
    ROWS_HEALTH,
    ROWS_SNAPSHOTS,
};

/* Lists are of column names, separated by commas. */
struct view {
    const char *name, *title;
    const char *help; /* what a row is */
    enum view_rows rows;
    int key; /* that shows it in the explorer, or 0 */
    const char *keys;
    const char *only; /* a filter that always applies */
    const char *columns;
    const char *screen; /* the order on screen, most useful first; the other columns follow */
    const char *sort;
    const char *drill; /* the view that Enter leads to */
    const char *empty; /* what to record instead, if a capture with samples leaves it empty */
};

/* Whether its rows are about the whole capture, whatever the filter. */
static inline bool view_is_listing(const struct view *view)
{
    return view->rows >= ROWS_HEALTH;
}

/* Counts from 0, the default; NULL past the last. */
const struct view *view_at(size_t index);
const struct view *view_find(const char *name, struct error *error);
/* What --group-by makes; the query brings the keys. */
const struct view *view_grouped(void);
