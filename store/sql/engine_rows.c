#include "store/sql/engine_rows.h"

#include "store/aggregate/spill.h"

enum {
    HELD_WORDS = 1 << 19,
    READ_BYTES = 1 << 16,
};

/* A row is a key and then a struct partial_sums. */
struct engine_rows {
    const struct partial_plan *plan;
    VEC(uint64_t) held; /* those not in the file */
    struct spill spill;
    struct spill_reader reader;
    size_t next_word, next_run;
};

static const struct measured_column {
    enum column column;
    unsigned needs;
    size_t offset; /* of its struct sum */
} measured_columns[] = {
    {COLUMN_WEIGHT, 0, offsetof(struct aggregate, weight)},
    {COLUMN_TOTAL_LAT, NEEDS_LATENCY, offsetof(struct aggregate, latency)},
    {COLUMN_ISSUE_LAT, NEEDS_LATENCY | NEEDS_STAGES, offsetof(struct aggregate, issue)},
    {COLUMN_XLAT_LAT, NEEDS_LATENCY | NEEDS_STAGES, offsetof(struct aggregate, translation)},
};

static const struct measured_column *find_measured(enum column column)
{
    for (size_t i = 0; i < LENGTH(measured_columns); i++)
        if (measured_columns[i].column == column)
            return &measured_columns[i];
    return NULL;
}

/* The engine's sums are unsigned and wrap, where SQL's are signed and fail. */
static bool sums_fit(struct store *store, const struct partial_plan *plan)
{
    struct buffer bytes = {0};
    struct block block;
    __uint128_t bound = 0;
    bool ok = true;
    for (size_t id = 0; ok && plan->input_count && id < store->blocks.count; id++) {
        ok = store_read_block(store, 0, id, 0, &block, &bytes, &(struct error){""}) &&
             block_is_dense(&block, FIELD_WEIGHT);
        for (size_t i = 0; ok && i < plan->input_count; i++) {
            enum field field = column_at(plan->inputs[i])->field;
            bound += block.fields >> field & 1 ? (__uint128_t)block.columns[field].greatest * block.rows : 0;
        }
    }
    store_end_reading(store, 0);
    buffer_free(&bytes);
    return ok && bound <= INT64_MAX;
}

/* The engine clips intervals to the times that a filter allows. */
static bool may_clip(const struct store *store, const struct filter *filter)
{
    return store_has(store, FIELD_STATE) &&
           (filter_find(filter, COLUMN_TIME) || filter_find(filter, COLUMN_WALL_TIME) ||
            filter_find(filter, COLUMN_SNAPSHOT) || !partials_times_fit(store));
}

static bool suffices(struct session *session, const struct partial_plan *plan, struct grouping *grouping)
{
    if (plan->in_order || plan->needs_extremes || may_clip(session->store, grouping->filter))
        return false;
    /* By event, the engine would make a pass for each. */
    for (size_t i = 0; i < grouping->key_count; i++)
        if (grouping->keys[i] == COLUMN_EVENT && groups_mix_events(session, grouping->filter))
            return false;
    for (size_t i = 0; i < plan->input_count; i++) {
        const struct measured_column *measured = find_measured(plan->inputs[i]);
        if (!measured)
            return false;
        grouping->needs |= measured->needs;
    }
    return sums_fit(session->store, plan);
}

static bool write_out(struct engine_rows *rows, struct error *error)
{
    struct spill_writer writer = {0};
    for (size_t word = 0; word < rows->held.count; word += rows->spill.row_words)
        spill_put(&rows->spill, &writer, rows->held.at + word);
    rows->held.count = 0;
    bool ok = spill_finish_run(&rows->spill, &writer, error);
    buffer_free(&writer.bytes);
    return ok;
}

static bool take_group(void *context, const uint64_t *key, const struct measured *group, struct error *error)
{
    struct engine_rows *rows = context;
    const struct partial_plan *plan = rows->plan;
    size_t key_words = 1 + plan->grouping.key_count;
    VEC_RESERVE(rows->held, rows->spill.row_words);
    uint64_t *row = memcpy(rows->held.at + rows->held.count, key, key_words * sizeof *key);
    struct partial_sums *sums = (struct partial_sums *)(row + key_words);
    sums->first = 0;
    sums->samples = group->aggregate->weight.count;
    for (size_t i = 0; i < plan->input_count; i++) {
        const struct sum *sum =
            (const struct sum *)((const char *)group->aggregate + find_measured(plan->inputs[i])->offset);
        memcpy(sums->inputs[i], (int64_t[PARTIALS]){(int64_t)sum->count, (int64_t)sum->total},
               sizeof sums->inputs[i]);
    }
    rows->held.count += rows->spill.row_words;
    return rows->held.count < HELD_WORDS || write_out(rows, error);
}

struct engine_rows *engine_rows_make(struct session *session, const struct partial_plan *plan,
                                     const struct filter *filter, struct progress *progress)
{
    struct grouping grouping = plan->grouping;
    grouping.filter = filter;
    if (!suffices(session, plan, &grouping))
        return NULL;
    struct engine_rows *rows = alloc_zeroed(1, sizeof *rows);
    rows->plan = plan;
    spill_init(&rows->spill, 1 + grouping.key_count + partial_sums_words(plan));
    if (groups_run(session, &grouping, take_group, rows, progress, &(struct error){""}))
        return rows;
    engine_rows_free(rows);
    return NULL;
}

bool engine_rows_next(struct engine_rows *rows, struct partial_row *row, struct error *error)
{
    *row = (struct partial_row){0};
    if (!rows->reader.left.rows && rows->next_run < rows->spill.runs.count) {
        free(rows->reader.bytes);
        spill_read_run(&rows->spill, rows->next_run++, READ_BYTES, &rows->reader);
    }
    if (rows->reader.left.rows) {
        if (!spill_next(&rows->reader, error))
            return false;
        row->key = rows->reader.row;
    } else if (rows->next_word < rows->held.count) {
        row->key = rows->held.at + rows->next_word;
        rows->next_word += rows->spill.row_words;
    }
    row->sums =
        row->key ? (const struct partial_sums *)(row->key + 1 + rows->plan->grouping.key_count) : NULL;
    return true;
}

void engine_rows_free(struct engine_rows *rows)
{
    if (!rows)
        return;
    free(rows->reader.bytes);
    spill_free(&rows->spill);
    VEC_FREE(rows->held);
    free(rows);
}
