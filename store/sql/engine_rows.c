#include "store/sql/engine_rows.h"

#include "store/aggregate/spill.h"
#include "store/file/index.h"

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

struct field_ranges {
    enum field field;
    size_t count;
    struct block_range *by_block;
};

static bool read_ranges(void *context, sqlite3 *db, struct error *error)
{
    const struct field_ranges *ranges = context;
    return index_read_ranges(db, ranges->field, ranges->by_block, ranges->count, error);
}

/* For a store that keeps no ranges. */
static bool read_directory(struct store *store, size_t id, enum field field, struct block_range *range,
                           struct error *error)
{
    struct buffer bytes = {0};
    struct block block;
    bool ok = store_read_block(store, 0, id, 0, &block, &bytes, error) && block.fields >> field & 1;
    if (ok)
        *range = (struct block_range){block.columns[field].least, block.columns[field].greatest,
                                      block_is_dense(&block, field)};
    buffer_free(&bytes);
    return ok;
}

/* The engine's sums are unsigned and wrap, where SQL's are signed and fail. It counts a weight for every
 * sample. */
static bool sum_fits(struct store *store, enum field field)
{
    struct error error;
    struct field_ranges ranges = {field, store->blocks.count,
                                  alloc_zeroed(store->blocks.count, sizeof(struct block_range))};
    __uint128_t bound = 0;
    for (size_t id = 0; id < ranges.count; id++)
        ranges.by_block[id].greatest = store->blocks.at[id].fields >> field & 1 ? UINT64_MAX : 0;
    bool ok = store_read(store, read_ranges, &ranges, &error);
    for (size_t id = 0; ok && id < ranges.count; id++) {
        struct block_range *range = &ranges.by_block[id];
        ok = (range->greatest < UINT64_MAX || read_directory(store, id, field, range, &error)) &&
             (field != FIELD_WEIGHT || range->is_dense);
        bound += (__uint128_t)range->greatest * store->blocks.at[id].samples;
    }
    store_end_reading(store, 0);
    free(ranges.by_block);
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
        if (!measured || !sum_fits(session->store, column_at(measured->column)->field))
            return false;
        grouping->needs |= measured->needs;
    }
    return true;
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
