/* Rows that are single samples. Ties go by time, then by place in the capture. */
#include "store/rows.h"

#include "store/scan.h"

_Static_assert((int)BLOCK_ROWS <= SORTER_BATCH, "a block is added at once");

enum {
    KEY_WORDS = ORDER_WORDS + 2
};

struct sampling {
    struct production *production;
    enum column order;
    uint32_t fields;
    _Atomic uint64_t rows, before;
};

/* Only a block's times are known without reading it. */
static bool order_bounds(const struct sampling *sampling, const struct block_info *block, uint64_t bounds[2])
{
    uint64_t start[ORDER_WORDS], end[ORDER_WORDS];
    rows_order(sampling->production->table, block->start_ns, true, start);
    rows_order(sampling->production->table, block->end_ns, true, end);
    bounds[0] = MIN(start[0], end[0]);
    bounds[1] = MAX(start[0], end[0]);
    return sampling->order == COLUMN_TIME && !block->untimed;
}

/* Nearest the window first, so that the rest can be passed over. */
static uint64_t rank_block(void *context, const struct block_info *block)
{
    const struct sampling *sampling = context;
    bool backwards = sampling->production->window->backwards;
    uint64_t bounds[2];
    if (!order_bounds(sampling, block, bounds))
        return backwards ? ~block->position : block->position;
    return backwards ? ~bounds[1] : bounds[0];
}

struct keys {
    const struct table *table;
    const struct scan *scan;
    struct vector order, times;
    uint64_t position;
};

static struct keys keys_of(const struct sampling *sampling, struct scan *scan)
{
    return (struct keys){sampling->production->table, scan,
                         scan_column(scan, sampling->order, &scan->scratch), scan_field(scan, FIELD_TIME),
                         scan->store->blocks.at[scan->id].position * BLOCK_ROWS};
}

static inline void make_key(const struct keys *keys, size_t index, uint64_t *key)
{
    rows_order(keys->table, keys->order.values[index], keys->order.present[index], key);
    key[ORDER_WORDS] = keys->times.present[index] ? keys->times.values[index] : UINT64_MAX;
    key[ORDER_WORDS + 1] = keys->position + scan_row(keys->scan, index);
}

static void narrow_to_window(struct sampling *sampling, struct scan *scan)
{
    struct keys keys = keys_of(sampling, scan);
    uint64_t before = 0, key[KEY_WORDS];
    for (size_t i = 0; i < scan->count; i++) {
        make_key(&keys, i, key);
        enum placing placing = sorter_place(sampling->production->sorter, scan->job, key);
        scan->keep[i] = placing == PLACED_WITHIN;
        before += placing == PLACED_BEFORE;
    }
    sampling->before += before;
    scan_narrow(scan);
}

static void mark_saturated(struct scan *scan, uint64_t *flags, size_t words)
{
    const uint64_t *cycles = scan_field(scan, FIELD_TOTAL_LAT).values,
                   *origins = scan_field(scan, FIELD_ORIGIN).values;
    for (size_t i = 0; i < scan->count; i++)
        if ((int64_t)cycles[i] == scan->store->catalog.origins.at[origins[i]].latency_limit)
            flags[i * words] |= ROW_SATURATED;
}

static void fill_rows(const struct sampling *sampling, struct scan *scan, uint64_t *rows)
{
    const struct table *table = sampling->production->table;
    size_t count = scan->count, words = table->row_words;
    struct keys keys = keys_of(sampling, scan);
    for (size_t i = 0; i < count; i++) {
        make_key(&keys, i, rows + i * words);
        rows[i * words + KEY_WORDS] = 0;
    }
    if (scan->block.columns[FIELD_TOTAL_LAT].greatest >= LOWEST_LIMIT)
        mark_saturated(scan, rows + KEY_WORDS, words);
    for (size_t column = 0; column < table->count; column++) {
        struct vector cells = scan_column(scan, table->columns[column].id, &scan->scratch);
        uint64_t *present = rows + KEY_WORDS;
        for (size_t i = 0; i < count; i++, present += words) {
            *present |= (uint64_t)cells.present[i] << column;
            present[1 + column] = cells.values[i];
        }
    }
}

static bool visit_block(void *context, struct scan *scan, struct error *error)
{
    struct sampling *sampling = context;
    struct production *production = sampling->production;
    const struct block_info *block = &scan->store->blocks.at[scan->id];
    uint64_t bounds[2];
    enum placing placing = order_bounds(sampling, block, bounds)
                               ? sorter_place_range(production->sorter, scan->job, bounds[0], bounds[1])
                               : PLACED_WITHIN;
    bool within = placing == PLACED_WITHIN, read = within || production->table->filter.terms.count;
    if (read && !scan_load(scan, within ? sampling->fields : 0, error))
        return false;
    size_t matches = read ? scan->count : block->samples;
    sampling->rows += matches;
    sampling->before += placing == PLACED_BEFORE ? matches : 0;
    if (!within || !matches)
        return true;
    if (production->window->from || production->window->limit)
        narrow_to_window(sampling, scan);
    if (!scan->count)
        return true;
    fill_rows(sampling, scan, sorter_room(production->sorter, scan->job));
    return sorter_add(production->sorter, scan->job, scan->count, error);
}

bool rows_samples(struct production *production, struct error *error)
{
    const struct table *table = production->table;
    struct sampling sampling = {.production = production, .order = table->columns[table->sort].id};
    sampling.fields = 1U << FIELD_TIME | 1U << FIELD_TOTAL_LAT | 1U << FIELD_ORIGIN;
    for (size_t i = 0; i < table->count; i++)
        sampling.fields |= column_fields(table->columns[i].id);
    struct scan_plan plan = {.filter = &table->filter,
                             .interval = table->grouping.interval,
                             .rank = rank_block,
                             .visit = visit_block,
                             .context = &sampling};
    bool ok = scan_run(table->store, &plan, production->progress, error);
    *production->totals = (struct totals){sampling.rows, sampling.before, sampling.rows, 0};
    return ok;
}
