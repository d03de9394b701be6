#include "ui/panes/calls.h"

#include "decode/base/text.h"
#include "store/query/event_units.h"
#include "store/views/drill.h"
#include "store/views/views.h"
#include "ui/panes/abbreviate.h"

enum {
    LISTED = 8,
    NARROWEST_LIST = 36,
};

static double percent_of(const struct page *page, size_t row)
{
    return cell_real(table_cell(page->table, page_row(page, row), 0));
}

/* A lone caller is often a wrapper, such as usleep around nanosleep, and says nothing yet. */
static bool read_callers(struct session *session, struct query query, struct page *levels,
                         struct progress *progress, struct error *error)
{
    struct filter filter = {0};
    bool ok = true;
    filter_append(&filter, query.filter);
    query.filter = &filter;
    for (struct page *page = levels; page < levels + CALLER_LEVELS; page++) {
        ok = page_query(page, session, &query, &(struct window){.limit = LISTED}, progress, error);
        if (!ok || page->count != 1 || percent_of(page, 0) < 100)
            break;
        drill_next(page->table, page_row(page, 0), &filter);
    }
    filter_free(&filter);
    return ok;
}

bool calls_lists_read(struct session *session, const struct filter *filter, struct path_weights *weights,
                      struct calls_lists *lists, struct progress *progress, struct error *error)
{
    struct query query = {&callers_view, .filter = filter, .columns = "percent,symbol,dso,weight",
                          .settings.path_weights = weights};
    if (!read_callers(session, query, lists->callers, progress, error))
        return false;
    query.view = &callees_view;
    return page_query(&lists->callees, session, &query, &(struct window){.limit = LISTED}, progress, error);
}

void calls_lists_free(struct calls_lists *lists)
{
    for (size_t level = 0; level < CALLER_LEVELS; level++)
        page_free(&lists->callers[level]);
    page_free(&lists->callees);
}

/* SPE's records have no stacks of their own. */
static bool is_estimated(const struct table *table)
{
    return table->weight_unit.count == strlen("records") &&
           memcmp(table->weight_unit.at, "records", strlen("records")) == 0;
}

static void draw_title(const struct page *page, struct span span)
{
    const struct table *table = page->table;
    const char *event = event_of_filter(&table->filter);
    struct buffer text = {0};
    span_format(&span, STYLE_KEY, "%c ", table->view->key);
    buffer_format(&text, "%s%s", table->view->title,
                  !page->count          ? ": none"
                  : is_estimated(table) ? " (~estimated)"
                                        : "");
    if (event && page->count) {
        buffer_text(&text, ", by ");
        text_escape(&text, event);
    }
    span_text(&span, STYLE_QUIET, buffer_string(&text));
    buffer_free(&text);
}

static void draw_call(const struct page *page, size_t row, bool is_further, struct span span)
{
    struct buffer name = {0};
    span_format(&span, STYLE_TEXT, "%5.1f%% ", percent_of(page, row));
    struct span bar = span_split(&span, COLS < 100 ? 3 : 8);
    span_bar(&bar, STYLE_BAR, percent_of(page, row) / 100);
    span_text(&span, STYLE_QUIET, is_further ? span_glyph(&span, " ← ", " < ") : " ");
    table_show(page->table, page_row(page, row), 1, "", &name);
    abbreviate_function(&span, &name);
    span_text(&span, STYLE_TEXT, buffer_string(&name));
    buffer_free(&name);
}

static void draw_list(const struct page *levels, size_t count, struct span span, int height)
{
    int end = span.y + height;
    draw_title(levels, span);
    for (size_t level = 0; level < count; level++)
        for (size_t row = 0; row < levels[level].count && ++span.y < end; row++)
            draw_call(&levels[level], row, level > 0, span);
}

void calls_lists_draw(const struct calls_lists *lists, const struct terminal *terminal, int x, int y,
                      int height)
{
    struct span span = span_at(terminal, y, x, height > 0 ? COLS - x - 1 : 0);
    if (span_room(&span) >= 2 * NARROWEST_LIST) {
        draw_list(&lists->callees, 1, span_split_end(&span, span_room(&span) / 2), height);
        span_split_end(&span, 1);
    }
    draw_list(lists->callers, CALLER_LEVELS, span, height);
}
