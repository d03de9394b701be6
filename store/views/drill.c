#include "store/views/drill.h"

#include "decode/base/text.h"
#include "store/query/dictionary.h"
#include "store/scan/scan.h"

struct key_cell {
    const struct property *property;
    uint64_t cell;
    bool present;
};

/* Whether a row has all the cells but the last. The rows are the catalog's, or else the properties' own. */
static bool has_counterexample(const struct key_cell *cells, size_t count, size_t rows, bool of_catalog)
{
    for (size_t i = 0; i < rows; i++) {
        size_t same = 0;
        for (; same < count; same++) {
            const struct property *property = cells[same].property;
            size_t row = of_catalog ? property_row(property, i) : i;
            if (property->cells[row] != cells[same].cell || property->present[row] != cells[same].present)
                break;
        }
        if (same + 1 == count)
            return true;
    }
    return false;
}

/* Whether the keys before `k` that come from the same catalog table settle this one. */
static bool is_implied(const struct table *table, const uint64_t *row, size_t k)
{
    const enum column *keys = table->grouping.keys;
    if (!column_at(keys[k])->in_catalog || table->compared || table->view->selected_by)
        return false;
    struct key_cell cells[GROUP_KEYS_LIMIT];
    size_t count = 0;
    for (size_t i = 0; i <= k; i++) {
        size_t column = table_find_sample_column(table, keys[i]);
        if (column_at(keys[i])->in_catalog && column_at(keys[i])->field == column_at(keys[k])->field)
            cells[count++] = (struct key_cell){dictionary_property(table->session->dictionary, keys[i]),
                                               table_cell(table, row, column), table_has(table, row, column)};
    }
    bool by_function = true; /* of which there are far fewer than of locations */
    for (size_t i = 0; i < count; i++)
        by_function &= cells[i].property->through && cells[i].property->through == cells->property->through;
    return (by_function && count && !has_counterexample(cells, count, cells->property->rows, false)) ||
           !has_counterexample(cells, count,
                               dictionary_rows(&table->session->store->catalog, column_at(keys[k])->field),
                               true);
}

static bool has(const struct table *table, const uint64_t *row, enum column id)
{
    size_t column = table_find_sample_column(table, id);
    return column < table->count && table_has(table, row, column);
}

static bool is_listed(const char *list, const char *wanted)
{
    bool found = !list;
    for (char *name; !found && (name = text_list_next(&list)); free(name))
        found = strcmp(name, wanted) == 0;
    return found;
}

static bool is_needed(const struct table *table, const uint64_t *row, size_t k)
{
    enum column key = table->grouping.keys[k];
    if (key == COLUMN_MAPPING || key == COLUMN_DATA_PID) /* memory is a process's or shared, never both */
        return has(table, row, key) ||
               !has(table, row, key == COLUMN_MAPPING ? COLUMN_DATA_PID : COLUMN_MAPPING);
    if (key == COLUMN_UNKNOWN_DSO)
        return has(table, row, key);
    if (key == COLUMN_FILE && table->compared)
        return false; /* it has lost its folder */
    if (key == COLUMN_LATENCY_HIGH && has(table, row, COLUMN_LATENCY_LOW))
        return false;
    return (key == COLUMN_EVENT || is_listed(table->view->selected_by, column_at(key)->heading.name)) &&
           !(k && is_implied(table, row, k));
}

static void replace_with_range(struct filter *filter, enum column column, uint64_t low, uint64_t high)
{
    filter_remove(filter, column);
    filter_add_range(filter, column, IS, low, high, false);
}

void drill_time(uint64_t start, uint64_t end, struct filter *filter)
{
    filter_remove(filter, COLUMN_WALL_TIME);
    replace_with_range(filter, COLUMN_TIME, start, end);
}

/* The row's own value is narrower than any earlier term, unless it stands for a range. */
void drill_by_cell(const struct table *table, const uint64_t *row, enum column key, size_t column,
                   struct filter *filter)
{
    uint64_t cell = table_cell(table, row, column);
    struct filter range = {0};
    if (key == COLUMN_TIME_BUCKET && table_has(table, row, column)) {
        replace_with_range(&range, COLUMN_TIME, cell, cell + MIN(table->grouping.interval - 1, ~cell));
    } else if (key == COLUMN_LATENCY_LOW && has(table, row, key) && has(table, row, COLUMN_LATENCY_HIGH)) {
        replace_with_range(&range, COLUMN_TOTAL_LAT, cell,
                           table_cell(table, row, table_find_sample_column(table, COLUMN_LATENCY_HIGH)));
    } else {
        key = key == COLUMN_TIME_BUCKET ? COLUMN_TIME : key;
        /* Among callers and callees, a symbol that was left out still leaves out samples. */
        (key == COLUMN_SYMBOL && store_has(table->session->store, FIELD_STACK) ? filter_remove_positive
                                                                               : filter_remove)(filter, key);
        filter_add_cell(filter, key, &table->columns[column].heading, cell, table_has(table, row, column));
    }
    filter_append(filter, &range);
    filter_free(&range);
}

void drill_snapshot(const char *terms, struct filter *filter)
{
    struct error ignored;
    struct filter own = {0};
    filter_parse(&own, terms, &ignored);
    if (own.terms.count == 1 && own.terms.at[0].column == COLUMN_SNAPSHOT)
        filter_remove(filter, COLUMN_SNAPSHOT);
    else
        filter_free(filter);
    filter_append(filter, &own);
    filter_free(&own);
}

void drill_by_keys(const struct table *table, const uint64_t *row, struct filter *filter)
{
    const enum column *keys = table->grouping.keys;
    for (size_t k = 0; k < table->grouping.key_count; k++)
        if (is_needed(table, row, k))
            drill_by_cell(table, row, keys[k], table_find_sample_column(table, keys[k]), filter);
}

void drill_select(const struct table *table, const uint64_t *row, struct filter *filter)
{
    (table->view->select ? table->view->select : drill_by_keys)(table, row, filter);
}

struct query drill_next(const struct table *table, const uint64_t *row, struct filter *filter)
{
    const struct view *view = table->compared && !table->view->next ? table->compared : table->view;
    struct query query = {view->next ? view->next(table, row) : view->drill, .filter = filter};
    if (!query.view)
        return (struct query){0};
    drill_select(table, row, filter);
    /* A function that a branch stack passed through need have no sample. */
    if (scan_branch_fields(table->session, &table->filter) && !scan_branch_fields(table->session, filter))
        filter_add_name(filter, COLUMN_OP, op_names[OP_BRANCH], false);
    if (query.view->enter)
        query.view->enter(table, row, &query, filter);
    return query;
}
