#include "store/cache/row_details.h"

#include "decode/base/text.h"
#include "store/cache/result_set.h"
#include "store/views/views.h"

enum {
    STORED_BYTES = 64 << 20
};

static bool selects_by(const struct view *view, enum column key)
{
    const char *list = view->selected_by;
    bool found = !list || key == COLUMN_EVENT || key == COLUMN_UNKNOWN_DSO || key == COLUMN_DATA_PID ||
                 key == COLUMN_MAPPING;
    for (char *name; !found && (name = text_list_next(&list)); free(name))
        found = strcmp(name, column_at(key)->heading.name) == 0;
    return found;
}

static struct grouping selecting_keys(const struct table *table)
{
    struct grouping grouping = {0};
    for (size_t k = 0; k < table->grouping.key_count; k++) {
        enum column key = table->grouping.keys[k];
        if (table->view->pane == VIEW_PANE_ROW_LINE ? k < LINE_KEYS : selects_by(table->view, key))
            grouping.keys[grouping.key_count++] = key;
    }
    if (table->view == &annotate_view)
        grouping.keys[grouping.key_count++] = COLUMN_ADDRESS;
    return grouping;
}

static size_t column_of_key(const struct table *table, enum column key)
{
    return table->view == &annotate_view && key == COLUMN_ADDRESS ? table_find(table, "address")
                                                                  : table_find_sample_column(table, key);
}

/* A term on one of these means more than its cell, replaces a narrower one, or brings in branch stacks. */
static bool is_plain_key(const struct table *table, const struct filter *filter, enum column key)
{
    size_t column = column_of_key(table, key);
    if (column == TABLE_COLUMNS || table->texts[column].texts.count)
        return false;
    switch (key) {
    case COLUMN_TIME_BUCKET:
    case COLUMN_SNAPSHOT:
    case COLUMN_HIT:
    case COLUMN_STACK: return false;
    case COLUMN_LATENCY_LOW:
    case COLUMN_LATENCY_HIGH: return table->view == &latency_view && !filter_find(filter, COLUMN_TOTAL_LAT);
    case COLUMN_OP:
    case COLUMN_EVENTS: return !store_has(table->session->store, FIELD_BRANCH_INDEX);
    default: return true;
    }
}

bool row_details_suit(const struct table *table, const struct filter *filter)
{
    const struct view *view = table->view;
    if (view->pane == VIEW_PANE_ROW_LINE || view->pane == VIEW_PANE_TARGETS)
        return true;
    bool by_keys = !view->select || ((view == &annotate_view || view == &lines_view) &&
                                     !store_has(table->session->store, FIELD_SPAN));
    if (view->pane != VIEW_PANE_CHARTS || !view->has_measures || table->compared || !by_keys)
        return false;
    struct grouping grouping = selecting_keys(table);
    for (size_t k = 0; k < grouping.key_count; k++)
        if (!is_plain_key(table, filter, grouping.keys[k]))
            return false;
    return grouping.key_count;
}

struct row_details *row_details_create(const struct table *table, const struct filter *filter)
{
    struct row_details *details = alloc_zeroed(1, sizeof *details);
    *details = (struct row_details){session_hold(table->session), table->view->pane,
                                    .grouping = selecting_keys(table)};
    details->batch = details->pane == VIEW_PANE_ROW_LINE  ? CONTENTION_LINES
                     : details->pane == VIEW_PANE_TARGETS ? RESULT_SET_WHOLE
                                                          : chart_counts_batch(table->session);
    details->grouping.filter = &details->filter;
    details->known.key_words = details->wanted.width = 1 + details->grouping.key_count;
    filter_append(&details->filter, details->pane == VIEW_PANE_TARGETS ? &table->filter : filter);
    if (details->pane == VIEW_PANE_ROW_LINE)
        contention_widen(&details->filter);
    for (size_t k = 0; details->pane == VIEW_PANE_CHARTS && k < details->grouping.key_count; k++)
        if (details->grouping.keys[k] == COLUMN_EVENT || details->grouping.keys[k] == COLUMN_STATE)
            details->filter.off_cpu = OFF_CPU_INCLUDED; /* as a term on that key would have it */
    return details;
}

static void destroy(void *value)
{
    struct row_details *details = value;
    keyed_records_clear(&details->known);
    hash_index_free(&details->wanted);
    filter_free(&details->filter);
    session_close(details->session);
    free(details);
}

struct cache_item row_details_item(struct row_details *details)
{
    if (!details)
        return (struct cache_item){0};
    struct cache_item item = {details, destroy, temp_buffer_cost(&details->known.bytes)};
    item.cost.memory += sizeof *details;
    return item;
}

void row_details_name(const struct table *table, struct buffer *out)
{
    buffer_text(out, "details by");
    for (size_t k = 0; k < table->grouping.key_count; k++)
        buffer_format(out, " %s", column_at(table->grouping.keys[k])->heading.name);
}

void row_details_key(const struct row_details *details, const struct table *table, const uint64_t *row,
                     uint64_t key[1 + GROUP_KEYS_LIMIT])
{
    key[0] = 0;
    for (size_t k = 0; k < details->grouping.key_count; k++) {
        size_t column = column_of_key(table, details->grouping.keys[k]);
        key[0] |= (uint64_t)table_has(table, row, column) << k;
        key[1 + k] = table_has(table, row, column) ? table_cell(table, row, column) : 0;
    }
}

void row_details_want(struct row_details *details, const uint64_t *key)
{
    const struct temp_buffer *bytes = &details->known.bytes;
    if (!details->wanted.count && (bytes->cannot_write || temp_buffer_size(bytes) > STORED_BYTES))
        keyed_records_clear(&details->known);
    if (details->wanted.count < details->batch)
        hash_index_add(&details->wanted, key);
}

void row_detail_free(struct row_detail *detail)
{
    VEC_FREE(detail->targets);
    string_pool_free(&detail->target_names);
    contention_free(&detail->contention);
    *detail = (struct row_detail){0};
}
