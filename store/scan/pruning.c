#include "store/scan/pruning.h"

#include "decode/base/hash_index.h"
#include "store/file/granules.h"
#include "store/file/index.h"
#include "store/query/dictionary.h"

enum {
    MOST_THREADS = 256 /* that are looked up one by one */
};

struct pruning {
    struct store *store;
    const struct filter *filter;
    uint8_t *blocks;
    uint8_t *marks; /* the blocks that one condition allows */
    enum field field;
    struct block_range *ranges; /* of that field, by block */
};

static void keep_marked(struct pruning *pruning)
{
    for (size_t id = 0; id < pruning->store->blocks.count; id++)
        pruning->blocks[id] &= pruning->marks[id];
    memset(pruning->marks, 0, pruning->store->blocks.count);
}

static bool read_ranges(void *context, sqlite3 *db, struct error *error)
{
    const struct pruning *pruning = context;
    return index_read_ranges(db, pruning->field, pruning->ranges, pruning->store->blocks.count, error);
}

static bool load_ranges(struct pruning *pruning, enum field field, struct error *error)
{
    struct store *store = pruning->store;
    if (pruning->ranges && pruning->field == field)
        return true;
    pruning->field = field;
    pruning->ranges = alloc_resize(pruning->ranges, store->blocks.count + 1, sizeof *pruning->ranges);
    for (size_t id = 0; id < store->blocks.count; id++) {
        const struct block_info *block = &store->blocks.at[id];
        pruning->ranges[id] = field == FIELD_TIME
                                  ? (struct block_range){block->start_ns, block->end_ns, !block->untimed}
                                  : (struct block_range){0, UINT64_MAX, false};
    }
    return field == FIELD_TIME || store->growing || store_read(store, read_ranges, pruning, error) ||
           store_fail(store, error);
}

/* Whether it holds only for samples that have a value in one of its ranges. */
static bool needs_value(const struct term *term)
{
    return !term_is_negated(term) && !term->accepts_absent;
}

/* `granule` is what the term's column rounds the field down to. */
static bool may_match(const struct term *term, bool has_field, struct block_range values, uint64_t granule)
{
    bool some = false, all = false;
    for (size_t i = 0; has_field && i < term->ranges.count; i++) {
        const struct range *range = &term->ranges.at[i];
        some |= (values.least & -granule) <= range->high && values.greatest >= range->low;
        all |= (values.least & -granule) >= range->low && values.greatest <= range->high;
    }
    bool some_absent = !has_field || !values.is_dense;
    if (term_is_negated(term))
        return (has_field && !all) || (some_absent && !term->accepts_absent);
    return some || (some_absent && term->accepts_absent);
}

static bool prune_by_values(struct pruning *pruning, const struct term *term, uint64_t granule,
                            struct error *error)
{
    enum field field = column_at(term->column)->field;
    if (!load_ranges(pruning, field, error))
        return false;
    for (size_t id = 0; id < pruning->store->blocks.count; id++) {
        uint32_t fields = pruning->store->blocks.at[id].fields;
        bool is_clipped = fields >> FIELD_STATE & 1 &&
                          (field == FIELD_WEIGHT || (field == FIELD_TIME && !needs_value(term)));
        pruning->blocks[id] &=
            is_clipped || may_match(term, fields >> field & 1, pruning->ranges[id], granule);
    }
    return true;
}

static bool prune_by_index(struct pruning *pruning, const struct term *term, const char *name,
                           struct error *error)
{
    if (pruning->store->growing || !needs_value(term))
        return true;
    VEC_EACH (range, term->ranges)
        if (!store_mark_blocks(pruning->store, name, range->low, range->high, pruning->marks, error))
            return false;
    keep_marked(pruning);
    return true;
}

static bool requires_value(const struct filter *filter, enum column column)
{
    VEC_EACH (term, filter->terms)
        if (term->column == column && needs_value(term))
            return true;
    return false;
}

static bool prune_by_term(struct pruning *pruning, const struct term *term, struct error *error)
{
    const struct column_definition *column = column_at(term->column);
    if (index_covers(column->heading.name))
        return prune_by_index(pruning, term, column->heading.name, error);
    if (term->column == COLUMN_DATA_PID)
        return prune_by_index(pruning, term, "pid", error);
    /* Only shared memory has other addresses than the samples', and that has no process. */
    if ((term->column == COLUMN_CACHE_LINE || term->column == COLUMN_PAGE) && needs_value(term) &&
        requires_value(pruning->filter, COLUMN_DATA_PID))
        return prune_by_values(pruning, term,
                               term->column == COLUMN_PAGE ? granule_of_page(pruning->store)
                                                           : granule_of_line(pruning->store),
                               error);
    bool is_stored =
        !column->fill && !column->in_catalog && !column->match_paths && term->column != COLUMN_SNAPSHOT;
    return !is_stored || prune_by_values(pruning, term, 1, error);
}

static bool prune_by_rows(struct pruning *pruning, enum field field, const uint8_t *matches,
                          struct error *error)
{
    size_t rows = dictionary_rows(&pruning->store->catalog, field);
    if (!load_ranges(pruning, field, error))
        return false;
    uint32_t *before = alloc_zeroed(rows + 1, sizeof *before); /* how many earlier rows match */
    for (size_t row = 0; row < rows; row++)
        before[row + 1] = before[row] + matches[row];
    for (size_t id = 0; id < pruning->store->blocks.count; id++) {
        struct block_range range = pruning->ranges[id];
        if (range.is_dense && range.greatest < rows) /* else reading the block tells */
            pruning->blocks[id] &= before[range.greatest + 1] > before[range.least];
    }
    free(before);
    return true;
}

/* For terms that the index has no column for, such as comm and cgroup. */
static bool prune_by_threads(struct pruning *pruning, const uint8_t *matches, struct error *error)
{
    const struct catalog *catalog = &pruning->store->catalog;
    struct hash_index threads = {.width = 1};
    bool ok = true, helps = !pruning->store->growing && !requires_value(pruning->filter, COLUMN_TID) &&
                            !requires_value(pruning->filter, COLUMN_PID);
    for (size_t row = 0; helps && row < catalog->tasks.count; row++)
        if (matches[row])
            helps =
                catalog->tasks.at[row].tid >= 0 &&
                hash_index_add(&threads, &(uint64_t){(uint64_t)catalog->tasks.at[row].tid}) < MOST_THREADS;
    for (uint32_t i = 0; ok && helps && i < threads.count; i++) {
        uint64_t tid = *hash_index_key(&threads, i);
        ok = store_mark_blocks(pruning->store, "tid", tid, tid, pruning->marks, error);
    }
    if (helps)
        keep_marked(pruning);
    hash_index_free(&threads);
    return ok;
}

bool pruning_apply(struct store *store, const struct filter *filter, uint8_t *const rows[FIELD_COUNT],
                   uint8_t *blocks, struct error *error)
{
    static const enum field few_rows[] = {FIELD_ORIGIN, FIELD_TASK, FIELD_KIND};
    struct pruning pruning = {store, filter, .marks = alloc_zeroed(store->blocks.count + 1, 1)};
    pruning.blocks = blocks;
    bool ok = !rows[FIELD_TASK] || prune_by_threads(&pruning, rows[FIELD_TASK], error);
    VEC_EACH (term, filter->terms)
        ok = ok && prune_by_term(&pruning, term, error);
    for (size_t i = 0; i < LENGTH(few_rows); i++)
        ok = ok && (!rows[few_rows[i]] || prune_by_rows(&pruning, few_rows[i], rows[few_rows[i]], error));
    free(pruning.marks);
    free(pruning.ranges);
    return ok;
}
