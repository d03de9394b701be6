#include "store/aggregate/packed_rows.h"

#include "decode/base/alloc.h"
#include "decode/base/hot.h"

#include <string.h>

HOT static uint64_t differences(const uint64_t *values, size_t count, uint64_t from)
{
    uint64_t different = 0;
    for (size_t i = 0; i < count; i++)
        different |= values[i] ^ from;
    return different;
}

bool row_format_holds(const struct row_format *format, const uint64_t *const *columns, size_t count)
{
    for (size_t c = 0; c < format->columns; c++)
        if (differences(columns[c], count, format->column[c].fixed) & ~format->column[c].varying)
            return false;
    return format->words != 0;
}

/* Each column goes whole into the first word that has room. */
static void place_columns(struct row_format *format)
{
    unsigned used[PACKED_COLUMNS_LIMIT] = {0};
    format->words = 1;
    for (struct packed_column *column = format->column; column < format->column + format->columns; column++) {
        unsigned bits = (unsigned)__builtin_popcountll(column->varying), word = 0;
        while (used[word] + bits > 64)
            word++;
        column->word = (uint8_t)word;
        column->shift = (uint8_t)used[word];
        used[word] += bits;
        format->words = MAX(format->words, word + 1);
    }
    for (size_t word = 0; word < format->words; word++) {
        format->word_bytes[word] = (uint8_t)MAX((used[word] + 7) / 8, 1);
        format->row_bytes += format->word_bytes[word];
    }
}

struct row_format row_format_widen(const struct row_format *format, const uint64_t *const *columns,
                                   size_t count)
{
    struct row_format wider = {.columns = format->columns};
    for (size_t c = 0; c < format->columns; c++) {
        uint64_t fixed = format->words ? format->column[c].fixed : columns[c][0];
        uint64_t varying = format->column[c].varying | differences(columns[c], count, fixed);
        if (varying)
            varying = UINT64_MAX >> __builtin_clzll(varying) & UINT64_MAX << __builtin_ctzll(varying);
        wider.column[c] = (struct packed_column){varying, .fixed = fixed & ~varying};
    }
    place_columns(&wider);
    return wider;
}

HOT static void pack_column(struct packed_column column, const uint64_t *restrict values, size_t count,
                            uint64_t *restrict words)
{
    uint64_t low = (uint64_t)__builtin_ctzll(column.varying), shift = column.shift;
    for (size_t i = 0; i < count; i++)
        words[i] |= (values[i] & column.varying) >> low << shift;
}

void row_format_pack(const struct row_format *format, const uint64_t *const *columns, size_t count,
                     uint64_t *words, size_t stride)
{
    for (size_t word = 0; word < format->words; word++)
        memset(words + word * stride, 0, count * sizeof *words);
    for (size_t c = 0; c < format->columns; c++)
        if (format->column[c].varying)
            pack_column(format->column[c], columns[c], count, words + format->column[c].word * stride);
}

HOT static void unpack_column(struct packed_column column, const uint64_t *restrict words, size_t count,
                              uint64_t *restrict values)
{
    if (!column.varying) {
        for (size_t i = 0; i < count; i++)
            values[i] = column.fixed;
        return;
    }
    uint64_t low = (uint64_t)__builtin_ctzll(column.varying), shift = column.shift;
    for (size_t i = 0; i < count; i++)
        values[i] = column.fixed | (words[i] >> shift << low & column.varying);
}

void row_format_unpack(const struct row_format *format, const uint64_t *words, size_t count, uint64_t *values,
                       size_t stride)
{
    for (size_t c = 0; c < format->columns; c++)
        unpack_column(format->column[c], words + format->column[c].word * stride, count, values + c * stride);
}
