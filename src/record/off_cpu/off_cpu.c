#include "record/off_cpu/off_cpu.h"

#include "record/off_cpu/first_states.h"
#include "record/off_cpu/kept_intervals.h"

#include <time.h>

#define SECOND UINT64_C(1000000000)

enum {
    LEAST_KEPT_BYTES = 16 << 20
};

struct waiting_record {
    uint64_t time;
    size_t at; /* in `bytes` */
};

struct off_cpu {
    const struct events *events;
    struct wall_clock_moment moment;
    struct thread_times times;

    /* Each ring is in order, but a thread may leave one CPU and come back on another. */
    struct buffer bytes, spare;
    VEC(struct waiting_record) waiting;
    uint64_t latest, latest_before; /* times seen, now and at the end of the last round */
    uint64_t *ring_times;           /* the latest of each */

    uint64_t cut_at, begun_by; /* of the cut that the next round makes; or 0 */
    uint64_t last_cut_day;     /* its time of day */
    bool stopping, stopped;

    struct kept_intervals kept; /* by a flight recorder */
};

static uint64_t time_of_day(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

/* On the records' clock. While every thread sleeps, no record shows time passing. Measuring fails at the
 * limit on locked memory, and the last measurement then serves. */
static uint64_t now(struct off_cpu *off_cpu)
{
    struct wall_clock_moment *moment = &off_cpu->moment;
    wall_clock_measure(moment);
    off_cpu->last_cut_day = time_of_day();
    uint64_t passed = off_cpu->last_cut_day - MIN(off_cpu->last_cut_day, moment->since_1970);
    return MAX(moment->own ? moment->own + passed : 1, off_cpu->latest);
}

struct off_cpu *off_cpu_begin(const struct events *events, struct wall_clock_moment moment)
{
    const struct event_fd *own = NULL;
    size_t rings = 0;
    VEC_EACH (event_fd, events->event_fds) {
        const struct planned_event *event = &events->plan->events.at[event_fd->event];
        own = !own && event->off_cpu && event->wide.attr.config != PERF_COUNT_SW_DUMMY ? event_fd : own;
        rings = event->own_ring ? rings : event_fd->ring + 1;
    }
    if (!own)
        return NULL;
    const struct perf_event_attr *attr = &events->plan->events.at[own->event].wide.attr;
    struct off_cpu *off_cpu = alloc_zeroed(1, sizeof *off_cpu);
    *off_cpu = (struct off_cpu){
        events,
        moment,
        {attr, own->id, &events->plan->request->cpus, attr->enable_on_exec, .tids.width = 1},
        .ring_times = alloc_zeroed(events->rings.count, sizeof *off_cpu->ring_times),
        .kept = {.attr = attr, .limit = MAX(LEAST_KEPT_BYTES, rings * events->plan->data_bytes)}};
    uint64_t start = now(off_cpu);
    if (!attr->enable_on_exec && off_cpu->moment.own)
        first_states_read(events, start, &off_cpu->times);
    return off_cpu;
}

void off_cpu_free(struct off_cpu *off_cpu)
{
    if (!off_cpu)
        return;
    thread_times_free(&off_cpu->times);
    buffer_free(&off_cpu->bytes);
    buffer_free(&off_cpu->spare);
    kept_intervals_free(&off_cpu->kept);
    VEC_FREE(off_cpu->waiting);
    free(off_cpu->ring_times);
    free(off_cpu);
}

static bool is_own(const struct off_cpu *off_cpu, size_t ring, const struct perf_record *record)
{
    bool sample = record->type == PERF_RECORD_SAMPLE;
    if (!sample && record->type != PERF_RECORD_SWITCH && record->type != PERF_RECORD_SWITCH_CPU_WIDE)
        return false;
    const struct event_fd *event_fd = events_find(
        off_cpu->events, ring, sample ? bytes_u64(record->body.at) : record_builder_id(record->bytes));
    return event_fd && off_cpu->events->plan->events.at[event_fd->event].off_cpu;
}

bool off_cpu_take(struct off_cpu *off_cpu, size_t ring, const void *bytes)
{
    if (!off_cpu)
        return false;
    struct perf_record record = record_builder_read(bytes);
    bool own = is_own(off_cpu, ring, &record), lost = record.type == PERF_RECORD_LOST;
    if (lost && events_ring_is_apart(off_cpu->events, ring))
        return true; /* only stacks are missing, which their samples will show */
    bool of_task =
        record.type == PERF_RECORD_FORK || record.type == PERF_RECORD_EXIT || record.type == PERF_RECORD_COMM;
    if ((own || lost || of_task) && !off_cpu->stopped) {
        /* A loss is reported at its end. It began after the ring's last record. */
        VEC_PUSH(off_cpu->waiting,
                 (struct waiting_record){lost ? off_cpu->ring_times[ring] : record.trailer.time,
                                         off_cpu->bytes.count});
        buffer_add(&off_cpu->bytes, bytes, record.size);
    }
    off_cpu->ring_times[ring] = MAX(off_cpu->ring_times[ring], record.trailer.time);
    off_cpu->latest = MAX(off_cpu->latest, record.trailer.time);
    return own;
}

void off_cpu_cut(struct off_cpu *off_cpu)
{
    if (off_cpu && !off_cpu->stopping)
        off_cpu->cut_at = off_cpu->begun_by = now(off_cpu);
}

void off_cpu_stop(struct off_cpu *off_cpu)
{
    off_cpu_cut(off_cpu);
    if (off_cpu)
        off_cpu->stopping = true;
}

static int by_time(const void *left, const void *right)
{
    const struct waiting_record *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->at, b->at);
}

static void take_until(struct off_cpu *off_cpu, uint64_t until, struct buffer *out)
{
    struct buffer taken = off_cpu->bytes;
    size_t left = 0;
    off_cpu->bytes = off_cpu->spare;
    VEC_SORT(off_cpu->waiting, by_time);
    VEC_EACH (item, off_cpu->waiting) {
        const char *bytes = taken.at + item->at;
        struct perf_record record = record_builder_read(bytes);
        if (item->time > until) {
            off_cpu->waiting.at[left++] = (struct waiting_record){item->time, off_cpu->bytes.count};
            buffer_add(&off_cpu->bytes, bytes, record.size);
        } else if (record.type == PERF_RECORD_LOST) {
            thread_times_lose(&off_cpu->times, item->time, record.trailer.time, out);
        } else {
            thread_times_take(&off_cpu->times, bytes, out);
        }
    }
    off_cpu->waiting.count = left;
    taken.count = 0;
    off_cpu->spare = taken;
}

/* A record can be overtaken by one from another ring, but not by more than a round. */
void off_cpu_end_round(struct off_cpu *off_cpu, struct buffer *out)
{
    if (!off_cpu || off_cpu->stopped)
        return;
    const struct request *request = off_cpu->events->plan->request;
    out = request->flight ? &off_cpu->kept.generations[0].records : out;
    take_until(off_cpu, off_cpu->cut_at ? off_cpu->cut_at : off_cpu->latest_before, out);
    if (off_cpu->cut_at)
        thread_times_cut(&off_cpu->times, off_cpu->cut_at, off_cpu->begun_by, out);
    off_cpu->latest_before = off_cpu->latest = MAX(off_cpu->latest, off_cpu->cut_at);
    off_cpu->cut_at = 0;
    off_cpu->stopped = off_cpu->stopping;
    /* Someone who is watching should not have to wait for a thread to wake. */
    if (request->watched && !request->flight && time_of_day() - off_cpu->last_cut_day > SECOND) {
        off_cpu_cut(off_cpu);
        off_cpu->begun_by = off_cpu->cut_at - MIN(off_cpu->cut_at, SECOND);
    }
}

/* A ring of trace may hold only milliseconds, far less than one slow request. */
uint64_t off_cpu_trim(struct off_cpu *off_cpu, uint64_t horizon)
{
    if (!off_cpu)
        return horizon;
    kept_intervals_trim(&off_cpu->kept, MIN(horizon, off_cpu->latest - MIN(off_cpu->latest, SECOND)));
    return MIN(horizon, off_cpu->kept.floor);
}

size_t off_cpu_bytes(const struct off_cpu *off_cpu)
{
    return off_cpu ? kept_intervals_bytes(&off_cpu->kept) + off_cpu->bytes.count : 0;
}

void off_cpu_write(struct off_cpu *off_cpu, uint64_t floor, struct buffer *out)
{
    if (off_cpu)
        kept_intervals_write(&off_cpu->kept, floor, out);
}
