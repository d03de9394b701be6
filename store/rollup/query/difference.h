/* A filter that leaves out a little of what a rollup has, such as one thread, one CPU or the start of the
 * capture, is answered by scanning that part and subtracting it. */
#pragma once

#include "store/rollup/query/plan.h"

/* Replaces the chosen rollups, which are all of one shape, with what is left of them. */
bool difference_make(struct rollup_plan *plan, struct progress *progress, struct error *error);
