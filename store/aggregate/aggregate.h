/* What is added up for a group of samples. */
#pragma once

#include "decode/model/catalog.h"
#include "decode/model/sample.h"
#include "store/query/cell.h"
#include "store/query/kinds.h"

/* The sums that a measure needs, beyond samples and weight. */
enum {
    NEEDS_LATENCY = 1,
    NEEDS_HISTOGRAM = 2,
    NEEDS_EVENTS = 4,
    NEEDS_STAGES = 8,
    NEEDS_OPS = 16,
    NEEDS_WAITS = 32,
    NEEDS_PLACES = 64,
    NEEDS_SQUARES = 128,
    NEEDS_BODY = 256, /* of the histogram, and not only its last hundredth */
};

/* Two sets of counters that follow from a sample's kind alone. In the first, loads count under their
 * distance. */
enum {
    COUNT_L1D_MISS = DISTANCES,
    COUNT_LLC_MISS,
    COUNT_TLB_MISS,
    COUNT_MISPREDICT,
    COUNT_KNOWS_CACHES,
    COUNT_KNOWS_TLB,
    COUNT_KNOWS_PREDICTION,
    EVENT_COUNTS, /* a multiple of four, to be added as vectors */
};

enum {
    OPS_KNOWS_ACCESSES,
    OPS_LOADS,
    OPS_STORES,
    OPS_PEER_LOADS,
    OPS_BRANCHES, /* of which it is known whether they were taken */
    OPS_TAKEN,
    OPS_PREDICATED,
    OPS_PARTIAL,
    OPS_EMPTY,
};

struct event_counts {
    uint64_t counts[EVENT_COUNTS];
};

struct kind_counts {
    struct event_counts events, ops;
};

struct sum {
    uint64_t total, count;
};

/* All are maxima. A jump is a taken branch's target less its address, with the sign bit flipped. */
struct extremes {
    uint64_t not_lowest_pc, longest_jump, not_shortest_jump;
};

struct aggregate {
    struct sum weight, latency;
    struct event_counts events, ops;
    struct sum issue, translation, execution;
    struct sum waiting; /* the latency of loads */
    struct sum far;     /* and of those that left the caches */
    struct extremes places;
    uint64_t saturated;
    bool traced;         /* its samples are all that ran, not a selection */
    __uint128_t squares; /* of latencies */
};

struct kind_counts aggregate_counts_of(const struct kind *kind);
/* For each of the catalog's kinds. The caller frees them. */
struct kind_counts *aggregate_counts_of_kinds(const struct catalog *catalog);
enum distance distance_of_source(enum source source);
/* A branch stack leaves out the branches that were not taken, so its entries give no rate of taking. */
bool kind_is_branch_entry(const struct kind *kind);
void aggregate_add(struct aggregate *sum, const struct aggregate *more);

static inline void sum_add(struct sum *sum, struct sum more)
{
    sum->total += more.total;
    sum->count += more.count;
}

static inline void event_counts_add(struct event_counts *restrict sum,
                                    const struct event_counts *restrict more)
{
#pragma GCC unroll 3
    for (size_t i = 0; i < EVENT_COUNTS; i += 4) {
        sum->counts[i] += more->counts[i];
        sum->counts[i + 1] += more->counts[i + 1];
        sum->counts[i + 2] += more->counts[i + 2];
        sum->counts[i + 3] += more->counts[i + 3];
    }
}
