#include "decode/spe/attribute.h"

#include "decode/base/hot.h"

void attribution_begin(struct attribution *attribution, const struct capture *capture,
                       const struct ring *ring)
{
    /* On a CPU's ring the tid is merely the first target: good only if there was no other. */
    bool owned = ring->cpu == -1 || history_only_thread(&capture->history, ring->tid);
    *attribution = (struct attribution){
        .capture = capture,
        .ring = ring,
        .schedule = capture_schedule(capture, ring, ring->cpu),
        .ring_tid = owned ? ring->tid : TID_UNKNOWN,
        .contexts = capture->recorder_flags & RECORDER_FOREIGN_TIDS ? 0 : SPE_CONTEXTS,
        .hides_switches = runs_hide_switches(capture, ring),
        .timeslice = {.from = UINT64_MAX},
        .between = {.from = UINT64_MAX},
    };
}

int32_t attribute_timed(struct attribution *attribution, const struct spe_records *records, size_t index,
                        uint64_t time)
{
    if (records->seen[index] & attribution->contexts)
        return (int32_t)records->context[index];
    if (!attribution->schedule)
        return attribution->ring_tid;
    struct running_thread *timeslice = &attribution->timeslice;
    if (time < timeslice->from || time > timeslice->until)
        *timeslice = schedule_at(attribution->schedule, time);
    /* Hindsight fails if switches were recorded later than trace. The idle task in user code shows that. */
    bool in_user_code =
        !spe_records_have(records, index, SPE_PC) || spe_exception_level(records->pc[index]) == 0;
    if (timeslice->hindsight && timeslice->tid == 0 && in_user_code)
        return TID_UNKNOWN;
    int32_t tid = MAX(timeslice->tid, TID_UNKNOWN);
    return attribution->hides_switches ? siblings_doubt(&attribution->capture->history, tid, time) : tid;
}

/* Keeps the times that are on the same side of `edge` as `time`. */
static void cut_at(uint64_t edge, uint64_t time, uint64_t *from, uint64_t *until)
{
    if (time < edge)
        *until = MIN(*until, edge - 1);
    else
        *from = MAX(*from, edge);
}

/* Where the records end that have the context of the `first` and are timed if it is, with times in the range.
 */
HOT static size_t run_end(const struct attribution *attribution, const struct spe_records *records,
                          const uint64_t *times, size_t first, size_t end, uint64_t from, uint64_t until)
{
    enum {
        STEP = 32
    };
    const uint32_t telling = attribution->contexts | 1U << SPE_TIMESTAMP;
    const uint32_t seen = records->seen[first], context = records->context[first];
    const uint32_t context_mask = seen & attribution->contexts ? UINT32_MAX : 0;
#define DIFFERS(i)                                                                                           \
    (((records->seen[i] ^ seen) & telling) | ((records->context[i] ^ context) & context_mask) |              \
     (times[i] - from > until - from))
    size_t i = first + 1;
    for (; i + STEP <= end && !DIFFERS(i + STEP - 1); i += STEP) {
        uint32_t differences = 0;
        for (size_t k = i; k < i + STEP; k++)
            differences |= DIFFERS(k);
        if (differences)
            break;
    }
    while (i < end && !DIFFERS(i))
        i++;
#undef DIFFERS
    return i;
}

size_t attribute_timed_run(const struct attribution *attribution, const struct spe_records *records,
                           const uint64_t *times, size_t first, size_t end, uint64_t from, uint64_t until)
{
    if (!(records->seen[first] & attribution->contexts) && attribution->schedule) {
        const struct running_thread *timeslice = &attribution->timeslice;
        if (timeslice->hindsight && timeslice->tid == 0)
            return first + 1;
        from = MAX(from, timeslice->from);
        until = MIN(until, timeslice->until);
        cut_at(attribution->capture->history.first_fork, times[first], &from, &until);
        cut_at(attribution->capture->history.first_process_fork, times[first], &from, &until);
    }
    return run_end(attribution, records, times, first, end, from, until);
}

struct bounds {
    uint64_t from, until;
    const struct aux_span *aux_span;
};

/* A record was written after the AUX span before its own had ended, and before its own did. */
static struct bounds bounds_by_aux_span(const struct attribution *attribution, const struct spe_trace *trace,
                                        size_t index)
{
    const struct ring *ring = attribution->ring;
    uint64_t position = trace->reader.position + trace->records.at[index];
    size_t after = ring_aux_span_after(ring, position);
    struct bounds bounds = {.from = after ? ring->aux_spans.at[after - 1].time : 0, .until = UINT64_MAX};
    if (after < ring->aux_spans.count && ring->aux_spans.at[after].start <= position) {
        bounds.aux_span = &ring->aux_spans.at[after];
        bounds.until = bounds.aux_span->time;
    } else if (attribution->capture->history.by_position) {
        bounds.until = trace->chunk->file_offset;
    } else {
        bounds.until = capture_time_after_round(attribution->capture, trace->chunk->round);
    }
    return bounds;
}

/* Records are written in order, so timestamps on either side are bounds too. */
static void narrow_by_neighbours(struct bounds *bounds, const struct clock *clock,
                                 const struct spe_records *records, size_t index, size_t count)
{
    enum {
        REACH = 8
    };
    for (size_t step = MIN(REACH, index); step > 0; step--)
        if (spe_records_have(records, index - step, SPE_TIMESTAMP))
            bounds->from = MAX(bounds->from, clock_ns(clock, records->timestamp[index - step]));
    for (size_t step = MIN(REACH, count - 1 - index); step > 0; step--)
        if (spe_records_have(records, index + step, SPE_TIMESTAMP))
            bounds->until = MIN(bounds->until, clock_ns(clock, records->timestamp[index + step]));
}

static int32_t find_by_run(struct attribution *attribution, const struct aux_span *run)
{
    const struct ring *ring = attribution->ring;
    if (!run || run->tid <= 0 || ring->cpu < 0 || ring->tid == -1)
        return TID_UNKNOWN;
    if (attribution->run != run)
        attribution->run_owner = runs_owner(attribution->capture, ring, run);
    attribution->run = run;
    return attribution->run_owner;
}

static int32_t find_by_schedule(struct attribution *attribution, const struct bounds *bounds)
{
    struct running_thread *known = &attribution->between;
    if (!attribution->schedule)
        return attribution->ring_tid;
    if (known->from != bounds->from || known->until != bounds->until)
        *known = (struct running_thread){bounds->from, bounds->until,
                                         schedule_between(attribution->schedule, bounds->from, bounds->until),
                                         false};
    return attribution->hides_switches
               ? siblings_doubt(&attribution->capture->history, known->tid, bounds->until)
               : known->tid;
}

struct attributed attribute_untimed(struct attribution *attribution, const struct spe_trace *trace,
                                    size_t index, size_t count)
{
    struct bounds bounds = bounds_by_aux_span(attribution, trace, index);
    if (attribution->capture->clocks_agree)
        narrow_by_neighbours(&bounds, &attribution->capture->clock, &trace->records, index, count);
    if (trace->records.seen[index] & attribution->contexts)
        return (struct attributed){(int32_t)trace->records.context[index], bounds.until};
    struct attributed result = {find_by_run(attribution, bounds.aux_span), bounds.until};
    int32_t scheduled = result.tid < 0 ? find_by_schedule(attribution, &bounds) : TID_UNKNOWN;
    result.tid = scheduled >= 0 || result.tid == TID_UNKNOWN ? scheduled : result.tid;
    return result;
}

size_t attribute_untimed_run(const struct attribution *attribution, const struct spe_trace *trace,
                             size_t first, size_t end)
{
    const struct ring *ring = attribution->ring;
    const struct spe_records *records = &trace->records;
    uint64_t base = trace->reader.position, position = base + records->at[first], edge = UINT64_MAX;
    size_t after = ring_aux_span_after(ring, position);
    if (after < ring->aux_spans.count) {
        const struct aux_span *span = &ring->aux_spans.at[after];
        edge = span->start <= position ? span->end : MIN(span->start, span->end);
    }
    end = run_end(attribution, records, records->timestamp, first, end, 0, UINT64_MAX);
    if (base + records->at[end - 1] < edge)
        return end;
    size_t within = first + 1;
    while (within < end && base + records->at[within] < edge)
        within++;
    return within;
}
