#include "store/table/ordered_scan.h"

#include "decode/base/hot.h"
#include "store/query/dictionary.h"
#include "store/table/time_partitions.h"

enum {
    WORKERS_LIMIT = 3, /* each has a sorter's memory, and a buffer of text */
    /* A block is read again for each range that it meets. With fewer rows for each reading, as where hundreds
     * of rings overlap, a temporary file is quicker. */
    ROWS_A_VISIT = 192,
};

struct range_reader {
    const struct ordered_scan *ordered_scan;
    struct time_ranges time_ranges;
    struct block_cursor *blocks;
    struct sorter *sorters[WORKERS_LIMIT];
    _Atomic uint64_t rows;
};

static struct sorter_setup setup_for(const struct table *table)
{
    return (struct sorter_setup){.key_words = table->key_words,
                                 .row_words = table->row_words,
                                 .lanes = 1,
                                 .taken = dictionary_excess_bytes(&table->session->store->catalog)};
}

/* A range that outgrows its sorter is spilled, so room is left for a poor estimate. */
static uint64_t time_range_rows(const struct table *table)
{
    return sorter_capacity(setup_for(table)) / 2;
}

uint64_t ordered_scan_threshold(const struct execution *execution)
{
    const struct table *table = execution->table;
    const struct window *window = execution->window;
    if (window->from || window->backwards || window->limit || window->search ||
        !execution->sink.take_partitions || table->columns[table->sort].id != COLUMN_TIME)
        return UINT64_MAX;
    VEC_EACH (block, table->session->store->blocks)
        if (block->untimed)
            return UINT64_MAX;
    struct time_ranges time_ranges = time_ranges_cut(table->session, NULL, time_range_rows(table));
    VEC_FREE(time_ranges.all);
    return time_ranges.visits <= table->session->store->samples / ROWS_A_VISIT ? time_range_rows(table)
                                                                               : UINT64_MAX;
}

HOT static void keep_time_range(struct time_range time_range, const uint64_t *times, size_t count,
                                uint8_t *restrict keep)
{
    for (size_t i = 0; i < count; i++)
        keep[i] = times[i] - time_range.first_ns <= time_range.last_ns - time_range.first_ns;
}

static bool read_block(struct range_reader *reader, struct scan *scan, struct time_range time_range,
                       struct error *error)
{
    const struct ordered_scan *ordered_scan = reader->ordered_scan;
    struct sorter *sorter = reader->sorters[scan->job];
    if (!scan_read(scan, ordered_scan->fields, error))
        return false;
    keep_time_range(time_range, scan_field(scan, FIELD_TIME).values, scan->count, scan->keep);
    scan_narrow(scan);
    scan_select(scan);
    if (scan->count)
        ordered_scan->fill(ordered_scan->context, scan, sorter_room(sorter, 0));
    reader->rows += scan->count;
    return scan_check(scan, error) && sorter_add(sorter, 0, scan->count, error) &&
           progress_step(ordered_scan->execution->progress, scan->count, error);
}

static bool read_time_range(void *context, size_t job, size_t partition, row_sink *sink, void *sink_context,
                            struct error *error)
{
    struct range_reader *reader = context;
    const struct table *table = reader->ordered_scan->execution->table;
    struct store *store = table->session->store;
    struct time_range time_range =
        reader->time_ranges.all
            .at[table->descending ? reader->time_ranges.all.count - 1 - partition : partition];
    bool ok = true;
    for (size_t id = 0; ok && id < store->blocks.count; id++)
        if (reader->ordered_scan->counts[id] && time_range_meets(time_range, &store->blocks.at[id]))
            ok = read_block(reader, scan_block(reader->blocks, job, id), time_range, error);
    store_end_reading(store, job); /* the output may wait for a reader of its own for any time */
    return ok && sorter_drain(reader->sorters[job], sink, sink_context, NULL, error);
}

bool ordered_scan_run(const struct ordered_scan *ordered_scan, struct error *error)
{
    const struct execution *execution = ordered_scan->execution;
    const struct table *table = execution->table;
    struct scan_plan plan = {.filter = &table->filter, .interval = table->grouping.interval};
    struct range_reader reader = {
        ordered_scan, time_ranges_cut(table->session, ordered_scan->counts, time_range_rows(table)),
        .blocks = scan_begin(table->session, &plan, execution->progress, error)};
    struct partitions partitions = {reader.time_ranges.all.count,
                                    MIN(table->session->store->jobs, WORKERS_LIMIT), read_time_range,
                                    &reader};
    for (size_t job = 0; job < partitions.workers; job++)
        reader.sorters[job] = sorter_create(setup_for(table));
    progress_begin(execution->progress, "Reading samples", execution->totals->rows);
    bool ok = reader.blocks && execution->sink.take_partitions(execution->sink.context, &partitions, error);
    if (ok && reader.rows != execution->totals->rows) {
        error_format(error, "its list of blocks has wrong times");
        ok = store_fail(table->session->store, error);
    }
    for (size_t job = 0; job < partitions.workers; job++)
        sorter_destroy(reader.sorters[job]);
    scan_end(reader.blocks);
    VEC_FREE(reader.time_ranges.all);
    return ok;
}
