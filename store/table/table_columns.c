/* Which keys and columns a query gives its table, and in what order its rows come. */
#include "store/table/rows.h"

#include "decode/base/text.h"
#include "decode/base/typed.h"

_Static_assert((int)COLUMN_COUNT <= TABLE_COLUMNS, "the samples view can have every sample column");

size_t table_own_headings(const struct view *view)
{
    size_t count = 0;
    while (view->headings && view->headings[count].name)
        count++;
    return count;
}

static struct table_column sample_column(const struct table *table, enum column id)
{
    struct table_column column = {column_at(id)->heading, FROM_SAMPLE, id, .lacking = false};
    if (column_at(id)->short_name && (table->compared ? table->compared : table->view)->keys)
        column.heading.name = column_at(id)->short_name;
    return column;
}

/* The `index`th column that a table of this view can have. An earlier one hides a later of the same name. */
static bool available(const struct table *table, size_t index, struct table_column *column)
{
    const struct view *view = table->view;
    size_t keys = view->lists_samples ? COLUMN_COUNT : table->grouping.key_count;
    size_t own = table_own_headings(view);
    if (index < keys)
        *column =
            sample_column(table, view->lists_samples ? (enum column)index : table->grouping.keys[index]);
    else if ((index -= keys) < own)
        *column = (struct table_column){view->headings[index], FROM_VIEW, (unsigned)index, .lacking = false};
    else if ((index -= own) < MEASURE_COUNT && view->has_measures)
        *column =
            (struct table_column){measures[index].heading, FROM_MEASURE, (unsigned)index, .lacking = false};
    else
        return false;
    return true;
}

void table_group_by_event(struct table *table)
{
    struct grouping *grouping = &table->grouping;
    for (size_t k = 0; k < grouping->key_count; k++)
        if (grouping->keys[k] == COLUMN_EVENT)
            return;
    grouping->keys[grouping->key_count++] = COLUMN_EVENT;
}

/* A symbol says which code a row is, but "[unknown]" does not. */
static bool needs_unknown_dso(const struct grouping *grouping)
{
    bool by_symbol = false, by_object = false;
    for (const enum column *key = grouping->keys; key < grouping->keys + grouping->key_count; key++) {
        by_symbol |= *key == COLUMN_SYMBOL;
        by_object |= *key == COLUMN_DSO || *key == COLUMN_PATH || *key == COLUMN_UNKNOWN_DSO;
    }
    return by_symbol && !by_object;
}

/* A heading of the screen that is also, in lower case, the name of another column. */
static bool check_heading(const struct table *table, const char *typed, const struct heading *named,
                          struct error *error)
{
    struct table_column column;
    if (strcmp(typed, named->name) == 0 || strcasecmp(typed, named->title) == 0)
        return true;
    for (size_t i = 0; available(table, i, &column); i++)
        if (strcasecmp(typed, column.heading.title) == 0)
            return FAIL(error, "'%s' could be %s, which has that heading, or %s", typed, column.heading.name,
                        named->name);
    return true;
}

static bool add_column(struct table *table, const char *typed, struct error *error)
{
    char *name = typed_keyword(typed, '_');
    struct buffer names = {0}, near = {0};
    struct table_column column;
    if (strcmp(name, "event") == 0 && table->view->groups_by_event)
        table_group_by_event(table);
    if (strcmp(name, sample_column(table, COLUMN_UNKNOWN_DSO).heading.name) == 0 &&
        needs_unknown_dso(&table->grouping))
        table->grouping.keys[table->grouping.key_count++] = COLUMN_UNKNOWN_DSO;
    for (size_t i = 0; table_find(table, name) == TABLE_COLUMNS && available(table, i, &column); i++) {
        if (column.source == FROM_SAMPLE && column_at(column.id)->only_filters)
            continue;
        buffer_join(&names, ", ", column.heading.name);
        if (heading_resembles(&column.heading, typed))
            buffer_join(&near, " or ", column.heading.name);
        if (strcmp(column.heading.name, name) == 0)
            table->columns[table->count++] = column;
    }
    size_t found = table_find(table, name);
    bool ok = found < TABLE_COLUMNS
                  ? check_heading(table, typed, &table->columns[found].heading, error)
                  : FAIL(error, "this view has no column called '%s'; %s %s", typed,
                         near.count ? "try" : "it has:", buffer_string(near.count ? &near : &names));
    buffer_free(&near);
    buffer_free(&names);
    free(name);
    return ok;
}

static bool add_key(struct table *table, const char *name, struct error *error)
{
    struct grouping *grouping = &table->grouping;
    if (grouping->key_count == GROUP_BY_LIMIT && !table->view->keys)
        return FAIL(error, "samples can be grouped by at most %d columns", GROUP_BY_LIMIT);
    enum column *key = &grouping->keys[grouping->key_count++];
    return filter_find_column(name, key, error) &&
           (!column_at(*key)->only_filters ||
            FAIL(error, "%s is only for filters, as a sample has several values of it", name));
}

static bool for_each_name(struct table *table, const char *list,
                          bool (*add)(struct table *, const char *, struct error *), struct error *error)
{
    bool ok = true;
    for (char *name; ok && list && (name = typed_next_word(&list)); free(name))
        ok = add(table, name, error);
    return ok;
}

static bool choose_keys(struct table *table, const struct query *query, struct error *error)
{
    const struct view *view = query->view, *compared = query->compared;
    if (compared && !view->keys_from_query)
        return true; /* it names its rows itself */
    if (compared && compared->keys && compared->matched_by)
        return for_each_name(table, compared->matched_by, add_key, error);
    if (compared && !compared->keys_from_query) {
        struct buffer names = {0};
        for (size_t i = 0; view_at(i); i++)
            if (view_at(i)->matched_by)
                buffer_join(&names, ", ", view_at(i)->name);
        error_format(error,
                     "the rows of %s cannot be matched by name; these can: %s, findings, sharing, "
                     "type-sharing, function-sharing",
                     compared->name, buffer_string(&names));
        buffer_free(&names);
        return false;
    }
    return for_each_name(table, view->keys ? view->keys : query->group_by, add_key, error) &&
           (table->grouping.key_count || !view->keys_from_query ||
            FAIL(error, "name at least one column to group by"));
}

static bool is_wanted(const struct table *table, const struct table_column *column, enum extra_columns extra)
{
    if (column->source == FROM_SAMPLE && column_at(column->id)->only_filters)
        return false;
    if (extra != CHEAP_COLUMNS)
        return extra == EVERY_COLUMN;
    if (column->source == FROM_MEASURE)
        return table->view->lists_code && !(measures[column->id].needs & NEEDS_HISTOGRAM);
    return !table->view->lists_samples ||
           !(column_at(column->id)->prepare || column_at(column->id)->short_name);
}

void table_choose_all_columns(struct table *table)
{
    struct table_column column;
    table->count = 0;
    for (size_t i = 0; available(table, i, &column); i++)
        if (column.source != FROM_MEASURE || !(measures[column.id].needs & ~table->grouping.needs))
            table->columns[table->count++] = column;
    table->chosen = table->count;
}

static bool choose_order(struct table *table, const struct query *query, struct error *error)
{
    const char *name = query->sort ? query->sort : query->view->sort;
    table->sort = TABLE_COLUMNS;
    table->own_order = !query->sort;
    if (!name)
        return true;
    if (!add_column(table, name, error))
        return false;
    char *own_name = typed_keyword(name, '_');
    table->sort = table_find(table, own_name);
    free(own_name);
    const struct table_column *column = &table->columns[table->sort];
    enum cell_type type = column->heading.type;
    bool amount = type == CELL_COUNT || type == CELL_MEAN || type == CELL_PERCENT || type == CELL_CHANGE ||
                  (column->source == FROM_MEASURE && type != CELL_ADDRESS);
    table->descending = query->direction == NATURAL ? amount : query->direction == DESCENDING;
    return true;
}

bool table_choose_columns(struct table *table, const struct query *query, struct error *error)
{
    struct table_column column;
    if (!choose_keys(table, query, error))
        return false;
    for (size_t k = 0; !query->columns && !query->view->keys && k < table->grouping.key_count; k++)
        if (available(table, k, &column))
            add_column(table, column.heading.name, error);
    if (!for_each_name(table, query->columns ? query->columns : query->view->columns, add_column, error))
        return false;
    table->event_column = table->count;
    if (!query->columns && !for_each_name(table, query->view->later_columns, add_column, error))
        return false;
    size_t earlier = table->count;
    if (!query->columns && !for_each_name(table, query->view->last_columns, add_column, error))
        return false;
    table->last_columns = table->count - earlier;
    table->chosen = table->count;
    /* Columns that the user names could not tell such rows apart. table_attach shows it if need be. */
    if (!query->columns && needs_unknown_dso(&table->grouping))
        add_column(table, sample_column(table, COLUMN_UNKNOWN_DSO).heading.name, error);
    table->own_columns = !query->columns;
    for (size_t i = 0; available(table, i, &column); i++)
        if (is_wanted(table, &column, query->extra))
            add_column(table, column.heading.name, error);
    return (table->chosen || FAIL(error, "name at least one column")) && choose_order(table, query, error);
}
