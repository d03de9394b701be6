/* Groups in memory: their keys, their sums and their histograms, and which of them each sample belongs to. */
#pragma once

#include "decode/base/hash_index.h"
#include "store/aggregate/accumulator.h"
#include "store/aggregate/groups.h"

/* Start with group_set_create. */
struct group_set {
    const struct grouping *grouping;
    uint64_t samples;
    struct hash_index keys;
    struct sums sums;
    struct histograms histograms;
    struct key_cache *key_cache; /* from samples to groups; made when first needed */
};

struct group_set group_set_create(const struct grouping *grouping, bool tails_only);
/* Leaves it empty and usable. */
void group_set_clear(struct group_set *set);
/* The same, but it keeps its memory. */
void group_set_reset(struct group_set *set);
size_t group_set_bytes(const struct group_set *set);
/* The group of each selected sample, valid until the next call. */
const uint32_t *group_set_assign(struct group_set *set, struct scan *scan);
/* The same for keys that lie one after another. A set takes either these or samples. */
void group_set_number(struct group_set *set, const uint64_t *keys, size_t count, uint32_t *groups);
/* Sample i goes to groups[i]. */
void group_set_add(struct group_set *set, const struct accumulator *accumulator,
                   const struct vector inputs[INPUTS], size_t count, const uint32_t *groups);
/* Adds the rows of a rollup that a scan has selected. */
void group_set_add_rows(struct group_set *set, const struct accumulator *accumulator, struct scan *scan,
                        const struct rollup_row *rows);
/* Adds one group's sums and histogram to those of its key. */
void group_set_copy(struct group_set *into, const struct group_set *from, uint32_t group);
/* Moves all groups over. */
void group_set_merge(struct group_set *into, struct group_set *from);
