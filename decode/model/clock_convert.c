#include "decode/model/clock_convert.h"

#include "decode/base/hot.h"

/* Vector instructions multiply only 32 bits by 32, which is enough for the ticks since the first. */
HOT void clock_convert_all(const struct clock *clock, const uint64_t *ticks, size_t count,
                           uint64_t *restrict times)
{
    const uint64_t cycles = clock->cycles, mask = clock->mask, first = cycles + ((ticks[0] - cycles) & mask);
    const unsigned shift = clock->shift & 63;
    const uint64_t start = clock_ns(clock, ticks[0]), fraction = first * clock->mult & ~(UINT64_MAX << shift);
    const uint32_t mult = (uint32_t)clock->mult;
    uint64_t any_bits = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t since = ((ticks[i] - cycles) & mask) + (cycles - first);
        any_bits |= since;
        times[i] = start + ((fraction + (uint64_t)(uint32_t)since * mult) >> shift);
    }
    if (any_bits >> 31 || mult != clock->mult || first >> 63)
        for (size_t i = 0; i < count; i++)
            times[i] = clock_ns(clock, ticks[i]);
}
