#include "store/aggregate/partition_scan.h"

#include "decode/base/hot.h"
#include "decode/os/parallel.h"

enum {
    TOTALS = 16, /* neighbouring samples go to different ones, so that no addition waits for the last */
    PROBES = 16, /* rows of a batch that are looked at for a frequent key */
    FREQUENT_KEYS_LIMIT = 32,
};

_Static_assert(1 + GROUP_KEYS_LIMIT + 1 + INPUTS <= PACKED_COLUMNS_LIMIT, "a sample has too many columns");

/* One thread's part in the scan. */
struct partitioner {
    struct sums totals;
    uint32_t total_of[PARTITION_BATCH];
    uint64_t keys_present[PARTITION_BATCH], inputs_present[PARTITION_BATCH];
    uint64_t candidate[1 + GROUP_KEYS_LIMIT]; /* for a frequent key */
    struct group_set frequent;
    struct partition_batch picked;
    struct vector_room rooms[]; /* by key */
};

struct partition_scan {
    struct partitioned_samples *samples;
    struct partitioner **partitioners; /* by job */
};

HOT void partitioned_samples_add(const struct partitioned_samples *samples,
                                 const struct partition_batch *batch, struct group_set *set)
{
    uint64_t keys[PARTITION_BATCH * (1 + GROUP_KEYS_LIMIT)];
    uint8_t present[INPUTS][PARTITION_BATCH];
    uint32_t groups[PARTITION_BATCH];
    struct vector inputs[INPUTS] = {0};
    size_t width = samples->plan.keys, count = batch->count, column = width + 1;
    for (size_t k = 0; k < width; k++)
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++)
            keys[i * width + k] = batch->values[k][i];
    for (size_t input = 0; input < INPUTS; input++) {
        if (!(samples->accumulator.inputs >> input & 1))
            continue;
        for (size_t i = 0; i < count; i++)
            present[input][i] = batch->values[width][i] >> input & 1;
        inputs[input] = (struct vector){batch->values[column++], present[input]};
    }
    group_set_number(set, keys, count, groups);
    group_set_add(set, &samples->accumulator, inputs, count, groups);
}

static bool absorb_batch(void *context, const struct partition_batch *batch)
{
    struct partitioned_samples *samples = context;
    partitioned_samples_add(samples, batch, &samples->absorbed[batch->partition]);
    return group_set_bytes(&samples->absorbed[batch->partition]) <= samples->plan.memory / 4 * 3 / PARTITIONS;
}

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

HOT static void mark_different(const uint64_t *const *columns, const uint64_t *key, size_t width,
                               size_t count, uint8_t *restrict different)
{
    memset(different, 0, count);
    for (size_t k = 0; k < width; k++)
        for (size_t i = 0; i < count; i++)
            different[i] |= columns[k][i] != key[k];
}

/* Keeps the candidate while it turns up among the probes, and otherwise tries the first row's key next time.
 */
static bool has_frequent_key(struct partitioner *partitioner, const uint64_t *const *columns, size_t count)
{
    const struct hash_index *known = &partitioner->frequent.keys;
    size_t hits = 0, step = MAX(count / PROBES, 1);
    for (size_t i = 0; i < count; i += step) {
        uint64_t difference = 0;
        for (size_t k = 0; k < known->width; k++)
            difference |= columns[k][i] ^ partitioner->candidate[k];
        hits += !difference;
    }
    bool has_room = known->count < FREQUENT_KEYS_LIMIT ||
                    (hits && hash_index_find(known, partitioner->candidate) != HASH_INDEX_NONE);
    for (size_t k = 0; !(hits && has_room) && k < known->width; k++)
        partitioner->candidate[k] = columns[k][0];
    return hits >= PROBES / 4 && has_room;
}

static void pick_rows(const uint64_t *const *columns, size_t width, const uint8_t *marks, uint8_t wanted,
                      size_t count, struct partition_batch *batch)
{
    uint16_t rows[PARTITION_BATCH] = {0};
    size_t picked = 0;
    for (size_t i = 0; i < count; i++) {
        rows[picked] = (uint16_t)i;
        picked += marks[i] == wanted;
    }
    for (size_t c = 0; c < width; c++)
#pragma GCC unroll 4
        for (size_t i = 0; i < picked; i++)
            batch->values[c][i] = columns[c][rows[i]];
    batch->count = picked;
}

/* Adds the candidate's rows to its group, and leaves the others in `columns`. Returns how many those are. */
static size_t take_frequent(const struct partitioned_samples *samples, struct partitioner *partitioner,
                            const uint64_t **columns, size_t count)
{
    uint8_t different[PARTITION_BATCH];
    struct partition_batch *batch = &partitioner->picked;
    mark_different(columns, partitioner->candidate, samples->plan.keys, count, different);
    pick_rows(columns, samples->plan.columns, different, 0, count, batch);
    partitioned_samples_add(samples, batch, &partitioner->frequent);
    pick_rows(columns, samples->plan.columns, different, 1, count, batch);
    for (size_t c = 0; c < samples->plan.columns; c++)
        columns[c] = batch->values[c];
    return batch->count;
}

static struct partitioner *partitioner_create(const struct grouping *grouping)
{
    struct partitioner *partitioner =
        alloc_zeroed(1, sizeof *partitioner + grouping->key_count * sizeof(struct vector_room));
    partitioner->frequent = group_set_create(grouping, false);
    for (size_t i = 0; i < TOTALS; i++)
        sums_add_group(&partitioner->totals);
    for (uint32_t i = 0; i < PARTITION_BATCH; i++)
        partitioner->total_of[i] = i % TOTALS;
    return partitioner;
}

static bool partition_samples(const struct partition_scan *state, size_t job, const struct vector *keys,
                              const struct vector *inputs, size_t first, size_t count, struct error *error)
{
    const struct partitioned_samples *samples = state->samples;
    struct partitioner *partitioner = state->partitioners[job];
    const uint64_t *columns[PACKED_COLUMNS_LIMIT], **next = columns;
    struct vector rest[INPUTS] = {0};
    mark_present(keys, samples->grouping->key_count, first, count, partitioner->keys_present);
    mark_present(inputs, INPUTS, first, count, partitioner->inputs_present);
    *next++ = partitioner->keys_present;
    for (size_t k = 0; k < samples->grouping->key_count; k++)
        *next++ = keys[k].values + first;
    *next++ = partitioner->inputs_present;
    for (size_t input = 0; input < INPUTS; input++) {
        if (inputs[input].values)
            rest[input] = (struct vector){inputs[input].values + first, inputs[input].present + first};
        if (samples->accumulator.inputs >> input & 1)
            *next++ = rest[input].values ? rest[input].values : samples->accumulator.zeros;
    }
    accumulator_add(&samples->accumulator, rest, count, partitioner->total_of, &partitioner->totals);
    if (has_frequent_key(partitioner, columns, count))
        count = take_frequent(samples, partitioner, columns, count);
    return hash_partitions_add(samples->partitions, job, columns, count, error);
}

static bool partition_block(void *context, struct scan *scan, struct error *error)
{
    const struct partition_scan *state = context;
    const struct partitioned_samples *samples = state->samples;
    const struct grouping *grouping = samples->grouping;
    if (!scan_load(scan, grouping_fields(grouping) | samples->accumulator.fields, error))
        return false;
    if (!state->partitioners[scan->job])
        state->partitioners[scan->job] = partitioner_create(grouping);
    struct vector keys[GROUP_KEYS_LIMIT], inputs[INPUTS];
    for (size_t k = 0; k < grouping->key_count; k++)
        keys[k] = scan_column(scan, grouping->keys[k], &state->partitioners[scan->job]->rooms[k]);
    accumulator_read(&samples->accumulator, scan, inputs);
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

/* Frees it too. */
static void gather_partitioner(struct partitioned_samples *samples, struct partitioner *partitioner)
{
    const struct hash_index *keys = &partitioner->frequent.keys;
    for (uint32_t i = 0; i < TOTALS; i++)
        sums_read(&partitioner->totals, i, &samples->all);
    for (uint32_t group = 0; group < keys->count; group++) {
        uint64_t hash = hash_partitions_hash(hash_index_key(keys, group), keys->width);
        group_set_copy(&samples->absorbed[hash >> (64 - PARTITION_BITS_LIMIT)], &partitioner->frequent,
                       group);
    }
    sums_free(&partitioner->totals);
    group_set_clear(&partitioner->frequent);
    free(partitioner);
}

static struct partitioned_samples *create_samples(const struct session *session,
                                                  const struct grouping *grouping, size_t memory)
{
    struct partitioned_samples *samples = alloc_zeroed(1, sizeof *samples);
    samples->grouping = grouping;
    samples->accumulator = accumulator_create(session, grouping->needs);
    samples->plan = (struct partitioning){.columns = 1 + grouping->key_count + 1 +
                                                     (size_t)__builtin_popcount(samples->accumulator.inputs),
                                          .keys = 1 + grouping->key_count,
                                          .bits = PARTITION_BITS_LIMIT,
                                          .memory = memory,
                                          .is_large = session->store->samples >= memory / 24,
                                          .writers = session->store->jobs,
                                          .absorb = absorb_batch,
                                          .context = samples};
    samples->partitions = hash_partitions_create(samples->plan);
    for (size_t i = 0; i < PARTITIONS; i++) {
        samples->absorbed[i] = group_set_create(grouping, false);
        samples->absorbed[i].keys.dense = true;
    }
    return samples;
}

struct partitioned_samples *partition_scan_run(struct session *session, const struct grouping *grouping,
                                               size_t memory, struct progress *progress, struct error *error)
{
    size_t jobs = session->store->jobs;
    struct partition_scan state = {create_samples(session, grouping, memory),
                                   alloc_zeroed(jobs, sizeof(struct partitioner *))};
    struct scan_plan plan = {.filter = grouping->filter,
                             .interval = grouping->interval,
                             .visit = partition_block,
                             .context = &state};
    bool ok = scan_run(session, &plan, progress, error) &&
              parallel_run(jobs, jobs, finish_writer, state.samples->partitions, error);
    for (size_t job = 0; job < jobs; job++)
        if (state.partitioners[job])
            gather_partitioner(state.samples, state.partitioners[job]);
    free(state.partitioners);
    if (ok)
        return state.samples;
    partitioned_samples_destroy(state.samples);
    return NULL;
}

void partitioned_samples_destroy(struct partitioned_samples *samples)
{
    for (size_t i = 0; i < PARTITIONS; i++)
        group_set_clear(&samples->absorbed[i]);
    hash_partitions_destroy(samples->partitions);
    accumulator_free(&samples->accumulator);
    free(samples);
}
