/* All the samples of each event in each run: what they cost, and whether that can be compared. */
#pragma once

#include "store/diff/runs.h"

struct event_total {
    struct run_sums sums[SIDES * DIFF_RUNS_LIMIT];
    const char *events[SIDES * DIFF_RUNS_LIMIT]; /* its name in each run, or NULL */
    bool recorded[SIDES]; /* the side has the event, whatever the filter leaves of it */

    /* What totals_settle decides. */
    double scales[SIDES * DIFF_RUNS_LIMIT]; /* what a weight of 1 stands for; 1 unless `is_scaled` */
    struct run_sums pooled[SIDES];
    const char *unit;
    bool is_scaled;     /* costs are known */
    bool is_comparable; /* so is their change */
    bool has_same_kind; /* both sides sampled the same operations, so their shares mean the same */
    bool by_latency;    /* its cost is cycles of latency, not weight */
    bool is_exact;      /* nothing was left to sampling */
    bool is_off_cpu;
    bool has_failed; /* the gate */
    struct estimate costs[SIDES];
};

/* Zeroed, it is empty. */
struct event_totals {
    const struct runs *runs;
    uint32_t *numbers[SIDES * DIFF_RUNS_LIMIT]; /* of each run's events among those of all */
    struct event_total **by_event; /* by that number plus one; the first if the event is no key */
    size_t count;
    bool is_key;
};

/* `is_key` says whether events are kept apart. Free the totals even if this fails. */
bool totals_begin(struct event_totals *totals, const struct runs *runs, bool is_key,
                  struct progress *progress, struct error *error);
/* Adds a group, whose `event` is NULL or points to the run's own cell. Returns its place in `by_event`. */
size_t totals_add(struct event_totals *totals, size_t run, const uint64_t *event,
                  const struct run_sums *sums);
/* Call once all groups are in. Fills in the table's summary, with the gate's verdict, and adds notes. */
void totals_settle(struct event_totals *totals, struct execution *execution);
/* All three steps, for a diff whose rows are not groups of samples. */
bool totals_read(struct event_totals *totals, const struct runs *runs, struct execution *execution,
                 struct error *error);
void totals_free(struct event_totals *totals);

/* A group's weight, or else its cycles of latency, scaled by each run's period. */
void total_estimate(const struct runs *runs, const struct event_total *total, const struct run_sums *by_run,
                    bool of_latency, struct estimate sides[SIDES]);
