/* Loads and stores grouped by the type of their data, and by its field. */
#include "store/views/definition.h"

#include "store/table/notes.h"
#include "store/types/data_types.h"

struct named_groups {
    struct execution *execution;
    size_t key; /* that a row must have */
    uint64_t unnamed;
};

static bool take_group(void *context, const uint64_t *key, const struct measured *group, struct error *error)
{
    struct named_groups *groups = context;
    if (key[0] >> groups->key & 1)
        return group_rows_add(groups->execution, key, group, error);
    groups->unnamed += group->aggregate->weight.count;
    return true;
}

/* What has no name gets no row, but counts in the totals that the shares are of. */
static bool produce(struct execution *execution, struct error *error)
{
    struct table *table = execution->table;
    struct named_groups groups = {execution, table->view == &fields_view, 0};
    if (!groups_run(table->session, &table->grouping, take_group, &groups, execution->progress, error))
        return false;
    uint64_t named = execution->totals->samples;
    struct buffer share = {0};
    execution->totals->samples += groups.unnamed;
    if (named && groups.unnamed) {
        cell_show(&measures[MEASURE_PERCENT].heading,
                  cell_from_real(100.0 * (double)groups.unnamed / (double)(named + groups.unnamed)), &share);
        notes_say(table, "%s of the loads and stores have no %s; the health view says why.",
                  buffer_string(&share), groups.key ? "field" : "type");
    }
    buffer_free(&share);
    return true;
}

static const char *why_empty(const struct table *table)
{
    if (!store_has(table->session->store, FIELD_VADDR))
        return NO_ADDRESSES;
    if (!column_state(table->session, COLUMN_DATA_TYPE))
        return "No load or store matches the filter.";
    if (!type_facts_have_dwarf(data_types_facts(table->session)))
        return "No DWARF was found for the code that made the loads and stores. Build it with -g, install "
               "its "
               "debug package, or give --symfs. The health view names the files.";
    return table->filtered ? "No load or store that has a name matches the filter."
                           : "No load or store has a name. The health view says why.";
}

/* A scalar has no layout to draw. */
static const struct view *next_from_type(const struct table *table, const uint64_t *row)
{
    if (table->compared)
        return &fields_view; /* its cells are of both captures */
    size_t column = table_find_sample_column(table, COLUMN_DATA_TYPE);
    uint64_t cell = table_cell(table, row, column);
    if (table->columns[column].heading.text_count !=
        column_heading(table->session, COLUMN_DATA_TYPE).text_count)
        return &fields_view; /* the rows were kept by a later run, which found other types */
    uint32_t type = data_types_type_of_cell(table->session, cell);
    bool is_struct = type_has_members(type_at(&data_types_facts(table->session)->table, type));
    return is_struct ? &layout_view : &field_accesses_view;
}

#define TYPE_MEASURES                                                                                        \
    "samples,total_lat,mean_lat,percent,lat_percent,loads,stores,peer_loads,tlb_miss,"                       \
    "data_from" CAVEAT_COLUMNS

const struct view types_view = {
    .name = "types",
    .title = "Types",
    .help = "a type of data",
    .key = 'T',
    .produce = produce,
    .keys = "data_type",
    .only = ONLY_ADDRESSES,
    .columns = "data_type," TYPE_MEASURES,
    .screen = "lat_percent,percent,mean_lat,data_from,data_type,tlb_miss,loads,stores,peer_loads",
    .sort = "lat_percent",
    .next = next_from_type,
    .matched_by = "data_type",
    .why_empty = why_empty,
    .has_measures = true,
    .groups_by_event = true,
    .is_kept = true,
    .needs_types = true,
};

const struct view fields_view = {
    .name = "fields",
    .title = "Fields",
    .help = "a member of a type",
    .key = 'F',
    .produce = produce,
    .keys = "data_type,data_field",
    .only = ONLY_ADDRESSES,
    .columns = "data_type,data_field," TYPE_MEASURES,
    .screen = "lat_percent,percent,mean_lat,data_from,data_type,data_field,tlb_miss,loads,stores,peer_loads",
    .sort = "lat_percent",
    .drill = &field_accesses_view,
    .matched_by = "data_type,data_field",
    .why_empty = why_empty,
    .has_measures = true,
    .groups_by_event = true,
    .is_kept = true,
    .needs_types = true,
};
