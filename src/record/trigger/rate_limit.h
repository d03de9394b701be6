/* Which hits get a snapshot: a token bucket, run on the hits' own times, so that the answer does not depend
 * on how soon they are read. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    RATE_LIMIT_BURST = 10
};

/* Start with `interval`, and the rest zeroed. */
struct rate_limit {
    uint64_t interval; /* nanoseconds between snapshots; 0 for a second, with a burst allowed */
    uint64_t full_at;  /* when the bucket will be full again */
    size_t admitted;
    struct {
        uint64_t time, tid;
    } latest[RATE_LIMIT_BURST];
};

bool rate_limit_admits(struct rate_limit *limit, uint64_t time, uint64_t tid);
