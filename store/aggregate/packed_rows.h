/* Rows of integer columns in a few bytes each. A format leaves out the bits that have been the same in all
 * rows so far, and packs the others into words. Zeroed but for `columns`, it holds no row. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PACKED_COLUMNS_LIMIT = 28
};

struct row_format {
    size_t columns, words, row_bytes;
    uint8_t word_bytes[PACKED_COLUMNS_LIMIT]; /* the low bytes of each word, which are all that it uses */
    struct packed_column {
        uint64_t varying; /* one range of bits */
        uint64_t fixed;   /* the other bits */
        uint8_t word, shift;
    } column[PACKED_COLUMNS_LIMIT];
};

bool row_format_holds(const struct row_format *format, const uint64_t *const *columns, size_t count);
/* A format that holds these rows as well. There must be one at least. */
struct row_format row_format_widen(const struct row_format *format, const uint64_t *const *columns,
                                   size_t count);
/* Word w of row i is at words[w * stride + i], and likewise its value of column c in `values`. */
void row_format_pack(const struct row_format *format, const uint64_t *const *columns, size_t count,
                     uint64_t *words, size_t stride);
/* The bytes that a word does not use may hold anything. */
void row_format_unpack(const struct row_format *format, const uint64_t *words, size_t count, uint64_t *values,
                       size_t stride);
