/* A filter that leaves out a few threads, which the rollups do not tell apart from others, is answered by
 * scanning those threads and subtracting them. */
#pragma once

#include "store/rollup/query/plan.h"

/* The time that subtracting from the chosen rollups would save, in samples scanned; negative for a loss. Both
 * flags are by task. */
double difference_saving(const struct rollup_plan *plan, const uint8_t *excluded, const uint8_t *matches);
/* Replaces the chosen rollups, which are all of this shape, with what is left of them. */
bool difference_make(struct rollup_plan *plan, enum rollup_shape shape, struct progress *progress,
                     struct error *error);
