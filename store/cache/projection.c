#include "store/cache/projection.h"

#include "store/table/rows.h"

enum {
    CHUNK_ROWS = 256
};

static bool has_same_keys(const struct table *one, const struct table *other)
{
    return one->key_words == other->key_words && one->side_by_side == other->side_by_side &&
           one->grouping.key_count == other->grouping.key_count &&
           memcmp(one->grouping.keys, other->grouping.keys, one->grouping.key_count * sizeof(enum column)) ==
               0;
}

/* That share is worked out only if it is shown, and asking for it adds rows for code that only calls. */
static unsigned use_of_inclusive_share(const struct table *table)
{
    size_t column = table_find(table, "inclusive_percent");
    bool shown = column < table->chosen, sorted = column < table->count && column == table->sort;
    return (unsigned)(shown | (shown && !table->own_columns) << 1 | sorted << 2);
}

/* A note may say why a column that is shown is empty. */
static bool has_same_notes(const struct table *read, const struct table *wanted)
{
    for (size_t i = 0; !read->view->lists_samples && i < read->count; i++) {
        const struct table_column *column = &read->columns[i];
        if (column->source == FROM_SAMPLE && column->lacking &&
            (i < read->chosen) != (table_find(wanted, column->heading.name) < wanted->chosen))
            return false;
    }
    return true;
}

static bool choose_columns(struct projection *projection, const struct table *wanted)
{
    const struct table *read = projection->set->table;
    struct table *table = &projection->table;
    memset(table->texts, 0, sizeof table->texts);
    for (size_t i = 0; i < wanted->count; i++) {
        size_t from = projection->from[i] = table_find(read, wanted->columns[i].heading.name);
        if (from == TABLE_COLUMNS)
            return false;
        table->columns[i] = read->columns[from];
        table->texts[i] = read->texts[from];
    }
    table->chosen = wanted->chosen;
    table->count = wanted->count;
    table->row_words = wanted->row_words;
    table->event_column = wanted->event_column;
    table->last_columns = wanted->last_columns;
    table->own_columns = wanted->own_columns;
    return true;
}

static bool keeps_order(const struct projection *projection)
{
    const struct table *read = projection->set->table, *table = &projection->table;
    return table->descending == read->descending &&
           (table->sort < TABLE_COLUMNS ? projection->from[table->sort] : TABLE_COLUMNS) == read->sort;
}

/* A view's own order is settled only when it is read. */
static bool choose_order(struct projection *projection, const struct table *wanted, enum direction direction)
{
    const struct table *read = projection->set->table;
    struct table *table = &projection->table;
    table->own_order = wanted->own_order;
    if (!wanted->own_order) {
        table->sort = wanted->sort;
        table->descending = wanted->descending;
        return projection->set->is_whole || keeps_order(projection);
    }
    if (read->sort < TABLE_COLUMNS)
        table->sort = table_find(table, read->columns[read->sort].heading.name);
    return read->own_order && direction == projection->set->direction && keeps_order(projection);
}

bool projection_plan(struct projection *projection, struct result_set *set, const struct table *wanted,
                     enum direction direction)
{
    *projection = (struct projection){*set->table, set, .order = NULL};
    bool possible = has_same_keys(set->table, wanted) && has_same_notes(set->table, wanted) &&
                    choose_columns(projection, wanted) && choose_order(projection, wanted, direction) &&
                    use_of_inclusive_share(set->table) == use_of_inclusive_share(&projection->table);
    if (!possible)
        projection_free(projection);
    return possible;
}

void projection_free(struct projection *projection)
{
    free(projection->order);
    *projection = (struct projection){0};
}

/* What breaks ties is the same in any order, except that samples in time order leave their time out of it. */
static void convert_key(const struct projection *projection, const uint64_t *from, uint64_t *key)
{
    const struct table *read = projection->set->table, *table = &projection->table;
    memcpy(key, from, 8 * table->key_words);
    if (keeps_order(projection))
        return;
    size_t sort = projection->from[table->sort];
    rows_order(table, table_cell(read, from, sort), table_has(read, from, sort), key);
    if (!table->view->lists_samples)
        return;
    size_t time = table_find_sample_column(read, COLUMN_TIME);
    key[ORDER_WORDS] = sort == time                  ? 0
                       : table_has(read, from, time) ? table_cell(read, from, time)
                                                     : UINT64_MAX;
}

void projection_convert(const struct projection *projection, const uint64_t *from, uint64_t *row)
{
    const struct table *read = projection->set->table, *table = &projection->table;
    convert_key(projection, from, row);
    rows_clear(table, row, from[read->key_words] & -BIT(NARROW_COLUMNS));
    for (size_t i = 0; i < table->count; i++) {
        rows_mark(table, row, i, table_has(read, from, projection->from[i]));
        row[table->key_words + 1 + i] = table_cell(read, from, projection->from[i]);
    }
}

struct ordering {
    uint32_t *next;
    size_t key_words;
};

static bool take_position(void *context, const uint64_t *row, struct error *error)
{
    (void)error;
    struct ordering *ordering = context;
    *ordering->next++ = (uint32_t)row[ordering->key_words];
    return true;
}

static bool add_keys(const struct projection *projection, struct sorter *sorter, struct error *error)
{
    const struct result_set *set = projection->set;
    size_t words = set->table->row_words, key_words = set->table->key_words;
    uint64_t *rows = alloc_resize(NULL, CHUNK_ROWS, 8 * words);
    bool ok = true;
    for (uint64_t first = 0; ok && first < set->totals.rows; first += CHUNK_ROWS) {
        size_t count = MIN(set->totals.rows - first, CHUNK_ROWS);
        uint64_t *key = sorter_room(sorter, 0);
        ok = result_set_copy(set, first, count, rows, error);
        for (size_t i = 0; ok && i < count; i++, key += key_words + 1) {
            convert_key(projection, rows + i * words, key);
            key[key_words] = first + i;
        }
        ok = ok && sorter_add(sorter, 0, count, error);
    }
    free(rows);
    return ok;
}

bool projection_sort(struct projection *projection, struct error *error)
{
    if (keeps_order(projection))
        return true;
    size_t key_words = projection->table.key_words;
    struct sorter *sorter =
        sorter_create((struct sorter_setup){.key_words = key_words, .row_words = key_words + 1, .lanes = 1});
    projection->order = alloc_zeroed(projection->set->totals.rows, sizeof *projection->order);
    bool ok =
        add_keys(projection, sorter, error) &&
        sorter_drain(sorter, take_position, &(struct ordering){projection->order, key_words}, NULL, error);
    sorter_destroy(sorter);
    return ok;
}
