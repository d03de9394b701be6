/* Call stacks for trace that is decoded in pieces, on many threads and in no order of time. A segment is
 * trace of one thread in one decode unit, up to where the thread may have moved to another CPU. The first
 * decoding logs each segment's steps, less the calls that return within it. Replaying those for each thread
 * in order of time gives the stack with which each segment begins, and the second decoding goes on from that.
 */
#pragma once

#include "decode/base/error.h"
#include "decode/itrace/context.h"
#include "decode/itrace/shadow_stack.h"

struct executed_range;
struct flow;

/* Ranges in a row that together leave the stack as it was. */
struct segment_step {
    struct arrival first;
    struct departure last;
};

struct segment {
    /* Segments of one sequence follow one another by `time`, and then by their place in the capture. It is a
     * tid; or where the trace cannot order a thread's segments, SEQUENCE_OF_ORIGIN and an origin. */
    uint64_t sequence, time;
    uint64_t from, until;      /* it began no later than the first, and ended no earlier than the second */
    uint32_t number, previous; /* in the decode unit, from 1: its own, and the last of its track or 0 */
    int32_t tid;
    uint32_t snapshot;
};

#define SEQUENCE_OF_ORIGIN (UINT64_C(1) << 32)

/* A CPU's trace from one loss to the next. In a loss, any thread may have run there. */
struct trace_stretch {
    uint32_t origin, snapshot;
    uint64_t from, until; /* as of a segment, if it has ranges */
    bool has_ranges, after_loss;
    bool has_losses; /* it stands for many stretches */
};

/* Between a decoder and the importer, for one decode unit. */
struct segment_exchange {
    bool logging; /* it is the first decoding, which calls the first two */
    uint32_t segments;
    bool (*log_step)(struct segment_exchange *exchange, const struct segment *segment,
                     const struct segment_step *step, struct error *error);
    void (*log_stretch)(struct segment_exchange *exchange, const struct trace_stretch *stretch);
    /* Replaces the stack, unless the segment goes on from the one before it in its track. */
    bool (*load)(struct segment_exchange *exchange, uint32_t segment, struct shadow_stack *stack,
                 bool *loaded, struct error *error);
};

/* The calls in one trace unit's part of a decode unit. Zero it, and set `origin`. */
struct call_track {
    uint32_t origin;
    struct segment segment;
    struct departure last;
    uint32_t pending; /* the discontinuity since the last range */
    struct shadow_stack stack;

    VEC(struct segment_step) steps;
    bool time_is_final;
    struct trace_stretch stretch;
    size_t stretches;
};

/* Zeroed, it is empty. */
struct frame_cache {
    struct cached_frame {
        uint64_t key;
        uint32_t frame;
    } slots[1 << 14];
};

/* Fails with the flow's error. */
bool call_track_take(struct call_track *track, struct flow *flow, const struct flow_context *context,
                     const struct executed_range *range);
/* The row of the innermost frame of the range last taken, or 0 if there is no room for it. */
uint32_t call_track_frame(struct call_track *track, struct flow *flow, uint32_t location);
void call_track_break(struct call_track *track, const struct flow *flow, enum discontinuity why);
/* At the end of the decode unit. It leaves the track zeroed, and may fail the flow. */
void call_track_end(struct call_track *track, struct flow *flow);
