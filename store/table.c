#include "store/table.h"

#include "base/text.h"
#include "store/dictionary.h"
#include "store/rows.h"
#include "store/search.h"
#include "store/snapshots.h"

/* The `index`th column that a table of this view can have. Sample columns come before measures, so a key
 * hides a measure of the same name. */
static bool available(const struct table *table, size_t index, struct table_column *column)
{
    size_t keys = table->grouping.key_count;
    *column = (struct table_column){.id = (unsigned)index};
    if (view_is_listing(table->view)) {
        column->heading = (table->view->rows == ROWS_HEALTH ? health_headings : snapshot_headings)[index];
        return column->heading.name;
    }
    if (table->view->rows == ROWS_GROUPS && index >= keys) {
        column->id = (unsigned)(index - keys);
        column->is_measure = true;
    } else if (table->view->rows == ROWS_GROUPS) {
        column->id = table->grouping.keys[index];
    }
    if (column->id >= (column->is_measure ? MEASURE_COUNT : COLUMN_COUNT))
        return false;
    column->heading = column->is_measure ? measures[column->id].heading : columns[column->id].heading;
    return true;
}

size_t table_find(const struct table *table, const char *name)
{
    for (size_t i = 0; i < table->count; i++)
        if (strcmp(table->columns[i].heading.name, name) == 0)
            return i;
    return TABLE_COLUMNS;
}

static bool add_column(struct table *table, const char *name, struct error *error)
{
    struct buffer names = {0};
    struct table_column column;
    for (size_t i = 0; table_find(table, name) == TABLE_COLUMNS && available(table, i, &column); i++) {
        buffer_join(&names, ", ", column.heading.name);
        if (strcmp(column.heading.name, name) == 0)
            table->columns[table->count++] = column;
    }
    bool ok = table_find(table, name) < TABLE_COLUMNS ||
              FAIL(error, "this view has no column called '%s'; it has: %s", name, buffer_string(&names));
    buffer_free(&names);
    return ok;
}

static bool add_key(struct table *table, const char *name, struct error *error)
{
    struct grouping *grouping = &table->grouping;
    if (grouping->key_count == GROUP_KEYS_LIMIT)
        return FAIL(error, "samples can be grouped by at most %d columns", GROUP_KEYS_LIMIT);
    return column_require(name, &grouping->keys[grouping->key_count++], error);
}

static bool for_each_name(struct table *table, const char *list,
                          bool (*add)(struct table *, const char *, struct error *), struct error *error)
{
    bool ok = true;
    for (char *name; ok && list && (name = text_list_next(&list)); free(name))
        ok = add(table, name, error);
    return ok;
}

static bool choose_columns(struct table *table, const struct query *query, struct error *error)
{
    const struct view *view = query->view;
    if (!for_each_name(table, view->keys ? view->keys : query->group_by, add_key, error))
        return false;
    if (view->rows == ROWS_GROUPS && !table->grouping.key_count)
        return FAIL(error, "name at least one column to group by");
    if (!query->columns && !view->keys && !for_each_name(table, query->group_by, add_column, error))
        return false;
    if (!for_each_name(table, query->columns ? query->columns : view->columns, add_column, error))
        return false;
    table->chosen = table->count;
    table->own_columns = !query->columns;
    struct table_column column;
    for (size_t i = 0; query->all_columns && available(table, i, &column); i++)
        add_column(table, column.heading.name, error);
    return table->chosen || FAIL(error, "name at least one column");
}

static bool choose_order(struct table *table, const struct query *query, struct error *error)
{
    const char *name = query->sort ? query->sort : query->view->sort;
    table->sort = TABLE_COLUMNS;
    if (!name)
        return true;
    if (!add_column(table, name, error))
        return false;
    table->sort = table_find(table, name);
    const struct table_column *column = &table->columns[table->sort];
    bool amount = column->is_measure || column->heading.type == CELL_COUNT;
    table->descending = query->direction == NATURAL ? amount : query->direction == DESCENDING;
    return true;
}

struct table *table_create(const struct query *query, struct error *error)
{
    struct table *table = alloc_zeroed(1, sizeof *table);
    table->view = query->view;
    table->grouping.filter = &table->filter;
    if (query->filter)
        filter_append(&table->filter, query->filter);
    if (!filter_parse(&table->filter, query->view->only ? query->view->only : "", error) ||
        !choose_columns(table, query, error) || !choose_order(table, query, error)) {
        table_destroy(table);
        return NULL;
    }
    for (size_t i = 0; i < table->count; i++)
        table->grouping.needs |= table->columns[i].is_measure ? measures[table->columns[i].id].needs : 0;
    table->key_words = ORDER_WORDS + (query->view->rows == ROWS_GROUPS ? 1 + table->grouping.key_count : 2);
    table->row_words = table->key_words + 1 + table->count;
    return table;
}

void table_destroy(struct table *table)
{
    if (!table)
        return;
    for (size_t i = 0; i < TABLE_COLUMNS; i++)
        names_free(&table->texts[i]);
    filter_free(&table->filter);
    store_close(table->store);
    free(table);
}

static void attach_column(struct table_column *column, struct store *store)
{
    if (column->is_measure) {
        unsigned needs = measures[column->id].needs;
        column->lacking =
            ((needs & NEEDS_LATENCY) && !(store->fields >> FIELD_TOTAL_LAT & 1)) ||
            ((needs & NEEDS_MARKS) && !dictionary_property(store->dictionary, COLUMN_EVENTS)->anywhere);
    } else if (columns[column->id].in_catalog) {
        const struct property *property = dictionary_property(store->dictionary, column->id);
        column->heading = property->heading;
        column->lacking = !property->anywhere;
    } else {
        column->lacking = !(store->fields >> columns[column->id].field & 1);
    }
}

void table_attach(struct table *table, struct store *store)
{
    table->store = store_hold(store);
    snapshots_expand(store, &table->filter);
    for (size_t i = 0; !view_is_listing(table->view) && i < table->count; i++)
        attach_column(&table->columns[i], store);
}

bool table_read(struct table *table, const struct window *window, row_sink *sink, void *context,
                struct totals *totals, struct progress *progress, struct error *error)
{
    static bool (*const producers[])(struct production *, struct error *) = {
        [ROWS_GROUPS] = rows_groups,
        [ROWS_SAMPLES] = rows_samples,
        [ROWS_HEALTH] = rows_health,
        [ROWS_SNAPSHOTS] = rows_snapshots,
    };
    struct search *search = window->search ? search_create(table, window->search) : NULL;
    struct production production = {.table = table, .window = window, .totals = totals, .progress = progress};
    production.sorter = sorter_create((struct sorter_setup){
        .key_words = table->key_words,
        .row_words = table->row_words,
        .lanes = table->view->rows == ROWS_SAMPLES ? table->store->jobs : 1,
        .window = *window,
        .keep = search ? search_matches : NULL,
        .context = search,
    });
    *totals = (struct totals){0};
    bool ok = producers[table->view->rows](&production, error) &&
              sorter_drain(production.sorter, sink, context, progress, error);
    sorter_destroy(production.sorter);
    search_destroy(search);
    return ok;
}
