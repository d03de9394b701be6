/* The timeline views as a heat map, a lane for each CPU or thread, on which a range of time is chosen. It is
 * drawn instead of the table. */
#pragma once

#include "store/cache/cache.h"
#include "store/views/timeline.h"
#include "ui/model/view_state.h"
#include "ui/panes/screen_map.h"
#include "ui/term/job.h"

/* What the cells show. */
enum timeline_mode {
    TIMELINE_STATES, /* or samples, where there are none */
    TIMELINE_SAMPLES,
    TIMELINE_LATENCY,
};

struct timeline_pane {
    struct cache *cache; /* the owner sets it */
    struct cache_slot reading_slot, slot;
    struct job job;
    struct session *session, *shown; /* held: the stores of `reading` and of `timeline` */
    struct filter filter;
    enum column lane_column;
    size_t most_buckets;
    struct timeline reading, timeline;
    char *cache_key; /* the view, the width and the filter, as text */
    bool ready;
    enum timeline_mode mode;
    int left; /* cells before the first bucket */
    size_t lane, top, bucket, mark;
    bool marked, dragging; /* without a range, the mark is at the cursor */
};

bool timeline_pane_is_shown(const struct view *view);
/* Starts or takes in the reading. */
void timeline_pane_update(struct timeline_pane *pane, const struct terminal *terminal,
                          struct view_state *state, struct session *newest);
/* Whether the timeline of this state has been read, or has failed. */
bool timeline_pane_is_settled(const struct timeline_pane *pane, const struct view_state *state);
void timeline_pane_free(struct timeline_pane *pane);
/* Draws the lanes in the map's table area, and `detail_height` lines about the cursor under them. */
void timeline_pane_draw(struct timeline_pane *pane, const struct terminal *terminal,
                        const struct screen_map *map, bool wall_clock, int detail_height);

/* With `extend`, the range grows from where the cursor was. */
void timeline_pane_move(struct timeline_pane *pane, int64_t lanes, int64_t buckets, bool extend);
/* Starts a range at the cursor, or drops the one that was started. */
void timeline_pane_mark(struct timeline_pane *pane);
/* Appends the state's filter, narrowed to the range or else to the cursor's bucket. False if nothing is
 * drawn. */
bool timeline_pane_select(const struct timeline_pane *pane, const struct view_state *state,
                          struct filter *filter);
/* The same, narrowed to the thread's time off the CPU in the range, or else in the stretch under the cursor.
 * False if it has none there. */
bool timeline_pane_select_off_cpu(const struct timeline_pane *pane, const struct view_state *state,
                                  struct filter *filter);
/* The sums of the cursor's lane over the range, or else its cell. There must be lanes. */
struct timeline_cell timeline_pane_sum(const struct timeline_pane *pane);
/* The bucket of a trigger's hit; SIZE_MAX if it is outside the chart. */
size_t timeline_pane_bucket_of_hit(const struct timeline_pane *pane, const struct trigger_hit *hit);
/* Starts a drag. False if the press is not on the lanes or the ruler. */
bool timeline_pane_press(struct timeline_pane *pane, const struct screen_map *map, struct keypress press);
/* Ends a drag. True if that chose a range. */
bool timeline_pane_release(struct timeline_pane *pane, struct keypress press);

static inline bool timeline_pane_shows_states(const struct timeline_pane *pane)
{
    return pane->mode == TIMELINE_STATES && pane->timeline.has_states;
}

/* Whether a cell is drawn as time off the CPU, with too little running for the lowest bar. */
static inline bool timeline_pane_is_off_cpu(const struct timeline_cell *cell)
{
    uint64_t off = cell->blocked_ns + cell->waiting_ns;
    return off && (16 * cell->running_ns < off || cell->waiting_ns > MAX(cell->running_ns, cell->blocked_ns));
}
