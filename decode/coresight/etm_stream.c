#include "decoders.h"
#ifdef HAVE_OPENCSD

#include "decode/coresight/etm_stream.h"

/* A kernel without CONFIG_PID_IN_CONTEXTIDR leaves 0 there, and a container's records number threads
 * otherwise. Then the records know better, if they know at all. */
static void find_thread(struct etm_stream *stream)
{
    const struct capture *capture = stream->flow->decoder->capture;
    struct flow_context *context = &stream->now.context;
    int32_t named = stream->now.named_tid;
    if (named == 0 && context->level == 0)
        named = TID_UNKNOWN;
    bool described =
        named >= 0 && history_thread(&capture->history, named, context->until).state != HISTORY_NONE;
    int32_t recorded =
        described && named ? TID_UNKNOWN : context_find_thread(context, capture, &stream->source);
    context->by_context = named >= 0 && recorded < 0;
    context->tid = context->by_context ? named : recorded;
}

static void take_context(struct etm_stream *stream, const ocsd_pe_context *context)
{
    const struct tracer_setup *setup = &stream->opencsd.setup;
    bool in_vmid = setup->kind != TRACER_ETM3 && (setup->config & CONFIG_VMID);
    bool foreign = stream->flow->decoder->capture->recorder_flags & RECORDER_FOREIGN_TIDS;
    if (!foreign && (in_vmid ? context->vmid_valid : context->ctxt_id_valid))
        stream->now.named_tid = (int32_t)(in_vmid ? context->vmid : context->context_id);
    bool has_level = context->el_valid && (unsigned)context->exception_level < LEVEL_UNKNOWN;
    stream->now.context.level = has_level ? (uint8_t)context->exception_level : LEVEL_UNKNOWN;
    find_thread(stream);
}

static void take_timestamp(struct etm_stream *stream, uint64_t ticks)
{
    if (!ticks) /* no counter is connected */
        return;
    context_set_ticks(&stream->now.context, stream->flow->decoder->capture, ticks,
                      stream->tracer->counts_our_time);
    if (!stream->now.context.by_context)
        find_thread(stream);
}

static void take_gap(struct etm_stream *stream, const uint64_t *address, enum discontinuity why)
{
    struct etm_progress *now = &stream->now;
    bool doubtful = now->blind || (now->needs_address && !now->has_address && !now->known_returns);
    etm_release(stream, doubtful ? NULL : address);
    call_track_break(&stream->calls, stream->flow, why);
    if (address && !doubtful)
        flow_miss(stream->flow, flow_site(stream->flow, &now->context, *address).object);
    now->known_returns = 0;
    now->missed_calls |= address && etm_has_return_stack(stream);
    now->needs_address = now->has_address = false;
}

static void take_loss_of_sync(struct etm_stream *stream, unsync_info_t reason)
{
    take_gap(stream, NULL, reason == UNSYNC_BAD_PACKET ? TRACE_LOST : TRACE_PAUSED);
    stream->now.broken = reason == UNSYNC_BAD_PACKET;
    stream->flow->counts->bad_packets += stream->now.broken;
}

static ocsd_datapath_resp_t take_element(const void *context, ocsd_trc_index_t index, uint8_t id,
                                         const ocsd_generic_trace_elem *element)
{
    (void)index, (void)id;
    struct etm_stream *stream = (struct etm_stream *)context;
    switch (stream->now.broken ? OCSD_GEN_TRC_ELEM_UNKNOWN : element->elem_type) {
    case OCSD_GEN_TRC_ELEM_INSTR_RANGE: etm_take_range(stream, element); break;
    case OCSD_GEN_TRC_ELEM_PE_CONTEXT: take_context(stream, &element->context); break;
    case OCSD_GEN_TRC_ELEM_TIMESTAMP:
        if (stream->opencsd.setup.kind == TRACER_ETM3)
            take_timestamp(stream, element->timestamp);
        break;
    case OCSD_GEN_TRC_ELEM_ADDR_NACC: take_gap(stream, &element->st_addr, TRACE_SKIPPED); break;
    case OCSD_GEN_TRC_ELEM_NO_SYNC: take_loss_of_sync(stream, element->unsync_eot_info); break;
    case OCSD_GEN_TRC_ELEM_EXCEPTION: /* nothing has run since the branch, so it returns to the target */
        etm_release(stream, element->excep_ret_addr && !stream->now.blind ? &element->en_addr : NULL);
        stream->now.in_exception = true;
        break;
    case OCSD_GEN_TRC_ELEM_TRACE_ON: /* without an exception, an address filter has left code out */
        take_gap(stream, NULL, stream->now.in_exception ? TRACE_PAUSED : TRACE_SKIPPED);
        break;
    case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
    case OCSD_GEN_TRC_ELEM_ADDR_UNKNOWN: take_gap(stream, NULL, TRACE_SKIPPED); break;
    default: break;
    }
    return stream->now.broken || stream->flow->failed ? OCSD_RESP_FATAL_INVALID_DATA : OCSD_RESP_CONT;
}

static uint32_t read_code(const void *context, ocsd_vaddr_t address, ocsd_mem_space_acc_t space,
                          uint32_t size, uint8_t *into)
{
    (void)space;
    const struct etm_stream *stream = context;
    struct site site = flow_site(stream->flow, &stream->now.context, address);
    return (uint32_t)flow_read(stream->flow, site.object, site.offset, into,
                               site.more < size ? site.more + 1 : size);
}

static void lose_calls(struct etm_stream *stream)
{
    etm_release(stream, NULL);
    call_track_break(&stream->calls, stream->flow, TRACE_LOST);
}

/* A sink that wrapped round has lost the start of the AUX span, and one that stopped, what came after it. */
static void mark_edge_of_span(struct etm_stream *stream)
{
    const struct aux_span *span = stream->source.aux_span;
    bool whole =
        span && !(span->flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL | PERF_AUX_FLAG_COLLISION));
    call_track_break(&stream->calls, stream->flow, whole ? TRACE_PAUSED : TRACE_LOST);
}

/* Timestamps are taken here, since the element comes only after the code that follows it has been read. */
static void see_packet(const void *context, ocsd_datapath_op_t op, ocsd_trc_index_t index, const void *seen,
                       uint32_t size, const uint8_t *bytes)
{
    (void)index;
    struct etm_stream *stream = (struct etm_stream *)context;
    ocsd_etmv4_i_pkt *packet = (ocsd_etmv4_i_pkt *)seen;
    if (op != OCSD_OP_DATA || !packet || stream->opencsd.setup.kind == TRACER_ETM3)
        return;
    ocsd_etmv4_i_pkt_type type = packet->type;
    if (!stream->now.broken && !etm_guard_admit(&stream->now.guard, packet, stream->opencsd.setup.idr8)) {
        stream->flow->counts->bad_packets++;
        stream->now.broken = true;
    }
    if (stream->now.broken) {
        if (type != ETM4_PKT_I_ASYNC && type != ETM4_PKT_I_TRACE_INFO)
            packet->type = ETM4_PKT_I_RESERVED; /* at which the decoder gives up, once it is in sync */
        return;
    }
    if (type == ETM4_PKT_I_TIMESTAMP)
        take_timestamp(stream, packet->ts.timestamp);
    stream->now.has_address |= etm_is_address(type);
    if (type == ETM4_PKT_I_OVERFLOW)
        flow_overflow(stream->flow, &stream->now.context, &stream->source);
    uint64_t unsynced = 0;
    for (uint32_t i = 0; type == ETM4_PKT_I_NOTSYNC && i < size; i++)
        unsynced += bytes[i] && bytes[i] != ETM4_PKT_I_IGNORE; /* both are padding */
    stream->flow->counts->unsynced_bytes += unsynced;
    if (unsynced || type == ETM4_PKT_I_OVERFLOW)
        lose_calls(stream);
}

static void start_over(struct etm_stream *stream)
{
    etm_release(stream, NULL);
    etm_decoder_reset(&stream->opencsd);
    stream->now = (struct etm_progress){
        .context = {stream->now.context.origin, .level = LEVEL_UNKNOWN}, TID_UNKNOWN, .in_exception = true};
    context_enter(&stream->now.context, stream->flow->decoder->capture, &stream->source);
    find_thread(stream);
}

static bool start(struct etm_stream *stream, const struct slice_part *part, const struct tracer *tracer)
{
    struct capture *capture = stream->flow->decoder->capture;
    if (!etm_decoder_open(&stream->opencsd, &tracer->setup,
                          (struct etm_callbacks){take_element, read_code, see_packet, stream}))
        return FAIL(stream->flow->error,
                    "OpenCSD cannot decode the trace unit of CPU %d as it was set up (configuration 0x%x)",
                    tracer->cpu, tracer->setup.config);
    stream->running = true;
    stream->tracer = tracer;
    stream->source = part->source;
    stream->now.context.origin = capture_origin_of_trace(capture, (uint32_t)part->source.cpu);
    stream->calls.origin = stream->now.context.origin;
    start_over(stream);
    mark_edge_of_span(stream);
    return true;
}

bool etm_stream_take(struct etm_stream *stream, const struct slice_part *part, const struct tracer *tracer)
{
    if (!stream->running && !start(stream, part, tracer))
        return false;
    for (size_t done = 0, used; done < part->size && !stream->flow->failed; done += used) {
        if (etm_decoder_feed(&stream->opencsd, part->bytes + done, part->size - done, 0, &used) &&
            !stream->now.broken)
            continue;
        struct decode_counts *counts = stream->flow->counts;
        if (!stream->now.broken) /* the decoder also gives up when its return stack runs out */
            ++*(stream->now.missed_calls ? &counts->blind_returns : &counts->bad_packets);
        lose_calls(stream);
        start_over(stream);
    }
    return !stream->flow->failed;
}

void etm_stream_stop(struct etm_stream *stream)
{
    if (!stream->running)
        return;
    etm_decoder_finish(&stream->opencsd);
    etm_release(stream, NULL);
    mark_edge_of_span(stream);
    stream->running = false;
}

void etm_stream_free(struct etm_stream *stream)
{
    if (stream->flow)
        call_track_end(&stream->calls, stream->flow);
    etm_decoder_close(&stream->opencsd);
    VEC_FREE(stream->parts);
}

#endif
