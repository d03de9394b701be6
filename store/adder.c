#include "store/adder.h"

static const struct {
    enum field field;
    unsigned needs; /* any of these */
} sources[INPUTS] = {
    [INPUT_WEIGHT] = {FIELD_WEIGHT, 0},
    [INPUT_KIND] = {FIELD_KIND, NEEDS_MARKS | NEEDS_OPS | NEEDS_WAITS | NEEDS_PLACES},
    [INPUT_LATENCY] = {FIELD_TOTAL_LAT, NEEDS_LATENCY},
    [INPUT_LIMITS] = {FIELD_ORIGIN, NEEDS_LATENCY},
    [INPUT_ISSUE] = {FIELD_ISSUE_LAT, NEEDS_STAGES},
    [INPUT_TRANSLATION] = {FIELD_XLAT_LAT, NEEDS_STAGES},
    [INPUT_SPAN] = {FIELD_SPAN, NEEDS_PLACES},
    [INPUT_PC] = {FIELD_MAP, NEEDS_PLACES},
    [INPUT_TARGET] = {FIELD_TARGET, NEEDS_PLACES},
};

struct adder adder_create(const struct store *store, unsigned needs)
{
    struct adder adder = {&store->catalog, needs, .kind_marks = tally_marks_of_kinds(&store->catalog)};
    for (enum input input = 0; input < INPUTS; input++) {
        if (!sources[input].needs || (sources[input].needs & needs) ||
            (input == INPUT_SPAN && store_has(store, FIELD_SPAN))) {
            adder.inputs |= 1U << input;
            adder.fields |= input == INPUT_PC ? column_fields(COLUMN_PC) : 1U << sources[input].field;
        }
    }
    return adder;
}

void adder_free(struct adder *adder)
{
    free(adder->kind_marks);
}

void adder_read(const struct adder *adder, struct scan *scan, struct vector inputs[INPUTS])
{
    for (enum input input = 0; input < INPUTS; input++) {
        if (!(adder->inputs >> input & 1) ||
            (input == INPUT_LIMITS && scan->block.columns[FIELD_TOTAL_LAT].greatest < LOWEST_LIMIT))
            inputs[input] = (struct vector){0};
        else if (input == INPUT_PC)
            inputs[input] = scan_column(scan, COLUMN_PC, &scan->scratch);
        else
            inputs[input] = scan_field(scan, sources[input].field);
    }
}

struct additions {
    const struct adder *adder;
    const struct vector *inputs;
    size_t count;
    const uint32_t *groups;
    struct tally *tallies;
};

static void add_sums(struct additions to, enum input input, size_t member)
{
    struct vector cells = to.inputs[input];
    for (size_t i = 0; i < to.count; i++) {
        struct sum *sum = (struct sum *)((char *)&to.tallies[to.groups[i]] + member);
        sum->total += cells.values[i];
        sum->count += cells.present[i];
    }
}

static void add_marks(struct additions to, size_t member, size_t from)
{
    const uint64_t *kinds = to.inputs[INPUT_KIND].values;
    const struct kind_marks *of_kind = to.adder->kind_marks;
    for (size_t i = 0; i < to.count; i++)
        marks_add((struct marks *)((char *)&to.tallies[to.groups[i]] + member),
                  (const struct marks *)((const char *)&of_kind[kinds[i]] + from));
}

static void add_saturated(struct additions to)
{
    const uint64_t *cycles = to.inputs[INPUT_LATENCY].values, *origins = to.inputs[INPUT_LIMITS].values;
    for (size_t i = 0; i < to.count; i++)
        if (cycles[i] >= LOWEST_LIMIT &&
            (int64_t)cycles[i] == to.adder->catalog->origins.at[origins[i]].latency_limit)
            to.tallies[to.groups[i]].saturated++;
}

static void add_execution(struct additions to)
{
    struct vector total = to.inputs[INPUT_LATENCY], issue = to.inputs[INPUT_ISSUE];
    for (size_t i = 0; i < to.count; i++) {
        uint64_t before = issue.values[i] + to.inputs[INPUT_TRANSLATION].values[i];
        uint8_t known = total.present[i] & issue.present[i];
        to.tallies[to.groups[i]].execution.total += (total.values[i] - MIN(total.values[i], before)) * known;
        to.tallies[to.groups[i]].execution.count += known;
    }
}

static void add_waits(struct additions to)
{
    struct vector cycles = to.inputs[INPUT_LATENCY];
    for (size_t i = 0; i < to.count; i++) {
        uint64_t is_load = to.adder->kind_marks[to.inputs[INPUT_KIND].values[i]].ops.counts[OPS_LOADS];
        to.tallies[to.groups[i]].waiting.total += cycles.values[i] * is_load;
        to.tallies[to.groups[i]].waiting.count += cycles.present[i] & is_load;
        if (to.adder->kind_marks[to.inputs[INPUT_KIND].values[i]].marks.counts[DISTANCE_MEMORY]) {
            to.tallies[to.groups[i]].far.total += cycles.values[i];
            to.tallies[to.groups[i]].far.count += cycles.present[i];
        }
    }
}

static void add_places(struct additions to)
{
    struct vector pcs = to.inputs[INPUT_PC], targets = to.inputs[INPUT_TARGET];
    for (size_t i = 0; i < to.count; i++) {
        struct extremes *places = &to.tallies[to.groups[i]].places;
        uint64_t pc = pcs.values[i] + to.inputs[INPUT_SPAN].values[i],
                 jump = (targets.values[i] - pc) ^ BIT(63);
        if (!pcs.present[i])
            continue;
        places->not_lowest_pc = MAX(places->not_lowest_pc, ~pc);
        if (targets.present[i] &&
            to.adder->kind_marks[to.inputs[INPUT_KIND].values[i]].ops.counts[OPS_TAKEN]) {
            places->longest_jump = MAX(places->longest_jump, jump);
            places->not_shortest_jump = MAX(places->not_shortest_jump, ~jump);
        }
    }
}

void adder_add(const struct adder *adder, const struct vector inputs[INPUTS], size_t count,
               const uint32_t *groups, struct tally *tallies)
{
    struct additions to = {adder, inputs, count, groups, tallies};
    unsigned needs = adder->needs;
    add_sums(to, INPUT_WEIGHT, offsetof(struct tally, weight));
    if (needs & NEEDS_LATENCY)
        add_sums(to, INPUT_LATENCY, offsetof(struct tally, latency));
    if (inputs[INPUT_LIMITS].values)
        add_saturated(to);
    if (needs & NEEDS_STAGES) {
        add_sums(to, INPUT_ISSUE, offsetof(struct tally, issue));
        add_sums(to, INPUT_TRANSLATION, offsetof(struct tally, translation));
        add_execution(to);
    }
    if (needs & NEEDS_MARKS)
        add_marks(to, offsetof(struct tally, marks), offsetof(struct kind_marks, marks));
    if (needs & NEEDS_OPS)
        add_marks(to, offsetof(struct tally, ops), offsetof(struct kind_marks, ops));
    if (needs & NEEDS_WAITS)
        add_waits(to);
    if (needs & NEEDS_PLACES)
        add_places(to);
    for (size_t i = 0; (needs & NEEDS_SQUARES) && i < count; i++)
        tallies[groups[i]].squares +=
            (__uint128_t)inputs[INPUT_LATENCY].values[i] * inputs[INPUT_LATENCY].values[i];
    for (size_t i = 0; inputs[INPUT_SPAN].values && i < count; i++)
        tallies[groups[i]].traced |= inputs[INPUT_SPAN].present[i];
}
