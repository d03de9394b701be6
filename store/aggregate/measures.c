#include "store/aggregate/measures.h"

#define RANKS (NEEDS_LATENCY | NEEDS_HISTOGRAM)
#define STAGES (NEEDS_LATENCY | NEEDS_STAGES)

/* clang-format off */
#define MEASURE(name, title, type, caveat, needs, help) {{name, title, type, help, .kind = (caveat)}, needs}

const struct measure_definition measures[MEASURE_COUNT] = {
    [MEASURE_SAMPLES] = MEASURE("samples", "SAMPLES", CELL_COUNT, PLAIN, 0, "how many samples"),
    [MEASURE_WEIGHT] = MEASURE("weight", "WEIGHT", CELL_COUNT, PLAIN, 0, "the sum of their weights"),
    [MEASURE_PERCENT] = MEASURE("percent", "SHARE", CELL_PERCENT, PLAIN, 0, "share of the weight of all rows"),
    [MEASURE_TOTAL_LAT] = MEASURE("total_lat", "CYCLES", CELL_COUNT, LATENCY_SUM, NEEDS_LATENCY, "the sum of their latencies"),
    [MEASURE_MEAN_LAT] = MEASURE("mean_lat", "MEAN", CELL_MEAN, LATENCY_MEAN, NEEDS_LATENCY, "mean latency in cycles"),
    [MEASURE_P50_LAT] = MEASURE("p50_lat", "P50", CELL_COUNT, LATENCY_VALUE, RANKS | NEEDS_BODY, "median latency, at most 1.6% high"),
    [MEASURE_P90_LAT] = MEASURE("p90_lat", "P90", CELL_COUNT, LATENCY_VALUE, RANKS | NEEDS_BODY, "90th percentile of latency, at most 1.6% high"),
    [MEASURE_P99_LAT] = MEASURE("p99_lat", "P99", CELL_COUNT, LATENCY_VALUE, RANKS, "99th percentile of latency, at most 1.6% high"),
    [MEASURE_LAT_PERCENT] = MEASURE("lat_percent", "LATENCY", CELL_PERCENT, PLAIN, NEEDS_LATENCY, "share of the latency of all rows"),
    [MEASURE_L1D_MISS] = MEASURE("l1d_miss", "L1D MISS", CELL_COUNT, PLAIN, NEEDS_EVENTS, "samples that missed the level 1 data cache"),
    [MEASURE_LLC_MISS] = MEASURE("llc_miss", "LLC MISS", CELL_COUNT, PLAIN, NEEDS_EVENTS, "samples that missed the last-level cache"),
    [MEASURE_TLB_MISS] = MEASURE("tlb_miss", "TLB MISS", CELL_COUNT, PLAIN, NEEDS_EVENTS, "samples that needed a page table walk"),
    [MEASURE_MISPREDICT] = MEASURE("mispredict", "MISPRED", CELL_COUNT, PLAIN, NEEDS_EVENTS, "samples that were mispredicted"),
    [MEASURE_DATA_FROM] = MEASURE("data_from", "DATA FROM", CELL_MIX, PLAIN, NEEDS_EVENTS, "percent of loads by how far their data came"),
    [MEASURE_ISSUE_LAT] = MEASURE("issue_lat", "ISSUE SUM", CELL_COUNT, LATENCY_SUM, STAGES, "the sum of their issue latencies"),
    [MEASURE_XLAT_LAT] = MEASURE("xlat_lat", "XLAT SUM", CELL_COUNT, LATENCY_SUM, STAGES, "the sum of their translation latencies"),
    [MEASURE_EXEC_LAT] = MEASURE("exec_lat", "EXEC SUM", CELL_COUNT, LATENCY_SUM, STAGES, "the sum of what is left of their latencies"),
    [MEASURE_MEAN_ISSUE] = MEASURE("mean_issue", "ISSUE", CELL_MEAN, LATENCY_MEAN, STAGES, "mean cycles waiting to issue"),
    [MEASURE_MEAN_XLAT] = MEASURE("mean_xlat", "XLAT", CELL_MEAN, LATENCY_MEAN, STAGES, "mean cycles translating the address"),
    [MEASURE_MEAN_EXEC] = MEASURE("mean_exec", "EXEC", CELL_MEAN, LATENCY_MEAN, STAGES, "mean cycles executing, or waiting for data"),
    [MEASURE_LOADS] = MEASURE("loads", "LOADS", CELL_COUNT, PLAIN, NEEDS_OPS, "how many are loads"),
    [MEASURE_STORES] = MEASURE("stores", "STORES", CELL_COUNT, PLAIN, NEEDS_OPS, "how many are stores"),
    [MEASURE_PEER_LOADS] = MEASURE("peer_loads", "PEER", CELL_COUNT, PLAIN, NEEDS_OPS, "loads of a line that another core had"),
    [MEASURE_LOAD_PERCENT] = MEASURE("load_percent", "OF LOADS", CELL_PERCENT, PLAIN, NEEDS_OPS, "share of the loads of all rows"),
    [MEASURE_WAIT_PERCENT] = MEASURE("wait_percent", "OF WAIT", CELL_PERCENT, PLAIN, NEEDS_OPS | NEEDS_LATENCY | NEEDS_WAITS, "share of the latency of those loads"),
    [MEASURE_MEMORY_LOADS] = MEASURE("memory_loads", "FROM MEMORY", CELL_COUNT, PLAIN, NEEDS_EVENTS, "loads that left this chip's caches"),
    [MEASURE_MEMORY_LAT] = MEASURE("memory_lat", "THEIR MEAN", CELL_MEAN, MEMORY_MEAN, NEEDS_LATENCY | NEEDS_WAITS, "the mean latency of those"),
    [MEASURE_TLB_PERCENT] = MEASURE("tlb_percent", "WALKS", CELL_PERCENT, RATE, NEEDS_EVENTS, "percent that needed a page table walk"),
    [MEASURE_TAKEN] = MEASURE("taken", "TIMES TAKEN", CELL_COUNT, PLAIN, NEEDS_OPS, "branches that were taken"),
    [MEASURE_TAKEN_PERCENT] = MEASURE("taken_percent", "TAKEN", CELL_PERCENT, RATE, NEEDS_OPS, "percent of branches that were taken"),
    [MEASURE_MISPREDICT_PERCENT] = MEASURE("mispredict_percent", "WRONG", CELL_PERCENT, RATE, NEEDS_EVENTS, "percent that were mispredicted"),
    [MEASURE_PARTIAL] = MEASURE("partial", "PARTIAL", CELL_COUNT, PLAIN, NEEDS_OPS, "predicated operations with some lanes off"),
    [MEASURE_EMPTY] = MEASURE("empty", "EMPTY", CELL_COUNT, PLAIN, NEEDS_OPS, "predicated operations with all lanes off"),
    [MEASURE_FULL_PERCENT] = MEASURE("full_percent", "FULL", CELL_PERCENT, RATE, NEEDS_OPS, "percent of predicated operations with all lanes on"),
    [MEASURE_PC] = MEASURE("pc", "PC", CELL_ADDRESS, PLAIN, NEEDS_PLACES, "the instruction's address; the lowest, if processes differ"),
    [MEASURE_TARGET] = MEASURE("target", "TARGET", CELL_ADDRESS, PLAIN, NEEDS_PLACES, "where it went when taken, if that was always one place"),
    [MEASURE_SATURATED] = MEASURE("saturated", "SATURATED", CELL_COUNT, FOOTNOTE, NEEDS_LATENCY, "samples whose latency is at its counter's limit"),
    [MEASURE_THIN] = MEASURE("thin", "THIN", CELL_NUMBER, FOOTNOTE, 0, "1 if its means and rates rest on under 10 samples"),
};
/* clang-format on */

static bool count_cell(uint64_t value, uint64_t evidence, uint64_t *cell)
{
    *cell = evidence ? value : 0;
    return evidence != 0;
}

static bool ratio_cell(double scale, uint64_t part, uint64_t whole, uint64_t *cell)
{
    *cell = whole ? cell_from_real(scale * (double)part / (double)whole) : 0;
    return whole != 0;
}

static bool sum_cell(struct sum sum, bool mean, uint64_t *cell)
{
    return mean ? ratio_cell(1, sum.total, sum.count, cell) : count_cell(sum.total, sum.count, cell);
}

static bool share_cell(struct sum part, struct sum whole, uint64_t *cell)
{
    return ratio_cell(100, part.total, part.count ? whole.total : 0, cell);
}

static bool percentile_cell(enum measure measure, const struct measured *of, uint64_t *cell)
{
    static const unsigned percents[PERCENTILES] = {50, 90, 99};
    uint64_t count = of->aggregate->latency.count;
    size_t index = measure - MEASURE_P50_LAT;
    *cell = of->percentiles ? of->percentiles[index] : 0;
    if (count && of->histograms)
        *cell = histograms_percentile(of->histograms, of->group, count, percents[index]);
    return count != 0;
}

void measure_percentiles(const struct measured *of, uint64_t percentiles[PERCENTILES])
{
    for (enum measure measure = MEASURE_P50_LAT; measure <= MEASURE_P99_LAT; measure++)
        percentile_cell(measure, of, percentiles++);
}

static bool mix_cell(const struct event_counts *events, uint64_t *cell)
{
    uint64_t loads = *cell = 0;
    for (size_t distance = 0; distance < DISTANCES; distance++)
        loads += events->counts[distance];
    for (size_t distance = 0; loads && distance < DISTANCES; distance++)
        *cell |= (events->counts[distance] * 1000 + loads / 2) / loads << MIX_BITS * distance;
    return loads != 0;
}

static bool op_cell(enum measure measure, const struct measured *of, uint64_t *cell)
{
    const uint64_t *ops = of->aggregate->ops.counts;
    switch (measure) {
    case MEASURE_LOADS: return count_cell(ops[OPS_LOADS], ops[OPS_KNOWS_ACCESSES], cell);
    case MEASURE_STORES: return count_cell(ops[OPS_STORES], ops[OPS_KNOWS_ACCESSES], cell);
    case MEASURE_PEER_LOADS: return count_cell(ops[OPS_PEER_LOADS], ops[OPS_KNOWS_ACCESSES], cell);
    case MEASURE_LOAD_PERCENT:
        return ratio_cell(100, ops[OPS_LOADS], ops[OPS_LOADS] ? of->all->ops.counts[OPS_LOADS] : 0, cell);
    case MEASURE_WAIT_PERCENT: return share_cell(of->aggregate->waiting, of->all->waiting, cell);
    case MEASURE_TAKEN: return count_cell(ops[OPS_TAKEN], ops[OPS_BRANCHES] | ops[OPS_TAKEN], cell);
    case MEASURE_TAKEN_PERCENT: return ratio_cell(100, ops[OPS_TAKEN], ops[OPS_BRANCHES], cell);
    case MEASURE_PARTIAL: return count_cell(ops[OPS_PARTIAL], ops[OPS_PREDICATED], cell);
    case MEASURE_EMPTY: return count_cell(ops[OPS_EMPTY], ops[OPS_PREDICATED], cell);
    default:
        return ratio_cell(100, ops[OPS_PREDICATED] - ops[OPS_PARTIAL] - ops[OPS_EMPTY], ops[OPS_PREDICATED],
                          cell);
    }
}

bool measure_cell(enum measure measure, const struct measured *of, uint64_t *cell)
{
    const struct aggregate *aggregate = of->aggregate;
    const uint64_t *events = aggregate->events.counts;
    const struct extremes *places = &aggregate->places;
    switch (measure) {
    case MEASURE_SAMPLES: return count_cell(aggregate->weight.count, 1, cell);
    case MEASURE_WEIGHT: return count_cell(aggregate->weight.total, 1, cell);
    case MEASURE_PERCENT: return ratio_cell(100, aggregate->weight.total, of->all->weight.total, cell);
    case MEASURE_TOTAL_LAT:
    case MEASURE_MEAN_LAT: return sum_cell(aggregate->latency, measure == MEASURE_MEAN_LAT, cell);
    case MEASURE_P50_LAT:
    case MEASURE_P90_LAT:
    case MEASURE_P99_LAT: return percentile_cell(measure, of, cell);
    case MEASURE_LAT_PERCENT: return share_cell(aggregate->latency, of->all->latency, cell);
    case MEASURE_L1D_MISS: return count_cell(events[COUNT_L1D_MISS], events[COUNT_KNOWS_CACHES], cell);
    case MEASURE_LLC_MISS: return count_cell(events[COUNT_LLC_MISS], events[COUNT_KNOWS_CACHES], cell);
    case MEASURE_TLB_MISS: return count_cell(events[COUNT_TLB_MISS], events[COUNT_KNOWS_TLB], cell);
    case MEASURE_TLB_PERCENT: return ratio_cell(100, events[COUNT_TLB_MISS], events[COUNT_KNOWS_TLB], cell);
    case MEASURE_MISPREDICT:
        return count_cell(events[COUNT_MISPREDICT], events[COUNT_KNOWS_PREDICTION], cell);
    case MEASURE_MISPREDICT_PERCENT:
        return ratio_cell(100, events[COUNT_MISPREDICT], events[COUNT_KNOWS_PREDICTION], cell);
    case MEASURE_MEMORY_LOADS:
        return count_cell(events[DISTANCE_MEMORY], mix_cell(&aggregate->events, cell), cell);
    case MEASURE_MEMORY_LAT: return sum_cell(aggregate->far, true, cell);
    case MEASURE_DATA_FROM: return mix_cell(&aggregate->events, cell);
    case MEASURE_ISSUE_LAT:
    case MEASURE_MEAN_ISSUE: return sum_cell(aggregate->issue, measure == MEASURE_MEAN_ISSUE, cell);
    case MEASURE_XLAT_LAT:
    case MEASURE_MEAN_XLAT: return sum_cell(aggregate->translation, measure == MEASURE_MEAN_XLAT, cell);
    case MEASURE_EXEC_LAT:
    case MEASURE_MEAN_EXEC: return sum_cell(aggregate->execution, measure == MEASURE_MEAN_EXEC, cell);
    case MEASURE_PC: return count_cell(~places->not_lowest_pc, places->not_lowest_pc, cell);
    case MEASURE_TARGET:
        return count_cell(~places->not_lowest_pc + (places->longest_jump ^ BIT(63)),
                          places->longest_jump == ~places->not_shortest_jump, cell);
    case MEASURE_SATURATED: return count_cell(aggregate->saturated, aggregate->latency.count, cell);
    case MEASURE_THIN:
        return count_cell((measure_caveats(aggregate) & (ROW_FEW_SAMPLES | ROW_FEW_LATENCIES)) != 0, 1, cell);
    default: return op_cell(measure, of, cell);
    }
}

uint64_t measure_caveats(const struct aggregate *aggregate)
{
    bool few_latencies = aggregate->latency.count && aggregate->latency.count < THIN_SAMPLES;
    return (aggregate->saturated ? ROW_SATURATED : 0) | (few_latencies ? ROW_FEW_LATENCIES : 0) |
           (aggregate->far.count < THIN_SAMPLES ? ROW_FEW_FROM_MEMORY : 0) |
           (aggregate->weight.count < THIN_SAMPLES && !aggregate->traced ? ROW_FEW_SAMPLES : 0);
}

/* Tries it on a group that has one sample of every kind, with every field that any sample has. */
bool measure_is_lacking_with(enum measure measure, const struct session *session, uint32_t branch_fields)
{
    uint32_t fields = session->store->fields | branch_fields;
    struct sum timed = {1, fields >> FIELD_TOTAL_LAT & 1}, issued = {1, fields >> FIELD_ISSUE_LAT & 1};
    struct aggregate everything = {.weight = {1, 1}, .latency = timed, .issue = issued, .execution = issued};
    everything.translation = (struct sum){1, fields >> FIELD_XLAT_LAT & 1};
    everything.places = (struct extremes){1, fields >> FIELD_TARGET & 1 ? UINT64_MAX : 0, 0};
    VEC_EACH (kind, session->store->catalog.kinds) {
        if (kind_is_branch_entry(kind) && !branch_fields)
            continue;
        struct kind_counts events = aggregate_counts_of(kind);
        event_counts_add(&everything.events, &events.events);
        event_counts_add(&everything.ops, &events.ops);
    }
    everything.waiting = everything.far = everything.ops.counts[OPS_LOADS] ? timed : (struct sum){0};
    uint64_t cell;
    return !measure_cell(measure, &(struct measured){.aggregate = &everything, &everything}, &cell);
}

bool measure_is_lacking(enum measure measure, const struct session *session)
{
    return measure_is_lacking_with(measure, session, 0);
}
