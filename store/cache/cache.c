#include "store/cache/cache.h"

#include <string.h>

enum {
    DISK_LIMIT = 256 << 20,
    FILES_LIMIT = 32,
};

static struct cache_item remove_entry(struct cache *cache, size_t index)
{
    struct cache_entry *entry = &cache->entries.at[index];
    struct cache_item item = entry->item;
    free(entry->key);
    memmove(entry, entry + 1, (--cache->entries.count - index) * sizeof *entry);
    return item;
}

static void drop_entry(struct cache *cache, size_t index)
{
    struct cache_item item = remove_entry(cache, index);
    item.release(item.value);
}

void cache_clear(struct cache *cache)
{
    while (cache->entries.count)
        drop_entry(cache, cache->entries.count - 1);
    cache->epoch++;
}

void cache_follow(struct cache *cache, struct session *session)
{
    if (cache->session == session)
        return;
    cache_clear(cache);
    session_close(cache->session);
    cache->session = session_hold(session);
}

void cache_free(struct cache *cache)
{
    cache_follow(cache, NULL);
    VEC_FREE(cache->entries);
}

static size_t find_entry(const struct cache *cache, const char *key)
{
    size_t index = 0;
    while (index < cache->entries.count && strcmp(cache->entries.at[index].key, key) != 0)
        index++;
    return index;
}

void *cache_take(struct cache *cache, const struct session *session, const char *key, struct cache_slot *slot)
{
    *slot = (struct cache_slot){0};
    if (session != cache->session)
        return NULL;
    *slot = (struct cache_slot){cache, alloc_string(key), cache->epoch};
    size_t index = find_entry(cache, key);
    return index < cache->entries.count ? remove_entry(cache, index).value : NULL;
}

static bool exceeds(const struct cache *cache, struct cache_cost cost)
{
    return cost.memory > cache->memory_limit || cost.disk > DISK_LIMIT || cost.files > FILES_LIMIT;
}

static void evict(struct cache *cache)
{
    struct cache_cost kept = {0};
    for (size_t index = cache->entries.count; index--;) {
        struct cache_cost with = kept;
        cache_cost_add(&with, cache->entries.at[index].item.cost);
        if (exceeds(cache, with))
            drop_entry(cache, index);
        else
            kept = with;
    }
}

void cache_put(struct cache_slot *slot, struct cache_item item)
{
    struct cache *cache = slot->cache;
    if (item.value && cache_slot_is_valid(slot) && find_entry(cache, slot->key) == cache->entries.count) {
        item.cost.memory += strlen(slot->key);
        VEC_PUSH(cache->entries, (struct cache_entry){slot->key, item});
        evict(cache);
    } else {
        if (item.value)
            item.release(item.value);
        free(slot->key);
    }
    *slot = (struct cache_slot){0};
}
