/* The captures of a diff, and the sums of groups of samples in each. */
#pragma once

#include "store/diff/noise.h"
#include "store/table/rows.h"

/* One capture, under its side's filter. */
struct run {
    size_t side;
    struct session *session;
    struct filter filter; /* with names and snapshots as this capture has them */
};

/* Those of the side before come first. It borrows the table's sessions. */
struct runs {
    struct run at[SIDES * DIFF_RUNS_LIMIT];
    size_t count, of_side[SIDES];
};

/* Of a group of samples in one run. */
struct run_sums {
    struct sum weight, latency;
    double squares; /* of latencies */
    bool saturated, sampled;
};

/* Free them even if this fails. */
bool runs_open(struct runs *runs, struct execution *execution, struct error *error);
void runs_free(struct runs *runs);
/* The name of a run's capture, not escaped. */
const char *run_name(const struct run *run);
struct run_sums run_sums_of(const struct aggregate *aggregate);
void run_sums_add(struct run_sums *sums, const struct run_sums *more);
/* Adds up one side of `by_run`. */
struct run_sums runs_pool(const struct runs *runs, const struct run_sums *by_run, size_t side);

static inline const struct run *runs_first(const struct runs *runs, size_t side)
{
    return &runs->at[side == AFTER ? runs->of_side[BEFORE] : 0];
}

/* 0 if `whole` is. */
static inline double ratio_of(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

static inline double sum_mean(struct sum sum)
{
    return ratio_of((double)sum.total, (double)sum.count);
}
