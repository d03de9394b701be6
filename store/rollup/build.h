/* Makes the rollups of a store from its blocks, once its symbols are known. */
#pragma once

#include "decode/os/progress.h"
#include "store/query/session.h"
#include "store/rollup/rollups.h"

struct rollup_limits {
    uint64_t slab_samples;
    uint64_t large_samples; /* of a process: see processes.h */
    uint64_t bytes;         /* of all the rollups that are kept */
    size_t jobs, memory;
};

struct rollup_limits rollup_usual_limits(const struct store *store);
/* In a temporary file. NULL on failure. */
struct rollups *rollups_build(struct session *session, struct rollup_limits limits, struct progress *progress,
                              struct error *error);
/* For a growing store: new rollups with one slab, of the blocks that `earlier` covers and those since. It was
 * made by this function, or is NULL. */
struct rollups *rollups_extend(struct session *session, const struct rollups *earlier,
                               struct rollup_limits limits, struct progress *progress, struct error *error);
