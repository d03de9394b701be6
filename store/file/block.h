/* A block: a few thousand rows of integer columns, bit-packed and checksummed. docs/formats.md has the
 * format. Blocks know nothing of what the columns mean, and depend on base alone. */
#pragma once

#include "decode/base/buffer.h"

#include <stdbool.h>

enum {
    BLOCK_ROWS = 8192,
    BLOCK_FIELDS = 32,
    BLOCK_HEADER_BYTES = 8,
    BLOCK_ENTRY_BYTES = 32,
    BLOCK_DIRECTORY_LIMIT = BLOCK_HEADER_BYTES + BLOCK_FIELDS * BLOCK_ENTRY_BYTES,
    BLOCK_SIZE_LIMIT = BLOCK_DIRECTORY_LIMIT + BLOCK_FIELDS * BLOCK_ROWS * 11,
    BLOCK_SLACK = 8, /* readable bytes that must follow a block in memory */
};

enum block_encoding {
    BLOCK_PACKED, /* each value less the least */
    BLOCK_DELTAS, /* each value less the one before */
    BLOCK_RUNS,   /* the lengths of runs, then their values as in PACKED */
};

/* An entry of the directory, exactly as it is stored. */
struct block_column {
    uint8_t field, encoding, width, reserved;
    uint16_t count; /* rows that have a value; if not all, a bitmap comes first */
    uint16_t runs;
    uint32_t size, checksum;
    uint64_t least, greatest;
};

_Static_assert(sizeof(struct block_column) == BLOCK_ENTRY_BYTES, "the directory has no padding");

struct block {
    size_t rows;
    uint32_t fields; /* 1 << field, for those that any row has */
    struct block_column columns[BLOCK_FIELDS];
    size_t offsets[BLOCK_FIELDS];
};

struct block_input {
    size_t rows;             /* 1 to BLOCK_ROWS */
    const uint32_t *present; /* for each row, 1 << field */
    const uint64_t *values[BLOCK_FIELDS];
};

/* Replaces the contents of `out`. */
void block_encode(const struct block_input *input, struct buffer *out);
/* Needs the first BLOCK_DIRECTORY_LIMIT of the block's `size` bytes. False if the directory is damaged. */
bool block_parse(struct block *block, const uint8_t *bytes, size_t size);
/* How many bytes from the block's start hold these fields. */
size_t block_extent(const struct block *block, uint32_t fields);
/* Fills `rows` values, 0 where absent; `present` only if some are. False if the column is damaged. */
bool block_unpack(const struct block *block, const uint8_t *bytes, unsigned field, uint64_t *values,
                  uint8_t *present);

/* The same for `count` rows, named in rising order. It needs room for all rows. */
bool block_pick(const struct block *block, const uint8_t *bytes, unsigned field, const uint16_t *rows,
                size_t count, uint64_t *values, uint8_t *present);
/* Keeps only those rows of a column that has been unpacked. `present` may be NULL. */
void block_narrow(const uint16_t *rows, size_t count, uint64_t *values, uint8_t *present);

static inline bool block_is_dense(const struct block *block, unsigned field)
{
    return block->columns[field].count == block->rows;
}

/* A constant is one run. */
static inline bool block_has_runs(const struct block *block, unsigned field)
{
    const struct block_column *column = &block->columns[field];
    return block_is_dense(block, field) && (column->encoding == BLOCK_RUNS || !column->width);
}

/* For a column that has runs: lists the rows whose value, which must be below `limit`, has a flag in
 * `matches`. False, with none listed, if it is damaged. */
bool block_select_runs(const struct block *block, const uint8_t *bytes, unsigned field,
                       const uint8_t *matches, size_t limit, uint16_t *rows, size_t *count);

static inline size_t block_packed_size(size_t count, unsigned width)
{
    return (count * width + 7) / 8;
}
