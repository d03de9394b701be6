/* Samples grouped by time. The explorer draws these as a chart; see timeline.h. */
#include "store/views/definition.h"

#include "store/table/notes.h"
#include "store/views/thread_rows.h"
#include "store/views/timeline.h"

#define NO_TIMES "The capture has no times. Record per CPU; for SPE, with ts_enable=1."

static bool produce(struct execution *execution, struct error *error)
{
    struct table *table = execution->table;
    if (table_find_sample_column(table, COLUMN_EVENT) == TABLE_COLUMNS &&
        timeline_skip_members(table->session, &table->filter))
        notes_say(table, "Only the samples of the group's leader are counted; filter on event for another.");
    return (table->view->lane == COLUMN_TID ? thread_rows_produce : group_rows_produce)(execution, error);
}

const struct view timeline_view = {
    .name = "timeline",
    .title = "Timeline",
    .help = "a stretch of time on a CPU",
    .key = '9',
    .produce = produce,
    .keys = "time_bucket,cpu",
    .only = "time_ns!=none",
    .columns = "start_ns,cpu,samples,mean_lat" CAVEAT_COLUMNS,
    .screen = "start_ns,cpu,samples,mean_lat",
    .sort = "start_ns",
    .drill = &profile_view,
    .empty = NO_TIMES,
    .has_measures = true,
    .groups_by_event = true,
    .mixes_events = true,
    .pane = VIEW_PANE_TIMELINE,
    .lane = COLUMN_CPU,
    .other_lanes = &thread_timeline_view,
};

const struct view thread_timeline_view = {
    .name = "thread-timeline",
    .title = "Timeline by thread",
    .help = "a stretch of time in a thread",
    .produce = produce,
    .keys = "time_bucket,tid,pid",
    .headings = thread_rows_headings,
    .only = "time_ns!=none",
    .columns = "start_ns,pid,tid,samples,mean_lat" CAVEAT_COLUMNS,
    .later_columns = "running_ns,waiting_ns,blocked_ns",
    .screen = "start_ns,pid,tid,samples,mean_lat,running_ns,waiting_ns,blocked_ns",
    .sort = "start_ns",
    .drill = &profile_view,
    .empty = NO_TIMES,
    .has_measures = true,
    .groups_by_event = true,
    .mixes_events = true,
    .pane = VIEW_PANE_TIMELINE,
    .lane = COLUMN_TID,
    .other_lanes = &timeline_view,
};
