/* Hashes for tables and for spotting damage. Stores hold values of hash_bytes: it must not change. */
#pragma once

#include "decode/base/bytes.h"

/* 2^64 divided by the golden ratio. The top bits of a product with it are well mixed. */
#define HASH_MULTIPLIER UINT64_C(0x9E3779B97F4A7C15)

static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * HASH_MULTIPLIER;
    return hash ^ hash >> 32;
}

static inline uint64_t hash_words(const uint64_t *words, size_t count)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++)
        hash = hash_mix(hash, words[i]);
    return hash_mix(hash, 0);
}

static inline uint64_t hash_bytes(const void *bytes, size_t size)
{
    const uint8_t *at = bytes;
    uint64_t lanes[4] = {size, 1, 2, 3}; /* four, so that the multiplications overlap */
    for (; size >= 32; at += 32, size -= 32) {
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++) {
            uint64_t lane = hash_mix(lanes[i], bytes_u64(at + 8 * i));
            __asm__("" : "+r"(lane)); /* or gcc uses vectors, which multiply 64 bits far more slowly */
            lanes[i] = lane;
        }
    }
    for (; size >= 8; at += 8, size -= 8)
        lanes[0] = hash_mix(lanes[0], bytes_u64(at));
    if (size)
        lanes[1] = hash_mix(lanes[1], bytes_load(at, size));
    return hash_words(lanes, 4);
}
