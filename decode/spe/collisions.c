/* The hardware notes a collision in a bit that stays set, and the driver reads that bit only in the interrupt
 * for a full buffer. So what came after a CPU's last such interrupt may have had any number of them. */
#include "decode/spe/collisions.h"

/* After that interrupt the driver begins the next run itself. Any other run begins with an ITRACE_START. */
static bool ended_by_interrupt(const struct capture *capture, const struct aux_span *span)
{
    const struct aux_span *next = span + 1;
    const struct cpu_schedule *schedule = schedule_cpu(&capture->schedule, span->cpu);
    return schedule && next->cpu == span->cpu && span->time < next->time &&
           schedule_run_start(schedule, span->time, next->time) == span->time;
}

static uint64_t checked_bytes(const struct capture *capture, const struct ring *ring)
{
    for (size_t i = ring->aux_spans.count; i > 1; i--)
        if (ended_by_interrupt(capture, &ring->aux_spans.at[i - 2]))
            return ring->aux_spans.at[i - 2].end - ring->aux_spans.at[0].start;
    return 0;
}

static unsigned checked_percent(const struct capture *capture)
{
    double all = 0, checked = 0;
    VEC_EACH (ring, capture->rings.all) {
        for (size_t i = 0; ring->index != RING_OF_SAMPLES && i < ring->chunks.count; i++)
            all += (double)ring->chunks.at[i].size;
        checked += (double)checked_bytes(capture, ring);
    }
    return all > 0 ? (unsigned)MIN(100 * checked / all, 99) : 0;
}

char *collisions_describe_none(const struct capture *capture)
{
    const char *why =
                   "Linux looks for collisions only when a CPU's trace reaches the wake-up mark of its ring",
               *count = "'perf stat -e sample_collision' beside a recording counts them.";
    if (capture->options.growing) /* or every refresh would go through the whole recording */
        return alloc_format("Not known while recording: %s. %s", why, count);
    unsigned percent = checked_percent(capture);
    if (!percent)
        return alloc_format("Not known: %s, and the capture shows next to no trace that was checked so. %s",
                            why, count);
    return alloc_format("None in %u%% of the trace, and not known for the rest: %s. %s", percent, why, count);
}
