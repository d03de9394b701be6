/* A flight recorder's samples of time off the CPU. A busy service makes far more stacks than can be kept, and
 * nearly all are of short waits. So when room runs out, old samples lose their callers, the short ones first,
 * and only then their place. Start with `attr` and `limit`, and the rest zeroed. */
#pragma once

#include "record/off_cpu/interval_record.h"

enum {
    KEPT_GENERATIONS = 4
};

struct kept_intervals {
    const struct perf_event_attr *attr;
    size_t limit; /* in bytes */

    /* Youngest first, and each in the order of the samples' ends. New samples are appended to the first. */
    struct generation {
        struct buffer records;
        size_t front;
    } generations[KEPT_GENERATIONS];
    uint64_t floor; /* they are whole from this time on */
};

/* Lets go of what ended by `horizon`, and of what passes the limit. */
void kept_intervals_trim(struct kept_intervals *kept, uint64_t horizon);
size_t kept_intervals_bytes(const struct kept_intervals *kept);
/* Appends them, without what lies before `floor`, and forgets them. */
void kept_intervals_write(struct kept_intervals *kept, uint64_t floor, struct buffer *out);
void kept_intervals_free(struct kept_intervals *kept);
