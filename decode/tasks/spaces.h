/* Address spaces and what was mapped in them when. Nothing is ever removed: a later map hides an earlier
 * one from its time on, and a forked space looks through to its parent as that was at the fork. */
#pragma once

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    SPACE_EMPTY,
    SPACE_KERNEL,
};

struct mapping {
    uint64_t start, last; /* inclusive, so that a map may end with the address space */
    uint64_t time;
    uint64_t subtree_last;
    uint32_t map; /* in the catalog; of two at one time, the higher is the later */
};

struct space {
    uint32_t parent; /* SPACE_EMPTY for none */
    uint64_t born;
    bool unsorted;
    VEC(uint64_t) changes;        /* the times of its mappings, in order */
    VEC(struct mapping) mappings; /* by start; searched as a binary tree rooted in the middle */
};

struct spaces {
    VEC(struct space) all;
};

/* An answer, with the addresses and times (inclusive) over which it stays the same. */
struct map_span {
    uint64_t start, last, from, until;
    uint32_t map; /* 0 for none */
};

void spaces_init(struct spaces *spaces);
void spaces_free(struct spaces *spaces);
uint32_t spaces_create(struct spaces *spaces, uint32_t parent, uint64_t time);
void spaces_map(struct spaces *spaces, uint32_t space, struct mapping mapping);
/* Call after mapping and before finding. */
void spaces_index(struct spaces *spaces);
/* How many mappings a space had got by a time: while that stays the same, so does every answer. */
size_t spaces_changes(const struct spaces *spaces, uint32_t space, uint64_t time);
struct map_span spaces_find(const struct spaces *spaces, uint32_t space, uint64_t address, uint64_t time);
