/* The frames of all call paths, as a tree. A million deep stacks have tens of millions, so they are packed:
 * most were added just after their caller, and need only the bits of their location.
 *
 * What queries keep for each stack goes by the number of a path. A frame ends a path if it is innermost, or
 * the tree branches there, or the next row is not its callee. Any other frame has the number of the next row.
 * So a value that is carried from callers to callees, row by row, needs one place for each path. */
#pragma once

#include "decode/base/bytes.h"
#include "decode/base/vec.h"

/* A step of a call path. Its caller is an earlier row, or 0. Samples refer to the innermost. */
struct frame {
    uint32_t caller, location, innermost;
};

/* 64 bits of a bit vector, and how many are set before them. */
struct ranked_word {
    uint64_t bits;
    uint32_t before;
};

/* A zeroed one is empty. */
struct frame_list {
    size_t count;
    unsigned width;                   /* of a location, in bits */
    VEC(uint8_t) locations;           /* with a word to spare */
    VEC(uint64_t) innermost;          /* a bit for each row */
    VEC(struct ranked_word) branches; /* the rows that do not follow their callers */
    VEC(uint32_t) callers;            /* of those */
    VEC(struct ranked_word) ends;     /* of paths */
    size_t paths;
};

void frame_list_add(struct frame_list *list, struct frame frame);
/* Appends the rows of `from` beyond the list's count. */
void frame_list_extend(struct frame_list *list, const struct frame_list *from);
/* For after the last row has been added. Path 0 is row 0. */
void frame_list_number_paths(struct frame_list *list);
uint32_t frame_list_end_of_path(const struct frame_list *list, size_t path);
size_t frame_list_bytes(const struct frame_list *list);
void frame_list_free(struct frame_list *list);

static inline bool ranked_words_have(const struct ranked_word *words, size_t bit)
{
    return words[bit / 64].bits >> bit % 64 & 1;
}

static inline uint32_t ranked_words_before(const struct ranked_word *words, size_t bit)
{
    const struct ranked_word *word = &words[bit / 64];
    return word->before + (uint32_t)__builtin_popcountll(word->bits & ((UINT64_C(1) << bit % 64) - 1));
}

static inline bool frame_list_follows_caller(const struct frame_list *list, size_t row)
{
    return !ranked_words_have(list->branches.at, row);
}

static inline uint32_t frame_list_caller(const struct frame_list *list, size_t row)
{
    return frame_list_follows_caller(list, row)
               ? (uint32_t)row - 1
               : list->callers.at[ranked_words_before(list->branches.at, row)];
}

static inline uint32_t frame_list_location(const struct frame_list *list, size_t row)
{
    size_t bit = row * list->width;
    return (uint32_t)(bytes_u64(list->locations.at + bit / 8) >> bit % 8 &
                      ((UINT64_C(1) << list->width) - 1));
}

static inline bool frame_list_is_innermost(const struct frame_list *list, size_t row)
{
    return list->innermost.at[row / 64] >> row % 64 & 1;
}

static inline struct frame frame_list_at(const struct frame_list *list, size_t row)
{
    return (struct frame){frame_list_caller(list, row), frame_list_location(list, row),
                          frame_list_is_innermost(list, row)};
}

static inline bool frame_list_ends_path(const struct frame_list *list, size_t row)
{
    return ranked_words_have(list->ends.at, row);
}

static inline uint32_t frame_list_path(const struct frame_list *list, size_t row)
{
    return ranked_words_before(list->ends.at, row);
}

/* From a sample's FIELD_STACK, which is 0 if it is absent, and its FIELD_LOCATION. The paths of samples that
 * have no stack come after the list's, one for each location. */
static inline size_t frame_list_path_of_sample(const struct frame_list *list, uint64_t stack,
                                               uint64_t location)
{
    return stack ? frame_list_path(list, stack) : list->paths + location;
}
