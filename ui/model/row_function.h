/* The function that the selected row is about, for the views that are of one function. */
#pragma once

#include "ui/model/pager.h"

/* Whether each row is a function as a whole, rather than a line or a sample in one. */
bool row_function_lists_functions(const struct view *view);
/* Not escaped; NULL if there is no row, or it names none. */
const char *row_function_name(const struct pager *pager);
/* The state's filter, narrowed for annotate, callers or callees to show that function. It must have a name.
 */
struct filter row_function_filter(const struct pager *pager, const struct view *view);
/* Where events stand side by side, adds a term for the one that is sorted by, or else for that in which the
 * row has its largest share. There must be a row. */
void row_function_choose_event(const struct pager *pager, struct filter *filter);
