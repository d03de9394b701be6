#include "ui/panes/calls.h"

#include "decode/base/text.h"
#include "store/query/event_units.h"
#include "store/views/views.h"
#include "ui/panes/abbreviate.h"

enum {
    LISTED = 8,
    NARROWEST_LIST = 36,
};

bool calls_lists_read(struct session *session, const struct filter *filter, struct calls_lists *lists,
                      struct progress *progress, struct error *error)
{
    struct query query = {&callers_view, .filter = filter, .columns = "percent,symbol"};
    struct window window = {.limit = LISTED};
    if (!page_query(&lists->callers, session, &query, &window, progress, error))
        return false;
    query.view = &callees_view;
    return page_query(&lists->callees, session, &query, &window, progress, error);
}

void calls_lists_free(struct calls_lists *lists)
{
    page_free(&lists->callers);
    page_free(&lists->callees);
}

static void draw_list(const struct page *page, struct span span, int height)
{
    const struct table *table = page->table;
    const char *event = event_of_filter(&table->filter);
    struct buffer text = {0};
    struct span line = span;
    span_format(&line, STYLE_KEY, "%c ", table->view->key);
    buffer_format(&text, "%s%s", table->view->title, page->count ? "" : ": none");
    if (event && page->count) {
        buffer_text(&text, ", by ");
        text_escape(&text, event);
    }
    span_text(&line, STYLE_QUIET, buffer_string(&text));
    for (size_t i = 0; i < page->count && (int)i + 1 < height; i++) {
        double percent = cell_real(table_cell(table, page_row(page, i), 0));
        line = span_at(span.terminal, span.y + 1 + (int)i, span.x, span_room(&span));
        span_format(&line, STYLE_TEXT, "%5.1f%% ", percent);
        struct span bar = span_split(&line, COLS < 100 ? 3 : 8);
        span_bar(&bar, STYLE_BAR, percent / 100);
        span_split(&line, 1);
        text.count = 0;
        table_show(table, page_row(page, i), 1, "", &text);
        abbreviate_function(&line, &text);
        span_text(&line, STYLE_TEXT, buffer_string(&text));
    }
    buffer_free(&text);
}

void calls_lists_draw(const struct calls_lists *lists, const struct terminal *terminal, int x, int y, int height)
{
    struct span span = span_at(terminal, y, x, height > 0 ? COLS - x - 1 : 0);
    if (span_room(&span) >= 2 * NARROWEST_LIST) {
        draw_list(&lists->callees, span_split_end(&span, span_room(&span) / 2), height);
        span_split_end(&span, 1);
    }
    draw_list(&lists->callers, span, height);
}
