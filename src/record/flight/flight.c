#include "record/flight/flight.h"

enum {
    LEAST_BACKLOG = 1 << 20
};

void flight_begin(struct flight *flight, const struct events *events, const struct buffer *written)
{
    *flight =
        (struct flight){.events = events, .rings = alloc_zeroed(events->rings.count, sizeof *flight->rings)};
    for (size_t i = 0; i < events->rings.count && !events_ring_is_apart(events, i); i++)
        flight->limit +=
            events->plan->traces ? events->rings.at[i].aux_bytes / 2 : events->rings.at[i].data_bytes;
    flight->limit = events->plan->traces ? MAX(flight->limit, LEAST_BACKLOG) : flight->limit;
    flight->state.names.hierarchy = &events->plan->host->cgroups;
    for (size_t i = 0; i < events->rings.count; i++)
        flight->rings[i] = (struct flight_ring){.events = events, .index = i};
    for (size_t at = 0; at < written->count; at += record_builder_size(written->at + at))
        sideband_state_take(&flight->state, written->at + at, true);
}

void flight_free(struct flight *flight)
{
    for (size_t i = 0; flight->rings && i < flight->events->rings.count; i++)
        flight_ring_free(&flight->rings[i]);
    free(flight->rings);
    backlog_free(&flight->tasks);
    backlog_free(&flight->passing);
    backlog_free(&flight->stacks);
    sideband_state_free(&flight->state);
}

void flight_take(struct flight *flight, size_t ring, const void *bytes)
{
    struct perf_record record = record_builder_read(bytes);
    flight->latest = MAX(flight->latest, record.trailer.time);
    flight->rings[ring].started |=
        record.type == PERF_RECORD_ITRACE_START && flight->events->rings.at[ring].aux;
    bool passes = record.type == PERF_RECORD_SAMPLE || sideband_state_is_switch(record.type);
    if (record.type == PERF_RECORD_AUX)
        flight_ring_take_aux(&flight->rings[ring], bytes);
    else if (record.type == PERF_RECORD_CGROUP && !record_builder_is_cgroup_change(&record))
        sideband_state_take(&flight->state, bytes, false); /* a name holds for all time */
    else if (record.type == PERF_RECORD_SAMPLE && flight->events->plan->traces)
        buffer_add(&flight->stacks.fresh, bytes, record.size);
    else
        buffer_add(passes ? &flight->passing.fresh : &flight->tasks.fresh, bytes, record.size);
}

void flight_end_round(struct flight *flight)
{
    bool traces = flight->events->plan->traces;
    uint64_t horizon = flight->latest;
    for (size_t i = 0; i < flight->events->rings.count; i++)
        if (flight->rings[i].started)
            horizon = MIN(horizon, flight_ring_overwritten(&flight->rings[i]).time);
    /* A record can be overtaken by one from another ring, but not by more than a round. */
    backlog_queue(&flight->tasks, flight->latest_before);
    backlog_queue(&flight->passing, flight->latest_before);
    backlog_queue(&flight->stacks, flight->latest_before);
    flight->latest_before = flight->latest;
    backlog_trim(&flight->stacks, horizon, flight->limit, &flight->state);
    backlog_trim(&flight->tasks, off_cpu_trim(flight->off_cpu, traces ? horizon : flight->passing.floor),
                 MAX(flight->limit, LEAST_BACKLOG), &flight->state);
    backlog_trim(&flight->passing, traces ? horizon : flight->tasks.floor, flight->limit, &flight->state);
}

double flight_seconds_held(const struct flight *flight)
{
    const struct backlog *binding = flight->events->plan->traces ? &flight->tasks : &flight->passing;
    bool full = backlog_bytes(binding) > flight->limit / 8 * 7;
    double held = full && binding->floor ? (double)(flight->latest - binding->floor) : -1;
    for (size_t i = 0; i < flight->events->rings.count; i++) {
        double own =
            flight->events->rings.at[i].aux ? flight_ring_held(&flight->rings[i], flight->latest) : -1;
        held = own >= 0 && (held < 0 || own < held) ? own : held;
    }
    return held / 1e9;
}

uint64_t flight_bytes(const struct flight *flight)
{
    uint64_t bytes = backlog_bytes(&flight->tasks) + flight->tasks.fresh.count +
                     backlog_bytes(&flight->passing) + flight->passing.fresh.count +
                     backlog_bytes(&flight->stacks) + flight->stacks.fresh.count +
                     off_cpu_bytes(flight->off_cpu);
    for (size_t i = 0; i < flight->events->rings.count; i++) {
        const struct event_ring *ring = &flight->events->rings.at[i];
        bytes += flight->rings[i].started ? ring->aux_bytes : 0;
        if (ring->control) /* the records that have yet to be drained */
            bytes += __atomic_load_n(&ring->control->data_head, __ATOMIC_RELAXED) - ring->control->data_tail;
    }
    return bytes;
}

void flight_copy_rings(struct flight *flight)
{
    for (size_t i = 0; i < flight->events->rings.count; i++)
        if (flight->events->rings.at[i].aux)
            flight_ring_copy(&flight->rings[i]);
}

bool flight_write(struct flight *flight, struct perf_writer *writer, struct error *error)
{
    struct buffer *out = &writer->records;
    struct flight_cut cut = {.floor = flight->tasks.floor, .now = flight->latest};
    sideband_state_write(&flight->state, flight->tasks.floor, out);
    size_t first = out->count;
    backlog_write(&flight->tasks, &flight->state, out);
    /* The compacted state starts each process anew, which would undo a correction from before it. */
    for (size_t at = first; at < out->count; at += record_builder_size(out->at + at))
        if (record_builder_is_correction(out->at + at))
            record_builder_delay_correction(out->at + at, flight->tasks.floor);
    backlog_write(&flight->passing, &flight->state, out);
    backlog_write(&flight->stacks, &flight->state, out);
    off_cpu_write(flight->off_cpu, flight->tasks.floor, out);
    bool ok = true;
    for (size_t i = 0; i < flight->events->rings.count; i++)
        ok = ok && flight_ring_write(&flight->rings[i], &cut, writer, error);
    flight->left_out += cut.left_out;
    if (cut.left_out) {
        size_t start = record_builder_begin(out, PERF_RECORD_LOST_SAMPLES, 0);
        record_builder_u64(out, cut.left_out);
        record_builder_trailer(out, (struct perf_task){-1, -1}, flight->latest, 0);
        record_builder_end(out, start);
    }
    return ok;
}
