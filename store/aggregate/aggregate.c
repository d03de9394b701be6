#include "store/aggregate/aggregate.h"

_Static_assert(EVENT_COUNTS % 4 == 0 && (int)OPS_EMPTY < EVENT_COUNTS, "both sets of counters fit");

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

bool kind_is_branch_entry(const struct kind *kind)
{
    return kind->op == OP_BRANCH && kind->has_events &&
           !((uint64_t)kind->known_events & BIT(EVENT_NOT_TAKEN));
}

struct kind_counts aggregate_counts_of(const struct kind *kind)
{
    struct kind_counts both = {0};
    uint64_t *events = both.events.counts, *ops = both.ops.counts;
    uint64_t bits = (uint64_t)kind->events, known = kind->has_events ? (uint64_t)kind->known_events : 0;
    events[COUNT_L1D_MISS] = bits >> EVENT_L1D_MISS & 1;
    events[COUNT_LLC_MISS] = bits >> EVENT_LLC_MISS & 1;
    events[COUNT_TLB_MISS] = bits >> EVENT_TLB_MISS & 1;
    events[COUNT_MISPREDICT] = bits >> EVENT_MISPREDICT & 1;
    events[COUNT_KNOWS_CACHES] = known >> EVENT_L1D_MISS & 1;
    events[COUNT_KNOWS_TLB] = known >> EVENT_TLB_MISS & 1;
    events[COUNT_KNOWS_PREDICTION] = known >> EVENT_MISPREDICT & 1;
    if (kind->op == OP_LOAD && kind->source != ABSENT)
        events[distance_of_source((enum source)kind->source)] = 1;
    ops[OPS_LOADS] = kind->op == OP_LOAD;
    ops[OPS_STORES] = kind->op == OP_STORE;
    ops[OPS_KNOWS_ACCESSES] = ops[OPS_LOADS] || ops[OPS_STORES] || events[COUNT_KNOWS_CACHES];
    ops[OPS_PEER_LOADS] = kind_is_peer_load(kind);
    ops[OPS_BRANCHES] = kind->op == OP_BRANCH && (known & BIT(EVENT_NOT_TAKEN));
    ops[OPS_TAKEN] = (ops[OPS_BRANCHES] || kind_is_branch_entry(kind)) && !(bits & BIT(EVENT_NOT_TAKEN));
    ops[OPS_PREDICATED] = kind_has_flag(kind, OP_PREDICATED) && (known & BIT(EVENT_PARTIAL_PREDICATE));
    ops[OPS_EMPTY] = ops[OPS_PREDICATED] && (bits & BIT(EVENT_EMPTY_PREDICATE));
    ops[OPS_PARTIAL] = ops[OPS_PREDICATED] && (bits & BIT(EVENT_PARTIAL_PREDICATE)) && !ops[OPS_EMPTY];
    return both;
}

struct kind_counts *aggregate_counts_of_kinds(const struct catalog *catalog)
{
    struct kind_counts *all = alloc_zeroed(catalog->kinds.count, sizeof *all);
    for (size_t kind = 0; kind < catalog->kinds.count; kind++)
        all[kind] = aggregate_counts_of(&catalog->kinds.at[kind]);
    return all;
}

void aggregate_add(struct aggregate *sum, const struct aggregate *more)
{
    sum_add(&sum->weight, more->weight);
    sum_add(&sum->latency, more->latency);
    sum_add(&sum->issue, more->issue);
    sum_add(&sum->translation, more->translation);
    sum_add(&sum->execution, more->execution);
    sum_add(&sum->far, more->far);
    sum_add(&sum->waiting, more->waiting);
    event_counts_add(&sum->events, &more->events);
    event_counts_add(&sum->ops, &more->ops);
    sum->places.not_lowest_pc = MAX(sum->places.not_lowest_pc, more->places.not_lowest_pc);
    sum->places.longest_jump = MAX(sum->places.longest_jump, more->places.longest_jump);
    sum->places.not_shortest_jump = MAX(sum->places.not_shortest_jump, more->places.not_shortest_jump);
    sum->saturated += more->saturated;
    sum->traced |= more->traced;
    sum->squares += more->squares;
}
