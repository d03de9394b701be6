/* Adds samples to the sums of their groups. The sums that most views need are kept in one cache line for each
 * group, with counters of a byte; a full struct aggregate is made only for a group that outgrows those, or
 * needs more.
 */
#pragma once

#include "store/aggregate/aggregate.h"
#include "store/scan/scan.h"

struct rollup_row;

/* What is read of each sample. */
enum input {
    INPUT_WEIGHT,
    INPUT_KIND,
    INPUT_LATENCY,
    INPUT_LIMITS, /* its origin, if any latency may be at its counter's limit */
    INPUT_ISSUE,
    INPUT_TRANSLATION,
    INPUT_SPAN,
    INPUT_PC,
    INPUT_TARGET,
    INPUTS,
};

/* SSE2 or NEON where there is one, and plain words elsewhere. */
typedef uint8_t byte_lanes __attribute__((vector_size(16)));
typedef uint64_t word_lanes __attribute__((vector_size(16)));

struct compact_aggregate {
    byte_lanes events, ops; /* as in struct aggregate; accumulator.c uses the spare lanes */
    word_lanes sums;        /* cycles, weight */
    word_lanes of_loads;    /* the cycles of loads, and of those that left the caches */
};

/* Zeroed, it has no groups. */
struct sums {
    VEC(struct compact_aggregate) compacts;
    VEC(uint32_t) aggregate_of; /* by group: its place in `aggregates` plus one, or 0 */
    VEC(struct aggregate) aggregates;
};

struct accumulator {
    const struct catalog *catalog;
    unsigned needs;
    unsigned inputs; /* 1 << input */
    uint32_t fields;
    struct compact_aggregate *addends; /* by kind, twice: for a sample without a latency, and with one */
    struct kind_counts *counts;        /* by kind */
    uint64_t *zeros;
};

struct accumulator accumulator_create(const struct session *session, unsigned needs);
void accumulator_free(struct accumulator *accumulator);
/* Fills those that the accumulator reads, and leaves `values` NULL for what it can do without. */
void accumulator_read(const struct accumulator *accumulator, struct scan *scan, struct vector inputs[INPUTS]);
/* Sample i goes to groups[i]. */
void accumulator_add(const struct accumulator *accumulator, const struct vector inputs[INPUTS], size_t count,
                     const uint32_t *groups, struct sums *sums);
/* The same for the rows of a rollup that a scan has selected. It cannot add up places. */
void accumulator_add_rows(const struct accumulator *accumulator, const struct scan *scan,
                          const struct rollup_row *rows, const uint32_t *groups, struct sums *sums);

void sums_add_group(struct sums *sums);
void sums_merge(struct sums *into, uint32_t into_group, const struct sums *from, uint32_t from_group);
/* Adds a group's sums to `aggregate`. */
void sums_read(const struct sums *sums, uint32_t group, struct aggregate *aggregate);
/* Quicker: sets only the weight, the latency, and what a measure with these `needs` reads. */
void sums_view(const struct sums *sums, uint32_t group, unsigned needs, struct aggregate *aggregate);
uint64_t sums_samples(const struct sums *sums, uint32_t group);
size_t sums_bytes(const struct sums *sums);
void sums_free(struct sums *sums);
