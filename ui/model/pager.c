#include "ui/model/pager.h"

#include "decode/base/text.h"
#include "store/table/summary.h"

enum {
    PAGE_ROWS = 4096,
    MARGIN = 512, /* more is read when the cursor comes this near the page's edge */
};

static void clear_fetch(struct pager *pager)
{
    job_cancel(&pager->job);
    for (size_t i = 0; i < LENGTH(pager->fetch.tables); i++)
        table_destroy(pager->fetch.tables[i]);
    page_free(&pager->fetch.page);
    session_close(pager->fetch.session);
    pager->fetch = (struct page_fetch){0};
}

void pager_reset(struct pager *pager)
{
    clear_fetch(pager);
    page_free(&pager->page);
    pager->stopped.text[0] = '\0';
}

void pager_free(struct pager *pager)
{
    pager_reset(pager);
    free(pager->search);
}

static bool read_window(struct page_fetch *fetch, size_t step, const struct window *window,
                        struct progress *progress, struct error *error)
{
    struct table *table = fetch->tables[step];
    fetch->tables[step] = NULL;
    page_free(&fetch->page);
    table_attach(table, fetch->session);
    return page_read(&fetch->page, table, window, progress, error);
}

static bool weighs_time(const struct table *table, size_t column)
{
    return text_same(table->columns[column].heading.name, "weight") &&
           table->weight_unit.count == strlen("ns") && memcmp(table->weight_unit.at, "ns", strlen("ns")) == 0;
}

const char *pager_title(const struct table *table, size_t column)
{
    return weighs_time(table, column) ? "DURATION" : table->columns[column].heading.title;
}

unsigned pager_show_cell(const struct table *table, const uint64_t *row, size_t column, const char *at_least,
                         struct buffer *out)
{
    const char *name = table->columns[column].heading.name;
    bool is_cost = text_same(name, "before_cost") || text_same(name, "after_cost");
    const char *unit = is_cost ? table_text(table, row, "cost_unit") : NULL;
    if (unit && table_has(table, row, column)) {
        diff_write_cost((double)table_cell(table, row, column), unit, out);
        return 0;
    }
    if ((weighs_time(table, column) || text_same(name, "usual_wait_ns")) && table_has(table, row, column)) {
        summary_of_duration(table_cell(table, row, column), out);
        return 0;
    }
    const char *path = strcmp(name, "file") ? NULL : table_text(table, row, "file");
    if (!path)
        return table_show(table, row, column, at_least, out);
    text_escape(out, text_basename(path)); /* the pane and exports have it whole */
    return 0;
}

static void measure_columns(struct page_fetch *fetch)
{
    const struct table *table = fetch->page.table;
    struct buffer text = {0};
    for (size_t i = 0; i < fetch->page.count; i++) {
        const uint64_t *row = page_row(&fetch->page, i);
        for (size_t column = 0; column < table->count; column++) {
            text.count = 0;
            if (table->columns[column].heading.type != CELL_MIX)
                pager_show_cell(table, row, column, ">", &text);
            if (text.count > fetch->widths[column])
                fetch->widths[column] = MAX(fetch->widths[column], text_width(buffer_string(&text)));
        }
    }
    buffer_free(&text);
}

/* A search ends with a page that begins at what it found, or with an empty one. */
static bool fetch_rows(void *data, struct progress *progress, struct error *error)
{
    struct page_fetch *fetch = data;
    struct window window = fetch->window;
    bool ok = read_window(fetch, 0, &window, progress, error);
    if (ok && window.search && !fetch->page.count) {
        window.from = NULL;
        fetch->wrapped = true;
        ok = read_window(fetch, 1, &window, progress, error);
    }
    if (ok && window.search && fetch->page.count) {
        memcpy(fetch->from, page_row(&fetch->page, 0), 8 * fetch->page.table->key_words);
        ok =
            read_window(fetch, 2, &(struct window){.from = fetch->from, .limit = PAGE_ROWS}, progress, error);
    }
    if (ok)
        measure_columns(fetch);
    return ok;
}

/* A key is good only in the store that it came from, but will do as a hint of where to start in a newer one.
 */
static void start(struct pager *pager, struct session *session, struct window window)
{
    struct page_fetch *fetch = &pager->fetch;
    clear_fetch(pager);
    fetch->session = session_hold(session);
    for (size_t i = 0; i < (window.search ? LENGTH(fetch->tables) : 1); i++)
        fetch->tables[i] = view_state_table(pager->state);
    if (window.from)
        window.from = memcpy(fetch->from, window.from, 8 * fetch->tables[0]->key_words);
    fetch->window = window;
    job_start(&pager->job, pager->terminal, fetch_rows, fetch);
}

static void take_page(struct pager *pager)
{
    /* Columns only widen, so that they do not jump about while scrolling. */
    for (size_t column = 0; column < TABLE_COLUMNS; column++)
        pager->widths[column] =
            MAX(pager->page.table ? pager->widths[column] : 0, pager->fetch.widths[column]);
    page_free(&pager->page);
    pager->page = pager->fetch.page;
    pager->fetch.page = (struct page){0};
    if (pager->fetch.window.search)
        pager->state->cursor = pager->page.first;
    if (!pager->state->focused && !pager->state->sort && pager->page.totals.focus) {
        pager->state->cursor = pager->page.totals.focus;
        pager->state->top =
            pager->state->cursor - MIN(pager->state->cursor, (uint64_t)MAX(LINES - 12, 0) / 2);
    }
    pager->state->focused |= pager->page.count > 0;
    pager_move(pager, 0);
}

void pager_collect(struct pager *pager, struct message *message)
{
    if (!job_collect(&pager->job))
        return;
    bool searched = pager->fetch.window.search;
    if (!pager->job.ok) {
        page_free(&pager->page);
        pager->stopped = pager->job.error;
    } else if (searched && !pager->fetch.page.count) {
        message_set(message, STYLE_WARNING, "No row contains \"%s\".", pager->search);
    } else {
        take_page(pager);
        if (pager->fetch.wrapped)
            message_set(message, STYLE_NOTICE, "The search went round the end.");
    }
    clear_fetch(pager);
}

static struct window window_at(const struct page *page, uint64_t index, bool backwards)
{
    uint64_t within = MIN(MAX(index, page->first) - page->first, page->count - 1);
    return (struct window){.from = page_row(page, within), .backwards = backwards, .limit = PAGE_ROWS};
}

void pager_update(struct pager *pager, struct session *newest)
{
    const struct page *page = &pager->page;
    if (pager->job.busy || pager->stopped.text[0])
        return;
    struct session *session = page->table ? page->table->session : NULL;
    struct window from_top = {.limit = PAGE_ROWS};
    uint64_t cursor = pager->state->cursor, rows = page->totals.rows, end = page->first + page->count;
    if (!session) {
        start(pager, newest, (struct window){.from = pager->state->anchor, .limit = PAGE_ROWS});
    } else if (session != newest || pager->stale) {
        pager->stale = false;
        start(pager, newest, page->first && page->count ? window_at(page, 0, false) : from_top);
    } else if (rows && (!page->count || (cursor < page->first && cursor < page->first - cursor))) {
        start(pager, session, from_top);
    } else if (rows && cursor >= end && rows - cursor < cursor - end) {
        start(pager, session, (struct window){.backwards = true, .limit = PAGE_ROWS});
    } else if (cursor + MARGIN > end && end < rows) {
        start(pager, session, window_at(page, cursor - MIN(cursor, (uint64_t)2 * MARGIN), false));
    } else if (cursor < page->first + MARGIN && page->first) {
        start(pager, session, window_at(page, cursor + (uint64_t)2 * MARGIN, true));
    }
}

bool pager_cancel(struct pager *pager)
{
    if (!pager->job.busy || pager_has_caught_up(pager))
        return false;
    clear_fetch(pager);
    if (pager->page.count && !pager_row(pager))
        pager->state->cursor = pager->page.first + pager->page.count / 2;
    if (!pager->page.table)
        error_format(&pager->stopped, "Cancelled. Ctrl-L reads this view again.");
    return true;
}

const uint64_t *pager_row_at(const struct pager *pager, uint64_t index)
{
    const struct page *page = &pager->page;
    return index - page->first < page->count ? page_row(page, index - page->first) : NULL;
}

const uint64_t *pager_row(const struct pager *pager)
{
    return pager_row_at(pager, pager->state->cursor);
}

bool pager_is_settled(const struct pager *pager)
{
    return pager->stopped.text[0] || (pager->page.table && !(pager->job.busy && pager->fetch.window.search));
}

bool pager_has_caught_up(const struct pager *pager)
{
    return pager_is_settled(pager) && (!pager->page.count || pager_row(pager));
}

void pager_move(struct pager *pager, int64_t rows)
{
    int64_t last = (int64_t)pager->page.totals.rows - 1;
    pager->state->cursor = (uint64_t)MAX(MIN((int64_t)pager->state->cursor + rows, last), 0);
}

void pager_search(struct pager *pager, bool backwards, bool skip_this_row)
{
    start(pager, pager->page.table->session,
          (struct window){pager_row(pager), skip_this_row, backwards, 1, pager->search});
}
