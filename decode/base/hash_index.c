#include "decode/base/hash_index.h"

#include "decode/base/hash.h"

#include "decode/base/bytes.h"

enum {
    STRETCH = 64 /* keys whose slots are fetched together */
};

/* The products are independent, so they overlap. */
static inline uint32_t hash_key(const uint64_t *key, size_t width)
{
    uint64_t hash = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < width; i++)
        hash += (key[i] ^ key[i] >> 32) *
                (HASH_MULTIPLIER + 0xD6E8FEB86659FD92U * i * i * i + 0x2545F4914F6CDD1CU * i);
    return (uint32_t)((hash ^ hash >> 29) * 0xBF58476D1CE4E5B9U >> 32);
}

static inline bool same(const uint64_t *a, const uint64_t *b, size_t width)
{
    uint64_t difference = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < width; i++)
        difference |= a[i] ^ b[i];
    return difference == 0;
}

static inline struct hash_index_slot *slot_for(const struct hash_index *map, const uint64_t *key,
                                               uint32_t hash, size_t width)
{
    for (size_t at = hash;; at++) {
        struct hash_index_slot *slot = &map->slots[at & (map->slot_count - 1)];
        if (!slot->number ||
            (slot->hash == hash && same(map->words.at + (slot->number - 1) * width, key, width)))
            return slot;
    }
}

/* A small table is kept sparse: a second probe costs a mispredicted branch. */
static void make_room(struct hash_index *map, size_t more)
{
    size_t old_count = map->slot_count, needed = map->count + more;
    needed = needed < 4096 && !map->dense ? 8 * (size_t)map->count + 2 * more : 2 * needed;
    if (needed <= old_count)
        return;
    struct hash_index_slot *old = map->slots;
    for (map->slot_count = MAX(old_count, 16); map->slot_count < needed;)
        map->slot_count *= 2;
    map->slots = alloc_zeroed(map->slot_count, sizeof *map->slots);
    for (const struct hash_index_slot *slot = old; old && slot < old + old_count; slot++) {
        size_t at = slot->hash;
        while (slot->number && map->slots[at & (map->slot_count - 1)].number)
            at++;
        if (slot->number)
            map->slots[at & (map->slot_count - 1)] = *slot;
    }
    free(old);
}

__attribute__((noinline)) static void fill(struct hash_index *map, struct hash_index_slot *slot,
                                           const uint64_t *key, uint32_t hash)
{
    VEC_RESERVE(map->words, map->width);
    memcpy(map->words.at + map->words.count, key, map->width * sizeof *key);
    map->words.count += map->width;
    *slot = (struct hash_index_slot){++map->count, hash};
}

static inline uint32_t add(struct hash_index *map, const uint64_t *key, uint32_t hash, size_t width)
{
    struct hash_index_slot *slot = slot_for(map, key, hash, width);
    if (!slot->number)
        fill(map, slot, key, hash);
    return slot->number - 1;
}

uint32_t hash_index_add(struct hash_index *map, const uint64_t *key)
{
    make_room(map, 1);
    return add(map, key, hash_key(key, map->width), map->width);
}

__attribute__((always_inline)) static inline void add_stretch(struct hash_index *map, const uint64_t *keys,
                                                              size_t count, uint32_t *numbers, size_t width)
{
    for (size_t i = 0; i < count; i++) {
        numbers[i] = hash_key(keys + i * width, width);
        __builtin_prefetch(&map->slots[numbers[i] & (map->slot_count - 1)]);
    }
    VEC_RESERVE(map->words, count * width);
    struct hash_index own = *map; /* which no store through a pointer can change */
    for (size_t i = 0; i < count; i++, keys += width) {
        struct hash_index_slot *slot = slot_for(&own, keys, numbers[i], width);
        if (!slot->number) {
            memcpy(own.words.at + own.count * width, keys, width * sizeof *keys);
            *slot = (struct hash_index_slot){++own.count, numbers[i]};
        }
        numbers[i] = slot->number - 1;
    }
    map->count = own.count;
    map->words.count = own.count * width;
}

void hash_index_add_all(struct hash_index *map, const uint64_t *keys, size_t count, uint32_t *numbers)
{
    for (size_t stretch; (stretch = MIN(count, STRETCH));
         count -= stretch, numbers += stretch, keys += stretch * map->width) {
        make_room(map, stretch);
        switch (map->width) { /* the usual widths get loops that are unrolled */
        case 2: add_stretch(map, keys, stretch, numbers, 2); break;
        case 3: add_stretch(map, keys, stretch, numbers, 3); break;
        case 4: add_stretch(map, keys, stretch, numbers, 4); break;
        default: add_stretch(map, keys, stretch, numbers, map->width); break;
        }
    }
}

uint32_t hash_index_find(const struct hash_index *map, const uint64_t *key)
{
    return map->count ? slot_for(map, key, hash_key(key, map->width), map->width)->number - 1
                      : HASH_INDEX_NONE;
}

__attribute__((always_inline)) static inline void find_stretch(const struct hash_index *map,
                                                               const uint64_t *keys, size_t count,
                                                               uint32_t *numbers, size_t width)
{
    for (size_t i = 0; i < count; i++) {
        numbers[i] = hash_key(keys + i * width, width);
        __builtin_prefetch(&map->slots[numbers[i] & (map->slot_count - 1)]);
    }
    for (size_t i = 0; i < count; i++)
        numbers[i] = slot_for(map, keys + i * width, numbers[i], width)->number - 1;
}

void hash_index_find_all(const struct hash_index *map, const uint64_t *keys, size_t count, uint32_t *numbers)
{
    for (size_t stretch; (stretch = MIN(count, STRETCH));
         count -= stretch, numbers += stretch, keys += stretch * map->width) {
        if (!map->count)
            memset(numbers, 0xFF, stretch * sizeof *numbers);
        else if (map->width == 4)
            find_stretch(map, keys, stretch, numbers, 4);
        else
            find_stretch(map, keys, stretch, numbers, map->width);
    }
}

size_t hash_index_bytes(const struct hash_index *map)
{
    return map->words.count * sizeof(uint64_t) + map->slot_count * sizeof *map->slots;
}

void hash_index_reset(struct hash_index *map)
{
    if (map->count)
        memset(map->slots, 0, map->slot_count * sizeof *map->slots);
    map->words.count = map->count = 0;
}

void hash_index_free(struct hash_index *map)
{
    VEC_FREE(map->words);
    free(map->slots);
    *map = (struct hash_index){.width = map->width, .dense = map->dense};
}
