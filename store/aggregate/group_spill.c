/* Grouping with too many groups for one table. The samples are hash-partitioned by key, so that each group
 * lies in one partition, and each partition is aggregated separately, in a table that a core's caches hold.
 *
 * A partition's buffer that fills up is added to that partition's groups. Only once those no longer fit in
 * memory do samples go to a temporary file. A partition with too many groups is partitioned again. */
#include "store/aggregate/set_sink.h"

#include "decode/base/hot.h"
#include "decode/os/parallel.h"
#include "store/aggregate/hash_partitions.h"

enum {
    PARTITIONS = 1 << PARTITION_BITS_LIMIT,
    TABLE_LIMIT = 4 << 20, /* bytes */
    CACHED_TABLE = 512 << 10,
    LEAST_WRITE = 16 << 10,
    TOTALS = 16, /* neighbouring samples go to different ones, so that no addition waits for the last */
};

/* A row is the group's key, a bit for each input that is present, then the inputs that are read. */
_Static_assert(1 + GROUP_KEYS_LIMIT + 1 + INPUTS <= PACKED_COLUMNS_LIMIT, "a sample has too many columns");

/* One thread's part in the scan. */
struct partitioner {
    struct sums totals;
    uint32_t total_of[PARTITION_BATCH];
    uint64_t keys_present[PARTITION_BATCH], inputs_present[PARTITION_BATCH];
    struct vector_room rooms[]; /* by key */
};

struct group_spill {
    const struct grouping *grouping;
    const struct set_sink *sink;
    struct progress *progress;
    struct accumulator accumulator;
    struct partitioning plan;
    struct hash_partitions *partitions;
    struct group_set absorbed[PARTITIONS];
    struct partitioner **partitioners; /* these two by thread */
    struct group_set *sets;
    size_t share; /* of memory: for each thread's set, and again for partitioning again */
    struct aggregate all;
};

HOT static void mark_present(const struct vector *vectors, size_t vector_count, size_t first, size_t count,
                             uint64_t *restrict bits)
{
    uint64_t always = 0, mixed = 0;
    for (size_t v = 0; v < vector_count; v++) {
        if (vectors[v].values && !memchr(vectors[v].present + first, 0, count))
            always |= BIT(v);
        else if (vectors[v].values && memchr(vectors[v].present + first, 1, count))
            mixed |= BIT(v);
    }
    for (size_t i = 0; i < count; i++)
        bits[i] = always;
    for (; mixed; mixed &= mixed - 1) {
        const uint8_t *present = vectors[__builtin_ctzll(mixed)].present + first;
        for (size_t i = 0; i < count; i++)
            bits[i] |= mixed & -mixed & -(uint64_t)present[i];
    }
}

static struct partitioner *partitioner_create(size_t keys)
{
    struct partitioner *partitioner =
        alloc_zeroed(1, sizeof *partitioner + keys * sizeof(struct vector_room));
    for (size_t i = 0; i < TOTALS; i++)
        sums_add_group(&partitioner->totals);
    for (uint32_t i = 0; i < PARTITION_BATCH; i++)
        partitioner->total_of[i] = i % TOTALS;
    return partitioner;
}

static bool partition_samples(struct group_spill *state, size_t job, const struct vector *keys,
                              const struct vector *inputs, size_t first, size_t count, struct error *error)
{
    struct partitioner *partitioner = state->partitioners[job];
    const uint64_t *columns[PACKED_COLUMNS_LIMIT], **next = columns;
    struct vector rest[INPUTS] = {0};
    mark_present(keys, state->grouping->key_count, first, count, partitioner->keys_present);
    mark_present(inputs, INPUTS, first, count, partitioner->inputs_present);
    *next++ = partitioner->keys_present;
    for (size_t k = 0; k < state->grouping->key_count; k++)
        *next++ = keys[k].values + first;
    *next++ = partitioner->inputs_present;
    for (size_t input = 0; input < INPUTS; input++) {
        if (inputs[input].values)
            rest[input] = (struct vector){inputs[input].values + first, inputs[input].present + first};
        if (state->accumulator.inputs >> input & 1)
            *next++ = rest[input].values ? rest[input].values : state->accumulator.zeros;
    }
    accumulator_add(&state->accumulator, rest, count, partitioner->total_of, &partitioner->totals);
    return hash_partitions_add(state->partitions, job, columns, count, error);
}

static bool partition_block(void *context, struct scan *scan, struct error *error)
{
    struct group_spill *state = context;
    const struct grouping *grouping = state->grouping;
    if (!scan_load(scan, grouping_fields(grouping) | state->accumulator.fields, error))
        return false;
    if (!state->partitioners[scan->job])
        state->partitioners[scan->job] = partitioner_create(grouping->key_count);
    struct vector keys[GROUP_KEYS_LIMIT], inputs[INPUTS];
    for (size_t k = 0; k < grouping->key_count; k++)
        keys[k] = scan_column(scan, grouping->keys[k], &state->partitioners[scan->job]->rooms[k]);
    accumulator_read(&state->accumulator, scan, inputs);
    bool ok = true;
    for (size_t first = 0; ok && first < scan->count; first += PARTITION_BATCH)
        ok = partition_samples(state, scan->job, keys, inputs, first,
                               MIN(scan->count - first, PARTITION_BATCH), error);
    return ok;
}

static bool finish_writer(void *context, size_t thread, size_t job, struct error *error)
{
    (void)thread;
    return hash_partitions_finish(context, job, error);
}

static bool partition_store(struct group_spill *state, struct session *session, struct error *error)
{
    size_t jobs = session->store->jobs;
    state->partitioners = alloc_zeroed(jobs, sizeof(struct partitioner *));
    struct scan_plan plan = {.filter = state->grouping->filter,
                             .interval = state->grouping->interval,
                             .visit = partition_block,
                             .context = state};
    bool ok = scan_run(session, &plan, state->progress, error) &&
              parallel_run(jobs, jobs, finish_writer, state->partitions, error);
    for (size_t job = 0; job < jobs; job++) {
        struct partitioner *partitioner = state->partitioners[job];
        for (uint32_t i = 0; partitioner && i < TOTALS; i++)
            sums_read(&partitioner->totals, i, &state->all);
        if (partitioner)
            sums_free(&partitioner->totals);
        free(partitioner);
    }
    free(state->partitioners);
    return ok;
}

HOT static void add_batch(const struct group_spill *state, const struct partition_batch *batch,
                          struct group_set *set)
{
    uint64_t keys[PARTITION_BATCH * (1 + GROUP_KEYS_LIMIT)];
    uint8_t present[INPUTS][PARTITION_BATCH];
    uint32_t groups[PARTITION_BATCH];
    struct vector inputs[INPUTS] = {0};
    size_t width = state->plan.keys, count = batch->count, column = width + 1;
    for (size_t k = 0; k < width; k++)
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++)
            keys[i * width + k] = batch->values[k][i];
    for (size_t input = 0; input < INPUTS; input++) {
        if (!(state->accumulator.inputs >> input & 1))
            continue;
        for (size_t i = 0; i < count; i++)
            present[input][i] = batch->values[width][i] >> input & 1;
        inputs[input] = (struct vector){batch->values[column++], present[input]};
    }
    group_set_number(set, keys, count, groups);
    group_set_add(set, &state->accumulator, inputs, count, groups);
}

static bool absorb_batch(void *context, const struct partition_batch *batch)
{
    struct group_spill *state = context;
    add_batch(state, batch, &state->absorbed[batch->partition]);
    return group_set_bytes(&state->absorbed[batch->partition]) <= state->plan.memory / 4 * 3 / PARTITIONS;
}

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
    for (uint32_t group = 0, same; group < from->keys.count; group++) {
        const uint64_t *key = hash_index_key(&from->keys, group);
        if (hash_partitions_hash(key, from->keys.width) >> (64 - task->bits) != task->prefix)
            continue;
        group_set_number(into, key, 1, &same);
        sums_merge(&into->sums, same, &from->sums, group);
        if (into->grouping->needs & NEEDS_HISTOGRAM)
            histograms_merge(&into->histograms, same, &from->histograms, group);
    }
}

static bool aggregate_batch(void *context, const struct partition_batch *batch)
{
    struct partition_task *task = context;
    struct group_set *set = &task->state->sets[task->thread];
    add_batch(task->state, batch, set);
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
        &task->state->absorbed[task->prefix >> (task->bits - PARTITION_BITS_LIMIT)];
    bool tails_only =
        (set->grouping->needs & (NEEDS_HISTOGRAM | NEEDS_BODY)) == NEEDS_HISTOGRAM && !absorbed->samples;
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
    for (size_t c = 0; c < task->state->plan.columns; c++)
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
        return state->sink->take(state->sink->context, task.thread, &state->sets[task.thread], &state->all,
                                 task.error);
    unsigned bits = bits_to_split(&task);
    task.parts = hash_partitions_create((struct partitioning){state->plan.columns, state->plan.keys,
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
    bool ok = run_task((struct partition_task){state, thread, state->partitions, number, number,
                                               PARTITION_BITS_LIMIT, .error = error});
    group_set_clear(&state->absorbed[number]);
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
        state->sets[thread] = group_set_create(state->grouping, false);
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
    struct group_spill *state = alloc_zeroed(1, sizeof *state);
    state->grouping = grouping;
    state->sink = sink;
    state->progress = progress;
    state->accumulator = accumulator_create(session, grouping->needs);
    state->plan = (struct partitioning){.columns = 1 + grouping->key_count + 1 +
                                                   (size_t)__builtin_popcount(state->accumulator.inputs),
                                        .keys = 1 + grouping->key_count,
                                        .bits = PARTITION_BITS_LIMIT,
                                        .memory = memory / 4 * 3,
                                        .is_large = session->store->samples >= memory / 32,
                                        .writers = session->store->jobs,
                                        .absorb = absorb_batch,
                                        .context = state};
    state->partitions = hash_partitions_create(state->plan);
    for (size_t i = 0; i < PARTITIONS; i++) {
        state->absorbed[i] = group_set_create(grouping, false);
        state->absorbed[i].keys.dense = true;
    }
    bool ok = partition_store(state, session, error) &&
              aggregate_partitions(state, session->store->jobs, memory / 4, error);
    for (size_t i = 0; i < PARTITIONS; i++)
        group_set_clear(&state->absorbed[i]);
    hash_partitions_destroy(state->partitions);
    accumulator_free(&state->accumulator);
    free(state);
    return ok;
}
