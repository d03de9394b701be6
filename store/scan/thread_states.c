#include "store/scan/thread_states.h"

#include "store/scan/intervals.h"

static bool chooses_threads_or_times(enum column column)
{
    enum field field = column_at(column)->field;
    return column == COLUMN_CPU || column == COLUMN_TIME || column == COLUMN_WALL_TIME ||
           column == COLUMN_SNAPSHOT || (field == FIELD_TASK && column_at(column)->in_catalog);
}

static void take_block(struct scan *scan, thread_interval_sink *sink, void *context)
{
    const struct task *tasks = scan->session->store->catalog.tasks.at;
    struct vector times = scan_field(scan, FIELD_TIME);
    const uint64_t *rows = scan_field(scan, FIELD_TASK).values,
                   *states = scan_field(scan, FIELD_STATE).values,
                   *lengths = scan_field(scan, FIELD_WEIGHT).values;
    for (size_t i = 0; i < scan->count; i++) {
        if (!times.present[i] || lengths[i] > ~times.values[i] || states[i] > THREAD_RUNNING)
            continue;
        struct interval rest = {times.values[i], lengths[i]}, piece;
        while (intervals_next_piece(scan_allowed_times(scan), &rest, &piece))
            sink(context,
                 &(struct thread_interval){tasks[rows[i]].pid, tasks[rows[i]].tid,
                                           (enum thread_activity)states[i], piece.start, piece.length});
    }
}

bool thread_states_scan(struct session *session, const struct filter *filter, thread_interval_sink *sink,
                        void *context, struct progress *progress, struct error *error)
{
    struct filter narrowed = {0};
    VEC_EACH (term, filter->terms)
        if (chooses_threads_or_times(term->column))
            filter_append_term(&narrowed, term);
    struct scan_plan plan = {.filter = &narrowed, .with_running = true};
    struct block_cursor *cursor = scan_begin(session, &plan, progress, error);
    struct scan *scan;
    bool ok = cursor != NULL;
    while (ok && (ok = scan_next(cursor, INTERVAL_FIELDS | 1U << FIELD_TASK, &scan, error)) && scan) {
        take_block(scan, sink, context);
        ok = scan_check(scan, error) && progress_step(progress, 0, error);
    }
    scan_end(cursor);
    filter_free(&narrowed);
    return ok;
}
