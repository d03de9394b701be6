#include "base/keymap.h"

#include "base/hash.h"

static bool same(const uint64_t *a, const uint64_t *b, size_t width)
{
    uint64_t difference = 0;
    for (size_t i = 0; i < width; i++)
        difference |= a[i] ^ b[i];
    return difference == 0;
}

static uint32_t *slot_for(const struct keymap *map, const uint64_t *key)
{
    size_t mask = map->slot_count - 1;
    size_t at = hash_words(key, map->width) & mask;
    while (map->slots[at] && !same(keymap_key(map, map->slots[at] - 1), key, map->width))
        at = (at + 1) & mask;
    return &map->slots[at];
}

static void grow(struct keymap *map)
{
    free(map->slots);
    map->slot_count = MAX(64, 2 * map->slot_count);
    map->slots = alloc_zeroed(map->slot_count, sizeof *map->slots);
    for (uint32_t number = 0; number < map->count; number++)
        *slot_for(map, keymap_key(map, number)) = number + 1;
}

uint32_t keymap_add(struct keymap *map, const uint64_t *key)
{
    if (map->count >= map->slot_count / 2)
        grow(map);
    uint32_t *slot = slot_for(map, key);
    if (!*slot) {
        VEC_RESERVE(map->words, map->width);
        memcpy(map->words.at + map->words.count, key, map->width * sizeof *key);
        map->words.count += map->width;
        *slot = ++map->count;
    }
    return *slot - 1;
}

uint32_t keymap_find(const struct keymap *map, const uint64_t *key)
{
    return map->count ? *slot_for(map, key) - 1 : KEYMAP_NONE;
}

void keymap_free(struct keymap *map)
{
    VEC_FREE(map->words);
    free(map->slots);
    *map = (struct keymap){.width = map->width};
}
