/* One trace unit's bytes, through OpenCSD, into samples. */
#pragma once

#include "decode/coresight/opencsd.h"
#include "decode/coresight/opencsd_guard.h"
#include "decode/coresight/slices.h"
#include "decode/itrace/flow.h"

/* Set `flow` and zero the rest. It must not move. */
struct etm_stream {
    struct flow *flow;
    struct etm_decoder opencsd;
    bool running;
    const struct tracer *tracer;
    struct flow_source source;
    struct call_track calls;
    VEC(struct executed_range) parts; /* of one range */

    struct etm_progress {
        struct flow_context context;
        int32_t named_tid; /* by the last context packet */
        struct etm_guard guard;
        bool in_exception; /* no code has been traced since one was taken */
        bool broken;       /* nothing that the decoder says can be trusted until it is reset */

        /* A range that ends in a taken branch waits to learn where that went. */
        bool holding;
        struct executed_range held;
        struct flow_context held_context;

        /* With a return stack, the trace leaves out addresses that the decoder may not really know. */
        bool needs_address, has_address, blind, missed_calls;
        unsigned known_returns;
    } now;
};

/* Fails if OpenCSD cannot decode the unit, or the sink does. */
bool etm_stream_take(struct etm_stream *stream, const struct slice_part *part, const struct tracer *tracer);
/* Ends the AUX span. */
void etm_stream_stop(struct etm_stream *stream);
void etm_stream_free(struct etm_stream *stream);

/* For that, in ranges.c. */
void etm_take_range(struct etm_stream *stream, const ocsd_generic_trace_elem *element);
/* Gives up the held range. `target` is NULL if the trace does not say. */
void etm_release(struct etm_stream *stream, const uint64_t *target);

static inline bool etm_has_return_stack(const struct etm_stream *stream)
{
    return stream->opencsd.setup.kind != TRACER_ETM3 && (stream->opencsd.setup.config & CONFIG_RETURN_STACK);
}
