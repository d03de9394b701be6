#include "record/flusher.h"

#include "decode/os/stopwatch.h"
#include "record/preempter.h"
#include "record/synth/record_builder.h"

#define WATCHED_FLUSH_SECONDS 0.3
#define FLUSH_SECONDS 1.0
#define REVIVE_SECONDS 0.1
/* Of each round, for restarting inherited events where preempting does not work. */
#define RESTART_SECONDS 0.002

struct flushed_ring {
    const struct event_fd *writer; /* whose event started last; NULL if that is not known */
    bool started;                  /* an event has, since we last restarted one */
    bool occupied;                 /* a traced task is on the CPU; CPU-wide, one has been since the restart */
    bool fresh;                    /* a run has begun or ended in this round */
    double fresh_at;
    bool preempted; /* and no run has begun since */
    bool stalled, ever_stalled, has_doubts;
    struct preempter preempter;
};

void flusher_begin(struct flusher *flusher, const struct events *events)
{
    *flusher = (struct flusher){
        .events = events,
        .rings = alloc_zeroed(events->rings.count, sizeof *flusher->rings),
        .doubted = alloc_zeroed(events->event_fds.count, sizeof *flusher->doubted),
        .interval = events->plan->request->watched ? WATCHED_FLUSH_SECONDS : FLUSH_SECONDS,
        .sinks_flushed_at = stopwatch_now(),
    };
}

void flusher_stop(struct flusher *flusher)
{
    for (size_t i = 0; flusher->rings && i < flusher->events->rings.count; i++)
        preempter_stop(&flusher->rings[i].preempter);
}

void flusher_free(struct flusher *flusher)
{
    flusher_stop(flusher);
    free(flusher->rings);
    free(flusher->doubted);
    *flusher = (struct flusher){0};
}

static bool is_inherited(const struct flusher *flusher)
{
    return flusher->events->plan->events.at[0].wide.attr.inherit;
}

static void doubt(struct flusher *flusher, const struct event_fd *event_fd)
{
    flusher->doubted[event_fd - flusher->events->event_fds.at] = true;
    flusher->rings[event_fd->ring].has_doubts = true;
}

static bool traces(const struct events *events, const struct event_fd *event_fd)
{
    return events->plan->events.at[event_fd->event].pmu;
}

static void doubt_ring(struct flusher *flusher, size_t index)
{
    const struct events *events = flusher->events;
    const struct event_ring *ring = &events->rings.at[index];
    for (size_t i = ring->first_event_fd; i < ring->first_event_fd + ring->event_fd_count; i++)
        if (traces(events, &events->event_fds.at[i]))
            doubt(flusher, &events->event_fds.at[i]);
}

/* An event that was scheduled onto a full ring keeps a pending disable, which nothing of ours can clear. The
 * kernel carries it out, with no record, when the task next leaves the CPU, and that may be hours later. */
static void take_switch(struct flusher *flusher, size_t index, const struct perf_record *record)
{
    struct flushed_ring *ring = &flusher->rings[index];
    ring->occupied =
        record->type == PERF_RECORD_SWITCH_CPU_WIDE || !(record->misc & PERF_RECORD_MISC_SWITCH_OUT);
    const struct event_fd *tracker =
        ring->ever_stalled ? events_find(flusher->events, index, record_builder_id(record->bytes)) : NULL;
    /* A tracker that reports switches comes after its thread's trace event, and any that samples stacks. */
    const struct event_fd *first =
        flusher->events->event_fds.at + flusher->events->rings.at[index].first_event_fd;
    while (tracker && tracker > first && !traces(flusher->events, tracker))
        tracker--;
    if (tracker)
        doubt(flusher, tracker);
}

void flusher_take(struct flusher *flusher, size_t index, const struct perf_record *record)
{
    struct flushed_ring *ring = &flusher->rings[index];
    const struct event_ring *source = &flusher->events->rings.at[index];
    if (!source->aux)
        return;
    if (record->type == PERF_RECORD_ITRACE_START) {
        ring->writer = events_find(flusher->events, index, record_builder_id(record->bytes));
        ring->started = ring->fresh = true;
        /* In a PID namespace, the tasks outside it have the idle task's number. */
        ring->occupied |= record->trailer.tid != 0 || flusher->events->plan->host->own_pid_namespace;
        ring->preempted = false;
    } else if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
        take_switch(flusher, index, record);
    } else if (record->type == PERF_RECORD_LOST) {
        ring->writer = NULL;
        ring->started = ring->occupied = true;
        flusher_saw_full(flusher, index); /* the record that says so may be among the lost */
    }
}

void flusher_saw_trace(struct flusher *flusher, size_t ring)
{
    flusher->rings[ring].fresh = true;
}

void flusher_saw_full(struct flusher *flusher, size_t ring)
{
    flusher->rings[ring].stalled = flusher->rings[ring].ever_stalled = true;
}

/* A task that forks meanwhile can pass on a disabled copy, after the kernel has been through the copies. */
void flusher_resumed(struct flusher *flusher)
{
    for (size_t i = 0; is_inherited(flusher) && i < flusher->events->rings.count; i++)
        doubt_ring(flusher, i);
}

/* Enabling an event that is on costs no IPI. */
static void revive(struct flusher *flusher, size_t index)
{
    const struct events *events = flusher->events;
    const struct event_ring *source = &events->rings.at[index];
    struct flushed_ring *ring = &flusher->rings[index];
    if (ring->ever_stalled && source->cpu < 0) /* a thread's ring has no switch records */
        doubt_ring(flusher, index);
    for (size_t i = source->first_event_fd;
         ring->has_doubts && i < source->first_event_fd + source->event_fd_count; i++) {
        if (flusher->doubted[i])
            event_fd_enable(&events->event_fds.at[i]);
        flusher->doubted[i] = false;
    }
    ring->has_doubts = false;
}

/* Only SPE announces each start. If the event is on its CPU, the kernel then announces another. */
static void restart(struct flusher *flusher, size_t index)
{
    const struct events *events = flusher->events;
    struct flushed_ring *ring = &flusher->rings[index];
    if (ring->writer && events->plan->traces == AUX_ARM_SPE) {
        event_fd_disable(ring->writer);
        event_fd_enable(ring->writer);
        if (is_inherited(flusher))
            doubt(flusher, ring->writer);
    } else {
        events_disable(events, &events->rings.at[index]);
        events_enable(events, &events->rings.at[index]);
        doubt_ring(flusher, index);
    }
    ring->started = false;
    ring->occupied &= events->rings.at[index].tid != -1;
}

/* A flight recorder pauses its events to copy the rings, and a preempter might enable one just then. */
static bool preempt(struct flusher *flusher, size_t index)
{
    const struct events *events = flusher->events;
    struct flushed_ring *ring = &flusher->rings[index];
    if (!is_inherited(flusher) || events->plan->traces != AUX_ARM_SPE || events->plan->request->flight ||
        ring->preempted)
        return false;
    int stopped = ring->stalled && ring->writer ? ring->writer->fd : -1;
    if (ring->stalled && !ring->writer)
        doubt_ring(flusher, index);
    return ring->preempted = preempter_wake(&ring->preempter, events->rings.at[index].cpu, stopped);
}

/* PT is never flushed: that would cut instructions out of it, and it fills a ring soon enough. */
static bool is_overdue(const struct flusher *flusher, const struct flushed_ring *ring, double now)
{
    const struct plan *plan = flusher->events->plan;
    return plan->traces == AUX_ARM_SPE && !plan->request->flight && ring->started && ring->occupied &&
           now - ring->fresh_at >= flusher->interval;
}

/* A CoreSight sink hands over its trace only when all of its CPUs have stopped, even the idle ones. */
static void flush_sinks(struct flusher *flusher)
{
    const struct events *events = flusher->events;
    for (int step = 0; step < 2; step++) {
        for (size_t i = 0; i < events->rings.count; i++) {
            if (is_inherited(flusher) && !flusher->rings[i].occupied)
                continue;
            (step ? events_enable : events_disable)(events, &events->rings.at[i]);
            doubt_ring(flusher, i);
        }
    }
}

static void end_runs(struct flusher *flusher, double now)
{
    size_t count = flusher->events->rings.count, first = flusher->next_ring;
    double spent = 0;
    for (size_t step = 0; step < count; step++) {
        size_t index = (first + step) % count;
        struct flushed_ring *ring = &flusher->rings[index];
        ring->fresh_at = ring->fresh ? now : ring->fresh_at;
        ring->fresh = false;
        if (!ring->stalled && !is_overdue(flusher, ring, now))
            continue;
        if (!preempt(flusher, index)) {
            if (is_inherited(flusher) && spent >= RESTART_SECONDS)
                continue;
            double before = stopwatch_now();
            restart(flusher, index);
            spent += stopwatch_now() - before;
            flusher->next_ring = index + 1;
        }
        ring->stalled = false;
        ring->fresh_at = now;
    }
}

void flusher_end_round(struct flusher *flusher)
{
    const struct plan *plan = flusher->events->plan;
    double now = stopwatch_now();
    if (now - flusher->revived_at >= REVIVE_SECONDS) {
        flusher->revived_at = now;
        for (size_t i = 0; i < flusher->events->rings.count; i++)
            revive(flusher, i);
    }
    if (plan->traces == AUX_CORESIGHT && !plan->request->flight &&
        now - flusher->sinks_flushed_at >= flusher->interval) {
        flusher->sinks_flushed_at = now;
        flush_sinks(flusher);
    }
    end_runs(flusher, now);
}
