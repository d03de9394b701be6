/* Which processes get rows of their own in the rollups by function. Each multiplies the rows, so it is only
 * those whose samples would take long to scan. */
#pragma once

#include "store/query/session.h"
#include "store/rollup/rollups.h"

/* Adds to the pids and the estimates of samples, for blocks that the rollups are about to cover. A process
 * that they knew before and left among the others stays there. */
bool processes_choose(struct rollups *rollups, struct session *session, const size_t *blocks, size_t count,
                      uint64_t large_samples, struct error *error);
