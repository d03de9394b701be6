#include "decode/jit/jitdump_cache.h"

#include "decode/base/hash.h"
#include "decode/jit/jitdump.h"
#include "decode/os/file.h"

enum {
    DUMPS_KEPT = 32,
    LOADS_KEPT = 500000,
};

struct cached_dump {
    uint64_t path, stamp;
    struct jitdump *dump;
};

struct jitdump_cache {
    pthread_mutex_t lock;
    VEC(struct cached_dump) all; /* latest last */
};

struct jitdump_cache *jitdump_cache_create(void)
{
    struct jitdump_cache *cache = alloc_zeroed(1, sizeof *cache);
    pthread_mutex_init(&cache->lock, NULL);
    return cache;
}

void jitdump_cache_destroy(struct jitdump_cache *cache)
{
    if (!cache)
        return;
    VEC_EACH (entry, cache->all)
        jitdump_release(entry->dump);
    VEC_FREE(cache->all);
    free(cache);
}

/* Drops the oldest, and what was read from that path before it changed. */
static void make_room(struct jitdump_cache *cache, uint64_t path)
{
    size_t loads = 0, kept = 0, left = cache->all.count;
    VEC_EACH (entry, cache->all)
        loads += entry->dump->loads.count;
    VEC_EACH (entry, cache->all) {
        if (left-- >= DUMPS_KEPT || loads > LOADS_KEPT || entry->path == path) {
            loads -= entry->dump->loads.count;
            jitdump_release(entry->dump);
        } else {
            cache->all.at[kept++] = *entry;
        }
    }
    cache->all.count = kept;
}

static struct jitdump *find_or_read(struct jitdump_cache *cache, const char *path, uint64_t stamp,
                                    uint64_t until, struct error *error)
{
    struct cached_dump wanted = {hash_bytes(path, strlen(path)), hash_mix(stamp, until), NULL};
    VEC_EACH (entry, cache->all)
        if (entry->path == wanted.path && entry->stamp == wanted.stamp)
            return entry->dump;
    int fd = file_open_regular(path);
    if (fd < 0) {
        error_format_errno(error, "cannot be read");
        return NULL;
    }
    make_room(cache, wanted.path);
    wanted.dump = jitdump_open(fd, until, error);
    if (wanted.dump)
        VEC_PUSH(cache->all, wanted);
    return wanted.dump;
}

struct jitdump *jitdump_cache_open(struct jitdump_cache *cache, const char *path, uint64_t stamp,
                                   uint64_t until, struct error *error)
{
    pthread_mutex_lock(&cache->lock);
    struct jitdump *dump = find_or_read(cache, path, stamp, until, error);
    if (dump)
        jitdump_share(dump);
    pthread_mutex_unlock(&cache->lock);
    return dump;
}
