#include "store/block.h"

#include "base/hash.h"

/* A value is read with one unaligned load, which holds 56 bits at any shift. */
static uint8_t width_of(uint64_t range)
{
    unsigned bits = range ? 64 - (unsigned)__builtin_clzll(range) : 0;
    return (uint8_t)(bits > 56 ? 64 : bits);
}

static void pack(const uint64_t *values, size_t count, unsigned width, uint64_t base, struct buffer *out)
{
    size_t size = block_packed_size(count, width);
    uint8_t *to = buffer_room(out, size + 8);
    out->count += size;
    if (width == 64) {
        for (size_t i = 0; i < count; i++)
            memcpy(to + 8 * i, &(uint64_t){values[i] - base}, 8);
        return;
    }
    uint64_t pending = 0;
    unsigned bits = 0;
    for (size_t i = 0; width && i < count;) {
        size_t end = MIN(count, i + 56 / width);
        for (; i < end; i++, bits += width)
            pending |= (values[i] - base) << bits;
        memcpy(to, &pending, 8);
        to += bits / 8;
        pending >>= bits & ~7U;
        bits %= 8;
    }
}

/* Writes the bitmap, moves the values that are present to `kept`, and returns how many there are. */
static size_t gather(const struct block_input *input, unsigned field, uint64_t *kept, struct buffer *out)
{
    const uint64_t *values = input->values[field];
    size_t count = 0;
    for (size_t first = 0; first < input->rows; first += 8) {
        unsigned byte = 0;
        for (size_t k = 0, end = MIN(8, input->rows - first); k < end; k++) {
            unsigned present = input->present[first + k] >> field & 1;
            byte |= present << k;
            kept[count] = values[first + k];
            count += present;
        }
        buffer_char(out, (char)byte);
    }
    return count;
}

/* Gives up, returning 0, once there are too many for run lengths to pay. */
static size_t count_runs(const uint64_t *values, size_t count)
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

static void encode_runs(const uint64_t *values, struct block_column *column, uint64_t *scratch,
                        struct buffer *out)
{
    size_t runs = 0;
    for (size_t start = 0, end; start < column->count; start = end) {
        for (end = start + 1; end < column->count && values[end] == values[start];)
            end++;
        buffer_add(out, &(uint16_t){(uint16_t)(end - start)}, 2);
        scratch[runs++] = values[start];
    }
    column->encoding = BLOCK_RUNS;
    column->runs = (uint16_t)runs;
    pack(scratch, runs, column->width, column->least, out);
}

/* For values that never fall. Returns false, having written nothing, if they do. */
static bool encode_deltas(const uint64_t *values, struct block_column *column, uint64_t *scratch,
                          struct buffer *out)
{
    uint64_t any_bits = scratch[0] = 0;
    for (size_t i = 1; i < column->count; i++) {
        if (values[i] < values[i - 1])
            return false;
        any_bits |= scratch[i] = values[i] - values[i - 1];
    }
    column->encoding = BLOCK_DELTAS;
    column->width = width_of(any_bits);
    pack(scratch, column->count, column->width, 0, out);
    return true;
}

static void find_range(const uint64_t *values, struct block_column *column)
{
    /* Two of each, so that the comparisons overlap. */
    size_t count = column->count;
    uint64_t least[2] = {values[0], values[count - 1]}, greatest[2] = {values[0], values[count - 1]};
    for (size_t i = 0; i + 1 < count; i += 2) {
        least[0] = MIN(least[0], values[i]);
        least[1] = MIN(least[1], values[i + 1]);
        greatest[0] = MAX(greatest[0], values[i]);
        greatest[1] = MAX(greatest[1], values[i + 1]);
    }
    column->least = MIN(least[0], least[1]);
    column->greatest = MAX(greatest[0], greatest[1]);
    column->width = width_of(column->greatest - column->least);
}

static void encode_values(const uint64_t *values, struct block_column *column, struct buffer *out)
{
    uint64_t scratch[BLOCK_ROWS];
    if (memcmp(values, values + 1, (column->count - 1U) * sizeof *values) == 0) {
        column->least = column->greatest = values[0];
        return;
    }
    find_range(values, column);
    size_t runs = count_runs(values, column->count);
    if (runs && runs * (16U + column->width) < (size_t)column->count * column->width)
        encode_runs(values, column, scratch, out);
    else if (!encode_deltas(values, column, scratch, out))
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
