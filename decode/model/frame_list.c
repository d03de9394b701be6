#include "decode/model/frame_list.h"

static uint64_t bit_of(size_t row)
{
    return UINT64_C(1) << row % 64;
}

static void reserve_locations(struct frame_list *list, size_t rows, unsigned width)
{
    size_t bytes = rows * width / 8 + sizeof(uint64_t);
    while (list->locations.count < bytes)
        VEC_PUSH(list->locations, 0);
}

static void put_location(struct frame_list *list, size_t row, unsigned width, uint64_t location)
{
    size_t bit = row * width;
    uint64_t word = bytes_u64(list->locations.at + bit / 8), mask = (UINT64_C(1) << width) - 1;
    word = (word & ~(mask << bit % 8)) | location << bit % 8;
    memcpy(list->locations.at + bit / 8, &word, sizeof word);
}

/* From the last row, so that none is overwritten before it has moved. */
static void widen(struct frame_list *list, unsigned width)
{
    reserve_locations(list, list->count, width);
    for (size_t row = list->count; row--;)
        put_location(list, row, width, frame_list_location(list, row));
    list->width = width;
}

void frame_list_add(struct frame_list *list, struct frame frame)
{
    size_t row = list->count;
    if ((uint64_t)frame.location >> list->width)
        widen(list, 32 - (unsigned)__builtin_clz(frame.location));
    reserve_locations(list, row + 1, list->width);
    put_location(list, row, list->width, frame.location);
    if (row % 64 == 0) {
        VEC_PUSH(list->innermost, 0);
        VEC_PUSH(list->branches, (struct ranked_word){.before = (uint32_t)list->callers.count});
    }
    VEC_LAST(list->innermost) |= frame.innermost ? bit_of(row) : 0;
    if ((size_t)frame.caller + 1 != row) {
        VEC_LAST(list->branches).bits |= bit_of(row);
        VEC_PUSH(list->callers, frame.caller);
    }
    list->count++;
}

void frame_list_extend(struct frame_list *list, const struct frame_list *from)
{
    while (list->count < from->count)
        frame_list_add(list, frame_list_at(from, list->count));
}

static void end_path(struct frame_list *list, size_t row)
{
    list->ends.at[row / 64].bits |= bit_of(row);
}

void frame_list_number_paths(struct frame_list *list)
{
    list->ends.count = list->paths = 0;
    VEC_EACH (bits, list->innermost)
        VEC_PUSH(list->ends, (struct ranked_word){.bits = *bits});
    for (size_t row = 0; row < list->count; row++)
        if (row + 1 == list->count || !frame_list_follows_caller(list, row + 1))
            end_path(list, row);
    VEC_EACH (caller, list->callers) /* the first is that of row 0, which is itself */
        end_path(list, *caller);
    VEC_EACH (word, list->ends) {
        word->before = (uint32_t)list->paths;
        list->paths += (size_t)__builtin_popcountll(word->bits);
    }
}

uint32_t frame_list_end_of_path(const struct frame_list *list, size_t path)
{
    size_t low = 0;
    for (size_t high = list->ends.count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(list->ends.at[middle].before <= path ? &low : &high) = middle;
    }
    uint64_t bits = list->ends.at[low].bits;
    for (size_t earlier = list->ends.at[low].before; earlier < path; earlier++)
        bits &= bits - 1;
    return (uint32_t)(64 * low + (size_t)__builtin_ctzll(bits));
}

size_t frame_list_bytes(const struct frame_list *list)
{
    return list->locations.count + list->callers.count * sizeof(uint32_t) +
           list->innermost.count * (sizeof(uint64_t) + 2 * sizeof(struct ranked_word));
}

void frame_list_free(struct frame_list *list)
{
    VEC_FREE(list->locations);
    VEC_FREE(list->innermost);
    VEC_FREE(list->branches);
    VEC_FREE(list->callers);
    VEC_FREE(list->ends);
    *list = (struct frame_list){0};
}
