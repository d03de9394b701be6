/* Getting the selected row's pane: from those of many rows, from the cache of single ones, or from the store.
 */
#include "ui/panes/detail.h"

#include "store/views/drill.h"
#include "store/views/views.h"
#include "ui/model/row_function.h"

static void content_free(struct detail_content *pane)
{
    row_detail_free(&pane->row);
    page_free(&pane->ranking);
    calls_lists_free(&pane->calls);
    session_close(pane->session);
    *pane = (struct detail_content){0};
}

static void release_content(void *pane)
{
    content_free(pane);
    free(pane);
}

static size_t content_bytes(const struct detail_content *pane)
{
    size_t tables = (size_t)(pane->ranking.table != NULL) + (pane->calls.callees.table != NULL);
    for (size_t level = 0; level < CALLER_LEVELS; level++)
        tables += pane->calls.callers[level].table != NULL;
    return sizeof *pane + 2 * tables * sizeof(struct table) +
           pane->row.contention.accesses.capacity * sizeof(struct access);
}

static void put_back_shown(struct detail *detail)
{
    struct cache_item item = {NULL, release_content, {.memory = content_bytes(&detail->shown)}};
    if (detail->ready && detail->shown_slot.cache)
        item.value = alloc_copy(&detail->shown, 1, sizeof detail->shown);
    else
        content_free(&detail->shown);
    cache_put(&detail->shown_slot, item);
    detail->shown = (struct detail_content){0};
    detail->ready = false;
}

/* What has been read answers the request, or else `why` does. */
static void show_reading(struct detail *detail, const struct error *why)
{
    put_back_shown(detail);
    detail->shown = detail->reading;
    detail->shown_slot = detail->reading_slot;
    detail->reading = (struct detail_content){0};
    detail->reading_slot = (struct cache_slot){0};
    detail->failure = why ? *why : (struct error){""};
    detail->ready = !why;
    detail->is_answered = true;
}

static void request_free(struct detail_request *request)
{
    free(request->key);
    session_close(request->session);
    filter_free(&request->filter);
    filter_free(&request->function);
    *request = (struct detail_request){0};
}

/* The reading of many rows goes on, since the next request is likely among them. */
static void drop_request(struct detail *detail)
{
    if (!detail->reads_many)
        job_cancel(&detail->job);
    content_free(&detail->reading);
    cache_put(&detail->reading_slot, (struct cache_item){0});
    request_free(&detail->request);
    detail->is_answered = false;
    detail->failure.text[0] = '\0';
}

static void put_back_rows(struct detail *detail)
{
    if (detail->reads_many)
        job_cancel(&detail->job);
    cache_put(&detail->rows_slot, row_details_item(detail->rows));
    free(detail->rows_table);
    free(detail->rows_key);
    detail->rows = NULL;
    detail->rows_table = detail->rows_key = NULL;
}

static void release_paths(void *paths)
{
    path_weights_free(paths);
    free(paths);
}

static void put_back_paths(struct detail *detail)
{
    size_t bytes = detail->paths ? path_weights_bytes(detail->paths) : 0;
    cache_put(&detail->paths_slot, (struct cache_item){detail->paths, release_paths, {.memory = bytes}});
    detail->paths = NULL;
}

static void take_paths(struct detail *detail, struct cache *cache)
{
    if (detail->request.session == cache->session && cache_slot_is_valid(&detail->paths_slot))
        return;
    put_back_paths(detail);
    detail->paths = cache_take(cache, detail->request.session, "path weights", &detail->paths_slot);
    if (!detail->paths)
        detail->paths = alloc_zeroed(1, sizeof *detail->paths);
}

void detail_reread(struct detail *detail)
{
    drop_request(detail);
    put_back_rows(detail);
}

void detail_free(struct detail *detail)
{
    drop_request(detail);
    put_back_rows(detail);
    put_back_paths(detail);
    put_back_shown(detail);
    cache_free(&detail->panes);
}

static bool read_one(void *data, struct progress *progress, struct error *error)
{
    struct detail *detail = data;
    const struct detail_request *request = &detail->request;
    const struct ranking *ranking = ranking_for(request->view);
    struct detail_content *pane = &detail->reading;
    struct breakdown breakdown;
    if (detail_is_of_cache_line(request->view))
        return contention_read(pane->session,
                               (struct contention_request){&request->filter, 1, .any_line = true},
                               &pane->row.contention, progress, error);
    if (request->function.terms.count &&
        !calls_lists_read(pane->session, &request->function, detail->paths, &pane->calls, progress, error))
        return false;
    if (request->is_of_many || !detail_has_charts(pane->session))
        return true;
    if (!breakdown_read(pane->session, &request->filter, &breakdown, progress, error))
        return false;
    pane->row.charts = chart_counts_of(&breakdown);
    return !ranking ||
           ranking_read(ranking, pane->session, &request->filter, &pane->ranking, progress, error);
}

static bool read_many(void *rows, struct progress *progress, struct error *error)
{
    return row_details_read(rows, progress, error);
}

struct wanting {
    struct row_details *rows;
    const struct table *table;
};

static bool want_row(void *context, const uint64_t *row, struct error *error)
{
    (void)error;
    const struct wanting *wanting = context;
    uint64_t key[1 + GROUP_KEYS_LIMIT];
    row_details_key(wanting->rows, wanting->table, row, key);
    row_details_want(wanting->rows, key);
    return true;
}

static void start_many(struct detail *detail, const struct pager *pager)
{
    row_details_want(detail->rows, detail->request.row);
    /* If the other rows cannot be listed, this one is still read. */
    cached_table_visit(pager->held.cached, pager->state->cursor, detail->rows->batch, want_row,
                       &(struct wanting){detail->rows, pager->page.table}, &(struct error){""});
    detail->reads_many = true;
    job_start(&detail->job, pager->terminal, read_many, detail->rows);
}

static bool show_cached(struct detail *detail)
{
    struct detail_content *cached =
        cache_take(&detail->panes, detail->request.session, detail->request.key, &detail->reading_slot);
    if (!cached)
        return false;
    detail->reading = *cached;
    free(cached);
    show_reading(detail, NULL);
    return true;
}

/* Takes the next step towards the answer, unless that is a reading of many rows. */
static bool answer(struct detail *detail, const struct pager *pager)
{
    const struct detail_request *request = &detail->request;
    bool reads_more = !request->is_of_many || request->function.terms.count;
    struct error error;
    if (request->is_of_many && !row_details_know(detail->rows, request->row))
        return false;
    if (reads_more && show_cached(detail))
        return true;
    detail->reading.session = session_hold(request->session);
    if (request->is_of_many && !row_details_copy(detail->rows, request->row, &detail->reading.row, &error)) {
        show_reading(detail, &error);
    } else if (reads_more) {
        if (request->function.terms.count)
            take_paths(detail, pager->cache);
        detail->reads_many = false;
        job_start(&detail->job, pager->terminal, read_one, detail);
    } else {
        show_reading(detail, NULL);
    }
    return true;
}

static void collect(struct detail *detail, const struct pager *pager)
{
    if (!job_collect(&detail->job))
        return;
    bool is_waiting = detail->request.is_of_many && !detail->is_answered;
    if (!detail->reads_many || (is_waiting && !detail->job.ok))
        show_reading(detail, detail->job.ok ? NULL : &detail->job.error);
    else if (is_waiting)
        answer(detail, pager);
}

static char *key_of_table(const struct pager *pager)
{
    struct query query = view_state_table_query(pager->state);
    return cached_table_key(&query);
}

static void take_rows(struct detail *detail, const struct pager *pager)
{
    const struct table *table = pager->page.table;
    char *of_table = key_of_table(pager);
    struct buffer key = {0};
    row_details_name(table, &key);
    buffer_format(&key, " of %s", of_table);
    if (detail->rows && detail->rows->session == table->session &&
        strcmp(detail->rows_key, buffer_string(&key)) == 0) {
        free(of_table);
        buffer_free(&key);
        return;
    }
    put_back_rows(detail);
    detail->rows_table = of_table;
    detail->rows_key = buffer_take(&key);
    detail->rows = cache_take(pager->cache, table->session, detail->rows_key, &detail->rows_slot);
    if (!detail->rows)
        detail->rows = row_details_create(table, &pager->state->filter);
}

/* A cache line is drawn with all the threads that use it. */
static struct detail_request request_of(const struct pager *pager)
{
    const struct table *table = pager->page.table;
    struct detail_request request = {.session = session_hold(table->session), .view = table->view};
    filter_append(&request.filter, &pager->state->filter);
    if (table->view->pane != VIEW_PANE_FILTERED_LINE)
        drill_select(table, pager_row(pager), &request.filter);
    if (detail_is_of_cache_line(table->view))
        contention_widen(&request.filter);
    if (detail_lists_calls(table) && row_function_name(pager))
        request.function = row_function_filter(pager, &callers_view);
    request.key = cached_table_key(
        &(struct query){table->view, .filter = &request.filter, .before = &request.function});
    return request;
}

static bool is_read_with_others(const struct detail_request *request, const struct pager *pager)
{
    return !ranking_for(request->view) && row_details_suit(pager->page.table, &pager->state->filter) &&
           (request->view->pane != VIEW_PANE_CHARTS ||
            (detail_has_charts(request->session) &&
             breakdown_needs_scan(request->session, &request->filter)));
}

/* The old pane stays while a newer store is read, and its own reading ends first. */
static void follow_cursor(struct detail *detail, const struct pager *pager)
{
    struct detail_request request = request_of(pager);
    bool same = detail->request.key && strcmp(detail->request.key, request.key) == 0;
    bool is_current = same && detail->request.session == request.session, waits = same && detail->job.busy;
    if (!same)
        put_back_shown(detail);
    if (!is_current && !waits) {
        drop_request(detail);
        detail->request = request;
        detail->request.is_of_many = is_read_with_others(&request, pager);
        if (detail->request.is_of_many) {
            take_rows(detail, pager);
            row_details_key(detail->rows, pager->page.table, pager_row(pager), detail->request.row);
        } else {
            put_back_rows(detail);
        }
    } else {
        request_free(&request);
    }
    if (is_current || !waits)
        detail->place = (__typeof__(detail->place)){pager->pages, pager->state->cursor, COLS};
}

/* Between two orders of a table there is a moment without rows. Two queries at once would take too much
 * memory.
 */
static bool will_need_rows(const struct detail *detail, const struct pager *pager)
{
    char *key = key_of_table(pager);
    bool same = detail->rows && strcmp(detail->rows_table, key) == 0;
    free(key);
    return same && !(detail->job.busy && (!detail_height(detail, pager) || pager_is_querying(pager)));
}

void detail_update(struct detail *detail, const struct pager *pager)
{
    const uint64_t *row = pager_row(pager);
    collect(detail, pager);
    if (!row || !detail_needs_reading(pager->page.table) || detail_is_unused_part(pager->page.table, row) ||
        !detail_height(detail, pager)) {
        drop_request(detail);
        put_back_shown(detail);
        if (!will_need_rows(detail, pager))
            put_back_rows(detail);
        if (!row_function_lists_functions(pager->state->view))
            put_back_paths(detail);
        return;
    }
    if (!detail->request.key || detail->place.pages != pager->pages ||
        detail->place.cursor != pager->state->cursor || detail->place.columns != COLS)
        follow_cursor(detail, pager);
    if (!detail->is_answered && !detail->job.busy && !answer(detail, pager) && detail->rows &&
        !pager->job.busy)
        start_many(detail, pager);
}
