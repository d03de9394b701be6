/* Groups in memory: their keys, their sums and their histograms, and which of them each sample belongs to. */
#pragma once

#include "base/keymap.h"
#include "store/adder.h"
#include "store/groups.h"

/* Start with group_set_create. */
struct group_set {
    const struct grouping *grouping;
    struct keymap keys;
    struct sums sums;
    struct histograms histograms;
    struct shortcut *shortcut; /* from samples to groups; made when first needed */
};

struct group_set group_set_create(const struct grouping *grouping, bool tails_only);
/* Leaves it empty and usable. */
void group_set_clear(struct group_set *set);
size_t group_set_bytes(const struct group_set *set);
/* The group of each selected sample, valid until the next call. */
const uint32_t *group_set_assign(struct group_set *set, struct scan *scan);
/* Moves all groups over. */
void group_set_merge(struct group_set *into, struct group_set *from);
