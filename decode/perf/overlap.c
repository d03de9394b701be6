#include "decode/perf/overlap.h"

#include "base/file.h"

#include <string.h>

enum {
    TAIL_BYTES = 16
};

static uint8_t *read_chunk(int fd, const struct chunk *chunk)
{
    uint8_t *bytes = alloc_resize(NULL, chunk->size, 1);
    if (!file_read_at(fd, bytes, chunk->size, chunk->file_offset))
        memset(bytes, 0, chunk->size); /* decoding will report it */
    return bytes;
}

/* The furthest point of `later` up to which it reads as the end of `earlier` does. */
static size_t longest_overlap(const uint8_t *earlier, size_t earlier_size, const uint8_t *later,
                              size_t later_size)
{
    const uint8_t *tail = earlier + earlier_size - TAIL_BYTES;
    for (size_t end = later_size, budget = 16 * later_size; end >= TAIL_BYTES && budget; end--) {
        if (memcmp(later + end - TAIL_BYTES, tail, TAIL_BYTES) != 0)
            continue;
        size_t same = TAIL_BYTES, shared = MIN(end, earlier_size);
        while (same < shared && later[end - 1 - same] == earlier[earlier_size - 1 - same])
            same++;
        if (same == shared)
            return end;
        budget -= MIN(budget, same); /* data that repeats itself must not take quadratic time */
    }
    return 0;
}

/* Up to seven bytes of a chunk are filler. */
static bool went_on(const struct chunk *earlier, const struct chunk *later)
{
    return earlier->position + earlier->size - later->position < 8;
}

/* If the ring seems simply to have gone on, content counts only where `timestamp` begins its last packet. */
static uint64_t compare(int fd, const struct chunk *earlier, const struct chunk *later, uint8_t timestamp)
{
    uint8_t *before = read_chunk(fd, earlier), *after = read_chunk(fd, later);
    size_t size = earlier->size, overlap = 0;
    while (size && !before[size - 1]) /* padding, or the filler that rounds a chunk up */
        size--;
    if (size >= TAIL_BYTES && (!went_on(earlier, later) || memchr(before + size - 9, timestamp, 9)))
        overlap = longest_overlap(before, size, after, later->size);
    while (overlap && overlap < later->size && !after[overlap]) /* the high bytes of a timestamp, say */
        overlap++;
    free(before);
    free(after);
    return overlap;
}

uint64_t overlap_by_content(int fd, const struct chunk *earlier, const struct chunk *later)
{
    return went_on(earlier, later) ? 0 : compare(fd, earlier, later, 0);
}

/* Without timestamps records can be alike, so there a ring that simply went on gets the benefit. */
uint64_t overlap_of_spe(int fd, const struct chunk *earlier, const struct chunk *later)
{
    return compare(fd, earlier, later, 0x71);
}

uint64_t overlap_by_position(int fd, const struct chunk *earlier, const struct chunk *later)
{
    (void)fd;
    uint64_t end = earlier->position + earlier->size;
    bool overlaps = later->position < end && later->position + later->size >= end && !went_on(earlier, later);
    return overlaps ? end - later->position : 0;
}
