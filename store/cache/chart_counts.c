#include "store/cache/chart_counts.h"

#include "decode/os/resident.h"
#include "store/cache/temp_buffer.h"

enum {
    USUAL_BYTES = 32 << 20, /* of the counts in memory */
    LEAST_BYTES = 8 << 20,
    SPILL_BYTES = 32 << 20,
    SPILL_STEP = 1024, /* samples */
    FEWEST_GROUPS = 4096,
    MOST_GROUPS = 1 << 16,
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

struct chart_sample {
    uint32_t group, kind : 31, has_latency : 1;
    uint64_t latency, issue, translation;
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
    size_t in_memory; /* the first so many groups are in the tallies */
    pthread_mutex_t spill_lock;
    struct temp_buffer spilled; /* the samples of the others */
    atomic_bool gave_up_spilling;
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

static inline void add_sample(struct chart_counts *counts, const struct kind_addends *kinds,
                              struct chart_sample sample)
{
    struct kind_addends kind = kinds[sample.kind];
    struct sum latency = {sample.latency, sample.has_latency};
    struct source_counts *loads = &counts->loads[kind.source];
    counts->samples++;
    sum_add(&counts->latency, latency);
    counts->issue += sample.issue;
    counts->translation += sample.translation;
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

static void spill(struct counting *counting, const struct buffer *samples)
{
    pthread_mutex_lock(&counting->spill_lock);
    if (temp_buffer_size(&counting->spilled) > SPILL_BYTES ||
        !temp_buffer_add(&counting->spilled, samples->at, samples->count, &(struct error){""}))
        counting->gave_up_spilling = true;
    pthread_mutex_unlock(&counting->spill_lock);
}

static bool visit_block(void *context, struct scan *scan, struct error *error)
{
    struct counting *counting = context;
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
    struct buffer spilled = {0};
    bool spills = !counting->gave_up_spilling;
    pthread_mutex_lock(&tally->lock);
    for (size_t i = 0, count = scan->count; i < count; i++) {
        struct chart_sample sample = {
            groups[i], kinds[i] & INT32_MAX, cycles.present[i] != 0, cycles.values[i],
            issue[i],  translation[i]};
        if (sample.group < counting->in_memory)
            add_sample(&tally->counts[sample.group], counting->kinds, sample);
        else if (spills)
            buffer_add(&spilled, &sample, sizeof sample);
    }
    pthread_mutex_unlock(&tally->lock);
    if (spilled.count)
        spill(counting, &spilled);
    buffer_free(&spilled);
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
    return MIN(MAX(session->store->samples / SAMPLES_PER_GROUP, FEWEST_GROUPS), MOST_GROUPS);
}

size_t chart_counts_room(const struct session *session)
{
    size_t taken = resident_excess_bytes() / 3;
    size_t fitting = (USUAL_BYTES - MIN(taken, USUAL_BYTES - LEAST_BYTES)) / sizeof(struct chart_counts);
    return MIN(fitting, chart_counts_batch(session));
}

/* Leaves the sums in the first tally, and frees the others. */
static bool scan_groups(struct counting *counting, struct session *session, struct progress *progress,
                        struct error *error)
{
    for (size_t i = 0; i < counting->tally_count; i++)
        counting->tallies[i] = (struct tally){PTHREAD_MUTEX_INITIALIZER,
                                              alloc_zeroed(counting->in_memory, sizeof(struct chart_counts))};
    struct scan_plan plan = {
        .filter = counting->lookup->grouping.filter, .visit = visit_block, .context = counting};
    bool ok = scan_run(session, &plan, progress, error);
    for (size_t i = 1; i < counting->tally_count; i++) {
        for (size_t group = 0; ok && group < counting->in_memory; group++)
            add_counts(&counting->tallies->counts[group], &counting->tallies[i].counts[group]);
        free(counting->tallies[i].counts);
    }
    return ok;
}

/* Fills the first tally anew, with the groups from `first` on. */
static bool count_spilled(const struct counting *counting, size_t first, struct error *error)
{
    struct chart_counts *counts = memset(counting->tallies->counts, 0, counting->in_memory * sizeof *counts);
    struct chart_sample samples[SPILL_STEP];
    for (uint64_t at = 0, end = temp_buffer_size(&counting->spilled); at < end; at += sizeof samples) {
        size_t size = MIN(end - at, sizeof samples);
        if (!temp_buffer_read(&counting->spilled, at, size, samples, error))
            return false;
        for (size_t i = 0; i < size / sizeof *samples; i++)
            if (samples[i].group - first < counting->in_memory)
                add_sample(&counts[samples[i].group - first], counting->kinds, samples[i]);
    }
    return true;
}

bool chart_counts_read(struct session *session, const struct group_lookup *lookup, size_t room,
                       chart_counts_sink *sink, void *context, struct progress *progress, struct error *error)
{
    const struct catalog *catalog = &session->store->catalog;
    size_t groups = lookup->groups.count;
    struct counting counting = {lookup, alloc_zeroed(catalog->kinds.count, sizeof *counting.kinds),
                                .tally_count = MAX(MIN(room / (groups + 1), session->store->jobs), 1),
                                .in_memory = MIN(groups, room), .spill_lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < catalog->kinds.count; i++)
        counting.kinds[i] = addends_of(&catalog->kinds.at[i]);
    counting.tallies = alloc_zeroed(counting.tally_count, sizeof *counting.tallies);
    bool ok = scan_groups(&counting, session, progress, error);
    for (size_t group = 0; ok && group < (counting.gave_up_spilling ? counting.in_memory : groups); group++) {
        size_t place = group % counting.in_memory;
        ok = (place || !group || count_spilled(&counting, group, error)) &&
             sink(context, (uint32_t)group, &counting.tallies->counts[place], error);
    }
    temp_buffer_free(&counting.spilled);
    free(counting.tallies->counts);
    free(counting.tallies);
    free(counting.kinds);
    return ok;
}
