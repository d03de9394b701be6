#include "ui/model/pager.h"

#include "decode/base/text.h"
#include "store/table/summary.h"

/* More is read when the cursor comes within a quarter of this of the page's edge. */
static size_t page_rows(void)
{
    return (size_t)MAX(1024, 4 * LINES);
}

static void put_back(struct held_table *held)
{
    cache_put(&held->slot, cached_table_item(held->cached));
    held->cached = NULL;
}

static void clear_fetch(struct pager *pager)
{
    job_cancel(&pager->job);
    cached_table_free_page(&pager->fetch.page);
    put_back(&pager->fetch.next);
    view_state_free(&pager->fetch.state);
    free(pager->fetch.search);
    pager->fetch = (struct page_fetch){0};
}

void pager_reset(struct pager *pager)
{
    clear_fetch(pager);
    cached_table_free_page(&pager->page);
    put_back(&pager->held);
    pager->stopped.text[0] = '\0';
}

void pager_free(struct pager *pager)
{
    pager_reset(pager);
    free(pager->search);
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

static bool repeats_cell(const struct table *table, const uint64_t *row, const uint64_t *above, size_t column)
{
    return table->columns[column].source == FROM_SAMPLE && row[table->key_words] == above[table->key_words] &&
           table_has(table, above, column) &&
           table_cell(table, row, column) == table_cell(table, above, column);
}

static void measure_columns(struct page_fetch *fetch)
{
    const struct table *table = fetch->page.table;
    struct buffer text = {0};
    for (size_t column = 0; column < table->count; column++) {
        if ((column >= table->chosen && column != table->sort) ||
            table->columns[column].heading.type == CELL_MIX)
            continue;
        for (size_t i = 0; i < fetch->page.count; i++) {
            const uint64_t *row = page_row(&fetch->page, i);
            if (!table_has(table, row, column) ||
                (i && repeats_cell(table, row, row - table->row_words, column)))
                continue;
            text.count = 0;
            pager_show_cell(table, row, column, ">", &text);
            if (text.count > fetch->widths[column])
                fetch->widths[column] = MAX(fetch->widths[column], text_width(buffer_string(&text)));
        }
    }
    buffer_free(&text);
}

/* A search ends with a page around what it found, or with none. */
static bool fetch_rows(void *data, struct progress *progress, struct error *error)
{
    struct page_fetch *fetch = data;
    struct row_finding *finding = &fetch->finding;
    struct query query = view_state_table_query(&fetch->state);
    if (!cached_table_select(fetch->cached, &query, finding->index, fetch->state.anchor, progress, error) ||
        (finding->text && !cached_table_search(fetch->cached, &query, finding, progress, error)))
        return false;
    if (finding->text && !finding->found)
        return true;
    if (!cached_table_page(fetch->cached, &query, finding->index, fetch->rows, &fetch->page, progress, error))
        return false;
    measure_columns(fetch);
    return true;
}

/* A key is good only in the store that it came from, but will do as a hint of where to start in a newer one.
 */
static void take_from_cache(struct pager *pager, struct session *session)
{
    struct page_fetch *fetch = &pager->fetch;
    struct query query = view_state_table_query(&fetch->state);
    char *key = cached_table_key(&query);
    fetch->cached = cache_take(pager->cache, session, key, &fetch->next.slot);
    fetch->next.cached = fetch->cached = fetch->cached ? fetch->cached : cached_table_create(session);
    fetch->state.anchor = pager_anchor(pager);
    free(key);
}

/* Without a session, it goes on with the table that is shown. */
static void start(struct pager *pager, struct session *session, struct row_finding finding)
{
    struct page_fetch *fetch = &pager->fetch;
    struct query query = view_state_query(pager->state);
    pager->stale |= !session && fetch->next.cached; /* a newer table that was on its way is asked for again */
    clear_fetch(pager);
    *fetch = (struct page_fetch){view_state_of(&query), pager->held.cached, .finding = finding,
                                 .search = alloc_optional(finding.text), .rows = page_rows()};
    fetch->finding.text = fetch->search;
    fetch->finding.index = pager->state->cursor;
    if (session)
        take_from_cache(pager, session);
    job_start(&pager->job, pager->terminal, fetch_rows, fetch);
}

static void take_page(struct pager *pager)
{
    struct page_fetch *fetch = &pager->fetch;
    /* Columns only widen, so that they do not jump about while scrolling. */
    for (size_t column = 0; column < TABLE_COLUMNS; column++)
        pager->widths[column] = MAX(pager->page.table ? pager->widths[column] : 0, fetch->widths[column]);
    cached_table_free_page(&pager->page);
    pager->page = fetch->page;
    pager->pages++;
    fetch->page = (struct page){0};
    if (fetch->next.cached) {
        put_back(&pager->held);
        pager->held = fetch->next;
        fetch->next = (struct held_table){0};
    }
    if (fetch->search)
        pager->state->cursor = fetch->finding.index;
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
    if (!pager->job.ok) {
        cached_table_free_page(&pager->page);
        pager->stopped = pager->job.error;
    } else if (pager->fetch.search && !pager->fetch.finding.found) {
        message_set(message, STYLE_WARNING, "No row contains \"%s\".", pager->fetch.search);
    } else {
        take_page(pager);
        if (pager->fetch.finding.wrapped)
            message_set(message, STYLE_NOTICE, "The search went round the end.");
    }
    clear_fetch(pager);
}

void pager_update(struct pager *pager, struct session *newest)
{
    const struct page *page = &pager->page;
    if (pager->job.busy || pager->stopped.text[0])
        return;
    uint64_t cursor = pager->state->cursor, margin = page_rows() / 4, end = page->first + page->count;
    if (!page->table || page->table->session != newest || pager->stale) {
        pager->stale = false;
        start(pager, newest, (struct row_finding){.text = NULL});
    } else if ((cursor + margin > end && end < page->totals.rows) ||
               (cursor < page->first + margin && page->first)) {
        start(pager, NULL, (struct row_finding){.text = NULL});
    }
}

uint64_t *pager_anchor(const struct pager *pager)
{
    const struct page *page = &pager->page;
    const uint64_t *key = !page->table                 ? pager->state->anchor
                          : page->count && page->first ? page_row(page, 0)
                                                       : NULL;
    struct table *table = view_state_table(pager->state);
    uint64_t *copy = key ? alloc_copy(key, table->key_words, 8) : NULL;
    table_destroy(table);
    return copy;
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
    return pager->stopped.text[0] || (pager->page.table && !(pager->job.busy && pager->fetch.search));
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
    start(pager, NULL,
          (struct row_finding){pager->search, .skips_first = skip_this_row, .backwards = backwards});
}
