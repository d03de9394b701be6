#include "store/cache/result_set.h"

#include <malloc.h>

enum {
    EXTENT_ROWS = 1 << 14,
    SAMPLES_SHARE =
        4, /* of that and of RESULT_SET_WHOLE, since samples are wide and each thread sorts its own */
    NEXT_IN_TIME = 256, /* samples to read at once where that takes only the blocks that hold them */
    STORED_BYTES = 64 << 20,
    EXTENTS_LIMIT = 256,
    TEXT_BYTES = 64, /* that a pool takes for a text, beyond its characters */
};

static uint64_t scaled(const struct table *table, uint64_t rows)
{
    return table->view->lists_samples ? rows / SAMPLES_SHARE : rows;
}

static bool is_in_time_order(const struct table *table)
{
    return table->view->lists_samples && table->columns[table->sort].id == COLUMN_TIME;
}

/* Whether its rows are code, of which the capture has too little for a very long table. */
static bool is_likely_whole(const struct table *table)
{
    uint32_t of_code = 1U << FIELD_LOCATION | 1U << FIELD_SPAN;
    return table->grouping.key_count && !(grouping_fields(&table->grouping) & ~of_code) &&
           table->session->store->catalog.locations.count <= (size_t)4 * RESULT_SET_WHOLE;
}

struct appending {
    struct temp_buffer *rows;
    const struct table *table;
    uint64_t count;
};

static bool append_row(void *context, const uint64_t *row, struct error *error)
{
    struct appending *appending = context;
    appending->count++;
    return temp_buffer_add(appending->rows, row, 8 * appending->table->row_words, error);
}

/* Of an uncounted table, `passed` says how many rows come before the window, in its direction. */
static bool add_extent(struct result_set *set, struct table *table, struct window window, uint64_t passed,
                       struct progress *progress, struct error *error)
{
    struct appending appending = {&set->rows, table, 0};
    struct totals totals;
    uint64_t position = result_set_stored(set);
    bool ok =
        table_read(table, &window, (struct sink){append_row, &appending, NULL}, &totals, progress, error);
    temp_buffer_trim(&set->rows);
    if (!ok)
        return false;
    if (table == set->table)
        set->totals = totals;
    passed = table->uncounted ? passed : totals.before;
    if (passed + appending.count > set->totals.rows)
        return FAIL(error, "the store has changed while it was read");
    VEC_PUSH(set->extents,
             (struct extent){window.backwards ? set->totals.rows - passed - appending.count : passed,
                             appending.count, position, window.backwards});
    return true;
}

static struct table *table_of(struct session *session, const struct query *query, struct error *error)
{
    struct table *table = table_create(query, error);
    if (table)
        table_attach(table, session);
    return table;
}

/* Takes over the table, which may be NULL. */
static struct result_set *read_first(struct table *table, const struct query *query, struct window window,
                                     struct progress *progress, struct error *error)
{
    if (!table)
        return NULL;
    struct result_set *set = alloc_zeroed(1, sizeof *set);
    *set = (struct result_set){table, .columns = alloc_optional(query->columns),
                               .sort = alloc_optional(query->sort), .direction = query->direction};
    if (!add_extent(set, table, window, 0, progress, error)) {
        result_set_destroy(set);
        return NULL;
    }
    set->is_whole = set->extents.at->count == set->totals.rows;
    return set;
}

/* Keeping many rows takes a temporary file, and can fail where keeping a few does not. */
struct result_set *result_set_read(struct session *session, const struct query *query, uint64_t index,
                                   const uint64_t *anchor, struct progress *progress, struct error *error)
{
    struct table *table = table_of(session, query, error);
    if (!table)
        return NULL;
    struct window whole = {.limit = scaled(table, RESULT_SET_WHOLE)},
                  part = {.limit = scaled(table, EXTENT_ROWS)};
    part.from = index > part.limit / 2 ? anchor : NULL;
    bool tries_whole = is_likely_whole(table) && (index < whole.limit || !anchor);
    struct result_set *set = read_first(table, query, tries_whole ? whole : part, progress, error);
    if (tries_whole && !set && progress_step(progress, 0, error))
        return read_first(table_of(session, query, error), query, part, progress, error);
    if (!set || set->is_whole || set->totals.rows > whole.limit || session->store->growing)
        return set;
    struct result_set *all = read_first(table_of(session, query, error), query, whole, progress, error);
    result_set_destroy(all ? set : NULL);
    return all ? all : set;
}

void result_set_destroy(struct result_set *set)
{
    if (!set)
        return;
    table_destroy(set->table);
    free(set->columns);
    free(set->sort);
    VEC_FREE(set->extents);
    temp_buffer_free(&set->rows);
    free(set);
}

struct cache_cost result_set_cost(const struct result_set *set)
{
    struct cache_cost cost = temp_buffer_cost(&set->rows);
    cost.memory += sizeof *set->table + malloc_usable_size(set->table->kept_texts) +
                   (set->table->stacks ? set->totals.rows * TEXT_BYTES : 0);
    for (size_t column = 0; column < set->table->count; column++)
        VEC_EACH (text, set->table->texts[column].texts)
            cost.memory += strlen(*text) + TEXT_BYTES;
    return cost;
}

uint64_t result_set_position(const struct result_set *set, uint64_t index)
{
    for (size_t i = set->extents.count; i--;) {
        const struct extent *extent = &set->extents.at[i];
        uint64_t within = index - extent->first;
        if (within < extent->count)
            return extent->position + (extent->backwards ? extent->count - 1 - within : within);
    }
    return RESULT_SET_ABSENT;
}

bool result_set_copy(const struct result_set *set, uint64_t position, size_t count, uint64_t *rows,
                     struct error *error)
{
    size_t bytes = 8 * set->table->row_words;
    return temp_buffer_read(&set->rows, position * bytes, count * bytes, rows, error);
}

/* The same query gives the same texts the same numbers, so the new rows go with the first table. */
static struct table *table_like(const struct result_set *set, const struct query *query, struct error *error)
{
    struct query own = *query;
    own.columns = set->columns;
    own.sort = set->sort;
    own.direction = set->direction;
    return table_of(set->table->session, &own, error);
}

/* Without a number of rows that are passed, they are counted. */
static bool add_next(struct result_set *set, const struct query *query, struct window window, uint64_t passed,
                     struct progress *progress, struct error *error)
{
    struct table *table = table_like(set, query, error);
    if (!table)
        return false;
    table->uncounted = passed != RESULT_SET_ABSENT && is_in_time_order(set->table);
    window.limit = table->uncounted ? window.limit : scaled(table, EXTENT_ROWS);
    bool ok = add_extent(set, table, window, passed, progress, error) &&
              (VEC_LAST(set->extents).count || FAIL(error, "the store has changed while it was read"));
    table_destroy(table);
    return ok;
}

/* Goes towards a missing row from the nearest that is known, or from an end of the table. Rows up to `end`
 * are wanted. */
static bool approach(struct result_set *set, const struct query *query, uint64_t index, uint64_t end,
                     struct progress *progress, struct error *error)
{
    uint64_t rows = set->totals.rows, below = 0, above = rows, key[ROW_WORDS_LIMIT];
    VEC_EACH (extent, set->extents) {
        if (extent->count && extent->first < index)
            below = MAX(below, extent->first + extent->count);
        else if (extent->count)
            above = MIN(above, extent->first);
    }
    end = MIN(end, above);
    bool backwards = above - end < index - below, from_row = backwards ? above < rows : below > 0;
    uint64_t missing = backwards ? above - index : end - below;
    struct window window = {from_row ? key : NULL, true, backwards,
                            MIN(MAX(missing, NEXT_IN_TIME), EXTENT_ROWS / SAMPLES_SHARE), NULL};
    return (!from_row ||
            result_set_copy(set, result_set_position(set, backwards ? above : below - 1), 1, key, error)) &&
           add_next(set, query, window, backwards ? rows - above : below, progress, error);
}

/* Keeps just the rows that were read last, from which the next are found. */
static bool make_room(struct result_set *set, struct error *error)
{
    uint64_t limit = set->rows.cannot_write ? 0 : STORED_BYTES, row[ROW_WORDS_LIMIT];
    if (set->extents.count < 2 ||
        (temp_buffer_size(&set->rows) <= limit && set->extents.count < EXTENTS_LIMIT))
        return true;
    struct extent last = VEC_LAST(set->extents);
    struct temp_buffer rows = {0};
    bool ok = true;
    for (uint64_t i = 0; ok && i < last.count; i++)
        ok = result_set_copy(set, last.position + i, 1, row, error) &&
             temp_buffer_add(&rows, row, 8 * set->table->row_words, error);
    temp_buffer_free(ok ? &set->rows : &rows);
    if (ok) {
        last.position = 0;
        set->rows = rows;
        set->extents.count = 0;
        VEC_PUSH(set->extents, last);
    }
    return ok;
}

static uint64_t first_missing(const struct result_set *set, uint64_t index, uint64_t end)
{
    while (index < end && result_set_position(set, index) != RESULT_SET_ABSENT)
        index++;
    return index;
}

bool result_set_fill(struct result_set *set, const struct query *query, uint64_t first, uint64_t count,
                     struct progress *progress, struct error *error)
{
    uint64_t end = first + count;
    bool ok = first_missing(set, first, end) == end || make_room(set, error);
    for (uint64_t index = first; ok && (index = first_missing(set, index, end)) < end;)
        ok = approach(set, query, index, end, progress, error);
    return ok;
}

bool result_set_seek(struct result_set *set, const struct query *query, const uint64_t *key, uint64_t *index,
                     struct progress *progress, struct error *error)
{
    if (!make_room(set, error) ||
        !add_next(set, query, (struct window){.from = key}, RESULT_SET_ABSENT, progress, error))
        return false;
    *index = VEC_LAST(set->extents).first;
    return true;
}
