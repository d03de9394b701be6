/* Rows that are snapshots, each with the number and the time range of its samples. */
#include "store/table/row_builder.h"

#include "decode/base/search.h"
#include "decode/base/text.h"
#include "store/query/snapshots.h"
#include "store/scan/scan.h"
#include "store/views/definition.h"
#include "store/views/drill.h"

static const struct heading headings[] = {
    {.name = "snapshot", "SNAPSHOT", CELL_NUMBER, "its number"},
    {.name = "name", "NAME", CELL_TEXT, "what it has been called"},
    {.name = "start_ns", "START", CELL_TIME, "the time of its first sample"},
    {.name = "end_ns", "END", CELL_TIME, "the time of its last"},
    {.name = "samples", "SAMPLES", CELL_COUNT, "how many it has"},
    {.name = "filter", "FILTER", CELL_TEXT, "what selects them"},
    {.name = "hit_ns", "HIT AT", CELL_TIME, "when the trigger function was called"},
    {.name = "hit_pid", "HIT PID", CELL_NUMBER, "by which process"},
    {.name = "hit_tid", "HIT TID", CELL_NUMBER, "by which thread"},
    {0},
};

struct extent {
    uint64_t samples, timed, start, end;
};

/* Extents by job, and then by snapshot number; all under number 0 when measuring a saved filter. */
struct extent_scan {
    size_t numbers;
    struct extent *extents;
};

static void extend(struct extent *extent, struct extent more)
{
    if (more.timed) {
        extent->start = extent->timed ? MIN(extent->start, more.start) : more.start;
        extent->end = MAX(extent->end, more.end);
    }
    extent->samples += more.samples;
    extent->timed += more.timed;
}

static bool measure_block(void *context, struct scan *scan, struct error *error)
{
    const struct extent_scan *extent_scan = context;
    if (!scan_load(scan, 1U << FIELD_TIME | 1U << FIELD_SNAPSHOT, error))
        return false;
    struct vector times = scan_field(scan, FIELD_TIME), numbers = scan_field(scan, FIELD_SNAPSHOT);
    struct extent *own = extent_scan->extents + scan->job * extent_scan->numbers;
    for (size_t i = 0; i < scan->count; i++)
        extend(&own[numbers.values[i] < extent_scan->numbers ? numbers.values[i] : 0],
               (struct extent){1, times.present[i], times.values[i], times.values[i]});
    return true;
}

/* The caller frees extent_scan->extents, whose first `numbers` are the result. */
static bool measure(struct execution *execution, const struct filter *filter, struct extent_scan *extent_scan,
                    struct error *error)
{
    struct session *session = execution->table->session;
    extent_scan->extents =
        alloc_zeroed(session->store->jobs * extent_scan->numbers, sizeof *extent_scan->extents);
    struct scan_plan plan = {.filter = filter, .visit = measure_block, .context = extent_scan};
    bool ok = scan_run(session, &plan, execution->progress, error);
    for (size_t at = extent_scan->numbers; at < session->store->jobs * extent_scan->numbers; at++)
        extend(&extent_scan->extents[at % extent_scan->numbers], extent_scan->extents[at]);
    return ok;
}

static const struct trigger_hit *hit_of(const struct catalog *catalog, uint64_t number)
{
    size_t after = UPPER_BOUND(catalog->hits.at, catalog->hits.count, snapshot, number);
    return after && catalog->hits.at[after - 1].snapshot == number ? &catalog->hits.at[after - 1] : NULL;
}

static void list_hit(struct row_builder *builder, const struct trigger_hit *hit)
{
    row_builder_number(builder, hit ? hit->time : 0, hit);
    row_builder_number(builder, hit ? hit->pid : 0, hit);
    row_builder_number(builder, hit ? hit->tid : 0, hit);
}

static void list(struct row_builder *builder, const struct snapshots *snapshots, size_t number,
                 const struct extent *extent)
{
    char *filter = snapshots_terms(snapshots, number);
    row_builder_number(builder, number, true);
    row_builder_text(builder, snapshots->all.at[number - 1].name);
    row_builder_number(builder, extent->start, extent->timed);
    row_builder_number(builder, extent->end, extent->timed);
    row_builder_number(builder, extent->samples, true);
    row_builder_text(builder, filter);
    free(filter);
}

static bool produce(struct execution *execution, struct error *error)
{
    struct session *session = execution->table->session;
    struct snapshots snapshots = snapshots_of(session);
    struct row_builder builder = row_builder_begin(execution->table);
    struct extent_scan recorded = {.numbers = session->store->catalog.recorded_snapshots + 1};
    bool ok = recorded.numbers == 1 || measure(execution, &(struct filter){0}, &recorded, error);
    for (size_t number = 1; ok && number <= snapshots.all.count; number++) {
        struct filter filter = {0};
        struct extent_scan saved = {.numbers = 1};
        bool is_recorded = number < recorded.numbers;
        ok = is_recorded || (snapshots_filter(&snapshots, number, &filter, error) &&
                             measure(execution, &filter, &saved, error));
        if (ok) {
            list(&builder, &snapshots, number, is_recorded ? &recorded.extents[number] : saved.extents);
            list_hit(&builder, hit_of(&session->store->catalog, number));
        }
        filter_free(&filter);
        free(saved.extents);
    }
    free(recorded.extents);
    snapshots_free(&snapshots);
    struct table *table = execution->table;
    for (size_t i = 0; i < table->count; i++)
        table->columns[i].lacking |=
            !session->store->catalog.hits.count && text_starts_with(table->columns[i].heading.name, "hit_");
    return row_builder_finish(&builder, ok, execution, error);
}

static void select_snapshot(const struct table *table, const uint64_t *row, struct filter *filter)
{
    const char *terms = table_text(table, row, "filter");
    drill_snapshot(terms ? terms : "", filter);
}

static const struct view *next_view(const struct table *table, const uint64_t *row)
{
    uint64_t number = table_cell(table, row, table_find(table, "snapshot"));
    return hit_of(&table->session->store->catalog, number) ? &hit_view : &profile_view;
}

const struct view snapshots_view = {
    .name = "snapshots",
    .title = "Snapshots",
    .help = "a snapshot, or a saved filter",
    .key = 'S',
    .produce = produce,
    .headings = headings,
    .columns = "snapshot,name,start_ns,end_ns,samples,filter",
    .later_columns = "hit_ns,hit_pid,hit_tid",
    .screen = "snapshot,name,samples,hit_tid,hit_ns,start_ns,end_ns,filter",
    .sort = "snapshot",
    .drill = &profile_view,
    .next = next_view,
    .empty = "There are no snapshots yet. In the explorer, F5 takes one.",
    .whole = true,
    .select = select_snapshot,
    .caption = "Enter selects, R renames, F9 compares",
    .lists_snapshots = true,
    .ignores_filter = true,
};
