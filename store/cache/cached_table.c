#include "store/cache/cached_table.h"

#include <inttypes.h>
#include <malloc.h>

enum {
    SETS_LIMIT = 6
};

static const char *or_nothing(const char *text)
{
    return text ? text : "";
}

static void add_filter(const struct filter *filter, struct buffer *key)
{
    buffer_char(key, '\n');
    if (!filter)
        return;
    filter_write(filter, key);
    buffer_format(key, "\t%d", (int)filter->off_cpu);
    VEC_EACH (term, filter->terms)
        buffer_char(key, term->exact ? '=' : '~');
}

/* Diffs of several views share a name, so views go by their addresses. */
char *cached_table_key(const struct query *query)
{
    const struct settings *settings = &query->settings;
    struct buffer key = {0};
    buffer_format(&key, "table %p %p %p %d %d %d %" PRIu64 " %" PRIu64 " %s\n%s", (const void *)query->view,
                  (const void *)query->compared, (const void *)settings->diff, (int)query->extra,
                  settings->wall_clock, settings->side_by_side, settings->interval, query->focus,
                  or_nothing(query->group_by), or_nothing(settings->source_dir));
    add_filter(query->filter, &key);
    add_filter(query->before, &key);
    return buffer_take(&key);
}

struct cached_table *cached_table_create(struct session *session)
{
    struct cached_table *cached = alloc_zeroed(1, sizeof *cached);
    cached->session = session_hold(session);
    return cached;
}

static void forget_layout(struct cached_table *cached)
{
    projection_free(&cached->projection);
    free(cached->layout);
    cached->layout = NULL;
}

static void destroy(void *value)
{
    struct cached_table *cached = value;
    forget_layout(cached);
    VEC_EACH (set, cached->sets)
        result_set_destroy(*set);
    VEC_FREE(cached->sets);
    session_close(cached->session);
    free(cached);
}

struct cache_item cached_table_item(struct cached_table *cached)
{
    struct cache_item item = {cached, destroy, {.memory = sizeof *cached}};
    for (size_t i = 0; cached && i < cached->sets.count; i++)
        cache_cost_add(&item.cost, result_set_cost(cached->sets.at[i]));
    if (cached && cached->projection.order)
        item.cost.memory += cached->projection.set->totals.rows * sizeof *cached->projection.order;
    return item;
}

static struct result_set *remove_set(struct cached_table *cached, size_t index)
{
    struct result_set **at = &cached->sets.at[index], *set = *at;
    memmove(at, at + 1, (--cached->sets.count - index) * sizeof(struct result_set *));
    return set;
}

static bool plan_from_sets(struct cached_table *cached, const struct query *query)
{
    struct table *wanted = cached->sets.count ? table_create(query, &(struct error){""}) : NULL;
    if (wanted)
        table_attach(wanted, cached->session);
    for (size_t i = cached->sets.count; wanted && !cached->projection.set && i--;) {
        if (projection_plan(&cached->projection, cached->sets.at[i], wanted, query->direction)) {
            struct result_set *set = remove_set(cached, i);
            VEC_PUSH(cached->sets, set);
        }
    }
    table_destroy(wanted);
    return cached->projection.set;
}

static bool add_set(struct cached_table *cached, const struct query *query, uint64_t index,
                    const uint64_t *anchor, struct progress *progress, struct error *error)
{
    if (cached->sets.count == SETS_LIMIT || (cached->sets.count && cached->sets.at[0]->rows.cannot_write))
        result_set_destroy(remove_set(cached, 0));
    cached->reads_store = true;
    struct result_set *set = result_set_read(cached->session, query, index, anchor, progress, error);
    malloc_trim(0); /* what one query freed would otherwise count towards the peak of the next */
    cached->reads_store = false;
    if (!set)
        return false;
    VEC_PUSH(cached->sets, set);
    return projection_plan(&cached->projection, set, set->table, query->direction);
}

bool cached_table_select(struct cached_table *cached, const struct query *query, uint64_t index,
                         const uint64_t *anchor, struct progress *progress, struct error *error)
{
    char *layout =
        alloc_format("%d %s\n%s", (int)query->direction, or_nothing(query->sort), or_nothing(query->columns));
    bool ok = cached->layout && strcmp(cached->layout, layout) == 0;
    if (!ok) {
        forget_layout(cached);
        ok = (plan_from_sets(cached, query) || add_set(cached, query, index, anchor, progress, error)) &&
             projection_sort(&cached->projection, error);
        cached->layout = ok ? alloc_string(layout) : NULL;
    }
    free(layout);
    return ok;
}

static bool copy_row(const struct projection *projection, uint64_t position, uint64_t *row,
                     struct error *error)
{
    uint64_t stored[ROW_WORDS_LIMIT];
    if (!result_set_copy(projection->set, position, 1, stored, error))
        return false;
    projection_convert(projection, stored, row);
    return true;
}

bool cached_table_page(struct cached_table *cached, const struct query *query, uint64_t index, size_t count,
                       struct page *page, struct progress *progress, struct error *error)
{
    struct projection *projection = &cached->projection;
    uint64_t rows = projection->set->totals.rows;
    count = MIN(count, rows);
    *page = (struct page){&projection->table, .count = count,
                          .first = MIN(index - MIN(index, count / 2), rows - count),
                          .totals = projection->set->totals};
    size_t words = page->table->row_words;
    VEC_RESERVE(page->words, count * words);
    page->words.count = count * words;
    bool ok = result_set_fill(projection->set, query, page->first, count, progress, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = copy_row(projection, projection_position(projection, page->first + i),
                      page->words.at + i * words, error);
    return ok;
}

bool cached_table_visit(const struct cached_table *cached, uint64_t index, size_t count, row_sink *sink,
                        void *context, struct error *error)
{
    const struct projection *projection = &cached->projection;
    uint64_t rows = projection->set->totals.rows, next[] = {index, index - 1}, row[ROW_WORDS_LIMIT];
    for (size_t side = 0; count && (next[0] < rows || next[1] < rows); side = !side) {
        uint64_t position =
            next[side] < rows ? projection_position(projection, next[side]) : RESULT_SET_ABSENT;
        next[side] = position == RESULT_SET_ABSENT ? rows : side ? next[side] - 1 : next[side] + 1;
        if (position == RESULT_SET_ABSENT)
            continue;
        if (!copy_row(projection, position, row, error) || !sink(context, row, error))
            return false;
        count--;
    }
    return true;
}
