/* The flame view as a graph, drawn instead of the table: the root at the top, and under each frame those that
 * it calls. */
#pragma once

#include "store/cache/cache.h"
#include "ui/model/flame_graph.h"
#include "ui/model/view_state.h"
#include "ui/panes/screen_map.h"
#include "ui/term/job.h"
#include "ui/term/message.h"

struct flame_pane {
    struct cache *cache; /* the owner sets it */
    struct cache_slot reading_slot, slot;
    struct job job;
    struct flame_request {
        struct session *session; /* held */
        struct filter filter;
        struct flame_position position;
    } request;
    struct flame_graph reading, graph;
    char *cache_key;   /* the filter, zoom, search and metric of the request, as text */
    bool ready;        /* the graph answers that request, if perhaps from an older store */
    bool finding;      /* the widest match is to be selected once it does */
    size_t top, lines; /* the depths that were last drawn */
};

bool flame_pane_is_shown(const struct view *view);
/* Starts or takes in the reading, and keeps the state's position on a frame of the graph. */
void flame_pane_update(struct flame_pane *pane, const struct terminal *terminal, struct view_state *state,
                       struct session *newest, struct message *message);
/* Whether the graph of this state has been read, or has failed. */
bool flame_pane_is_settled(const struct flame_pane *pane, const struct view_state *state);
void flame_pane_free(struct flame_pane *pane);
/* Selects the next frame that matches the search, or says why there is none. */
void flame_pane_find(const struct flame_pane *pane, struct flame_position *position, size_t from,
                     bool backwards, struct message *message);

/* Draws the frames, of which there must be some, in the map's table area with a heading above. */
void flame_pane_draw(struct flame_pane *pane, const struct terminal *terminal, const struct screen_map *map,
                     struct flame_position *position);
/* The frame that was drawn at a click; SIZE_MAX if none was. */
size_t flame_pane_frame_at(const struct flame_pane *pane, const struct screen_map *map,
                           struct keypress press);

static inline bool flame_pane_has_frames(const struct flame_pane *pane)
{
    return pane->ready && pane->graph.frames.count;
}

static inline size_t flame_pane_selected(const struct flame_pane *pane, const struct flame_position *position)
{
    return flame_graph_find(&pane->graph, position, position->depth);
}
