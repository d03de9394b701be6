#include "decode/itrace/context.h"

#include "decode/itrace/runs.h"
#include "decode/model/sample.h"

void context_enter(struct flow_context *context, const struct capture *capture,
                   const struct flow_source *source)
{
    const struct aux_span *aux_span = source->aux_span;
    context->run = NULL;
    context->of_thread = source->ring->cpu < 0;
    context->of_one_run = aux_span && source->ring->tid != -1;
    context->snapshot = source->chunk->snapshot;
    context->until = aux_span                       ? aux_span->time
                     : capture->history.by_position ? source->chunk->file_offset
                                                    : capture_time_after_round(capture, source->chunk->round);
    if (!context->timed)
        context->from =
            aux_span && aux_span > source->ring->aux_spans.at ? MIN(aux_span[-1].time, aux_span->time) : 0;
}

void context_set_ticks(struct flow_context *context, const struct capture *capture, uint64_t ticks,
                       bool convertible)
{
    convertible &= capture->clock.known;
    context->stamp_field = 1U << (convertible ? FIELD_TIME : FIELD_TICKS);
    context->stamp = convertible ? clock_ns(&capture->clock, ticks) : ticks;
    context->timed = convertible && capture->clocks_agree;
    if (context->timed)
        context->from = context->stamp;
}

/* A task's event starts, and stamps the trace, a little before its switch is recorded. */
static int32_t scheduled_at(const struct cpu_schedule *schedule, uint64_t time)
{
    struct running_thread timeslice = schedule_at(schedule, time);
    if (timeslice.tid == TID_UNTRACED && timeslice.until != UINT64_MAX)
        timeslice = schedule_at(schedule, timeslice.until + 1);
    return MAX(timeslice.tid, TID_UNKNOWN);
}

static int32_t find_by_schedule(const struct flow_context *context, const struct capture *capture,
                                const struct ring *ring, const struct cpu_schedule *schedule)
{
    if (!schedule)
        return history_only_thread(&capture->history, ring->tid) ? ring->tid : TID_UNKNOWN;
    int32_t tid = context->timed ? scheduled_at(schedule, context->from)
                                 : schedule_between(schedule, context->from, context->until);
    return runs_hide_switches(capture, ring) ? siblings_doubt(&capture->history, tid, context->until) : tid;
}

int32_t context_find_thread(struct flow_context *context, const struct capture *capture,
                            const struct flow_source *source)
{
    const struct ring *ring = source->ring;
    if (ring->cpu < 0)
        return ring->tid;
    const struct cpu_schedule *schedule = capture_schedule(capture, ring, source->cpu);
    int32_t tid = schedule && schedule->has_switches && context->timed
                      ? schedule_at(schedule, context->from).tid
                      : TID_UNKNOWN;
    if (tid >= 0)
        return tid;
    const struct aux_span *run = source->aux_span;
    bool named = run && run->tid > 0 && ring->tid > 0 && source->cpu == ring->cpu;
    if (named && context->run != run) {
        context->run = run;
        context->run_owner = runs_owner(capture, ring, run);
    }
    int32_t owner = named ? context->run_owner : TID_UNKNOWN;
    tid = owner < 0 ? find_by_schedule(context, capture, ring, schedule) : owner;
    return tid >= 0 || owner == TID_UNKNOWN ? tid : owner;
}
