#include "ui/commands/timeline_keys.h"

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

void timeline_toggle_latency(struct explorer *explorer)
{
    if (explorer->timeline_pane.by_latency || store_has(explorer->session->store, FIELD_TOTAL_LAT))
        explorer->timeline_pane.by_latency = !explorer->timeline_pane.by_latency;
    else
        message_set(&explorer->message, STYLE_WARNING, "These samples have no latencies.");
}
