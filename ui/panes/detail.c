#include "ui/panes/detail.h"

#include "store/views/drill.h"
#include "store/views/views.h"
#include "ui/model/row_function.h"

static bool is_cache_line(enum view_pane kind)
{
    return kind == VIEW_PANE_ROW_LINE || kind == VIEW_PANE_FILTERED_LINE;
}

static bool has_charts(const struct session *session)
{
    return store_has(session->store, FIELD_TOTAL_LAT) || !measure_is_lacking(MEASURE_LOADS, session);
}

/* Beside charts they need a wide screen. */
bool detail_lists_calls(const struct table *table)
{
    return table && row_function_lists_functions(table->view) &&
           store_has(table->session->store, FIELD_STACK) &&
           (COLS >= 120 || !has_charts(table->session) || table->view == &hit_view);
}

static bool needs_reading(const struct table *table)
{
    return detail_lists_calls(table) || is_cache_line(table->view->pane) || table->view == &layout_view ||
           (table->view->has_measures && table_find(table, "stack") == TABLE_COLUMNS);
}

bool detail_has_nothing_to_chart(const struct table *table)
{
    return table && needs_reading(table) && table->view->pane == VIEW_PANE_CHARTS &&
           !has_charts(table->session);
}

bool detail_is_unused_part(const struct table *table, const uint64_t *row)
{
    size_t samples = table_find(table, "samples");
    return table->view == &layout_view && (samples == TABLE_COLUMNS || !table_has(table, row, samples));
}

int detail_height(const struct detail *detail, const struct pager *pager)
{
    const struct view *view = pager->state->view;
    if (detail->hidden || LINES < 16)
        return 0;
    if (view->pane == VIEW_PANE_TIMELINE || view == &flame_view)
        return 4;
    if (view->pane == VIEW_PANE_FILTERED_LINE)
        return MAX(MIN(LINES / 2 - 3, 16), 6);
    if (detail_has_nothing_to_chart(pager->page.table) && detail_lists_calls(pager->page.table))
        return (LINES < 22 ? 4 : LINES < 40 ? 6 : 10) + (view == &hit_view);
    if (detail_has_nothing_to_chart(pager->page.table))
        return 2 + view->lists_code;
    if (view == &findings_view && pager->page.count &&
        LINES - 7 - (int)pager->page.count > (LINES < 22 ? 5 : 7))
        return MIN(LINES - 7 - (int)pager->page.count, 12); /* advice is long, and findings are few */
    if (view == &layout_view && LINES < 30)                 /* the members need the room */
        return LINES < 22 ? 0 : 5;
    return (LINES < 22 ? 5 : LINES < 40 ? 7 : 10) + (view->lists_code && LINES >= 22);
}

static void content_free(struct detail_content *pane)
{
    contention_free(&pane->contention);
    page_free(&pane->targets);
    page_free(&pane->ranking);
    calls_lists_free(&pane->calls);
    session_close(pane->session);
    *pane = (struct detail_content){0};
}

static void stop_reading(struct detail *detail)
{
    job_cancel(&detail->job);
    content_free(&detail->reading);
    filter_free(&detail->filter);
    filter_free(&detail->function);
    session_close(detail->session);
    detail->session = NULL;
    free(detail->cache_key);
    detail->cache_key = NULL;
}

void detail_free(struct detail *detail)
{
    stop_reading(detail);
    content_free(&detail->shown);
    detail->ready = false;
}

static bool read_content(void *data, struct progress *progress, struct error *error)
{
    enum {
        TARGETS = 16
    };
    struct detail *detail = data;
    struct detail_content *pane = &detail->reading;
    pane->session = session_hold(detail->session);
    if (is_cache_line(detail->kind))
        return contention_read(pane->session,
                               (struct contention_request){&detail->filter, 1, .any_line = true},
                               &pane->contention, progress, error);
    if (detail->kind == VIEW_PANE_TARGETS)
        return page_query(&pane->targets, pane->session,
                          &(struct query){&targets_view, .filter = &detail->filter},
                          &(struct window){.limit = TARGETS}, progress, error);
    if (detail->function.terms.count &&
        !calls_lists_read(pane->session, &detail->function, &pane->calls, progress, error))
        return false;
    if (!has_charts(pane->session))
        return true;
    return breakdown_read(pane->session, &detail->filter, &pane->breakdown, progress, error) &&
           (!detail->ranking ||
            ranking_read(detail->ranking, pane->session, &detail->filter, &pane->ranking, progress, error));
}

/* A cache line is drawn with all the threads that use it. */
static void choose_filter(const struct pager *pager, const uint64_t *row, struct filter *filter)
{
    const struct view *view = pager->state->view;
    filter_append(filter, &pager->state->filter);
    if (view->pane != VIEW_PANE_FILTERED_LINE)
        drill_select(pager->page.table, row, filter);
    if (is_cache_line(view->pane))
        contention_widen(filter);
}

void detail_update(struct detail *detail, const struct pager *pager)
{
    const struct view *view = pager->state->view;
    const uint64_t *row = pager_row(pager);
    if (job_collect(&detail->job)) {
        detail->ready = detail->job.ok;
        content_free(&detail->shown);
        detail->shown = detail->reading;
        detail->reading = (struct detail_content){0};
    }
    if (!row || !needs_reading(pager->page.table) || detail_is_unused_part(pager->page.table, row) ||
        !detail_height(detail, pager)) {
        detail_free(detail);
        return;
    }
    struct filter filter = {0};
    struct buffer cache_key = {0};
    choose_filter(pager, row, &filter);
    bool lists_calls = detail_lists_calls(pager->page.table) && row_function_name(pager);
    buffer_format(&cache_key, "%s %d ", view->name, lists_calls);
    filter_write(&filter, &cache_key);
    struct session *session = pager->page.table->session;
    bool same = detail->cache_key && strcmp(detail->cache_key, buffer_string(&cache_key)) == 0;
    if (same && (detail->session == session || detail->job.busy)) {
        filter_free(&filter);
        buffer_free(&cache_key);
        return;
    }
    stop_reading(detail);
    detail->ready &= same; /* the old pane stays while a newer store is read */
    detail->cache_key = buffer_take(&cache_key);
    detail->filter = filter;
    if (lists_calls)
        detail->function = row_function_filter(pager, &callers_view);
    detail->session = session_hold(session);
    detail->kind = view->pane;
    detail->ranking = ranking_for(view);
    job_start(&detail->job, pager->terminal, read_content, detail);
}
