/* How long each thread was running, waiting for a CPU and blocked. */
#pragma once

#include "decode/os/progress.h"
#include "store/query/filter.h"
#include "store/query/session.h"

struct thread_interval {
    int64_t pid, tid; /* or ABSENT */
    enum thread_activity state;
    uint64_t start, length; /* which is not 0 */
};

typedef void thread_interval_sink(void *context, const struct thread_interval *interval);

/* Gives the sink, on the calling thread and in no set order, each interval of the threads and times that the
 * filter chooses. Its terms on anything else, such as code or events, do not apply. */
bool thread_states_scan(struct session *session, const struct filter *filter, thread_interval_sink *sink,
                        void *context, struct progress *progress, struct error *error);

/* The nanoseconds of the interval that lie in a bucket. Buckets are `width` long, and count from time 0. */
static inline uint64_t thread_interval_share(const struct thread_interval *interval, uint64_t bucket,
                                             uint64_t width)
{
    uint64_t from = MAX(interval->start, bucket * width), left = interval->start + interval->length - from;
    return MIN(left, width - (from - bucket * width));
}
