/* Moving between views, filters and orders, and back. */
#pragma once

#include "ui/state.h"

void places_begin(struct explorer *explorer, const struct query *query);
void places_free(struct explorer *explorer);
/* Borrows from the place. */
struct query places_query(const struct place *place);
/* The place's table, with every column that its view can have. */
struct table *places_table(const struct place *place);

/* Makes the present screen one that Esc returns to. */
void places_remember(struct explorer *explorer);
/* False if there is nowhere to go back to. */
bool places_back(struct explorer *explorer);
/* The filter stays. `group_by` goes with view_grouped(), and is otherwise NULL. */
void places_show(struct explorer *explorer, const struct view *view, const char *group_by);
/* Takes over the filter. */
void places_filter(struct explorer *explorer, struct filter filter);
/* Sorting by the same column again reverses the order. */
void places_sort(struct explorer *explorer, const char *column);
/* NULL for the view's own. */
void places_choose_columns(struct explorer *explorer, const char *list);
