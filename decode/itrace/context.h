/* Who was running, where and when, at a point in one CPU's or thread's instruction trace. */
#pragma once

#include "decode/capture/capture.h"

enum {
    LEVEL_UNKNOWN = 4
};

struct flow_context {
    uint32_t origin, snapshot;
    int32_t tid;
    bool by_context;      /* the trace itself named the thread */
    bool timed;           /* `from` is the trace's last timestamp, and so nearly the time */
    uint8_t level;        /* of privilege, or LEVEL_UNKNOWN */
    uint32_t stamp_field; /* 1 << FIELD_TIME or FIELD_TICKS, or 0 */
    uint64_t stamp;
    uint64_t from, until;       /* on the clock of the records */
    const struct aux_span *run; /* whose owner was last looked up */
    int32_t run_owner;
    bool of_thread;  /* the ring follows one thread, and so is in that thread's order */
    bool of_one_run; /* `until` is when the thread's own run ended */
};

/* Where a stretch of trace comes from. */
struct flow_source {
    const struct ring *ring;
    const struct chunk *chunk;
    const struct aux_span *aux_span; /* NULL if no AUX record covers it */
    int32_t cpu;                     /* that ran the code, which need not be the ring's; or -1 */
};

/* Takes the snapshot and the bounds of time from a new source. A timestamp stays in force. */
void context_enter(struct flow_context *context, const struct capture *capture,
                   const struct flow_source *source);
/* `convertible` if the ticks are of the capture's clock. */
void context_set_ticks(struct flow_context *context, const struct capture *capture, uint64_t ticks,
                       bool convertible);
/* The thread as the records have it: the ring's own, or that of the CPU's schedule or of the AUX record. */
int32_t context_find_thread(struct flow_context *context, const struct capture *capture,
                            const struct flow_source *source);
