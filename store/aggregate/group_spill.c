/* Grouping with too many groups for one table. Once the samples are partitioned, each group lies in one
 * partition, and each partition is aggregated separately, in a table that a core's caches hold. One with too
 * many groups for that is partitioned again. */
#include "store/aggregate/set_sink.h"

#include "decode/os/parallel.h"
#include "store/aggregate/partition_scan.h"

enum {
    TABLE_LIMIT = 4 << 20, /* bytes */
    CACHED_TABLE = 512 << 10,
    LEAST_WRITE = 16 << 10,
};

struct group_spill {
    struct partitioned_samples *samples;
    const struct set_sink *sink;
    struct progress *progress;
    struct group_set *sets; /* by thread */
    size_t share;           /* of memory: for each thread's set, and again for partitioning again */
};

/* One thread's work on the keys whose hashes begin with the `bits` bits of `prefix`. */
struct partition_task {
    struct group_spill *state;
    size_t thread;
    const struct hash_partitions *partitions;
    size_t number; /* among those */
    uint64_t prefix;
    unsigned bits;
    struct hash_partitions *parts; /* while it is partitioned again */
    bool outgrown, failed;
    struct error *error;
};

static void copy_absorbed(const struct partition_task *task, const struct group_set *from,
                          struct group_set *into)
{
    for (uint32_t group = 0; group < from->keys.count; group++)
        if (hash_partitions_hash(hash_index_key(&from->keys, group), from->keys.width) >> (64 - task->bits) ==
            task->prefix)
            group_set_copy(into, from, group);
}

static bool aggregate_batch(void *context, const struct partition_batch *batch)
{
    struct partition_task *task = context;
    struct group_set *set = &task->state->sets[task->thread];
    partitioned_samples_add(task->state->samples, batch, set);
    task->outgrown = set->keys.count > PARTITION_BATCH && task->bits + PARTITION_BITS_LIMIT <= 64 &&
                     group_set_bytes(set) > MIN(task->state->share, TABLE_LIMIT);
    task->failed = !progress_step(task->state->progress, 0, task->error);
    return !task->outgrown && !task->failed;
}

static bool tails_suffice(const struct group_set *set)
{
    struct aggregate part = {0};
    for (uint32_t group = 0; set->histograms.tails_only && group < set->keys.count; group++) {
        sums_view(&set->sums, group, 0, &part);
        if (!histograms_reach(&set->histograms, group, part.latency.count))
            return false;
    }
    return true;
}

/* Fills the thread's set, unless the groups outgrow it. */
static bool aggregate(struct partition_task *task)
{
    struct group_set *set = &task->state->sets[task->thread];
    const struct group_set *absorbed =
        &task->state->samples->absorbed[task->prefix >> (task->bits - PARTITION_BITS_LIMIT)];
    bool tails_only =
        (set->grouping->needs & (NEEDS_HISTOGRAM | NEEDS_BODY)) == NEEDS_HISTOGRAM && !absorbed->keys.count;
    do { /* at most twice */
        group_set_reset(set);
        set->histograms.tails_only = tails_only;
        copy_absorbed(task, absorbed, set);
        if (!hash_partitions_read(task->partitions, task->number, aggregate_batch, task, task->error) ||
            task->failed)
            return false;
        tails_only = false;
    } while (!task->outgrown && !tails_suffice(set));
    return true;
}

static bool repartition_batch(void *context, const struct partition_batch *batch)
{
    struct partition_task *task = context;
    const uint64_t *columns[PACKED_COLUMNS_LIMIT];
    for (size_t c = 0; c < task->state->samples->plan.columns; c++)
        columns[c] = batch->values[c];
    task->failed = !hash_partitions_add(task->parts, 0, columns, batch->count, task->error) ||
                   !progress_step(task->state->progress, 0, task->error);
    return !task->failed;
}

/* Enough for each part to be cached, if the remaining samples bring as many groups as those in the set did.
 */
static unsigned bits_to_split(const struct partition_task *task)
{
    const struct group_set *set = &task->state->sets[task->thread];
    size_t share = task->state->share;
    uint64_t bytes =
        hash_partitions_rows(task->partitions, task->number) * (group_set_bytes(set) / set->samples + 1);
    unsigned bits = 1;
    while (bits < PARTITION_BITS_LIMIT && bytes >> bits > MIN(share / 2, CACHED_TABLE) &&
           share >> bits >= 2 * (size_t)LEAST_WRITE)
        bits++;
    return bits;
}

static bool run_task(struct partition_task task)
{
    struct group_spill *state = task.state;
    if (!aggregate(&task))
        return false;
    if (!task.outgrown)
        return state->sink->take(state->sink->context, task.thread, &state->sets[task.thread],
                                 &state->samples->all, task.error);
    unsigned bits = bits_to_split(&task);
    task.parts =
        hash_partitions_create((struct partitioning){state->samples->plan.columns, state->samples->plan.keys,
                                                     task.bits, bits, state->share, .writers = 1});
    bool ok = hash_partitions_read(task.partitions, task.number, repartition_batch, &task, task.error) &&
              !task.failed && hash_partitions_finish(task.parts, 0, task.error);
    for (size_t part = 0; ok && part < BIT(bits); part++)
        ok =
            run_task((struct partition_task){state, task.thread, task.parts, part, task.prefix << bits | part,
                                             task.bits + bits, .error = task.error});
    hash_partitions_destroy(task.parts);
    return ok;
}

static bool aggregate_partition(void *context, size_t thread, size_t number, struct error *error)
{
    struct group_spill *state = context;
    bool ok = run_task((struct partition_task){state, thread, state->samples->partitions, number, number,
                                               PARTITION_BITS_LIMIT, .error = error});
    group_set_clear(&state->samples->absorbed[number]);
    return ok && progress_step(state->progress, 1, error);
}

static bool aggregate_partitions(struct group_spill *state, size_t threads, size_t memory,
                                 struct error *error)
{
    threads = state->sink->admit ? state->sink->admit(state->sink->context, threads) : threads;
    /* Past 16 threads the sum grows, by less than each of them took during the scan. */
    state->share = memory / 2 / MIN(threads, 16);
    state->sets = alloc_zeroed(threads, sizeof *state->sets);
    for (size_t thread = 0; thread < threads; thread++)
        state->sets[thread] = group_set_create(state->samples->grouping, false);
    progress_begin(state->progress, "Adding up", PARTITIONS);
    bool ok = parallel_run(threads, PARTITIONS, aggregate_partition, state, error);
    for (size_t thread = 0; thread < threads; thread++)
        group_set_clear(&state->sets[thread]);
    free(state->sets);
    return ok;
}

bool groups_run_partitioned(struct session *session, const struct grouping *grouping, size_t memory,
                            const struct set_sink *sink, struct progress *progress, struct error *error)
{
    struct group_spill state = {partition_scan_run(session, grouping, memory / 4 * 3, progress, error), sink,
                                .progress = progress};
    if (!state.samples)
        return false;
    bool ok = aggregate_partitions(&state, session->store->jobs, memory / 4, error);
    partitioned_samples_destroy(state.samples);
    return ok;
}
