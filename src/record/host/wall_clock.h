/* Relates the clock of perf's records to the time of day and to CLOCK_MONOTONIC. That clock has no clockid,
 * and asking for another with use_clockid would part the records from the timestamps in trace. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* One moment, in nanoseconds on each clock. Zeroed, it is not known. */
struct wall_clock_moment {
    uint64_t since_1970, own, monotonic;
};

/* Leaves the moment alone on failure. It needs two pages of the limit on locked memory while it runs. */
bool wall_clock_measure(struct wall_clock_moment *moment);
