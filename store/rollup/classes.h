/* The catalog rows that a rollup's key does not tell apart form a class. Each array here is by row, and the
 * caller frees it. A catalog that grows leaves the entries of its earlier rows as they were. */
#pragma once

#include "store/rollup/rollups.h"

/* The first origin with the same event. */
uint32_t *classes_of_origins(const struct catalog *catalog);
/* The first location in the same function; code without a symbol is one function in each object. */
uint32_t *classes_of_locations(const struct catalog *catalog);
/* Given a flag for each location, which is the same throughout a function, clears all but each one's first.
 */
void classes_keep_first_locations(const struct catalog *catalog, uint8_t *flags);
/* The KEY_PROCESS of each task; by task, the task itself. */
uint32_t *classes_of_tasks(const struct catalog *catalog, const struct rollups *rollups,
                           enum rollup_shape shape);
/* Of all that the classes of the first locations follow from. */
uint64_t classes_hash(const struct catalog *catalog, size_t locations);
