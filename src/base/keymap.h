/* Numbers distinct keys 0, 1, 2... in the order they are added. A key is `width` words; the caller keeps
 * whatever belongs to it in an array of its own. For one thread, or for many that only look up. */
#pragma once

#include "base/vec.h"

#include <stdint.h>

#define KEYMAP_NONE UINT32_MAX

/* Start with `{.width = N}`. */
struct keymap {
    size_t width;
    uint32_t count;
    VEC(uint64_t) words;
    uint32_t *slots; /* a key's number plus one */
    size_t slot_count;
};

/* A new key gets the number that `count` had before the call. */
uint32_t keymap_add(struct keymap *map, const uint64_t *key);
uint32_t keymap_find(const struct keymap *map, const uint64_t *key);
/* Leaves the map empty and usable. */
void keymap_free(struct keymap *map);

static inline const uint64_t *keymap_key(const struct keymap *map, uint32_t number)
{
    return map->words.at + number * map->width;
}
