/* Rules out the blocks that cannot match a filter, without reading them: by the index of tasks and CPUs, and
 * by each block's least and greatest values. */
#pragma once

#include "store/query/filter.h"
#include "store/query/session.h"

/* Clears their flags in `blocks`. The filter's times and texts must have been resolved to ranges. `rows` has,
 * for each field whose catalog rows decide a match, a flag for each of those; else NULL. */
bool pruning_apply(struct store *store, const struct filter *filter, uint8_t *const rows[FIELD_COUNT],
                   uint8_t *blocks, struct error *error);
