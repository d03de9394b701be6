#include "store/measures.h"

#define PERCENTILES (NEEDS_LATENCY | NEEDS_HISTOGRAM)

/* clang-format off */
const struct measure_definition measures[MEASURE_COUNT] = {
    [MEASURE_SAMPLES] = {{.name = "samples", "SAMPLES", CELL_COUNT, "how many samples"}, 0},
    [MEASURE_WEIGHT] = {{.name = "weight", "WEIGHT", CELL_COUNT, "the sum of their weights"}, 0},
    [MEASURE_PERCENT] = {{.name = "percent", "SHARE", CELL_PERCENT, "share of the weight of all rows"}, 0},
    [MEASURE_TOTAL_LAT] = {{.name = "total_lat", "CYCLES", CELL_COUNT, "the sum of their latencies"}, NEEDS_LATENCY},
    [MEASURE_MEAN_LAT] = {{.name = "mean_lat", "MEAN", CELL_MEAN, "mean latency in cycles"}, NEEDS_LATENCY},
    [MEASURE_P50_LAT] = {{.name = "p50_lat", "P50", CELL_COUNT, "median latency"}, PERCENTILES},
    [MEASURE_P90_LAT] = {{.name = "p90_lat", "P90", CELL_COUNT, "90th percentile of latency"}, PERCENTILES},
    [MEASURE_P99_LAT] = {{.name = "p99_lat", "P99", CELL_COUNT, "99th percentile of latency"}, PERCENTILES},
    [MEASURE_LAT_PERCENT] = {{.name = "lat_percent", "LATENCY", CELL_PERCENT, "share of the latency of all rows"},
        NEEDS_LATENCY},
    [MEASURE_L1D_MISS] = {{.name = "l1d_miss", "L1D MISS", CELL_COUNT, "samples that missed the level 1 data cache"},
        NEEDS_MARKS},
    [MEASURE_LLC_MISS] = {{.name = "llc_miss", "LLC MISS", CELL_COUNT, "samples that missed the last-level cache"},
        NEEDS_MARKS},
    [MEASURE_TLB_MISS] = {{.name = "tlb_miss", "TLB MISS", CELL_COUNT, "samples that needed a page table walk"},
        NEEDS_MARKS},
    [MEASURE_MISPREDICT] = {{.name = "mispredict", "MISPRED", CELL_COUNT, "samples that were mispredicted"},
        NEEDS_MARKS},
    [MEASURE_DATA_FROM] = {{.name = "data_from", "DATA FROM", CELL_MIX, "percent of loads by how far their data came"},
        NEEDS_MARKS},
    [MEASURE_ISSUE_LAT] = {{.name = "issue_lat", "ISSUE", CELL_COUNT, "the sum of their issue latencies"},
        NEEDS_STAGES},
    [MEASURE_XLAT_LAT] = {{.name = "xlat_lat", "XLAT", CELL_COUNT, "the sum of their translation latencies"},
        NEEDS_STAGES},
};
/* clang-format on */

enum distance distance_of_source(enum source source)
{
    switch (source) {
    case SOURCE_L1:
    case SOURCE_LFB: return DISTANCE_L1;
    case SOURCE_L2: return DISTANCE_L2;
    case SOURCE_UNKNOWN:
    case SOURCE_L1_MISS:
    case SOURCE_L2_MISS: return DISTANCE_UNKNOWN;
    case SOURCE_DRAM:
    case SOURCE_REMOTE:
    case SOURCE_REMOTE_DRAM:
    case SOURCE_IO:
    case SOURCE_LLC_MISS: return DISTANCE_MEMORY;
    default: return DISTANCE_CACHE;
    }
}

static struct marks marks_of_kind(const struct kind *kind)
{
    struct marks marks = {{0}};
    uint64_t events = (uint64_t)kind->events;
    marks.counts[MARK_HAS_EVENTS] = kind->has_events != 0;
    marks.counts[MARK_L1D_MISS] = events >> EVENT_L1D_MISS & 1;
    marks.counts[MARK_LLC_MISS] = events >> EVENT_LLC_MISS & 1;
    marks.counts[MARK_TLB_MISS] = events >> EVENT_TLB_MISS & 1;
    marks.counts[MARK_MISPREDICT] = events >> EVENT_MISPREDICT & 1;
    if (kind->op == OP_LOAD && kind->source != ABSENT)
        marks.counts[distance_of_source((enum source)kind->source)] = 1;
    return marks;
}

struct marks *marks_of_kinds(const struct catalog *catalog)
{
    struct marks *all = alloc_zeroed(catalog->kinds.count, sizeof *all);
    for (size_t kind = 0; kind < catalog->kinds.count; kind++)
        all[kind] = marks_of_kind(&catalog->kinds.at[kind]);
    return all;
}

static void sum_add(struct sum *sum, struct sum more)
{
    sum->total += more.total;
    sum->count += more.count;
}

void tally_add(struct tally *sum, const struct tally *more)
{
    sum_add(&sum->weight, more->weight);
    sum_add(&sum->latency, more->latency);
    sum_add(&sum->issue, more->issue);
    sum_add(&sum->translation, more->translation);
    marks_add(&sum->marks, &more->marks);
}

static bool count_cell(uint64_t value, uint64_t evidence, uint64_t *cell)
{
    *cell = value;
    return evidence != 0;
}

static bool ratio_cell(double scale, uint64_t part, uint64_t whole, uint64_t *cell)
{
    *cell = whole ? cell_from_real(scale * (double)part / (double)whole) : 0;
    return whole != 0;
}

static bool percentile_cell(const struct measured *of, unsigned percent, uint64_t *cell)
{
    uint64_t count = of->tally->latency.count;
    *cell = count ? histograms_percentile(of->histograms, of->group, count, percent) : 0;
    return count != 0;
}

static bool mix_cell(const struct marks *marks, uint64_t *cell)
{
    uint64_t loads = *cell = 0;
    for (size_t distance = 0; distance < DISTANCES; distance++)
        loads += marks->counts[distance];
    for (size_t distance = 0; loads && distance < DISTANCES; distance++)
        *cell |= (marks->counts[distance] * UINT64_C(1000) + loads / 2) / loads << MIX_BITS * distance;
    return loads != 0;
}

bool measure_cell(enum measure measure, const struct measured *of, uint64_t *cell)
{
    const struct tally *tally = of->tally;
    const uint32_t *marks = tally->marks.counts;
    switch (measure) {
    case MEASURE_SAMPLES: return count_cell(tally->weight.count, 1, cell);
    case MEASURE_WEIGHT: return count_cell(tally->weight.total, 1, cell);
    case MEASURE_PERCENT: return ratio_cell(100, tally->weight.total, of->all->weight.total, cell);
    case MEASURE_TOTAL_LAT: return count_cell(tally->latency.total, tally->latency.count, cell);
    case MEASURE_MEAN_LAT: return ratio_cell(1, tally->latency.total, tally->latency.count, cell);
    case MEASURE_P50_LAT: return percentile_cell(of, 50, cell);
    case MEASURE_P90_LAT: return percentile_cell(of, 90, cell);
    case MEASURE_P99_LAT: return percentile_cell(of, 99, cell);
    case MEASURE_LAT_PERCENT:
        return ratio_cell(100, tally->latency.total, of->all->latency.total, cell) && tally->latency.count;
    case MEASURE_L1D_MISS: return count_cell(marks[MARK_L1D_MISS], marks[MARK_HAS_EVENTS], cell);
    case MEASURE_LLC_MISS: return count_cell(marks[MARK_LLC_MISS], marks[MARK_HAS_EVENTS], cell);
    case MEASURE_TLB_MISS: return count_cell(marks[MARK_TLB_MISS], marks[MARK_HAS_EVENTS], cell);
    case MEASURE_MISPREDICT: return count_cell(marks[MARK_MISPREDICT], marks[MARK_HAS_EVENTS], cell);
    case MEASURE_DATA_FROM: return mix_cell(&tally->marks, cell);
    case MEASURE_ISSUE_LAT: return count_cell(tally->issue.total, tally->issue.count, cell);
    default: return count_cell(tally->translation.total, tally->translation.count, cell);
    }
}
