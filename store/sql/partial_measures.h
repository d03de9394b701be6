/* When the engine's measures are the partial aggregates that SQL needs. */
#pragma once

#include "store/sql/partials.h"

/* Whether groups_run gives exactly what a scan would. If so, sets the grouping's `needs`. */
bool partial_measures_suffice(struct session *session, const struct partial_plan *plan,
                              struct grouping *grouping);
/* Extremes are given as 0. */
void partial_measures_read(const struct partial_plan *plan, const struct aggregate *aggregate,
                           struct partial_sums *sums);
