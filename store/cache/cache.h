/* Results of one session, by key, within a budget; the least recently used goes first. A result is taken out
 * while it is in use and put back afterwards, so it has one owner at a time. For one thread. */
#pragma once

#include "store/query/session.h"

struct cache_cost {
    size_t memory;
    uint64_t disk;
    size_t files;
};

struct cache_item {
    void *value;
    void (*release)(void *value);
    struct cache_cost cost;
};

struct cache_entry {
    char *key;
    struct cache_item item;
};

/* Start with `{.memory_limit = N}`. */
struct cache {
    size_t memory_limit;
    struct session *session;         /* held */
    uint64_t epoch;                  /* counts the times that it was emptied */
    VEC(struct cache_entry) entries; /* oldest first */
};

/* Where a result may be put, unless the cache is emptied first. Zeroed, it is for nowhere. */
struct cache_slot {
    struct cache *cache;
    char *key;
    uint64_t epoch;
};

/* Empties the cache, if its results are of another session. */
void cache_follow(struct cache *cache, struct session *session);
/* Empties it, because the same queries would now give other results. */
void cache_clear(struct cache *cache);
void cache_free(struct cache *cache);

/* Removes and returns the value, or NULL. Either way it fills the slot, for cache_put. A key must tell the
 * type of its value. */
void *cache_take(struct cache *cache, const struct session *session, const char *key,
                 struct cache_slot *slot);
/* Takes over the item, which may have no value, and zeroes the slot. */
void cache_put(struct cache_slot *slot, struct cache_item item);

static inline bool cache_slot_is_valid(const struct cache_slot *slot)
{
    return slot->cache && slot->epoch == slot->cache->epoch;
}

static inline void cache_cost_add(struct cache_cost *sum, struct cache_cost more)
{
    *sum = (struct cache_cost){sum->memory + more.memory, sum->disk + more.disk, sum->files + more.files};
}
