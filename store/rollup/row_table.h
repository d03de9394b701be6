/* Hash aggregation of samples into the rows of a rollup, for one thread. Zeroed, a table is empty. */
#pragma once

#include "store/rollup/rollup.h"

struct row_table {
    struct row_slot *rows;
    struct short_counts *shorts; /* by row number: a byte for each short latency, which most samples have */
    uint64_t *latencies;         /* a slot for each other latency of each row, and for what the bytes carry */
    unsigned row_bits, latency_bits;
    size_t row_room, row_count, latency_count, samples;
};

/* Columns of at most BLOCK_ROWS samples. Latencies are below ROLLUP_LATENCIES, and 0 where absent. */
struct row_input {
    size_t count;
    const uint64_t *keys, *weights, *issue, *translation;
    const uint64_t *cycles; /* NULL if no sample has a latency */
};

size_t row_table_bytes(const struct row_table *table);
/* Makes room for a block. False if the table must be written first, or it would pass `limit` bytes. */
bool row_table_reserve(struct row_table *table, size_t limit);
void row_table_add(struct row_table *table, const struct row_input *input);
/* Gives the writer all rows in order, and leaves the table empty. */
bool row_table_write(struct row_table *table, struct rollup_writer *writer, struct error *error);
void row_table_free(struct row_table *table);
