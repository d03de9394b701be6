#include "ui/panes/timeline_pane.h"

#include "store/query/off_cpu.h"
#include "store/views/drill.h"

bool timeline_pane_is_shown(const struct view *view)
{
    return view->pane == VIEW_PANE_TIMELINE;
}

static void release(void *timeline)
{
    timeline_free(timeline);
    free(timeline);
}

static void put_back(struct timeline_pane *pane)
{
    struct timeline *timeline = &pane->timeline;
    size_t bytes = timeline->lanes.count * timeline->buckets * sizeof *timeline->cells;
    struct cache_item item = {pane->ready ? alloc_copy(timeline, 1, sizeof *timeline) : NULL,
                              release,
                              {.memory = sizeof *timeline + bytes}};
    if (!pane->ready)
        timeline_free(timeline);
    cache_put(&pane->slot, item);
    *timeline = (struct timeline){0};
}

void timeline_pane_free(struct timeline_pane *pane)
{
    job_cancel(&pane->job);
    filter_free(&pane->filter);
    timeline_free(&pane->reading);
    cache_put(&pane->reading_slot, (struct cache_item){0});
    put_back(pane);
    session_close(pane->session);
    session_close(pane->shown);
    free(pane->cache_key);
    *pane = (struct timeline_pane){pane->cache, .mode = pane->mode};
}

static bool is_empty(const struct timeline_cell *cell)
{
    return !cell->samples && !cell->running_ns && !cell->waiting_ns && !cell->blocked_ns;
}

/* False if no cell has anything. */
static bool find_used_buckets(const struct timeline *timeline, size_t *first, size_t *last)
{
    *first = SIZE_MAX;
    *last = 0;
    for (size_t i = 0; i < timeline->lanes.count * timeline->buckets; i++) {
        if (!is_empty(&timeline->cells[i])) {
            *first = MIN(*first, i % timeline->buckets);
            *last = MAX(*last, i % timeline->buckets);
        }
    }
    return *first <= *last;
}

/* A snapshot may be a second of a recording that ran for days, so the chart closes in on it. */
static bool read_timeline(void *data, struct progress *progress, struct error *error)
{
    struct timeline_pane *pane = data;
    struct timeline *timeline = &pane->reading;
    struct filter filter = {0};
    filter_append(&filter, &pane->filter);
    bool closes_in = !filter_find(&filter, COLUMN_TIME) && !filter_find(&filter, COLUMN_WALL_TIME) &&
                     (filter_find(&filter, COLUMN_SNAPSHOT) || filter_find(&filter, COLUMN_HIT));
    bool ok;
    for (size_t first, last;; timeline_free(timeline)) {
        ok = timeline_read(pane->session, &filter, pane->lane_column, pane->most_buckets, timeline, progress,
                           error);
        if (!ok || !closes_in || !find_used_buckets(timeline, &first, &last) ||
            2 * (last - first + 1) >= timeline->buckets || timeline->interval < 1000)
            break;
        drill_time(timeline->start + first * timeline->interval,
                   timeline->start + (last + 1) * timeline->interval - 1, &filter);
    }
    filter_free(&filter);
    return ok;
}

static char *cache_key_of(const struct view_state *state)
{
    struct buffer cache_key = {0};
    buffer_format(&cache_key, "chart %s %d ", state->view->name, COLS);
    filter_write(&state->filter, &cache_key);
    return buffer_take(&cache_key);
}

bool timeline_pane_is_settled(const struct timeline_pane *pane, const struct view_state *state)
{
    char *cache_key = cache_key_of(state);
    bool settled =
        pane->cache_key && strcmp(pane->cache_key, cache_key) == 0 && (pane->ready || !pane->job.busy);
    free(cache_key);
    return settled;
}

/* A hit may come a little after the last sample. */
size_t timeline_pane_bucket_of_hit(const struct timeline_pane *pane, const struct trigger_hit *hit)
{
    const struct timeline *timeline = &pane->timeline;
    if (!timeline->buckets || hit->time < timeline->start)
        return SIZE_MAX;
    uint64_t bucket = (hit->time - timeline->start) / timeline->interval;
    if (bucket == timeline->buckets && !filter_find(&pane->filter, COLUMN_TIME))
        bucket--;
    return bucket < timeline->buckets ? bucket : SIZE_MAX;
}

static void go_to_last_hit(struct timeline_pane *pane)
{
    VEC_EACH (hit, pane->shown->store->catalog.hits) {
        size_t bucket = timeline_pane_bucket_of_hit(pane, hit);
        if (bucket == SIZE_MAX)
            continue;
        pane->bucket = bucket;
        for (size_t i = 0; pane->lane_column == COLUMN_TID && i < pane->timeline.lanes.count; i++)
            if (pane->timeline.lanes.at[i].id == (int64_t)hit->tid)
                pane->lane = i;
    }
}

/* The state keeps the cursor, for Esc to return to. */
static void place_cursor(struct timeline_pane *pane, const struct view_state *state)
{
    pane->lane = state->cursor;
    pane->bucket = state->scroll;
    if (!state->focused)
        go_to_last_hit(pane);
}

static void take_reading(struct timeline_pane *pane, const struct view_state *state, bool ok)
{
    put_back(pane);
    pane->timeline = pane->reading;
    pane->slot = pane->reading_slot;
    pane->reading = (struct timeline){0};
    pane->reading_slot = (struct cache_slot){0};
    session_close(pane->shown);
    pane->shown = session_hold(pane->session);
    if (!pane->ready)
        place_cursor(pane, state);
    pane->ready = ok;
    timeline_pane_move(pane, 0, 0, pane->marked);
}

void timeline_pane_update(struct timeline_pane *pane, const struct terminal *terminal,
                          struct view_state *state, struct session *newest)
{
    if (job_collect(&pane->job))
        take_reading(pane, state, pane->job.ok);
    char *cache_key = timeline_pane_is_shown(state->view) ? cache_key_of(state) : NULL;
    if (!cache_key || !pane->cache_key || strcmp(cache_key, pane->cache_key) != 0) {
        timeline_pane_free(pane);
        pane->cache_key = cache_key;
        filter_append(&pane->filter, &state->filter);
    } else {
        free(cache_key);
    }
    if (pane->ready) {
        state->cursor = pane->lane;
        state->scroll = pane->bucket;
        state->focused = true;
    }
    /* A newer store would move the buckets under a range that is being chosen. */
    if (!pane->cache_key || pane->job.busy || pane->session == newest || pane->marked)
        return;
    session_close(pane->session);
    pane->session = session_hold(newest);
    pane->lane_column = state->view->lane;
    pane->left = pane->lane_column == COLUMN_CPU ? 9 : COLS < 120 ? 18 : 26;
    pane->most_buckets = (size_t)MAX(COLS - pane->left - 1, 2);
    struct timeline *cached = cache_take(pane->cache, newest, pane->cache_key, &pane->reading_slot);
    if (!cached) {
        job_start(&pane->job, terminal, read_timeline, pane);
        return;
    }
    pane->reading = *cached;
    free(cached);
    take_reading(pane, state, true);
}

static size_t step(size_t from, int64_t by, size_t count)
{
    return (size_t)MAX(MIN((int64_t)from + by, (int64_t)count - 1), 0);
}

void timeline_pane_move(struct timeline_pane *pane, int64_t lanes, int64_t buckets, bool extend)
{
    if (extend && !pane->marked)
        timeline_pane_mark(pane);
    pane->lane = step(pane->lane, lanes, pane->timeline.lanes.count);
    pane->bucket = step(pane->bucket, buckets, pane->timeline.buckets);
    pane->mark = step(pane->marked ? pane->mark : pane->bucket, 0, pane->timeline.buckets);
}

void timeline_pane_mark(struct timeline_pane *pane)
{
    pane->marked = !pane->marked;
    pane->mark = pane->bucket;
}

bool timeline_pane_select(const struct timeline_pane *pane, const struct view_state *state,
                          struct filter *filter)
{
    const struct timeline *timeline = &pane->timeline;
    if (!pane->ready || !timeline->lanes.count)
        return false;
    filter_append(filter, &state->filter);
    drill_time(timeline->start + MIN(pane->mark, pane->bucket) * timeline->interval,
               timeline->start + (MAX(pane->mark, pane->bucket) + 1) * timeline->interval - 1, filter);
    return true;
}

struct timeline_cell timeline_pane_sum(const struct timeline_pane *pane)
{
    struct timeline_cell sum = {0};
    for (size_t bucket = MIN(pane->mark, pane->bucket); bucket <= MAX(pane->mark, pane->bucket); bucket++) {
        const struct timeline_cell *cell = timeline_at(&pane->timeline, pane->lane, bucket);
        sum.samples += cell->samples;
        sum.latency.total += cell->latency.total;
        sum.latency.count += cell->latency.count;
        sum.gap |= cell->gap;
        sum.running_ns += cell->running_ns;
        sum.waiting_ns += cell->waiting_ns;
        sum.blocked_ns += cell->blocked_ns;
    }
    return sum;
}

bool timeline_pane_select_off_cpu(const struct timeline_pane *pane, const struct view_state *state,
                                  struct filter *filter)
{
    if (!pane->ready || !pane->timeline.lanes.count)
        return false;
    struct timeline_cell sum = timeline_pane_sum(pane);
    if (!sum.blocked_ns && !sum.waiting_ns)
        return false;
    const struct timeline_cell *cell = timeline_at(&pane->timeline, pane->lane, pane->bucket);
    uint64_t tid = (uint64_t)pane->timeline.lanes.at[pane->lane].id;
    timeline_pane_select(pane, state, filter);
    if (!pane->marked && cell->longest_ns > pane->timeline.interval / 2)
        drill_time(cell->longest_at, cell->longest_at + cell->longest_ns - 1, filter);
    filter_remove(filter, COLUMN_TID);
    filter_remove(filter, COLUMN_EVENT);
    filter_add_range(filter, COLUMN_TID, IS, tid, tid, false);
    filter_add_name(filter, COLUMN_EVENT, OFF_CPU_EVENT, false);
    return true;
}

static int64_t buckets_to(const struct timeline_pane *pane, int x)
{
    return x - pane->left - (int64_t)pane->bucket;
}

bool timeline_pane_press(struct timeline_pane *pane, const struct screen_map *map, struct keypress press)
{
    int line = press.y - map->table_top; /* -1 is the ruler */
    pane->dragging = line >= -1 && line < map->table_height && press.x >= pane->left;
    if (pane->dragging) {
        pane->marked = false;
        timeline_pane_move(pane, line < 0 ? 0 : (int64_t)pane->top + line - (int64_t)pane->lane,
                           buckets_to(pane, press.x), false);
    }
    return pane->dragging;
}

bool timeline_pane_release(struct timeline_pane *pane, struct keypress press)
{
    bool chosen = pane->dragging && buckets_to(pane, press.x);
    if (chosen)
        timeline_pane_move(pane, 0, buckets_to(pane, press.x), true);
    pane->dragging = false;
    return chosen;
}
