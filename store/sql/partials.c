/* The engine gives the rows where it has all that the plan needs. Otherwise the samples are scanned in
 * rounds, each over as many further blocks as memory allows. */
#include "store/sql/partials.h"

#include "decode/base/hot.h"
#include "decode/os/parallel.h"
#include "store/aggregate/group_set.h"
#include "store/sql/engine_rows.h"
#include "store/sql/vtab.h"

enum {
    ROUND_BYTES = 32 << 20,
    WORKER_BYTES = 12 << 20, /* for all together */
    ROUND_GROWTH = 8,
};

/* A struct partial_sums for each group. */
struct sums_table {
    uint64_t *at;
    size_t count, capacity;
};

struct worker {
    struct group_set groups;
    struct sums_table sums;
    struct vector_room *room;
};

struct ranked {
    uint64_t rank;
    size_t number;
};

struct partials {
    struct session *session;
    const struct partial_plan *plan;
    struct progress *progress;
    size_t words;                    /* of a struct partial_sums */
    struct engine_rows *engine_rows; /* in place of all that follows */
    struct scan_plan scan_plan;
    struct block_cursor *cursor;
    uint32_t fields;
    VEC(struct ranked) blocks;
    pthread_mutex_t lock; /* over what follows */
    size_t next_block, round_end;
    struct hash_index keys;
    struct sums_table sums;
    VEC(struct ranked) order;
    size_t next_row;
};

static struct partial_sums *sums_at(const struct partials *partials, const struct sums_table *table,
                                    size_t group)
{
    return (struct partial_sums *)(table->at + group * partials->words);
}

static void extend(const struct partials *partials, struct sums_table *table, size_t groups)
{
    size_t group = table->count / partials->words;
    VEC_RESERVE(*table, (groups - group) * partials->words);
    table->count = groups * partials->words;
    for (; group < groups; group++) {
        struct partial_sums *sums = sums_at(partials, table, group);
        sums->first = UINT64_MAX;
        sums->samples = 0;
        for (size_t i = 0; i < partials->plan->input_count; i++)
            memcpy(sums->inputs[i], (int64_t[PARTIALS]){[PARTIAL_MIN] = INT64_MAX, [PARTIAL_MAX] = INT64_MIN},
                   sizeof sums->inputs[i]);
    }
}

static inline void add_input(int64_t *restrict input, int64_t count, int64_t sum, int64_t min, int64_t max)
{
    input[PARTIAL_COUNT] += count;
    input[PARTIAL_SUM] = (int64_t)((uint64_t)input[PARTIAL_SUM] + (uint64_t)sum);
    input[PARTIAL_MIN] = MIN(input[PARTIAL_MIN], min);
    input[PARTIAL_MAX] = MAX(input[PARTIAL_MAX], max);
}

static inline void add_cell(int64_t *restrict input, struct vector cells, size_t index)
{
    int64_t value = (int64_t)cells.values[index], absent = (int64_t)cells.present[index] - 1;
    add_input(input, cells.present[index], value, value | (absent & INT64_MAX), value | (absent & INT64_MIN));
}

bool partial_sum_is_exact(const int64_t input[PARTIALS])
{
    int64_t bound;
    return input[PARTIAL_MIN] >= 0 &&
           !__builtin_mul_overflow(input[PARTIAL_COUNT], input[PARTIAL_MAX], &bound);
}

static struct partial_sums *find_row(struct partials *partials, const uint64_t *key)
{
    uint32_t number = hash_index_add(&partials->keys, key);
    extend(partials, &partials->sums, partials->keys.count);
    return sums_at(partials, &partials->sums, number);
}

static bool is_full(const struct partials *partials)
{
    return hash_index_bytes(&partials->keys) + partials->sums.count * sizeof(uint64_t) > ROUND_BYTES;
}

static void forget_rows(struct partials *partials)
{
    hash_index_free(&partials->keys);
    VEC_FREE(partials->sums);
    VEC_FREE(partials->order);
    partials->next_row = 0;
}

/* Without keys, the sums can stay in registers. */
HOT static void add_to_one(int64_t *restrict input, struct vector cells, size_t count)
{
    int64_t own[PARTIALS];
    memcpy(own, input, sizeof own);
    for (size_t i = 0; i < count; i++)
        add_cell(own, cells, i);
    memcpy(input, own, sizeof own);
}

static void add_ungrouped(const struct partials *partials, struct worker *worker, struct scan *scan)
{
    hash_index_add(&worker->groups.keys, &(uint64_t){0});
    extend(partials, &worker->sums, 1);
    struct partial_sums *sums = sums_at(partials, &worker->sums, 0);
    sums->samples += scan->count;
    for (size_t i = 0; i < partials->plan->input_count; i++)
        add_to_one(sums->inputs[i], scan_column(scan, partials->plan->inputs[i], worker->room), scan->count);
}

static void add_block(const struct partials *partials, struct worker *worker, struct scan *scan, size_t place)
{
    const uint32_t *groups = group_set_assign(&worker->groups, scan);
    size_t count = scan->count, words = partials->words;
    extend(partials, &worker->sums, worker->groups.keys.count);
    uint64_t *table = worker->sums.at;
    for (size_t i = 0; i < count; i++) {
        struct partial_sums *sums = (struct partial_sums *)(table + groups[i] * words);
        if (!sums->samples++)
            sums->first = place * BLOCK_ROWS + i;
    }
    for (size_t input = 0; input < partials->plan->input_count; input++) {
        struct vector cells = scan_column(scan, partials->plan->inputs[input], worker->room);
        for (size_t i = 0; i < count; i++)
            add_cell(((struct partial_sums *)(table + groups[i] * words))->inputs[input], cells, i);
    }
}

static void merge(struct partials *partials, struct worker *worker)
{
    pthread_mutex_lock(&partials->lock);
    for (uint32_t group = 0; group < worker->groups.keys.count; group++) {
        const struct partial_sums *more = sums_at(partials, &worker->sums, group);
        struct partial_sums *sums = find_row(partials, hash_index_key(&worker->groups.keys, group));
        sums->first = MIN(sums->first, more->first);
        sums->samples += more->samples;
        for (size_t i = 0; i < partials->plan->input_count; i++)
            add_input(sums->inputs[i], more->inputs[i][PARTIAL_COUNT], more->inputs[i][PARTIAL_SUM],
                      more->inputs[i][PARTIAL_MIN], more->inputs[i][PARTIAL_MAX]);
    }
    pthread_mutex_unlock(&partials->lock);
    group_set_clear(&worker->groups);
    worker->sums.count = 0;
}

/* Each block that is claimed is added in this round, so that rounds follow one another in order. */
static bool claim_block(struct partials *partials, size_t *place)
{
    pthread_mutex_lock(&partials->lock);
    *place = partials->next_block;
    bool claimed = *place < partials->round_end && !is_full(partials);
    partials->next_block += claimed;
    pthread_mutex_unlock(&partials->lock);
    return claimed;
}

static bool work(void *context, size_t job, size_t item, struct error *error)
{
    (void)item;
    struct partials *partials = context;
    struct worker worker = {group_set_create(&partials->plan->grouping, false),
                            .room = alloc_resize(NULL, 1, sizeof(struct vector_room))};
    bool ok = true;
    for (size_t place; ok && claim_block(partials, &place);) {
        struct scan *scan = scan_block(partials->cursor, job, partials->blocks.at[place].number);
        ok = scan_load(scan, partials->fields, error);
        if (ok && scan->count && partials->plan->grouping.key_count)
            add_block(partials, &worker, scan, place);
        else if (ok && scan->count)
            add_ungrouped(partials, &worker, scan);
        ok = ok && scan_check(scan, error) && progress_step(partials->progress, 0, error);
        if (group_set_bytes(&worker.groups) + worker.sums.count * sizeof(uint64_t) >
            WORKER_BYTES / partials->session->store->jobs)
            merge(partials, &worker);
    }
    merge(partials, &worker);
    VEC_FREE(worker.sums);
    free(worker.room);
    return ok;
}

static int by_rank(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(a->number, b->number);
}

static bool run_round(struct partials *partials, struct error *error)
{
    size_t done = partials->next_block, all = partials->blocks.count;
    partials->round_end = partials->plan->may_stop_early ? MIN(done * ROUND_GROWTH + 1, all) : all;
    size_t jobs = MIN(partials->session->store->jobs, partials->round_end - done);
    if (!parallel_run(jobs, jobs, work, partials, error))
        return false;
    for (uint32_t row = 0; partials->plan->in_order && row < partials->keys.count; row++)
        VEC_PUSH(partials->order, (struct ranked){sums_at(partials, &partials->sums, row)->first, row});
    VEC_SORT(partials->order, by_rank);
    return true;
}

static bool list_block(void *context, struct scan *scan, struct error *error)
{
    (void)error;
    struct partials *partials = context;
    pthread_mutex_lock(&partials->lock);
    VEC_PUSH(partials->blocks,
             (struct ranked){vtab_block_order(NULL, &scan->session->store->blocks.at[scan->id]), scan->id});
    pthread_mutex_unlock(&partials->lock);
    return true;
}

static bool begin_scan(struct partials *partials, const struct filter *filter, struct error *error)
{
    const struct partial_plan *plan = partials->plan;
    partials->fields = grouping_fields(&plan->grouping);
    for (size_t i = 0; i < plan->input_count; i++)
        partials->fields |= column_fields(plan->inputs[i]);
    partials->scan_plan = (struct scan_plan){filter, plan->grouping.interval, .visit = list_block,
                                             .context = partials, .whole_intervals = true};
    if (scan_run(partials->session, &partials->scan_plan, NULL, error))
        partials->cursor = scan_begin(partials->session, &partials->scan_plan, NULL, error);
    VEC_SORT(partials->blocks, by_rank);
    return partials->cursor;
}

struct partials *partials_begin(struct session *session, const struct partial_plan *plan,
                                const struct filter *filter, struct progress *progress, struct error *error)
{
    struct partials *partials = alloc_zeroed(1, sizeof *partials);
    *partials = (struct partials){session,
                                  plan,
                                  progress,
                                  .words = partial_sums_words(plan),
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .keys.width = 1 + plan->grouping.key_count};
    bool ok = true;
    for (size_t i = 0; ok && i < plan->grouping.key_count; i++)
        ok = column_prepare(session, plan->grouping.keys[i], progress, error);
    for (size_t i = 0; ok && i < plan->input_count; i++)
        ok = column_prepare(session, plan->inputs[i], progress, error);
    partials->engine_rows = ok ? engine_rows_make(session, plan, filter, progress) : NULL;
    if (partials->engine_rows || (ok && begin_scan(partials, filter, error)))
        return partials;
    partials_end(partials);
    return NULL;
}

bool partials_next(struct partials *partials, struct partial_row *row, struct error *error)
{
    if (partials->engine_rows)
        return engine_rows_next(partials->engine_rows, row, error);
    *row = (struct partial_row){0};
    while (partials->next_row == partials->keys.count) {
        forget_rows(partials);
        if (partials->next_block == partials->blocks.count)
            return true;
        if (!run_round(partials, error))
            return false;
    }
    size_t next = partials->next_row++;
    uint32_t number = (uint32_t)(partials->plan->in_order ? partials->order.at[next].number : next);
    *row = (struct partial_row){hash_index_key(&partials->keys, number),
                                sums_at(partials, &partials->sums, number)};
    return true;
}

void partials_end(struct partials *partials)
{
    if (!partials)
        return;
    engine_rows_free(partials->engine_rows);
    scan_end(partials->cursor);
    forget_rows(partials);
    VEC_FREE(partials->blocks);
    free(partials);
}

bool partials_times_fit(const struct store *store)
{
    VEC_EACH (block, store->blocks)
        if (block->end_ns > INT64_MAX)
            return false;
    return true;
}
