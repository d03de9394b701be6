/* What is added up for a group of samples, and the columns that are made from those sums. */
#pragma once

#include "decode/catalog.h"
#include "decode/sample.h"
#include "store/cell.h"
#include "store/histogram.h"

enum measure {
    MEASURE_SAMPLES,
    MEASURE_WEIGHT,
    MEASURE_PERCENT,
    MEASURE_TOTAL_LAT,
    MEASURE_MEAN_LAT,
    MEASURE_P50_LAT,
    MEASURE_P90_LAT,
    MEASURE_P99_LAT,
    MEASURE_LAT_PERCENT,
    MEASURE_L1D_MISS,
    MEASURE_LLC_MISS,
    MEASURE_TLB_MISS,
    MEASURE_MISPREDICT,
    MEASURE_DATA_FROM,
    MEASURE_ISSUE_LAT,
    MEASURE_XLAT_LAT,
    MEASURE_COUNT,
};

/* The sums that a measure needs, beyond samples and weight. */
enum {
    NEEDS_LATENCY = 1,
    NEEDS_HISTOGRAM = 2,
    NEEDS_MARKS = 4,
    NEEDS_STAGES = 8,
};

struct measure_definition {
    struct heading heading;
    unsigned needs;
};

extern const struct measure_definition measures[MEASURE_COUNT];

/* Counters that follow from a sample's kind alone. Loads count under their distance. */
enum {
    MARK_HAS_EVENTS = DISTANCES,
    MARK_L1D_MISS,
    MARK_LLC_MISS,
    MARK_TLB_MISS,
    MARK_MISPREDICT,
    MARKS = 12, /* a multiple of four, to be added as vectors */
};

struct marks {
    uint32_t counts[MARKS];
};

struct sum {
    uint64_t total, count;
};

struct tally {
    struct sum weight, latency;
    struct marks marks;
    struct sum issue, translation;
};

/* For each of the catalog's kinds. The caller frees them. */
struct marks *marks_of_kinds(const struct catalog *catalog);
enum distance distance_of_source(enum source source);
void tally_add(struct tally *sum, const struct tally *more);

/* A group's sums, beside those of all groups. */
struct measured {
    const struct tally *tally, *all;
    const struct histograms *histograms;
    size_t group;
};

/* False if the measure has no value for this group. */
bool measure_cell(enum measure measure, const struct measured *of, uint64_t *cell);

static inline void marks_add(struct marks *restrict sum, const struct marks *restrict more)
{
#pragma GCC unroll 3
    for (size_t i = 0; i < MARKS; i += 4) {
        sum->counts[i] += more->counts[i];
        sum->counts[i + 1] += more->counts[i + 1];
        sum->counts[i + 2] += more->counts[i + 2];
        sum->counts[i + 3] += more->counts[i + 3];
    }
}
