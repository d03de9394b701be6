/* All the rollups of a store. Its blocks are dealt into slabs of time, and each rollup covers one slab or
 * several in a row. Sessions share them, and only read them. */
#pragma once

#include "store/rollup/rollup.h"

/* Blocks with these hold no plain samples, and are in no slab. */
#define ROLLUP_UNFIT_FIELDS (1U << FIELD_STATE | 1U << FIELD_BRANCH_INDEX)
#define NO_SLAB UINT32_MAX
#define WEIGHTS_VARY UINT64_MAX

/* Origins and tasks, which are the first fields. A key tells only classes of them apart: see classes.h. */
enum {
    CLASSED_FIELDS = 2
};

enum {
    SLAB_LIMIT = 1024 /* beyond it slabs grow, so that planning stays quick */
};

struct slab {
    uint64_t start_ns, end_ns; /* as in struct block_info */
    uint64_t samples;
    bool has_untimed;
};

struct rollups {
    atomic_size_t holders;
    struct page_file file; /* of those that are not in the store */
    struct rollup_list list;
    VEC(uint32_t) slab_of; /* by block; a growing store has more blocks than this */
    VEC(struct slab) slabs;
    uint32_t fields;                          /* that any of their samples has */
    uint64_t weight;                          /* of each of those samples, or WEIGHTS_VARY */
    VEC(uint64_t) pids;                       /* that keys tell apart */
    VEC(uint64_t) samples_of[CLASSED_FIELDS]; /* by catalog row; estimates, which only choose between plans */
    /* Rollups by function hold for as long as these first locations keep their symbols. */
    size_t locations;
    uint64_t functions_hash;
    uint64_t checksum; /* of their directory in the store */
};

struct rollups *rollups_create(void);
/* Each hold takes one more rollups_release. Both accept NULL. */
struct rollups *rollups_hold(struct rollups *rollups);
void rollups_release(struct rollups *rollups);
/* Works out `slabs` and `fields` from `slab_of`. */
void rollups_measure_slabs(struct rollups *rollups, const struct store *store, size_t slabs);
