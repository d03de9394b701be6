/* Gives each packet of a decode unit its meaning: for the walk, for the time, or for the packet after it. */
#include "decoders.h"
#ifdef HAVE_LIBIPT

#include "decode/pt/hardware.h"
#include "decode/pt/packets.h"
#include "decode/pt/pt.h"
#include "decode/pt/walk.h"

struct pt_reader {
    struct pt_stream stream;
    struct pt_walk walk;
    const struct capture *capture;
    const struct pt_span *span;
    struct pt_timer timer;
    bool knows_thread;
    bool in_status;              /* between a PSB and its end */
    bool plain_fup;              /* the next only says where we are, and is not the source of an interrupt */
    enum pt_exec_mode next_mode; /* from the next address on */
};

void *pt_reader_create(struct decoder *decoder)
{
    const struct pt_hardware *hardware = decoder->capture->hardware;
    struct flow *flow = flow_create(decoder);
    struct pt_reader reader = {
        .walk = {flow, pt_blocks_create(flow), .compresses_returns = hardware->compresses_returns},
        .capture = decoder->capture,
    };
    return alloc_copy(&reader, 1, sizeof reader);
}

void pt_reader_destroy(void *state)
{
    struct pt_reader *reader = state;
    pt_stream_free(&reader->stream);
    pt_walk_free(&reader->walk);
    free(reader->walk.flow);
    free(reader);
}

static void set_time(struct pt_reader *reader, uint64_t tsc)
{
    context_set_ticks(&reader->walk.context, reader->capture, tsc, true);
    reader->knows_thread = false;
}

static void take_mode(struct pt_reader *reader, struct pt_packet_mode mode)
{
    if (mode.leaf == pt_mol_tsx)
        reader->plain_fup = !mode.bits.tsx.abrt && !reader->in_status;
    else if (pt_get_exec_mode(&mode.bits.exec) != ptem_unknown)
        reader->next_mode = pt_get_exec_mode(&mode.bits.exec);
}

static void take_address(struct pt_reader *reader, const struct pt_item *item)
{
    struct pt_walk *walk = &reader->walk;
    const uint64_t *ip = item->has_ip ? &item->ip : NULL;
    enum pt_packet_type type = item->packet.type;
    if (type == ppt_tip)
        pt_walk_target(walk, ip);
    else if (type == ppt_tip_pgd)
        pt_walk_leave(walk, ip);
    else if (type == ppt_tip_pge)
        pt_walk_jump(walk, ip);
    else if (ip)
        pt_walk_reach(walk, *ip);
    bool interrupted = type == ppt_fup && !reader->in_status && !reader->plain_fup;
    if (interrupted)
        pt_walk_jump(walk, NULL);
    walk->mode = reader->next_mode;
    reader->plain_fup = false;
}

static void take_flow(struct pt_reader *reader, const struct pt_item *item)
{
    struct pt_walk *walk = &reader->walk;
    if (!reader->knows_thread)
        walk->context.tid = context_find_thread(&walk->context, reader->capture, &reader->span->source);
    reader->knows_thread = true;
    if (item->packet.type == ppt_tnt_8 || item->packet.type == ppt_tnt_64)
        pt_walk_outcomes(walk, item->packet.payload.tnt.payload, item->packet.payload.tnt.bit_size);
    else
        take_address(reader, item);
}

static void take_packet(struct pt_reader *reader, const struct pt_item *item)
{
    const struct pt_packet *packet = &item->packet;
    struct pt_walk *walk = &reader->walk;
    uint64_t tsc;
    switch (packet->type) {
    case ppt_tnt_8:
    case ppt_tnt_64:
    case ppt_tip:
    case ppt_tip_pge:
    case ppt_tip_pgd:
    case ppt_fup: take_flow(reader, item); break;
    case ppt_psb: reader->in_status = true; break;
    case ppt_psbend:
        reader->in_status = reader->plain_fup = false;
        walk->depth = 0; /* no return is compressed across a PSB */
        break;
    case ppt_ovf:
        flow_overflow(walk->flow, &walk->context, &reader->span->source);
        pt_walk_lose(walk, TRACE_LOST);
        reader->in_status = false;
        reader->plain_fup = true;
        break;
    case ppt_mode: take_mode(reader, packet->payload.mode); break;
    case ppt_exstop: reader->plain_fup |= packet->payload.exstop.ip; break;
    case ppt_ptw: reader->plain_fup |= packet->payload.ptw.ip; break;
    case ppt_tsc:
        set_time(reader, pt_timer_tsc(&reader->timer, reader->capture, packet->payload.tsc.tsc));
        break;
    case ppt_tma: pt_timer_align(&reader->timer, packet->payload.tma.ctc, packet->payload.tma.fc); break;
    case ppt_mtc:
        if (pt_timer_mtc(&reader->timer, reader->capture->hardware, packet->payload.mtc.ctc, &tsc))
            set_time(reader, tsc);
        break;
    default: break;
    }
}

static void start_over(struct pt_reader *reader)
{
    struct pt_walk *walk = &reader->walk;
    pt_walk_lose(walk, TRACE_LOST);
    walk->context = (struct flow_context){.origin = walk->context.origin};
    walk->mode = reader->next_mode = ptem_64bit;
    reader->timer = (struct pt_timer){0};
    reader->span = NULL;
    reader->in_status = reader->plain_fup = false;
}

static void take_item(struct pt_reader *reader, const struct pt_item *item)
{
    struct flow *flow = reader->walk.flow;
    flow_mute(flow, item->lead_in);
    if (item->kind == PT_SKIPPED) {
        flow->counts->unsynced_bytes += MIN(item->size, item->at + item->size - reader->stream.own);
        start_over(reader);
    } else if (item->kind == PT_BAD_PACKET) {
        flow->counts->bad_packets++;
    } else {
        if (item->span != reader->span) {
            reader->span = item->span;
            reader->knows_thread = false;
            context_enter(&reader->walk.context, reader->capture, &item->span->source);
        }
        take_packet(reader, item);
    }
}

bool pt_samples_decode(struct decoder *decoder, const struct decode_unit *unit, struct error *error)
{
    struct pt_reader *reader = decoder->format_state;
    struct flow *flow = reader->walk.flow;
    flow_begin(flow, error);
    if (!pt_stream_read(&reader->stream, decoder->capture, unit, error))
        return false;
    decoder->counts.trace_bytes = unit->bytes;
    decoder->counts.duplicates = reader->stream.repeated;
    reader->walk.context.origin = capture_origin_of_trace(decoder->capture, unit->ring);
    reader->walk.calls.origin = reader->walk.context.origin;
    struct pt_packets packets = {.stream = &reader->stream};
    for (struct pt_item item; !flow->failed && pt_packets_next(&packets, &item);) {
        take_item(reader, &item);
        if (reader->walk.astray && !reader->in_status)
            pt_packets_lose_sync(&packets);
        reader->walk.astray = false;
    }
    pt_packets_lose_sync(&packets);
    flow_mute(flow, false);
    if (reader->stream.ends_in_gap)
        call_track_break(&reader->walk.calls, flow, TRACE_LOST);
    call_track_end(&reader->walk.calls, flow);
    return !flow->failed;
}

#endif
