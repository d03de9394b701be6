/* Rows that are groups of samples, and the view that groups by any columns. */
#include "store/views/definition.h"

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

/* Of millions of groups a window wants few, so the order is worked out before the other cells. */
bool group_rows_add_with(struct execution *execution, const uint64_t *key, const struct measured *group,
                         const uint64_t *own, struct error *error)
{
    const struct table *table = execution->table;
    uint64_t *row = sorter_room(execution->sorter, 0), *cells = row + table->key_words + 1, order = 0;
    bool sorted = table->sort < TABLE_COLUMNS && group_cell(table, table->sort, key, group, own, &order);
    rows_order(table, order, sorted, row);
    row[table->key_words - 2] = 0;
    for (size_t k = 0; k < table->grouping.key_count; k++)
        row[ORDER_WORDS + k] = key[0] >> k & 1 ? key[1 + k] : UINT64_MAX;
    row[table->key_words - 1] = ~key[0];
    execution->totals->samples += group->aggregate->weight.count;
    if (!rows_wanted(execution, row))
        return true;
    rows_clear(table, row, measure_caveats(group->aggregate));
    for (size_t i = 0; i < table->count; i++)
        rows_mark(table, row, i, group_cell(table, i, key, group, own, &cells[i]));
    return sorter_add(execution->sorter, 0, 1, error);
}

bool group_rows_add(struct execution *execution, const uint64_t *key, const struct measured *group,
                    struct error *error)
{
    return group_rows_add_with(execution, key, group, NULL, error);
}

struct group_reader {
    struct execution *execution;
    struct unresolved_sum unresolved;
};

static bool take_group(void *context, const uint64_t *key, const struct measured *group, struct error *error)
{
    struct group_reader *reader = context;
    unresolved_add(&reader->unresolved, key, group->aggregate->weight.count);
    return group_rows_add(reader->execution, key, group, error);
}

bool group_rows_produce(struct execution *execution, struct error *error)
{
    struct table *table = execution->table;
    struct group_reader reader = {execution, unresolved_begin(table)};
    return groups_run(table->session, &table->grouping, take_group, &reader, execution->progress, error) &&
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
