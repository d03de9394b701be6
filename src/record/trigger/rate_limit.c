#include "record/trigger/rate_limit.h"

#include "decode/base/alloc.h"

enum {
    USUAL_INTERVAL = 1000000000,
    THREAD_INTERVAL = 10000000, /* or a loop would spend the burst on snapshots that hold nothing */
};

bool rate_limit_admits(struct rate_limit *limit, uint64_t time, uint64_t tid)
{
    uint64_t interval = limit->interval ? limit->interval : USUAL_INTERVAL,
             credit = limit->interval ? 0 : (RATE_LIMIT_BURST - 1) * interval;
    if (time + credit < limit->full_at)
        return false;
    for (size_t i = 0; !limit->interval && i < MIN(limit->admitted, RATE_LIMIT_BURST); i++)
        if (limit->latest[i].tid == tid && time < limit->latest[i].time + THREAD_INTERVAL)
            return false;
    limit->full_at = MAX(limit->full_at, time) + interval;
    size_t place = limit->admitted++ % RATE_LIMIT_BURST;
    limit->latest[place].time = time;
    limit->latest[place].tid = tid;
    return true;
}
