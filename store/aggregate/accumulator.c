#include "store/aggregate/accumulator.h"

#include "store/rollup/row.h"

/* The lanes after the events, and after the ops. */
enum {
    LANE_SAMPLES = EVENT_COUNTS,
    LANE_LATENCIES,
    LANE_LOAD_LATENCIES = EVENT_COUNTS,
    LANE_FAR_LATENCIES,
};

static const struct {
    enum field field;
    unsigned needs; /* any of these */
} sources[INPUTS] = {
    [INPUT_WEIGHT] = {FIELD_WEIGHT, 0},
    [INPUT_KIND] = {FIELD_KIND, NEEDS_EVENTS | NEEDS_OPS | NEEDS_WAITS | NEEDS_PLACES},
    [INPUT_LATENCY] = {FIELD_TOTAL_LAT, NEEDS_LATENCY},
    [INPUT_LIMITS] = {FIELD_ORIGIN, NEEDS_LATENCY},
    [INPUT_ISSUE] = {FIELD_ISSUE_LAT, NEEDS_STAGES},
    [INPUT_TRANSLATION] = {FIELD_XLAT_LAT, NEEDS_STAGES},
    [INPUT_SPAN] = {FIELD_SPAN, NEEDS_PLACES},
    [INPUT_PC] = {FIELD_MAP, NEEDS_PLACES},
    [INPUT_TARGET] = {FIELD_TARGET, NEEDS_PLACES},
};

/* Its `of_loads` are masks for the cycles. */
static struct compact_aggregate addend_of(const struct kind *kind, bool timed)
{
    struct kind_counts both = aggregate_counts_of(kind);
    struct compact_aggregate addend = {0};
    for (size_t i = 0; i < EVENT_COUNTS; i++) {
        addend.events[i] = (uint8_t)both.events.counts[i];
        addend.ops[i] = (uint8_t)both.ops.counts[i];
    }
    addend.events[LANE_SAMPLES] = 1;
    addend.events[LANE_LATENCIES] = timed;
    addend.ops[LANE_LOAD_LATENCIES] = timed && addend.ops[OPS_LOADS];
    addend.ops[LANE_FAR_LATENCIES] = timed && addend.events[DISTANCE_MEMORY];
    addend.of_loads = -(word_lanes){addend.ops[OPS_LOADS], addend.events[DISTANCE_MEMORY]};
    return addend;
}

struct accumulator accumulator_create(const struct session *session, unsigned needs)
{
    struct accumulator accumulator = {&session->store->catalog, needs,
                                      .zeros = alloc_zeroed(BLOCK_ROWS, sizeof(uint64_t))};
    accumulator.addends = alloc_zeroed(2 * session->store->catalog.kinds.count, sizeof *accumulator.addends);
    for (size_t i = 0; i < 2 * session->store->catalog.kinds.count; i++)
        accumulator.addends[i] = addend_of(&session->store->catalog.kinds.at[i / 2], i % 2);
    accumulator.counts = aggregate_counts_of_kinds(accumulator.catalog);
    for (enum input input = 0; input < INPUTS; input++) {
        if (!sources[input].needs || (sources[input].needs & needs) ||
            (input == INPUT_SPAN && store_has(session->store, FIELD_SPAN))) {
            accumulator.inputs |= 1U << input;
            accumulator.fields |= input == INPUT_PC ? column_fields(COLUMN_PC) : 1U << sources[input].field;
        }
    }
    return accumulator;
}

void accumulator_free(struct accumulator *accumulator)
{
    free(accumulator->addends);
    free(accumulator->counts);
    free(accumulator->zeros);
}

void accumulator_read(const struct accumulator *accumulator, struct scan *scan, struct vector inputs[INPUTS])
{
    for (enum input input = 0; input < INPUTS; input++) {
        if (!(accumulator->inputs >> input & 1) ||
            (input == INPUT_LIMITS && scan->block.columns[FIELD_TOTAL_LAT].greatest < LOWEST_LIMIT))
            inputs[input] = (struct vector){0};
        else if (input == INPUT_PC)
            inputs[input] = scan_column(scan, COLUMN_PC, &scan->scratch);
        else
            inputs[input] = scan_field(scan, sources[input].field);
    }
}

static struct aggregate *aggregate_for(struct sums *sums, uint32_t group)
{
    if (!sums->aggregate_of.at[group]) {
        VEC_PUSH(sums->aggregates, (struct aggregate){0});
        sums->aggregate_of.at[group] = (uint32_t)sums->aggregates.count;
    }
    return &sums->aggregates.at[sums->aggregate_of.at[group] - 1];
}

static void add_compact(struct aggregate *aggregate, const struct compact_aggregate *compact)
{
    for (size_t i = 0; i < EVENT_COUNTS; i++) {
        aggregate->events.counts[i] += compact->events[i];
        aggregate->ops.counts[i] += compact->ops[i];
    }
    sum_add(&aggregate->latency, (struct sum){compact->sums[0], compact->events[LANE_LATENCIES]});
    sum_add(&aggregate->weight, (struct sum){compact->sums[1], compact->events[LANE_SAMPLES]});
    sum_add(&aggregate->waiting, (struct sum){compact->of_loads[0], compact->ops[LANE_LOAD_LATENCIES]});
    sum_add(&aggregate->far, (struct sum){compact->of_loads[1], compact->ops[LANE_FAR_LATENCIES]});
}

__attribute__((noinline)) static void carry(struct sums *sums, uint32_t group)
{
    add_compact(aggregate_for(sums, group), &sums->compacts.at[group]);
    sums->compacts.at[group] = (struct compact_aggregate){0};
}

struct additions {
    const struct accumulator *accumulator;
    const struct vector *inputs;
    size_t count;
    const uint32_t *groups;
    struct sums *sums;
};

static void add_to_compacts(struct additions to)
{
    enum {
        AHEAD = 12
    };
    const uint64_t *zeros = to.accumulator->zeros, *weights = to.inputs[INPUT_WEIGHT].values;
    const uint64_t *kinds = to.inputs[INPUT_KIND].values ? to.inputs[INPUT_KIND].values : zeros;
    struct vector cycles = to.inputs[INPUT_LATENCY].values ? to.inputs[INPUT_LATENCY]
                                                           : (struct vector){zeros, (const uint8_t *)zeros};
    const struct compact_aggregate *addends = to.accumulator->addends;
    struct compact_aggregate *compacts = to.sums->compacts.at;
    for (size_t i = 0; i < to.count; i++) {
        __builtin_prefetch(&compacts[to.groups[MIN(i + AHEAD, to.count - 1)]], 1);
        const struct compact_aggregate *addend = &addends[2 * kinds[i] + cycles.present[i]];
        struct compact_aggregate *compact = &compacts[to.groups[i]];
        bool fills = compact->events[LANE_SAMPLES] == UINT8_MAX - 1;
        compact->events += addend->events;
        compact->ops += addend->ops;
        compact->sums += (word_lanes){cycles.values[i], weights[i]};
        compact->of_loads += addend->of_loads & cycles.values[i];
        if (__builtin_expect(fills, 0))
            carry(to.sums, to.groups[i]);
    }
}

static void add_saturated(struct additions to)
{
    const uint64_t *cycles = to.inputs[INPUT_LATENCY].values, *origins = to.inputs[INPUT_LIMITS].values;
    for (size_t i = 0; i < to.count; i++)
        if (cycles[i] >= LOWEST_LIMIT &&
            (int64_t)cycles[i] == to.accumulator->catalog->origins.at[origins[i]].latency_limit)
            aggregate_for(to.sums, to.groups[i])->saturated++;
}

static void add_stages(struct additions to)
{
    struct vector total = to.inputs[INPUT_LATENCY], issue = to.inputs[INPUT_ISSUE],
                  translation = to.inputs[INPUT_TRANSLATION];
    for (size_t i = 0; i < to.count; i++) {
        struct aggregate *aggregate = aggregate_for(to.sums, to.groups[i]);
        uint64_t before = issue.values[i] + translation.values[i],
                 known = total.present[i] & issue.present[i];
        sum_add(&aggregate->issue, (struct sum){issue.values[i], issue.present[i]});
        sum_add(&aggregate->translation, (struct sum){translation.values[i], translation.present[i]});
        sum_add(&aggregate->execution,
                (struct sum){(total.values[i] - MIN(total.values[i], before)) * known, known});
    }
}

static void add_places(struct additions to)
{
    struct vector pcs = to.inputs[INPUT_PC], targets = to.inputs[INPUT_TARGET];
    for (size_t i = 0; i < to.count; i++) {
        struct extremes *places = &aggregate_for(to.sums, to.groups[i])->places;
        uint64_t pc = pcs.values[i] + to.inputs[INPUT_SPAN].values[i],
                 jump = (targets.values[i] - pc) ^ BIT(63);
        uint64_t taken =
            -(uint64_t)(pcs.present[i] & targets.present[i] &
                        to.accumulator->addends[2 * to.inputs[INPUT_KIND].values[i]].ops[OPS_TAKEN]);
        places->not_lowest_pc = MAX(places->not_lowest_pc, ~pc & -(uint64_t)pcs.present[i]);
        places->longest_jump = MAX(places->longest_jump, jump & taken);
        places->not_shortest_jump = MAX(places->not_shortest_jump, ~jump & taken);
    }
}

void accumulator_add(const struct accumulator *accumulator, const struct vector inputs[INPUTS], size_t count,
                     const uint32_t *groups, struct sums *sums)
{
    struct additions to = {accumulator, inputs, count, groups, sums};
    add_to_compacts(to);
    if (inputs[INPUT_LIMITS].values)
        add_saturated(to);
    if (accumulator->needs & NEEDS_STAGES)
        add_stages(to);
    if (accumulator->needs & NEEDS_PLACES)
        add_places(to);
    for (size_t i = 0; (accumulator->needs & NEEDS_SQUARES) && i < count; i++)
        aggregate_for(sums, groups[i])->squares +=
            (__uint128_t)inputs[INPUT_LATENCY].values[i] * inputs[INPUT_LATENCY].values[i];
    for (size_t i = 0; inputs[INPUT_SPAN].values && i < count; i++)
        if (inputs[INPUT_SPAN].present[i])
            aggregate_for(sums, groups[i])->traced = true;
}

static ALWAYS_INLINE void add_counts(struct event_counts *restrict sum,
                                     const struct event_counts *restrict ones, uint64_t samples)
{
    for (size_t i = 0; i < EVENT_COUNTS; i++)
        sum->counts[i] += samples & -ones->counts[i];
}

static void add_row_stages(const struct rollup_row *row, struct aggregate *aggregate)
{
    uint64_t issued = row->key & KEY_HAS_ISSUE ? row->samples : 0;
    sum_add(&aggregate->issue, (struct sum){row->issue, issued});
    sum_add(&aggregate->translation,
            (struct sum){row->translation, row->key & KEY_HAS_TRANSLATION ? row->samples : 0});
    if (issued && row->key & KEY_HAS_LATENCY)
        sum_add(&aggregate->execution,
                (struct sum){row->key & KEY_NO_EXECUTION ? 0 : row->cycles - row->issue - row->translation,
                             issued});
}

static void add_row_latencies(const struct accumulator *accumulator, const struct rollup_row *row,
                              struct aggregate *aggregate)
{
    int64_t limit = accumulator->catalog->origins.at[key_origin(row->key)].latency_limit;
    bool squares = accumulator->needs & NEEDS_SQUARES;
    struct latency_cursor cursor = latencies_of(row);
    uint16_t cycles;
    for (uint64_t count; latency_next(&cursor, &cycles, &count) && (squares || cycles >= LOWEST_LIMIT);) {
        aggregate->saturated += cycles >= LOWEST_LIMIT && cycles == limit ? count : 0;
        aggregate->squares += squares ? (__uint128_t)count * cycles * cycles : 0;
    }
}

/* False if the row needs a full aggregate. */
static ALWAYS_INLINE bool add_row_to_compact(const struct accumulator *accumulator,
                                             const struct rollup_row *row, size_t kind,
                                             struct compact_aggregate *compact)
{
    if (row->samples >= UINT8_MAX - (uint64_t)compact->events[LANE_SAMPLES] || row->longest >= LOWEST_LIMIT ||
        row->key & KEY_HAS_SPAN || accumulator->needs & (NEEDS_STAGES | NEEDS_SQUARES))
        return false;
    bool timed = accumulator->needs & NEEDS_LATENCY && row->key & KEY_HAS_LATENCY;
    const struct compact_aggregate *addend = &accumulator->addends[2 * kind + timed];
    uint64_t cycles = timed ? row->cycles : 0;
    compact->events += -addend->events & (uint8_t)row->samples;
    compact->ops += -addend->ops & (uint8_t)row->samples;
    compact->sums += (word_lanes){cycles, row->weight};
    compact->of_loads += addend->of_loads & cycles;
    return true;
}

/* It leaves out exactly what accumulator_add does, so that no sum shows which of them made it. */
HOT void accumulator_add_rows(const struct accumulator *accumulator, const struct scan *scan,
                              const struct rollup_row *rows, const uint32_t *groups, struct sums *sums)
{
    const unsigned needs = accumulator->needs;
    for (size_t i = 0; i < scan->count; i++) {
        const struct rollup_row *row = &rows[scan_row(scan, i)];
        size_t kind = accumulator->inputs >> INPUT_KIND & 1 ? key_kind(row->key) : 0;
        if (add_row_to_compact(accumulator, row, kind, &sums->compacts.at[groups[i]]))
            continue;
        const struct kind_counts *ones = &accumulator->counts[kind];
        struct aggregate *aggregate = aggregate_for(sums, groups[i]);
        sum_add(&aggregate->weight, (struct sum){row->weight, row->samples});
        add_counts(&aggregate->events, &ones->events, row->samples);
        add_counts(&aggregate->ops, &ones->ops, row->samples);
        aggregate->traced |= (row->key & KEY_HAS_SPAN) != 0;
        if (needs & NEEDS_STAGES)
            add_row_stages(row, aggregate);
        if (!(needs & NEEDS_LATENCY) || !(row->key & KEY_HAS_LATENCY))
            continue;
        uint64_t of_load = -ones->ops.counts[OPS_LOADS], far = -ones->events.counts[DISTANCE_MEMORY];
        sum_add(&aggregate->latency, (struct sum){row->cycles, row->samples});
        sum_add(&aggregate->waiting, (struct sum){row->cycles & of_load, row->samples & of_load});
        sum_add(&aggregate->far, (struct sum){row->cycles & far, row->samples & far});
        if (row->longest >= LOWEST_LIMIT || needs & NEEDS_SQUARES)
            add_row_latencies(accumulator, row, aggregate);
    }
}

void sums_add_group(struct sums *sums)
{
    VEC_PUSH(sums->compacts, (struct compact_aggregate){0});
    VEC_PUSH(sums->aggregate_of, 0);
}

void sums_merge(struct sums *into, uint32_t into_group, const struct sums *from, uint32_t from_group)
{
    struct compact_aggregate *sum = &into->compacts.at[into_group];
    const struct compact_aggregate *more = &from->compacts.at[from_group];
    if (from->aggregate_of.at[from_group] ||
        sum->events[LANE_SAMPLES] + more->events[LANE_SAMPLES] >= UINT8_MAX)
        sums_read(from, from_group, aggregate_for(into, into_group));
    else
        *sum = (struct compact_aggregate){sum->events + more->events, sum->ops + more->ops,
                                          sum->sums + more->sums, sum->of_loads + more->of_loads};
}

void sums_read(const struct sums *sums, uint32_t group, struct aggregate *aggregate)
{
    add_compact(aggregate, &sums->compacts.at[group]);
    if (sums->aggregate_of.at[group])
        aggregate_add(aggregate, &sums->aggregates.at[sums->aggregate_of.at[group] - 1]);
}

__attribute__((noinline)) static void read_whole(const struct sums *sums, uint32_t group,
                                                 struct aggregate *aggregate)
{
    *aggregate = (struct aggregate){0};
    sums_read(sums, group, aggregate);
}

void sums_view(const struct sums *sums, uint32_t group, unsigned needs, struct aggregate *aggregate)
{
    const struct compact_aggregate *compact = &sums->compacts.at[group];
    if (sums->aggregate_of.at[group] || (needs & (NEEDS_STAGES | NEEDS_PLACES | NEEDS_SQUARES))) {
        read_whole(sums, group, aggregate);
        return;
    }
    aggregate->latency = (struct sum){compact->sums[0], compact->events[LANE_LATENCIES]};
    aggregate->weight = (struct sum){compact->sums[1], compact->events[LANE_SAMPLES]};
    aggregate->waiting = (struct sum){compact->of_loads[0], compact->ops[LANE_LOAD_LATENCIES]};
    aggregate->far = (struct sum){compact->of_loads[1], compact->ops[LANE_FAR_LATENCIES]};
    aggregate->saturated = 0;
    aggregate->traced = false;
    for (size_t i = 0; (needs & NEEDS_EVENTS) && i < EVENT_COUNTS; i++)
        aggregate->events.counts[i] = compact->events[i];
    for (size_t i = 0; (needs & NEEDS_OPS) && i < EVENT_COUNTS; i++)
        aggregate->ops.counts[i] = compact->ops[i];
}

uint64_t sums_samples(const struct sums *sums, uint32_t group)
{
    uint32_t full = sums->aggregate_of.at[group];
    return sums->compacts.at[group].events[LANE_SAMPLES] +
           (full ? sums->aggregates.at[full - 1].weight.count : 0);
}

size_t sums_bytes(const struct sums *sums)
{
    return sums->compacts.count * (sizeof(struct compact_aggregate) + sizeof(uint32_t)) +
           sums->aggregates.count * sizeof(struct aggregate);
}

void sums_free(struct sums *sums)
{
    VEC_FREE(sums->compacts);
    VEC_FREE(sums->aggregate_of);
    VEC_FREE(sums->aggregates);
}
