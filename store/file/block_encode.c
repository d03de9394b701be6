#include "store/file/block.h"

#include "decode/base/hash.h"
#include "decode/base/hot.h"

/* A value is read with one unaligned load, which holds 56 bits at any shift. */
static uint8_t width_of(uint64_t range)
{
    unsigned bits = range ? 64 - (unsigned)__builtin_clzll(range) : 0;
    return (uint8_t)(bits > 56 ? 64 : bits);
}

/* Eight values fill `width` bytes. Each word is a sum of shifted values, so the base is taken off it once. */
static ALWAYS_INLINE void pack_eight(const uint64_t *values, unsigned width, uint64_t base, uint8_t *to)
{
    uint64_t word = 0, ones = 0;
#pragma GCC unroll 8
    for (unsigned k = 0; k < 8; k++) {
        unsigned shift = k * width % 64;
        word += values[k] << shift;
        ones += UINT64_C(1) << shift;
        if (shift + width < 64 && k < 7)
            continue;
        memcpy(to + k * width / 64 * sizeof word, &(uint64_t){word - base * ones}, 8);
        word = shift + width > 64 ? (values[k] - base) >> (64 - shift) : 0;
        ones = 0;
        if (k == 7 && shift + width > 64)
            memcpy(to + width / 8 * sizeof word, &word, 8);
    }
}

static ALWAYS_INLINE void pack_width(const uint64_t *restrict values, size_t eights, unsigned width,
                                     uint64_t base, uint8_t *restrict to)
{
    for (const uint64_t *end = values + 8 * eights; values < end; values += 8, to += width)
        pack_eight(values, width, base, to);
}

/* With the width a constant, so are the shifts. It may write 8 bytes too many. */
static void pack_eights(const uint64_t *values, size_t eights, unsigned width, uint64_t base, uint8_t *to)
{
    /* clang-format off */
#define WIDTH(n) case n: pack_width(values, eights, n, base, to); break
#define WIDTHS(n) WIDTH((n) + 1); WIDTH((n) + 2); WIDTH((n) + 3); WIDTH((n) + 4)
    switch (width) {
    WIDTHS(0); WIDTHS(4); WIDTHS(8); WIDTHS(12); WIDTHS(16); WIDTHS(20); WIDTHS(24); WIDTHS(28); WIDTHS(32);
    WIDTHS(36); WIDTHS(40); WIDTHS(44); WIDTHS(48); WIDTHS(52); WIDTH(64);
    default: break;
    }
#undef WIDTHS
#undef WIDTH
    /* clang-format on */
}

static void pack(const uint64_t *values, size_t count, unsigned width, uint64_t base, struct buffer *out)
{
    size_t size = block_packed_size(count, width), eights = count / 8;
    uint8_t *to = buffer_room(out, size + width + 8);
    out->count += size;
    pack_eights(values, eights, width, base, to);
    uint64_t rest[8] = {base, base, base, base, base, base, base, base};
    memcpy(rest, values + 8 * eights, count % 8 * sizeof *rest);
    pack_eights(rest, 1, width, base, to + eights * width);
}

/* Writes the bitmap, moves the values that are present to `kept`, and returns how many there are. */
HOT static size_t gather(const struct block_input *input, unsigned field, uint64_t *restrict kept,
                         struct buffer *out)
{
    const uint64_t *values = input->values[field];
    const uint32_t *fields = input->present;
    size_t count = 0, rows = input->rows, size = block_packed_size(rows, 1);
    uint8_t present[BLOCK_ROWS + 8], *bitmap = buffer_room(out, size + 8);
    out->count += size;
    for (size_t row = 0; row < rows; row++)
        present[row] = fields[row] >> field & 1;
    memset(present + rows, 0, 8);
    /* The product's top byte gets bit 0 of each of the eight. */
    for (size_t i = 0; i < size; i++)
        bitmap[i] = (uint8_t)(bytes_u64(present + 8 * i) * UINT64_C(0x0102040810204080) >> 56);
#pragma GCC unroll 8
    for (size_t row = 0; row < rows; row++) {
        kept[count] = values[row];
        count += present[row];
    }
    return count;
}

/* Gives up, returning 0, once there are too many for run lengths to pay. */
HOT static size_t count_runs(const uint64_t *values, size_t count)
{
    size_t runs = 1;
    for (size_t first = 1; first < count; first += 256) {
        size_t end = MIN(count, first + 256);
        for (size_t i = first; i < end; i++)
            runs += values[i] != values[i - 1];
        if (runs > 128 + end / 4)
            return 0;
    }
    return runs;
}

/* For each run, its length and its value. */
HOT static void find_runs(const uint64_t *values, size_t count, uint16_t *lengths, uint64_t *run_values)
{
    uint8_t starts[BLOCK_ROWS + 8];
    starts[0] = 0;
    for (size_t i = 1; i < count; i++)
        starts[i] = values[i] != values[i - 1];
    memset(starts + count, 0, 8);
    starts[count] = 1;
    for (size_t first = 0, start = 0; first <= count; first += 8) {
        for (uint64_t eight = bytes_u64(starts + first); eight; eight &= eight - 1) {
            size_t end = first + (size_t)__builtin_ctzll(eight) / 8;
            *lengths++ = (uint16_t)(end - start);
            *run_values++ = values[start];
            start = end;
        }
    }
}

/* For values that never fall. Returns false, having written nothing, if they do. */
HOT static bool encode_deltas(const uint64_t *values, struct block_column *column, uint64_t *restrict scratch,
                              struct buffer *out)
{
    uint64_t any_bits = scratch[0] = 0, falls = 0;
    for (size_t first = 1, count = column->count; first < count; first += 512) {
        for (size_t i = first, end = MIN(count, first + 512); i < end; i++) {
            falls |= values[i] < values[i - 1];
            any_bits |= scratch[i] = values[i] - values[i - 1];
        }
        if (falls)
            return false;
    }
    column->encoding = BLOCK_DELTAS;
    column->least = values[0];
    column->greatest = values[column->count - 1];
    column->width = width_of(any_bits);
    pack(scratch, column->count, column->width, 0, out);
    return true;
}

/* Compares halves of values, since vector instructions have a minimum and a maximum for 32 bits but not
 * for 64. False if the upper halves differ, and so the lower ones tell nothing. */
HOT static bool find_narrow_range(const uint64_t *values, size_t count, struct block_column *column)
{
    const uint64_t first = values[0];
    if ((first ^ values[count / 2]) >> 32 || (first ^ values[count - 1]) >> 32)
        return false;
    uint32_t least = UINT32_MAX, greatest = 0;
    uint64_t differences = 0;
    for (size_t i = 0; i < count; i++) {
        least = MIN(least, (uint32_t)values[i]);
        greatest = MAX(greatest, (uint32_t)values[i]);
        differences |= values[i] ^ first;
    }
    column->least = first >> 32 << 32 | least;
    column->greatest = first >> 32 << 32 | greatest;
    return !(differences >> 32);
}

/* In several lanes, so that a comparison need not wait for the one before. */
HOT static void find_wide_range(const uint64_t *values, size_t count, struct block_column *column)
{
    enum {
        LANES = 16
    };
    uint64_t least[LANES], greatest[LANES];
    for (size_t k = 0; k < LANES; k++)
        least[k] = greatest[k] = values[count - 1 - MIN(k, count - 1)];
    for (size_t i = 0; i + LANES <= count; i += LANES) {
        for (size_t k = 0; k < LANES; k++) {
            least[k] = MIN(least[k], values[i + k]);
            greatest[k] = MAX(greatest[k], values[i + k]);
        }
    }
    for (size_t k = 1; k < LANES; k++) {
        least[0] = MIN(least[0], least[k]);
        greatest[0] = MAX(greatest[0], greatest[k]);
    }
    column->least = least[0];
    column->greatest = greatest[0];
}

static void find_range(const uint64_t *values, size_t count, struct block_column *column)
{
    if (!find_narrow_range(values, count, column))
        find_wide_range(values, count, column);
    column->width = width_of(column->greatest - column->least);
}

/* Returns false, having written nothing, if that would not be smaller than packing. */
static bool encode_runs(const uint64_t *values, struct block_column *column, uint64_t *scratch,
                        struct buffer *out)
{
    uint16_t lengths[BLOCK_ROWS];
    size_t runs = count_runs(values, column->count);
    if (!runs)
        return false;
    find_runs(values, column->count, lengths, scratch);
    find_range(scratch, runs, column);
    if (runs * (16U + column->width) >= (size_t)column->count * column->width)
        return false;
    column->encoding = BLOCK_RUNS;
    column->runs = (uint16_t)runs;
    buffer_add(out, lengths, runs * sizeof *lengths);
    pack(scratch, runs, column->width, column->least, out);
    return true;
}

static void encode_values(const uint64_t *values, struct block_column *column, struct buffer *out)
{
    uint64_t scratch[BLOCK_ROWS];
    if (memcmp(values, values + 1, (column->count - 1U) * sizeof *values) == 0) {
        column->least = column->greatest = values[0];
        return;
    }
    if (encode_runs(values, column, scratch, out) || encode_deltas(values, column, scratch, out))
        return;
    find_range(values, column->count, column);
    pack(values, column->count, column->width, column->least, out);
}

static struct block_column encode_column(const struct block_input *input, unsigned field, bool dense,
                                         struct buffer *out)
{
    uint64_t kept[BLOCK_ROWS];
    size_t start = out->count;
    struct block_column column = {.field = (uint8_t)field};
    column.count = (uint16_t)(dense ? input->rows : gather(input, field, kept, out));
    encode_values(dense ? input->values[field] : kept, &column, out);
    column.size = (uint32_t)(out->count - start);
    column.checksum = (uint32_t)hash_bytes(out->at + start, column.size);
    return column;
}

void block_encode(const struct block_input *input, struct buffer *out)
{
    uint32_t in_any = 0, in_all = UINT32_MAX;
    for (size_t row = 0; row < input->rows; row++) {
        in_any |= input->present[row];
        in_all &= input->present[row];
    }
    uint16_t counts[2] = {(uint16_t)input->rows, (uint16_t)__builtin_popcount(in_any)};
    size_t directory_end = BLOCK_HEADER_BYTES + (size_t)counts[1] * BLOCK_ENTRY_BYTES,
           entry = BLOCK_HEADER_BYTES;
    out->count = 0;
    buffer_room(out, directory_end);
    out->count = directory_end;
    for (unsigned field = 0; field < BLOCK_FIELDS; field++) {
        if (!(in_any >> field & 1))
            continue;
        struct block_column column = encode_column(input, field, in_all >> field & 1, out);
        memcpy(out->at + entry, &column, sizeof column);
        entry += sizeof column;
    }
    memcpy(out->at + 4, counts, sizeof counts);
    memcpy(out->at, &(uint32_t){(uint32_t)hash_bytes(out->at + 4, directory_end - 4)}, 4);
}
