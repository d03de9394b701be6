#include "ui/panes/flame_pane.h"

#include "decode/base/text.h"
#include "store/views/views.h"

bool flame_pane_is_shown(const struct view *view)
{
    return view == &flame_view;
}

static void stop_reading(struct flame_pane *pane)
{
    job_cancel(&pane->job);
    flame_graph_free(&pane->reading);
    cache_put(&pane->reading_slot, (struct cache_item){0});
    filter_free(&pane->request.filter);
    flame_position_free(&pane->request.position);
    session_close(pane->request.session);
    pane->request.session = NULL;
}

static void release(void *graph)
{
    flame_graph_free(graph);
    free(graph);
}

/* It goes under the key that it was read for, whatever it has been zoomed to since. */
static void put_back(struct flame_pane *pane)
{
    struct flame_graph *graph = &pane->graph;
    size_t bytes = graph->tree.nodes.capacity * sizeof *graph->tree.nodes.at +
                   graph->frames.capacity * sizeof *graph->frames.at +
                   (graph->sought ? graph->tree.frames->functions.count : 0);
    struct cache_item item = {
        pane->ready ? alloc_copy(graph, 1, sizeof *graph) : NULL, release, {.memory = sizeof *graph + bytes}};
    if (!pane->ready)
        flame_graph_free(graph);
    cache_put(&pane->slot, item);
    *graph = (struct flame_graph){0};
}

void flame_pane_free(struct flame_pane *pane)
{
    stop_reading(pane);
    put_back(pane);
    free(pane->cache_key);
    *pane = (struct flame_pane){.cache = pane->cache};
}

static bool read_graph(void *data, struct progress *progress, struct error *error)
{
    struct flame_pane *pane = data;
    return flame_graph_read(&pane->reading, pane->request.session, &pane->request.filter,
                            &pane->request.position, progress, error);
}

/* Without the zoom it is the beginning of the whole key. */
static char *cache_key_of(const struct view_state *state, bool with_zoom)
{
    const struct flame_position *position = &state->flame;
    struct buffer key = {0};
    buffer_text(&key, "flame ");
    filter_write(&state->filter, &key);
    buffer_format(&key, "\n%d %d %s\n", position->inverted, (int)position->metric,
                  position->search ? position->search : "");
    for (size_t i = 0; with_zoom && i < flame_position_base(position); i++)
        buffer_format(&key, "%s\n%s\n", position->path.at[i].label, position->path.at[i].path);
    return buffer_take(&key);
}

static bool was_asked(const struct flame_pane *pane, const struct view_state *state)
{
    char *key = cache_key_of(state, true);
    bool same = pane->cache_key && strcmp(pane->cache_key, key) == 0;
    free(key);
    return same;
}

bool flame_pane_is_settled(const struct flame_pane *pane, const struct view_state *state)
{
    return was_asked(pane, state) && (pane->ready || !pane->job.busy);
}

void flame_pane_find(const struct flame_pane *pane, struct flame_position *position, size_t from,
                     bool backwards, struct message *message)
{
    const struct flame_graph *graph = &pane->graph;
    size_t match = flame_graph_next_match(graph, from, backwards);
    if (match)
        flame_graph_select(graph, match, position);
    else if (path_sums_metric(&graph->tree.found, graph->metric) && !graph->base)
        message_set(message, STYLE_WARNING, "The frames that contain \"%s\" are too narrow to show.",
                    position->search);
    else
        message_set(message, STYLE_WARNING, "No frame%s contains \"%s\".",
                    graph->base ? " within the zoom" : "", position->search);
}

/* The frames that nearly every path begins with say little. */
static size_t first_fork(const struct flame_graph *graph)
{
    const struct flame_frame *frames = graph->frames.at;
    size_t frame = 0;
    while (frames[frame].children &&
           frames[frames[frame].first_child].width >= frames[0].width - frames[0].width / 10)
        frame = frames[frame].first_child;
    return frame || !frames[0].children ? frame : frames[0].first_child;
}

static void place_selection(struct flame_pane *pane, struct flame_position *position, struct message *message)
{
    const struct flame_graph *graph = &pane->graph;
    if (graph->base < flame_position_base(position))
        flame_position_cut(position, graph->base);
    if (!position->placed) {
        size_t focus = position->focus ? flame_graph_widest(graph, position->focus) : 0;
        flame_graph_select(graph, focus ? focus : first_fork(graph), position);
        position->top = position->depth - MIN(position->depth, focus ? (size_t)LINES / 4 : 2);
        position->placed = true;
    }
    position->depth = flame_graph_depth(graph, flame_pane_selected(pane, position));
    if (pane->finding && position->search)
        flame_pane_find(pane, position, 0, false, message);
    pane->finding = false;
}

/* Most zooms need nothing but what has been read. */
static void follow_zoom(struct flame_pane *pane, const struct view_state *state)
{
    char *key = cache_key_of(state, false);
    if (pane->ready && text_starts_with(pane->cache_key, key) &&
        flame_graph_zoom(&pane->graph, &state->flame)) {
        if (pane->job.busy) /* it is reading a newer store, for the zoom that was */
            stop_reading(pane);
        free(pane->cache_key);
        pane->cache_key = cache_key_of(state, true);
    }
    free(key);
}

static void take_reading(struct flame_pane *pane, struct view_state *state, bool ok, struct message *message)
{
    put_back(pane);
    pane->graph = pane->reading;
    pane->slot = pane->reading_slot;
    pane->reading = (struct flame_graph){0};
    pane->reading_slot = (struct cache_slot){0};
    pane->ready = ok;
    if (flame_pane_has_frames(pane))
        place_selection(pane, &state->flame, message);
}

/* False if the graph has to be read. */
static bool take_from_cache(struct flame_pane *pane, const struct view_state *state)
{
    struct flame_graph *cached =
        cache_take(pane->cache, pane->request.session, pane->cache_key, &pane->reading_slot);
    if (cached && cached->base != cached->tree_base && !flame_graph_zoom(cached, &state->flame)) {
        release(cached);
        return false;
    }
    if (cached)
        pane->reading = *cached;
    free(cached);
    return pane->reading.session;
}

void flame_pane_update(struct flame_pane *pane, const struct terminal *terminal, struct view_state *state,
                       struct session *newest, struct message *message)
{
    if (!flame_pane_is_shown(state->view)) {
        flame_pane_free(pane);
        return;
    }
    if (was_asked(pane, state) && job_collect(&pane->job))
        take_reading(pane, state, pane->job.ok, message);
    if (!was_asked(pane, state))
        follow_zoom(pane, state);
    bool same = was_asked(pane, state);
    if (same && (pane->job.busy || pane->request.session == newest))
        return;
    stop_reading(pane);
    if (!same || !pane->ready)
        put_back(pane);
    pane->ready &= same;
    free(pane->cache_key);
    pane->cache_key = cache_key_of(state, true);
    pane->request =
        (struct flame_request){session_hold(newest), .position = flame_position_copy(&state->flame)};
    filter_append(&pane->request.filter, &state->filter);
    if (take_from_cache(pane, state))
        take_reading(pane, state, true, message);
    else
        job_start(&pane->job, terminal, read_graph, pane);
}
