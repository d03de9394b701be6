/* Draws the rows in memory as columns that fit the screen. */
#pragma once

#include "ui/model/pager.h"
#include "ui/panes/screen_map.h"

/* The page must have rows. Draws in the map's table area, and scrolls so that the cursor is in view. */
void grid_draw(struct pager *pager, struct screen_map *map);
/* The name of the column `step` places from the sorted one, in the screen's order; NULL if there is none. */
const char *grid_column_beside_sort(const struct pager *pager, int step);
/* Whether a column has values only when events stand side by side. */
bool grid_compares_events(const char *column);
