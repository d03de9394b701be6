/* Deals blocks into slabs of time. A filter on time scans the slabs that it cuts, so they overlap little. */
#pragma once

#include "store/rollup/rollups.h"

struct block_ids {
    VEC(size_t) all;
};

/* Gives each block that `slab_of` lacks a slab, counting from 0, or NO_SLAB if it does not hold plain
 * samples. Lists those that got one, slab by slab, and returns how many slabs there are: at least one. */
size_t slabs_deal(struct rollups *rollups, const struct store *store, uint64_t slab_samples,
                  struct block_ids *ids);
