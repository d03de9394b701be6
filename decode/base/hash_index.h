/* Numbers distinct keys 0, 1, 2... in the order they are added. A key is `width` words; the caller keeps
 * whatever belongs to it in an array of its own. For one thread, or for many that only look up. */
#pragma once

#include "decode/base/vec.h"

#include <stdbool.h>
#include <stdint.h>

#define HASH_INDEX_NONE UINT32_MAX

/* Start with `{.width = N}`. */
struct hash_index {
    size_t width;
    uint32_t count;
    bool dense; /* saves memory while it is small, at some cost in time */
    VEC(uint64_t) words;
    struct hash_index_slot {
        uint32_t number; /* plus one; 0 in a free slot */
        uint32_t hash;
    } * slots;
    size_t slot_count;
};

/* A new key gets the number that `count` had before the call. */
uint32_t hash_index_add(struct hash_index *map, const uint64_t *key);
/* The same for keys that lie one after another, and quicker. */
void hash_index_add_all(struct hash_index *map, const uint64_t *keys, size_t count, uint32_t *numbers);
size_t hash_index_bytes(const struct hash_index *map);
uint32_t hash_index_find(const struct hash_index *map, const uint64_t *key);
void hash_index_find_all(const struct hash_index *map, const uint64_t *keys, size_t count, uint32_t *numbers);
/* Forgets the keys, but keeps the memory. */
void hash_index_reset(struct hash_index *map);
/* Leaves the map empty and usable. */
void hash_index_free(struct hash_index *map);

static inline const uint64_t *hash_index_key(const struct hash_index *map, uint32_t number)
{
    return map->words.at + number * map->width;
}
