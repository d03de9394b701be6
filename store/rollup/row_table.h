/* Hash aggregation of samples into the rows of a rollup, for one thread. Zeroed, a table is empty. */
#pragma once

#include "store/rollup/rollup.h"

#define ROW_TABLE_MARK BIT(KEY_END) /* in every key that it is given */

struct row_table {
    struct row_slot *rows;
    struct short_counts *shorts; /* by row number: a byte for each short latency, which most samples have */
    uint64_t *latencies;         /* a slot for each other latency of each row, and for what the bytes carry */
    unsigned row_bits, latency_bits;
    size_t row_room, row_count, latency_count, samples;
    uint64_t stage_cycles; /* of issue and translation, in all rows */
    uint64_t usual_weight;
};

/* The samples of a block, in the form that several tables can take. */
struct row_input {
    /* The caller sets these. Latencies are below ROLLUP_LATENCIES, and 0 where absent. */
    size_t count;
    const uint64_t *weights, *cycles, *issue, *translation;
    bool has_one_weight; /* then only the first is read */

    uint64_t stage_cycles, stages[BLOCK_ROWS];
    uint8_t places[BLOCK_ROWS + 8]; /* among a row's short_counts */
    size_t long_count;
    uint16_t longs[BLOCK_ROWS];
};

/* Fills in the rest of the input. */
void row_input_prepare(struct row_input *input);

size_t row_table_bytes(const struct row_table *table);
/* Makes room for the input. False if the table must be written first, as when it would pass `limit` bytes. */
bool row_table_reserve(struct row_table *table, const struct row_input *input, size_t limit);
void row_table_add(struct row_table *table, const struct row_input *input, const uint64_t *keys);
/* Gives the writer all rows in order, and leaves the table empty. */
bool row_table_write(struct row_table *table, struct rollup_writer *writer, struct error *error);
void row_table_free(struct row_table *table);
