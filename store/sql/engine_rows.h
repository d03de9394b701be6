/* Partial aggregates from groups_run, and so from rollups where those can answer. A temporary file takes them
 * if they are many. */
#pragma once

#include "store/sql/partials.h"

/* NULL unless the engine has given exactly what a scan would. The plan's columns are ready. Extremes are 0.
 */
struct engine_rows *engine_rows_make(struct session *session, const struct partial_plan *plan,
                                     const struct filter *filter, struct progress *progress);
/* As partials_next. */
bool engine_rows_next(struct engine_rows *rows, struct partial_row *row, struct error *error);
/* Accepts NULL. */
void engine_rows_free(struct engine_rows *rows);
