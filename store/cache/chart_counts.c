#include "store/cache/chart_counts.h"

#include "decode/os/resident.h"

enum {
    USUAL_BYTES = 32 << 20, /* that a reading keeps to, if one copy of the counts fits */
    LEAST_BYTES = 8 << 20,
    FEWEST_GROUPS = 4096,
    SAMPLES_PER_GROUP = 64,
};

struct chart_counts chart_counts_of(const struct breakdown *breakdown)
{
    const struct aggregate *all = &breakdown->all;
    struct chart_counts counts = {.samples = all->weight.count,
                                  .latency = all->latency,
                                  .issue = all->issue.total,
                                  .translation = all->translation.total,
                                  .l1d_misses = all->events.counts[COUNT_L1D_MISS],
                                  .llc_misses = all->events.counts[COUNT_LLC_MISS],
                                  .tlb_misses = all->events.counts[COUNT_TLB_MISS],
                                  .mispredicts = all->events.counts[COUNT_MISPREDICT]};
    memcpy(counts.ops, breakdown->ops, sizeof counts.ops);
    memcpy(counts.latencies, breakdown->latencies, sizeof counts.latencies);
    for (enum source source = 0; source < SOURCE_COUNT; source++)
        counts.loads[source] =
            (struct source_counts){breakdown->loads[source].weight.count, breakdown->inferred[source],
                                   breakdown->loads[source].latency};
    return counts;
}

/* What a sample adds because of its kind. */
struct kind_addends {
    uint8_t op, source; /* with `has_op` and `has_source`; otherwise 0 */
    bool has_op, has_source, inferred;
    bool l1d_miss, llc_miss, tlb_miss, mispredict;
};

/* Where there is no room for one for each thread, several share one. */
struct tally {
    pthread_mutex_t lock;
    struct chart_counts *counts;
};

struct counting {
    const struct group_lookup *lookup;
    struct kind_addends *kinds;
    struct tally *tallies;
    size_t tally_count;
};

static struct kind_addends addends_of(const struct kind *kind)
{
    struct kind_counts both = aggregate_counts_of(kind);
    bool has_op = kind->op >= 0 && kind->op < OP_UNKNOWN;
    bool has_source = kind->op == OP_LOAD && kind->source >= 0 && kind->source < SOURCE_COUNT;
    return (struct kind_addends){has_op ? (uint8_t)kind->op : 0,
                                 has_source ? (uint8_t)kind->source : 0,
                                 has_op,
                                 has_source,
                                 has_source && kind->inferred > 0,
                                 both.events.counts[COUNT_L1D_MISS],
                                 both.events.counts[COUNT_LLC_MISS],
                                 both.events.counts[COUNT_TLB_MISS],
                                 both.events.counts[COUNT_MISPREDICT]};
}

/* The inverse of breakdown_bin_start. */
static size_t bin_of(uint64_t cycles)
{
    size_t log = 63 - (size_t)__builtin_clzll(cycles | 2);
    return MIN(cycles < 2 ? cycles : 2 * log + (cycles >> (log - 1) & 1), BREAKDOWN_BINS - 1);
}

static inline void add_sample(struct chart_counts *counts, struct kind_addends kind, struct sum latency)
{
    struct source_counts *loads = &counts->loads[kind.source];
    counts->samples++;
    sum_add(&counts->latency, latency);
    counts->l1d_misses += kind.l1d_miss;
    counts->llc_misses += kind.llc_miss;
    counts->tlb_misses += kind.tlb_miss;
    counts->mispredicts += kind.mispredict;
    counts->ops[kind.op] += kind.has_op;
    counts->latencies[bin_of(latency.total)] += latency.count;
    loads->samples += kind.has_source;
    loads->inferred |= kind.inferred;
    sum_add(&loads->latency, (struct sum){latency.total * kind.has_source, latency.count * kind.has_source});
}

static bool visit_block(void *context, struct scan *scan, struct error *error)
{
    const struct counting *counting = context;
    uint32_t groups[BLOCK_ROWS];
    if (!scan_load(scan,
                   grouping_fields(&counting->lookup->grouping) | 1U << FIELD_KIND | 1U << FIELD_TOTAL_LAT |
                       1U << FIELD_ISSUE_LAT | 1U << FIELD_XLAT_LAT,
                   error))
        return false;
    group_lookup_select(counting->lookup, scan, groups);
    if (!scan->count)
        return true;
    struct vector cycles = scan_field(scan, FIELD_TOTAL_LAT);
    const uint64_t *kinds = scan_field(scan, FIELD_KIND).values,
                   *issue = scan_field(scan, FIELD_ISSUE_LAT).values,
                   *translation = scan_field(scan, FIELD_XLAT_LAT).values;
    struct tally *tally = &counting->tallies[scan->job % counting->tally_count];
    pthread_mutex_lock(&tally->lock);
    for (size_t i = 0, count = scan->count; i < count; i++) {
        struct chart_counts *counts = &tally->counts[groups[i]];
        add_sample(counts, counting->kinds[kinds[i]], (struct sum){cycles.values[i], cycles.present[i]});
        counts->issue += issue[i];
        counts->translation += translation[i];
    }
    pthread_mutex_unlock(&tally->lock);
    return true;
}

static void add_counts(struct chart_counts *sum, const struct chart_counts *more)
{
    sum->samples += more->samples;
    sum_add(&sum->latency, more->latency);
    sum->issue += more->issue;
    sum->translation += more->translation;
    sum->l1d_misses += more->l1d_misses;
    sum->llc_misses += more->llc_misses;
    sum->tlb_misses += more->tlb_misses;
    sum->mispredicts += more->mispredicts;
    for (enum op op = 0; op < OP_UNKNOWN; op++)
        sum->ops[op] += more->ops[op];
    for (size_t bin = 0; bin < BREAKDOWN_BINS; bin++)
        sum->latencies[bin] += more->latencies[bin];
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        sum->loads[source].samples += more->loads[source].samples;
        sum->loads[source].inferred |= more->loads[source].inferred;
        sum_add(&sum->loads[source].latency, more->loads[source].latency);
    }
}

/* A short scan is cheap to repeat, and that of a preview shares the memory with an import. */
size_t chart_counts_batch(const struct session *session)
{
    size_t taken = resident_excess_bytes() / 3;
    size_t fitting = (USUAL_BYTES - MIN(taken, USUAL_BYTES - LEAST_BYTES)) / sizeof(struct chart_counts);
    return MIN(fitting, MAX(session->store->samples / SAMPLES_PER_GROUP, FEWEST_GROUPS));
}

struct chart_counts *chart_counts_read(struct session *session, const struct group_lookup *lookup,
                                       struct progress *progress, struct error *error)
{
    const struct catalog *catalog = &session->store->catalog;
    size_t groups = lookup->groups.count, room = chart_counts_batch(session) / (groups + 1);
    struct counting counting = {lookup, alloc_zeroed(catalog->kinds.count, sizeof *counting.kinds),
                                .tally_count = MAX(MIN(room, session->store->jobs), 1)};
    for (size_t i = 0; i < catalog->kinds.count; i++)
        counting.kinds[i] = addends_of(&catalog->kinds.at[i]);
    counting.tallies = alloc_zeroed(counting.tally_count, sizeof *counting.tallies);
    for (size_t i = 0; i < counting.tally_count; i++)
        counting.tallies[i] =
            (struct tally){PTHREAD_MUTEX_INITIALIZER, alloc_zeroed(groups, sizeof(struct chart_counts))};
    struct scan_plan plan = {.filter = lookup->grouping.filter, .visit = visit_block, .context = &counting};
    bool ok = scan_run(session, &plan, progress, error);
    struct chart_counts *counts = counting.tallies->counts;
    for (size_t i = 1; i < counting.tally_count; i++) {
        for (size_t group = 0; ok && group < groups; group++)
            add_counts(&counts[group], &counting.tallies[i].counts[group]);
        free(counting.tallies[i].counts);
    }
    free(counting.tallies);
    free(counting.kinds);
    if (!ok)
        free(counts);
    return ok ? counts : NULL;
}
