#include "ui/commands/timeline_keys.h"

#include "store/views/views.h"

void timeline_extend_left(struct explorer *explorer)
{
    timeline_pane_move(&explorer->timeline_pane, 0, -1, true);
}

void timeline_extend_right(struct explorer *explorer)
{
    timeline_pane_move(&explorer->timeline_pane, 0, 1, true);
}

void timeline_mark_range(struct explorer *explorer)
{
    timeline_pane_mark(&explorer->timeline_pane);
}

void timeline_apply_range(struct explorer *explorer)
{
    struct filter filter = {0};
    if (!timeline_pane_select(&explorer->timeline_pane, &explorer->navigation.current, &filter))
        return;
    navigation_push(&explorer->navigation);
    navigation_filter(&explorer->navigation, filter);
    message_set(&explorer->message, STYLE_NOTICE,
                "Every view now shows only this time. Esc goes back; x clears the filter.");
}

void timeline_toggle_lanes(struct explorer *explorer)
{
    navigation_show(&explorer->navigation, explorer->navigation.current.view->other_lanes, NULL);
}

void timeline_next_mode(struct explorer *explorer)
{
    struct timeline_pane *pane = &explorer->timeline_pane;
    if (timeline_pane_shows_states(pane))
        pane->mode = TIMELINE_SAMPLES;
    else if (pane->mode != TIMELINE_LATENCY && store_has(explorer->session->store, FIELD_TOTAL_LAT))
        pane->mode = TIMELINE_LATENCY;
    else if (pane->mode == TIMELINE_LATENCY || pane->timeline.has_states)
        pane->mode = TIMELINE_STATES;
    else
        message_set(&explorer->message, STYLE_WARNING, "These samples have no latencies.");
}

void timeline_open_off_cpu(struct explorer *explorer)
{
    struct navigation *navigation = &explorer->navigation;
    struct filter filter = {0};
    if (!timeline_pane_select_off_cpu(&explorer->timeline_pane, &navigation->current, &filter)) {
        message_set(&explorer->message, STYLE_WARNING, "%s",
                    explorer->timeline_pane.timeline.has_states ? "The thread did not leave the CPU here."
                    : store_has(explorer->session->store, FIELD_STATE)
                        ? "Time off the CPU belongs to threads: t shows them."
                        : "The capture has no time off the CPU. Record with --off-cpu.");
        return;
    }
    navigation_push(navigation);
    navigation_go(navigation, &(struct query){&flame_view, .filter = &filter});
    navigation->current.flame.metric = PATH_BY_WEIGHT;
    filter_free(&filter);
}

/* Zooming in on a cell in which the thread did nothing would show nothing more. */
void timeline_enter(struct explorer *explorer)
{
    const struct timeline_pane *pane = &explorer->timeline_pane;
    if (pane->ready && pane->timeline.lanes.count && !pane->marked && timeline_pane_shows_states(pane) &&
        timeline_pane_is_off_cpu(timeline_at(&pane->timeline, pane->lane, pane->bucket)))
        timeline_open_off_cpu(explorer);
    else
        timeline_apply_range(explorer);
}
