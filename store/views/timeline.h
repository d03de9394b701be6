/* Samples over time as a chart: a lane for each CPU or thread, and a cell for each stretch of time. */
#pragma once

#include "store/aggregate/groups.h"

struct timeline_cell {
    uint64_t samples;
    struct sum latency;
    bool gap; /* trace was lost here */
    /* With `has_states`. What these lack of the interval is not known, or is outside the thread's life. */
    uint64_t running_ns, waiting_ns, blocked_ns;
    uint64_t longest_at,
        longest_ns; /* the off-CPU sample that covers most of the cell, as the filter clips it */
};

struct timeline_lane {
    int64_t id; /* a cpu or a tid, or ABSENT */
    uint64_t samples;
};

struct timeline_mark {
    uint64_t snapshot, start_ns;
};

/* Zeroed, it is empty. */
struct timeline {
    uint64_t start, interval, samples;
    size_t buckets;
    VEC(struct timeline_lane) lanes; /* CPUs in order; threads busiest first */
    size_t more_lanes;               /* that were left out */
    struct timeline_cell *cells;     /* lane by lane */
    VEC(struct timeline_mark) snapshots;
    bool has_states; /* the lanes are threads, and the capture has their time off the CPU */
};

/* With leader sampling, each sample of the leader comes with one of every member of its group. This narrows a
 * filter that has no term on the event, so that they count once. False if it is unchanged. */
bool timeline_skip_members(const struct session *session, struct filter *filter);
/* `lane` is COLUMN_CPU or COLUMN_TID. Free the timeline even if this fails. */
bool timeline_read(struct session *session, const struct filter *filter, enum column lane,
                   size_t most_buckets, struct timeline *timeline, struct progress *progress,
                   struct error *error);
void timeline_free(struct timeline *timeline);

static inline struct timeline_cell *timeline_at(const struct timeline *timeline, size_t lane, size_t bucket)
{
    return &timeline->cells[lane * timeline->buckets + bucket];
}
