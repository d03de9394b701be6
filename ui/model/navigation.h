/* Moving between views, filters and orders, and back. */
#pragma once

#include "ui/model/pager.h"
#include "ui/model/standing_diff.h"

struct navigation {
    struct view_state current;
    VEC(struct view_state) history;       /* the screens that Esc returns to, oldest first */
    VEC(struct view_state) saved_layouts; /* each visited view's last columns and order */
    struct pager *pager;                  /* of `current`; reset whenever that would give other rows */
    struct standing_diff diff;
    uint64_t moves; /* counts the changes of view and of filter */
};

void navigation_begin(struct navigation *navigation, struct pager *pager, const struct query *query);
void navigation_free(struct navigation *navigation);

/* Makes the present screen one that Esc returns to. */
void navigation_push(struct navigation *navigation);
/* False if there is nowhere to go back to. */
bool navigation_back(struct navigation *navigation);
/* The settings stay. */
void navigation_go(struct navigation *navigation, const struct query *query);
/* The filter stays too, and a standing diff. `group_by` goes with groups_view, and is otherwise NULL. */
void navigation_show(struct navigation *navigation, const struct view *view, const char *group_by);
/* Appends the filter that selects, in another view, the samples on screen. */
void navigation_filter_for(const struct navigation *navigation, const struct view *view,
                           struct filter *filter);
/* Takes over the filter. */
void navigation_filter(struct navigation *navigation, struct filter filter);
/* Sorting by the same column again reverses the order. */
void navigation_sort(struct navigation *navigation, const char *column);
/* NULL for the view's own. They apply at once; false if they cannot be saved for later runs. */
bool navigation_choose_columns(struct navigation *navigation, const char *list, struct error *error);
/* Reads the same rows again, because they are to be shown otherwise. */
void navigation_reread(struct navigation *navigation);
/* Shows the samples behind the selected row in a view; for NULL, in the one that the row leads to. False if
 * there is no row, or no such view. */
bool navigation_open_row(struct navigation *navigation, const struct view *view);
/* From the types or fields view, draws the whole of the row's type. False if that has no members. */
bool navigation_open_layout(struct navigation *navigation);
