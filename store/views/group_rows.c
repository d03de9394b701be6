/* Rows that are groups of samples, and the view that groups by any columns. */
#include "store/views/definition.h"

#include "store/aggregate/set_sink.h"
#include "store/views/profile_rows.h"
#include "store/views/unresolved.h"

static bool group_cell(const struct table *table, size_t index, const uint64_t *key,
                       const struct measured *group, const uint64_t *own, uint64_t *cell)
{
    const struct table_column *column = &table->columns[index];
    if (column->source == FROM_MEASURE)
        return measure_cell(column->id, group, cell);
    if (column->source == FROM_VIEW) {
        *cell = own ? own[1 + column->id] : 0;
        return own && own[0] >> column->id & 1;
    }
    size_t k = 0;
    while (table->grouping.keys[k] != column->id)
        k++;
    *cell = key[1 + k];
    return key[0] >> k & 1;
}

/* The first ORDER_WORDS of a row. */
static void write_order(const struct table *table, const uint64_t *key, const struct measured *group,
                        const uint64_t *own, uint64_t *row)
{
    uint64_t order = 0;
    bool sorted = table->sort < TABLE_COLUMNS && group_cell(table, table->sort, key, group, own, &order);
    rows_order(table, order, sorted, row);
}

/* The rest of its key. */
static void write_ties(const struct table *table, const uint64_t *key, uint64_t *row)
{
    row[table->key_words - 2] = 0;
    for (size_t k = 0; k < table->grouping.key_count; k++)
        row[ORDER_WORDS + k] = key[0] >> k & 1 ? key[1 + k] : UINT64_MAX;
    row[table->key_words - 1] = ~key[0];
}

static void write_cells(const struct table *table, const uint64_t *key, const struct measured *group,
                        const uint64_t *own, uint64_t *row)
{
    uint64_t *cells = row + table->key_words + 1;
    rows_clear(table, row, measure_caveats(group->aggregate));
    for (size_t i = 0; i < table->count; i++)
        rows_mark(table, row, i, group_cell(table, i, key, group, own, &cells[i]));
}

bool group_rows_add_with(struct execution *execution, const uint64_t *key, const struct measured *group,
                         const uint64_t *own, struct error *error)
{
    const struct table *table = execution->table;
    uint64_t *row = sorter_room(execution->sorter, 0);
    write_order(table, key, group, own, row);
    write_ties(table, key, row);
    execution->totals->samples += group->aggregate->weight.count;
    if (!rows_wanted(execution, row))
        return true;
    write_cells(table, key, group, own, row);
    return sorter_add(execution->sorter, 0, 1, error);
}

bool group_rows_add(struct execution *execution, const uint64_t *key, const struct measured *group,
                    struct error *error)
{
    return group_rows_add_with(execution, key, group, NULL, error);
}

struct group_reader {
    struct execution *execution;
    pthread_mutex_t lock; /* over its totals, and this */
    struct unresolved_sum unresolved;
};

static size_t admit_threads(void *context, size_t threads)
{
    const struct group_reader *reader = context;
    return sorter_add_lanes(reader->execution->sorter, threads);
}

static bool add_group(struct execution *execution, size_t lane, const uint64_t *key, const struct sums *sums,
                      struct measured group, uint64_t *row, struct error *error)
{
    struct aggregate whole = {0};
    sums_read(sums, (uint32_t)group.group, &whole);
    group.aggregate = &whole;
    write_cells(execution->table, key, &group, NULL, row);
    return sorter_add(execution->sorter, lane, 1, error);
}

/* Of millions of groups a window wants few, so at first only the sums that give the order are read. */
static bool take_set(void *context, size_t lane, const struct group_set *set, const struct aggregate *all,
                     struct error *error)
{
    struct group_reader *reader = context;
    struct execution *execution = reader->execution;
    const struct table *table = execution->table;
    bool by_measure = table->sort < TABLE_COLUMNS && table->columns[table->sort].source == FROM_MEASURE,
         ok = true;
    unsigned needs = by_measure ? measures[table->columns[table->sort].id].needs : 0;
    struct unresolved_sum unresolved = {reader->unresolved.key, reader->unresolved.cell, 0};
    struct aggregate part = {0};
    struct measured group = {&part, all,
                             .histograms = set->grouping->needs & NEEDS_HISTOGRAM ? &set->histograms : NULL};
    uint64_t *row = sorter_room(execution->sorter, lane), samples = 0, before = 0;
    for (; ok && group.group < set->keys.count; group.group++) {
        const uint64_t *key = hash_index_key(&set->keys, (uint32_t)group.group);
        sums_view(&set->sums, (uint32_t)group.group, needs, &part);
        samples += part.weight.count;
        unresolved_add(&unresolved, key, part.weight.count);
        write_order(table, key, &group, NULL, row);
        enum placing placing = sorter_place_range(execution->sorter, lane, row[0], row[0]);
        if (placing == PLACED_WITHIN) {
            write_ties(table, key, row);
            placing = sorter_place(execution->sorter, lane, row);
        }
        before += placing == PLACED_BEFORE;
        if (placing == PLACED_WITHIN) {
            ok = add_group(execution, lane, key, &set->sums, group, row, error);
            row = sorter_room(execution->sorter, lane);
        }
    }
    pthread_mutex_lock(&reader->lock);
    execution->totals->rows += set->keys.count;
    execution->totals->before += before;
    execution->totals->samples += samples;
    reader->unresolved.samples += unresolved.samples;
    pthread_mutex_unlock(&reader->lock);
    return ok;
}

bool group_rows_produce(struct execution *execution, struct error *error)
{
    struct table *table = execution->table;
    struct group_reader reader = {execution, PTHREAD_MUTEX_INITIALIZER, unresolved_begin(table)};
    return groups_run_sets(table->session, &table->grouping,
                           &(struct set_sink){take_set, admit_threads, &reader}, execution->progress,
                           error) &&
           unresolved_note(table, &reader.unresolved, execution->totals->samples, execution->progress, error);
}

const struct view groups_view = {
    .name = "groups",
    .title = "Groups",
    .help = "a group of samples",
    PROFILE_ROWS,
    .headings = profile_rows_inclusive_heading,
    .columns = "samples,weight,percent,total_lat,mean_lat,p99_lat,l1d_miss,llc_miss,tlb_miss,mispredict,"
               "lat_percent" CAVEAT_COLUMNS,
    .screen = "percent,lat_percent,mean_lat,p99_lat",
    .sort = "percent",
    .drill = &samples_view,
    .keys_from_query = true,
};
