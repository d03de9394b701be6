/* Hands the bytes of each trace ID in a decode unit to a stream of its own. */
#include "decoders.h"
#ifdef HAVE_OPENCSD

#include "decode/coresight/coresight.h"
#include "decode/coresight/etm_stream.h"

enum {
    WINDOW_BYTES = 64 * 1024
};

struct streams {
    struct flow *flow;
    struct etm_stream by_slot[TRACE_IDS];
};

static bool take_part(void *context, const struct slice_part *part)
{
    struct streams *streams = context;
    struct flow *flow = streams->flow;
    struct tracers *tracers = flow->decoder->capture->hardware;
    flow_mute(flow, part->repeated);
    bool counted = !part->repeated && flow->decoder->sink;
    if (part->slot && !part->tracer) {
        flow->counts->unknown_id_bytes += part->size;
        tracers->unknown_ids[part->slot] = true;
        return true;
    }
    if (part->tracer && counted)
        part->tracer->bytes += part->size;
    /* A thread's own trace, from a CPU that no record names, is read as the first CPU's would be. */
    struct etm_stream *stream = &streams->by_slot[part->slot];
    stream->flow = flow;
    return etm_stream_take(stream, part, part->tracer ? part->tracer : tracers->all.at);
}

static void stop_all(void *context)
{
    struct streams *streams = context;
    for (size_t slot = 0; slot < TRACE_IDS; slot++)
        etm_stream_stop(&streams->by_slot[slot]);
}

static uint64_t repeated_bytes(const struct ring *ring, const struct decode_unit *unit)
{
    uint64_t bytes = 0;
    for (size_t i = unit->skip > 0; i < unit->count; i++)
        bytes += ring->chunks.at[unit->first + i].repeated;
    return bytes;
}

bool coresight_samples_decode(struct decoder *decoder, const struct decode_unit *unit, struct error *error)
{
    /* New decoders for each decode unit: a reset leaves state behind, and results must not depend on which
     * decode units a thread had before. */
    struct streams *streams = alloc_zeroed(1, sizeof *streams);
    streams->flow = decoder->format_state;
    flow_begin(streams->flow, error);
    struct slice_reader reader = {decoder->capture, WINDOW_BYTES, streams, take_part, .restart = stop_all};
    bool ok = slices_read(&reader, unit, error);
    for (size_t slot = 0; slot < TRACE_IDS; slot++)
        etm_stream_free(&streams->by_slot[slot]);
    ok = ok && !streams->flow->failed;
    free(streams);
    decoder->counts.trace_bytes = unit->bytes;
    decoder->counts.unsynced_bytes += reader.unowned;
    decoder->counts.duplicates = repeated_bytes(&decoder->capture->rings.all.at[unit->ring], unit);
    return ok;
}

#endif
