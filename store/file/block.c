#include "store/file/block.h"

#include "decode/base/hash.h"
#include "decode/base/hot.h"

static size_t expected_size(const struct block_column *column, size_t rows)
{
    size_t bitmap = column->count < rows ? block_packed_size(rows, 1) : 0;
    if (column->encoding == BLOCK_RUNS)
        return bitmap + 2 * (size_t)column->runs + block_packed_size(column->runs, column->width);
    return bitmap + block_packed_size(column->count, column->width);
}

static bool is_sound(const struct block_column *column, size_t rows)
{
    return column->encoding <= BLOCK_RUNS && (column->width <= 56 || column->width == 64) && column->count &&
           column->count <= rows && column->runs <= column->count &&
           column->size == expected_size(column, rows);
}

bool block_parse(struct block *block, const uint8_t *bytes, size_t size)
{
    if (size < BLOCK_HEADER_BYTES)
        return false;
    *block = (struct block){.rows = bytes_u16(bytes + 4)};
    size_t count = bytes_u16(bytes + 6), offset = BLOCK_HEADER_BYTES + count * BLOCK_ENTRY_BYTES;
    if (count > BLOCK_FIELDS || offset > size || !block->rows || block->rows > BLOCK_ROWS ||
        bytes_u32(bytes) != (uint32_t)hash_bytes(bytes + 4, offset - 4))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct block_column column;
        memcpy(&column, bytes + BLOCK_HEADER_BYTES + i * BLOCK_ENTRY_BYTES, sizeof column);
        if (column.field >= BLOCK_FIELDS || !is_sound(&column, block->rows))
            return false;
        block->fields |= 1U << column.field;
        block->columns[column.field] = column;
        block->offsets[column.field] = offset;
        offset += column.size;
    }
    return offset == size;
}

size_t block_extent(const struct block *block, uint32_t fields)
{
    size_t extent = 0;
    for (unsigned field = 0; field < BLOCK_FIELDS; field++)
        if (fields >> field & 1)
            extent = MAX(extent, block->offsets[field] + block->columns[field].size);
    return extent;
}

static inline uint64_t mask_of(unsigned width)
{
    return width ? UINT64_MAX >> (64 - width) : 0;
}

static ALWAYS_INLINE void unpack_width(const uint8_t *restrict from, size_t count, unsigned width,
                                       uint64_t base, uint64_t *restrict values)
{
    uint64_t mask = mask_of(width);
    size_t i = 0;
    /* Eight values fill whole bytes, so within each eight the shifts are the same. */
    for (; i + 8 <= count; i += 8, from += width)
#pragma GCC unroll 8
        for (size_t k = 0; k < 8; k++)
            values[i + k] = base + (bytes_u64(from + k * width / 8) >> (k * width % 8) & mask);
    for (size_t bit = 0; i < count; i++, bit += width)
        values[i] = base + (bytes_u64(from + bit / 8) >> (bit % 8) & mask);
}

/* With the width a constant, so are the shifts. Row numbers and latencies are narrow, and read the most. */
static void unpack(const uint8_t *from, size_t count, unsigned width, uint64_t base, uint64_t *values)
{
    /* clang-format off */
#define WIDTH(n) case n: unpack_width(from, count, n, base, values); break
    switch (width) {
    WIDTH(0); WIDTH(1); WIDTH(2); WIDTH(3); WIDTH(4); WIDTH(5); WIDTH(6); WIDTH(7); WIDTH(8); WIDTH(9); WIDTH(10);
    WIDTH(11); WIDTH(12); WIDTH(13); WIDTH(14); WIDTH(15); WIDTH(16); WIDTH(17); WIDTH(18); WIDTH(19); WIDTH(20);
    default: unpack_width(from, count, width, base, values);
    }
#undef WIDTH
    /* clang-format on */
}

/* Runs are expanded from the last, so that none overwrites a value still to be read. */
HOT static bool unpack_runs(const struct block_column *column, const uint8_t *from, uint64_t *values)
{
    unpack(from + 2 * (size_t)column->runs, column->runs, column->width, column->least, values);
    size_t end = column->count;
    for (size_t run = column->runs; run--;) {
        size_t length = bytes_u16(from + 2 * run);
        if (!length || length + run > end)
            return false;
        uint64_t value = values[run];
        end -= length;
        for (size_t i = 0; i < length; i++)
            values[end + i] = value;
    }
    return end == 0;
}

HOT static bool spread(const uint8_t *bitmap, size_t rows, size_t count, uint64_t *values, uint8_t *present)
{
    size_t set = 0;
    for (size_t row = 0; row < rows; row += 8) {
        /* Each byte gets a copy of all eight bits, keeps its own, and becomes 1 if that is set. */
        uint64_t own = bitmap[row / 8] * UINT64_C(0x0101010101010101) & UINT64_C(0x8040201008040201);
        uint64_t ones = (own + UINT64_C(0x7F7F7F7F7F7F7F7F)) >> 7 & UINT64_C(0x0101010101010101);
        if (row + 8 <= rows)
            memcpy(present + row, &ones, 8);
        else
            memcpy(present + row, &ones, rows - row);
    }
    for (size_t row = 0; row < rows; row++)
        set += present[row];
    if (set != count)
        return false;
    for (size_t row = rows; row--;) {
        count -= present[row];
        values[row] = values[count] & -(uint64_t)present[row];
    }
    return true;
}

bool block_unpack(const struct block *block, const uint8_t *bytes, unsigned field, uint64_t *values,
                  uint8_t *present)
{
    const struct block_column *column = &block->columns[field];
    if (!column->count) {
        memset(values, 0, block->rows * sizeof *values);
        memset(present, 0, block->rows);
        return true;
    }
    const uint8_t *start = bytes + block->offsets[field];
    if (column->checksum != (uint32_t)hash_bytes(start, column->size))
        return false;
    bool dense = block_is_dense(block, field);
    const uint8_t *packed = dense ? start : start + block_packed_size(block->rows, 1);
    if (column->encoding == BLOCK_RUNS) {
        if (!unpack_runs(column, packed, values))
            return false;
    } else if (column->encoding == BLOCK_DELTAS) {
        unpack(packed, column->count, column->width, 0, values);
        uint64_t sum = column->least;
        for (size_t i = 0; i < column->count; i++)
            values[i] = sum += values[i];
    } else {
        unpack(packed, column->count, column->width, column->least, values);
    }
    return dense || spread(start, block->rows, column->count, values, present);
}

HOT bool block_select_runs(const struct block *block, const uint8_t *bytes, unsigned field,
                           const uint8_t *matches, size_t limit, uint16_t *rows, size_t *count)
{
    const struct block_column column = block->columns[field];
    const uint8_t *lengths = bytes + block->offsets[field], *values = lengths + 2 * (size_t)column.runs;
    bool is_constant = column.encoding != BLOCK_RUNS;
    size_t start = 0, listed = *count = 0;
    if (column.checksum != (uint32_t)hash_bytes(lengths, column.size))
        return false;
    for (size_t run = 0, bit = 0; run < (is_constant ? 1U : column.runs); run++, bit += column.width) {
        size_t length = is_constant ? block->rows : bytes_u16(lengths + 2 * run);
        uint64_t value = column.least +
                         (is_constant ? 0 : bytes_u64(values + bit / 8) >> (bit % 8) & mask_of(column.width));
        if (value >= limit || !length || length > block->rows - start)
            return false;
        size_t taken = matches[value] ? length : 0;
        for (size_t i = 0; i < taken; i++)
            rows[listed + i] = (uint16_t)(start + i);
        listed += taken;
        start += length;
    }
    *count = start == block->rows ? listed : 0;
    return start == block->rows;
}

/* No row moves up, so this works in place. */
void block_narrow(const uint16_t *rows, size_t count, uint64_t *values, uint8_t *present)
{
    for (size_t i = 0; i < count; i++)
        values[i] = values[rows[i]];
    for (size_t i = 0; present && i < count; i++)
        present[i] = present[rows[i]];
}

/* A filter by task or time leaves long stretches of rows, which are quicker to unpack than to pick. */
HOT static void pick(const uint8_t *from, const uint16_t *rows, size_t count, unsigned width, uint64_t base,
                     uint64_t *restrict values)
{
    enum {
        STRETCH = 16
    };
    uint64_t mask = mask_of(width);
    for (size_t i = 0; i < count;) {
        size_t whole = 0;
        while (i + whole + STRETCH <= count && rows[i + whole + STRETCH - 1] == rows[i] + whole + STRETCH - 1)
            whole += STRETCH;
        /* `unpack` starts at a whole byte, as every eighth row does. */
        size_t end = whole ? i + whole : MIN(i + STRETCH, count),
               picked = whole ? i + (8U - rows[i] % 8U) % 8 : end;
        for (; i < picked; i++) {
            size_t bit = (size_t)rows[i] * width;
            values[i] = base + (bytes_u64(from + bit / 8) >> (bit % 8) & mask);
        }
        if (i < end)
            unpack(from + (size_t)rows[i] / 8 * width, end - i, width, base, values + i);
        i = end;
    }
}

/* For a few rows of a column that others lack: a value's place is the number of bits before its row's. */
HOT static bool pick_present(const struct block_column *column, const uint8_t *bitmap, size_t block_rows,
                             const uint16_t *rows, size_t count, uint64_t *values, uint8_t *present)
{
    uint16_t before[BLOCK_ROWS / 64];
    size_t set = 0;
    for (size_t row = 0; row < block_rows; row += 64) {
        before[row / 64] = (uint16_t)set;
        set += (size_t)__builtin_popcountll(bytes_u64(bitmap + row / 8) &
                                            mask_of((unsigned)MIN(block_rows - row, 64)));
    }
    if (set != column->count)
        return false;
    const uint8_t *packed = bitmap + block_packed_size(block_rows, 1);
    for (size_t i = 0; i < count; i++) {
        uint64_t word = bytes_u64(bitmap + rows[i] / 64 * sizeof word);
        size_t bit = (before[rows[i] / 64] + (size_t)__builtin_popcountll(word & mask_of(rows[i] % 64U))) *
                     column->width;
        present[i] = word >> rows[i] % 64 & 1;
        values[i] = present[i]
                        ? column->least + (bytes_u64(packed + bit / 8) >> (bit % 8) & mask_of(column->width))
                        : 0;
    }
    return true;
}

bool block_pick(const struct block *block, const uint8_t *bytes, unsigned field, const uint16_t *rows,
                size_t count, uint64_t *values, uint8_t *present)
{
    const struct block_column column = block->columns[field];
    bool dense = block_is_dense(block, field);
    const uint8_t *start = bytes + block->offsets[field];
    if (!dense && column.count && column.encoding == BLOCK_PACKED && count <= block->rows / 4)
        return column.checksum == (uint32_t)hash_bytes(start, column.size) &&
               pick_present(&column, start, block->rows, rows, count, values, present);
    if (!dense || column.encoding != BLOCK_PACKED) {
        bool sound = block_unpack(block, bytes, field, values, present);
        block_narrow(rows, count, values, dense ? NULL : present);
        return sound;
    }
    if (column.width)
        pick(start, rows, count, column.width, column.least, values);
    else
        unpack(start, count, 0, column.least, values);
    return column.checksum == (uint32_t)hash_bytes(start, column.size);
}
