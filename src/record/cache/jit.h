/* Keeps up copies of what JIT compilers write: their jitdumps, and their perf maps, each in the /tmp that its
 * process sees and under the pid that it has there. */
#pragma once

#include "decode/perf/record_parse.h"
#include "record/cache/buildid_cache.h"

struct jit_maps {
    const char *recording_id;
    VEC(struct jit_map) all;
};

/* Cheap to call again for the same process, which need not have written a map yet. */
void jit_follow(struct jit_maps *maps, int pid);
/* The jitdump that a map is of. It is held open, and so is copied whole even if it is deleted. It is looked
 * for as `through` sees it, which is the process or an ancestor; false if it is not there. */
bool jit_follow_dump(struct jit_maps *maps, const struct perf_mmap *map, const char *path, int through);
/* Copies what is new. A process that has ended is let go, and with it its container's /tmp. */
void jit_update(struct jit_maps *maps, struct buildid_cache *cache);
void jit_free(struct jit_maps *maps);
