#include "decode/itrace/segments.h"

#include "decode/itrace/flow.h"

enum {
    STEPS_HELD = 4096,
    STRETCH_LIMIT = 256, /* for each track */
};

/* A system call is no branch here: the thread goes on after it. */
static struct departure departure_of(const struct executed_range *range)
{
    uint64_t after = range->address + range->size, target = range->has_target ? range->target : 0;
    bool links = range->ending & (END_CALL | END_RETURN);
    bool system_call = !links && (range->ending & END_INDIRECT) && !address_is_kernel(after) &&
                       (!target || address_is_kernel(target));
    bool taken = !(range->ending & END_NOT_TAKEN) && !system_call;
    return (struct departure){
        after,           target, range->offset + range->span, range->place, taken ? range->ending : 0,
        TRACE_CONTINUOUS};
}

static bool flush_steps(struct call_track *track, struct flow *flow, size_t kept)
{
    struct segment_exchange *exchange = flow->decoder->segments;
    size_t count = track->steps.count - kept;
    for (size_t i = 0; i < count; i++)
        if (!exchange->log_step(exchange, &track->segment, &track->steps.at[i], flow->error))
            return false;
    if (kept)
        memmove(track->steps.at, track->steps.at + count, kept * sizeof *track->steps.at);
    track->steps.count = kept;
    track->time_is_final = true;
    return true;
}

static void end_stretch(struct call_track *track, struct segment_exchange *exchange)
{
    track->stretch.origin = track->origin;
    exchange->log_stretch(exchange, &track->stretch);
    track->stretches++;
}

static void note_loss(struct call_track *track, struct segment_exchange *exchange)
{
    if (track->stretch.has_ranges && track->stretches == STRETCH_LIMIT) {
        track->stretch.has_losses = true;
        return;
    }
    if (track->stretch.has_ranges)
        end_stretch(track, exchange);
    track->stretch = (struct trace_stretch){.after_loss = true};
}

void call_track_break(struct call_track *track, const struct flow *flow, enum discontinuity why)
{
    struct segment_exchange *exchange = flow->decoder->segments;
    if (!exchange || flow_is_muted(flow))
        return;
    /* Where threads have no names, another may go on at the same place. */
    bool anonymous = track->segment.number && track->segment.tid < 0;
    track->pending = MAX(track->pending, (uint32_t)why);
    track->last.discontinuity = anonymous ? TRACE_LOST : track->pending;
    if (track->steps.count)
        VEC_LAST(track->steps).last = track->last;
    if (exchange->logging && why == TRACE_LOST)
        note_loss(track, exchange);
}

/* A segment takes its place by its first timestamp, which may come after its first ranges. */
static void place_segment(struct call_track *track, const struct flow_context *context)
{
    struct segment *segment = &track->segment;
    bool by_time = context->tid > 0 && !context->of_thread && (context->timed || context->of_one_run);
    segment->sequence = by_time || (context->of_thread && context->tid > 0)
                            ? (uint64_t)context->tid
                            : SEQUENCE_OF_ORIGIN | track->origin;
    segment->from = context->timed ? context->from : context->until;
    segment->time = by_time ? segment->from : 0;
    track->time_is_final = context->timed;
}

static void note_time(struct call_track *track, struct segment_exchange *exchange,
                      const struct flow_context *context)
{
    struct trace_stretch *stretch = &track->stretch;
    if (context->timed && !track->time_is_final)
        place_segment(track, context);
    track->segment.until = context->from;
    if (context->of_thread)
        return;
    if (stretch->has_ranges && stretch->snapshot != context->snapshot)
        note_loss(track, exchange);
    if (!stretch->has_ranges)
        stretch->from = context->timed ? context->from : context->until;
    stretch->has_ranges = true;
    stretch->snapshot = context->snapshot;
    stretch->until = context->from;
}

/* A step that changes nothing joins the one before it, and so does a call with its return. */
static void add_step(struct call_track *track, const struct arrival *first, const struct departure *last)
{
    size_t count = track->steps.count;
    const struct segment_step *steps = track->steps.at;
    if (count > 1 && shadow_stack_is_return(&steps[count - 2].last, &steps[count - 1].last, first) &&
        shadow_stack_is_call(&steps[count - 2].last, &steps[count - 1].first))
        track->steps.count--;
    else if (!count || !shadow_stack_is_level(&steps[count - 1].last, first))
        VEC_PUSH(track->steps, (struct segment_step){*first, *last});
    VEC_LAST(track->steps).last = *last;
}

static bool begin_segment(struct call_track *track, struct flow *flow, const struct flow_context *context,
                          bool *loaded)
{
    struct segment_exchange *exchange = flow->decoder->segments;
    if (!flush_steps(track, flow, 0))
        return false;
    track->segment = (struct segment){.number = ++exchange->segments,
                                      .previous = track->segment.number,
                                      .tid = context->tid,
                                      .snapshot = context->snapshot};
    place_segment(track, context);
    return exchange->logging ||
           exchange->load(exchange, track->segment.number, &track->stack, loaded, flow->error);
}

bool call_track_take(struct call_track *track, struct flow *flow, const struct flow_context *context,
                     const struct executed_range *range)
{
    struct segment_exchange *exchange = flow->decoder->segments;
    struct arrival first = {range->address, range->place, range->beginning, track->pending};
    struct departure last = departure_of(range);
    bool switched = track->segment.number && track->segment.tid != context->tid, loaded = false;
    if (switched)
        first.discontinuity = MAX(first.discontinuity, (uint32_t)TRACE_PAUSED);
    if ((!track->segment.number || switched || (track->pending && !context->of_thread) ||
         track->segment.snapshot != context->snapshot) &&
        !begin_segment(track, flow, context, &loaded))
        return false;
    if (exchange->logging) {
        note_time(track, exchange, context);
        add_step(track, &first, &last);
    } else if (!loaded) {
        shadow_stack_move(&track->stack, &track->last, &first);
    }
    track->last = last;
    track->pending = TRACE_CONTINUOUS;
    return track->steps.count < STEPS_HELD || flush_steps(track, flow, 1);
}

static uint32_t number_frame(struct flow *flow, uint32_t caller, uint32_t location, bool innermost)
{
    uint64_t key = (uint64_t)caller << 33 | (uint64_t)innermost << 32 | location;
    struct cached_frame *slot = &flow->frames.slots[hash_mix(0, key) % LENGTH(flow->frames.slots)];
    if (slot->key != key || !slot->frame)
        *slot = (struct cached_frame){
            key, call_tree_derive(&flow->decoder->capture->numbering.frames, caller, location, innermost)};
    return slot->frame;
}

/* A caller's `frame` has this bit too if an unknown caller is at or beyond it. With no row, it is no less
 * settled. */
#define FRAME_IS_PARTIAL (UINT32_C(1) << 31)
#define FRAME_WITHOUT_ROW (UINT32_C(1) << 30)

static uint32_t extend(struct flow *flow, uint32_t caller, uint32_t location, bool innermost)
{
    uint32_t row =
        caller & FRAME_WITHOUT_ROW ? 0 : number_frame(flow, caller & ~FRAME_IS_PARTIAL, location, innermost);
    return row ? row | (location ? caller & FRAME_IS_PARTIAL : FRAME_IS_PARTIAL) : FRAME_WITHOUT_ROW;
}

uint32_t call_track_frame(struct call_track *track, struct flow *flow, uint32_t location)
{
    struct location_table *locations = &flow->decoder->capture->numbering.locations;
    struct caller *callers = track->stack.callers.at;
    size_t depth = track->stack.callers.count;
    while (depth && !callers[depth - 1].frame)
        depth--;
    uint32_t frame = depth ? callers[depth - 1].frame : 0;
    for (; depth < track->stack.callers.count; depth++) {
        struct caller *caller = &callers[depth];
        uint32_t site = caller->kind == CALLER_UNKNOWN
                            ? 0
                            : location_number(locations, caller->at.place.object, caller->at.offset);
        frame = caller->frame = extend(flow, frame, site, false);
    }
    frame = extend(flow, frame, location, true);
    flow->counts->partial_stacks += (frame & FRAME_IS_PARTIAL) != 0;
    flow->counts->dropped_stacks += frame == FRAME_WITHOUT_ROW;
    return frame & ~(FRAME_IS_PARTIAL | FRAME_WITHOUT_ROW);
}

void call_track_end(struct call_track *track, struct flow *flow)
{
    struct segment_exchange *exchange = flow->decoder->segments;
    if (exchange && exchange->logging && !flow->failed) {
        flow->failed = !flush_steps(track, flow, 0);
        end_stretch(track, exchange);
    }
    VEC_FREE(track->steps);
    VEC_FREE(track->stack.callers);
    *track = (struct call_track){0};
}
