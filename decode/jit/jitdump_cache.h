/* The jitdumps that were indexed last. Many objects have their code in one, so each search would otherwise
 * read it again. Any thread may use the cache. */
#pragma once

#include "decode/base/error.h"

#include <stdint.h>

struct jitdump_cache *jitdump_cache_create(void);
void jitdump_cache_destroy(struct jitdump_cache *cache);
/* As jitdump_open, but by a path, whose stamp changes with the file. The caller releases the dump. */
struct jitdump *jitdump_cache_open(struct jitdump_cache *cache, const char *path, uint64_t stamp,
                                   uint64_t until, struct error *error);
