/* Rows that are single samples. Ties go by time, then by block in the order of the capture. */
#include "store/table/rows.h"

#include "decode/base/hot.h"
#include "store/table/ordered_scan.h"
#include "store/views/definition.h"

_Static_assert((int)BLOCK_ROWS <= SORTER_BATCH, "a block is added at once");

enum {
    KEY_WORDS = ORDER_WORDS + 2,
    TILE_ROWS = 64, /* few enough to stay in the cache while each column is written to them */
};

struct sampling {
    struct execution *execution;
    enum column order;
    uint32_t fields;
    struct vector_room **rooms; /* by job, then by column */
    _Atomic uint64_t rows, before;
    uint64_t threshold; /* past this many rows, they are only counted, and an ordered scan follows */
    uint32_t *counts;   /* by block */
};

/* Only a block's times are known without reading it. */
static bool order_bounds(const struct sampling *sampling, const struct block_info *block, uint64_t bounds[2])
{
    uint64_t start[ORDER_WORDS], end[ORDER_WORDS];
    rows_order(sampling->execution->table, block->start_ns, true, start);
    rows_order(sampling->execution->table, block->end_ns, true, end);
    bounds[0] = MIN(start[0], end[0]);
    bounds[1] = MAX(start[0], end[0]);
    return sampling->order == COLUMN_TIME && !block->untimed;
}

/* Nearest the window first, so that the rest can be passed over. */
static uint64_t rank_block(void *context, const struct block_info *block)
{
    const struct sampling *sampling = context;
    bool backwards = sampling->execution->window->backwards;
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
    return (struct keys){sampling->execution->table, scan, scan_column(scan, sampling->order, &scan->scratch),
                         scan_field(scan, FIELD_TIME),
                         scan->session->store->blocks.at[scan->id].position * BLOCK_ROWS};
}

static inline void make_key(const struct keys *keys, size_t index, uint64_t *key)
{
    rows_order(keys->table, keys->order.values[index], keys->order.present[index], key);
    key[ORDER_WORDS] = keys->order.values == keys->times.values ? 0
                       : keys->times.present[index]             ? keys->times.values[index]
                                                                : UINT64_MAX;
    key[ORDER_WORDS + 1] = keys->position + scan_row(keys->scan, index);
}

/* No row comes in a window after any `limit` others. A block is mostly in time order, so those at one of its
 * ends rule out nearly all the rest before their cells are read. */
static void narrow_to_limit(const struct sampling *sampling, struct scan *scan)
{
    const struct window *window = sampling->execution->window;
    struct vector order = scan_column(scan, sampling->order, &scan->scratch);
    uint64_t *ranks = scan->scratch.values, key[ORDER_WORDS], of_first = 0, of_last = 0;
    for (size_t i = 0; i < scan->count; i++) {
        rows_order(sampling->execution->table, order.values[i], order.present[i], key);
        ranks[i] = window->backwards ? ~key[0] : key[0];
    }
    for (size_t i = 0; i < window->limit; i++) {
        of_first = MAX(of_first, ranks[i]);
        of_last = MAX(of_last, ranks[scan->count - 1 - i]);
    }
    for (size_t i = 0; i < scan->count; i++)
        scan->keep[i] = ranks[i] <= MIN(of_first, of_last);
    scan_narrow(scan);
}

static void narrow_to_window(struct sampling *sampling, struct scan *scan)
{
    struct keys keys = keys_of(sampling, scan);
    uint64_t before = 0, key[KEY_WORDS];
    for (size_t i = 0; i < scan->count; i++) {
        make_key(&keys, i, key);
        enum placing placing = sorter_place(sampling->execution->sorter, scan->job, key);
        scan->keep[i] = placing == PLACED_WITHIN;
        before += placing == PLACED_BEFORE;
    }
    sampling->before += before;
    scan_narrow(scan);
    const struct window *window = sampling->execution->window;
    if (window->limit && !window->search && scan->count > window->limit)
        narrow_to_limit(sampling, scan);
}

static void mark_saturated(struct scan *scan, uint64_t *flags, size_t words)
{
    const uint64_t *cycles = scan_field(scan, FIELD_TOTAL_LAT).values,
                   *origins = scan_field(scan, FIELD_ORIGIN).values;
    for (size_t i = 0; i < scan->count; i++)
        if ((int64_t)cycles[i] == scan->session->store->catalog.origins.at[origins[i]].latency_limit)
            flags[i * words] |= ROW_SATURATED;
}

HOT static void fill_cells(struct vector cells, size_t first, size_t count, size_t bit,
                           uint64_t *restrict present, uint64_t *restrict out, size_t words)
{
    for (size_t i = 0; i < count; i++)
        present[i] |= (uint64_t)cells.present[first + i] << bit;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        out[i * words] = cells.values[first + i];
}

static void fill_later_cells(const struct table *table, const struct vector *cells, size_t first,
                             size_t height, uint64_t *tile)
{
    uint64_t present[TILE_ROWS] = {0};
    for (size_t column = NARROW_COLUMNS; column < table->count; column++)
        fill_cells(cells[column], first, height, column - NARROW_COLUMNS, present,
                   tile + KEY_WORDS + 1 + column, table->row_words);
    for (size_t i = 0; i < height; i++)
        tile[(i + 1) * table->row_words - 1] = present[i];
}

static void fill_rows(const void *context, struct scan *scan, uint64_t *rows)
{
    const struct sampling *sampling = context;
    const struct table *table = sampling->execution->table;
    size_t count = scan->count, words = table->row_words;
    struct vector_room **rooms = &sampling->rooms[scan->job];
    if (!*rooms)
        *rooms = alloc_resize(NULL, table->count, sizeof **rooms);
    struct vector cells[TABLE_COLUMNS];
    for (size_t column = 0; column < table->count; column++)
        cells[column] = scan_column(scan, table->columns[column].id, *rooms + column);
    struct keys keys = keys_of(sampling, scan);
    for (size_t first = 0; first < count; first += TILE_ROWS) {
        size_t height = MIN(count - first, TILE_ROWS);
        uint64_t *tile = rows + first * words, present[TILE_ROWS] = {0}, *out = tile + KEY_WORDS + 1;
        for (size_t column = 0; column < MIN(table->count, NARROW_COLUMNS); column++)
            fill_cells(cells[column], first, height, column, present, out + column, words);
        for (size_t i = 0; i < height; i++) {
            make_key(&keys, first + i, tile + i * words);
            tile[i * words + KEY_WORDS] = present[i];
        }
        if (table->count > NARROW_COLUMNS)
            fill_later_cells(table, cells, first, height, tile);
    }
    if (scan->block.columns[FIELD_TOTAL_LAT].greatest >= LOWEST_LIMIT)
        mark_saturated(scan, rows + KEY_WORDS, words);
}

static bool visit_block(void *context, struct scan *scan, struct error *error)
{
    struct sampling *sampling = context;
    struct execution *execution = sampling->execution;
    const struct block_info *block = &scan->session->store->blocks.at[scan->id];
    uint64_t bounds[2];
    enum placing placing = order_bounds(sampling, block, bounds)
                               ? sorter_place_range(execution->sorter, scan->job, bounds[0], bounds[1])
                               : PLACED_WITHIN;
    if (placing != PLACED_WITHIN && execution->table->uncounted)
        return true;
    bool within = placing == PLACED_WITHIN && sampling->rows <= sampling->threshold,
         read = within || execution->table->filter.terms.count || block->fields >> FIELD_STATE & 1;
    if (read && !scan_load(scan, within ? sampling->fields : 0, error))
        return false;
    size_t matches = read ? scan->count : block->samples;
    sampling->counts[scan->id] = (uint32_t)matches;
    sampling->rows += matches;
    sampling->before += placing == PLACED_BEFORE ? matches : 0;
    if (!within || !matches)
        return true;
    if (execution->window->from || execution->window->limit)
        narrow_to_window(sampling, scan);
    if (!scan->count)
        return true;
    fill_rows(sampling, scan, sorter_room(execution->sorter, scan->job));
    return sorter_add(execution->sorter, scan->job, scan->count, error);
}

static bool produce(struct execution *execution, struct error *error)
{
    const struct table *table = execution->table;
    struct sampling sampling = {.execution = execution, .order = table->columns[table->sort].id};
    sampling.fields = 1U << FIELD_TIME | 1U << FIELD_TOTAL_LAT | 1U << FIELD_ORIGIN;
    for (size_t i = 0; i < table->count; i++)
        sampling.fields |= column_fields(table->columns[i].id);
    struct scan_plan plan = {.filter = &table->filter,
                             .interval = table->grouping.interval,
                             .rank = rank_block,
                             .visit = visit_block,
                             .context = &sampling};
    sampling.rooms = alloc_zeroed(table->session->store->jobs, sizeof(struct vector_room *));
    sampling.counts = alloc_zeroed(table->session->store->blocks.count, sizeof *sampling.counts);
    sampling.threshold = ordered_scan_threshold(execution);
    bool ok = scan_run(table->session, &plan, execution->progress, error);
    *execution->totals = (struct totals){sampling.rows, sampling.before, sampling.rows, 0};
    if (ok && sampling.rows > sampling.threshold) {
        sorter_clear(execution->sorter);
        ok = ordered_scan_run(
            &(struct ordered_scan){execution, sampling.counts, sampling.fields, fill_rows, &sampling}, error);
    }
    for (size_t job = 0; job < table->session->store->jobs; job++)
        free(sampling.rooms[job]);
    free(sampling.rooms);
    free(sampling.counts);
    return ok;
}

const struct view samples_view = {
    .name = "samples",
    .title = "Samples",
    .help = "a sample, in time order",
    .key = '3',
    .produce = produce,
    .columns =
        "time_ns,cpu,pid,tid,trace_id,comm,event,pc,el,symbol,dso,op,events,total_lat,issue_lat,xlat_lat,"
        "vaddr,paddr,target,source,inferred,source_raw,weight,snapshot,op_flags,host",
    .later_columns = "state",
    .screen = "time_ns,cpu,tid,op,total_lat,source,symbol,vaddr,comm,pid,pc,dso,issue_lat,xlat_lat,events",
    .sort = "time_ns",
    .lists_samples = true,
    .shows_off_cpu = true,
};
