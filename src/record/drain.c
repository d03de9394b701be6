#include "record/drain.h"

#include "record/synth/synthesize.h"

struct drained_ring {
    uint64_t head;
    uint64_t last_start;   /* of the last run whose size the kernel got wrong */
    uint64_t full_at;      /* a position where trace ran out of room, until that is on record; else 0 */
    uint64_t truncated_at; /* where the kernel last said so itself */
    struct perf_trailer last_run; /* of the last AUX record */
};

bool drain_begin(struct drain *drain, struct perf_writer *writer, struct collector_thread *worker, int wakeup,
                 struct error *error)
{
    const struct events *events = writer->events;
    const struct buffer *first = &writer->records;
    *drain = (struct drain){.events = events,
                            .writer = writer,
                            .worker = worker,
                            .tracker.tids.width = 1,
                            .in_flight = events->plan->request->flight};
    drain->rings = alloc_zeroed(events->rings.count, sizeof *drain->rings);
    flusher_begin(&drain->flusher, events);
    bool ok = reconciler_begin(&drain->reconciler, events->plan, writer->header->moment.own, wakeup, error);
    for (size_t at = 0; at < first->count; at += record_builder_size(first->at + at)) {
        struct perf_record record = record_builder_read(first->at + at);
        if (record.type == PERF_RECORD_MMAP2)
            reconciler_take(&drain->reconciler, &record);
        collector_thread_take(worker, first->at + at);
        cgroup_tracker_take(&drain->tracker, first->at + at);
    }
    cgroup_tracker_end_round(&drain->tracker, &drain->records);
    drain->off_cpu = off_cpu_begin(events, writer->header->moment);
    if (drain->in_flight)
        flight_begin(&drain->flight, events, first);
    drain->flight.off_cpu = drain->off_cpu;
    reconciler_end_round(&drain->reconciler, &drain->records);
    return ok;
}

void drain_free(struct drain *drain)
{
    flusher_free(&drain->flusher);
    cgroup_tracker_free(&drain->tracker);
    reconciler_free(&drain->reconciler);
    flight_free(&drain->flight);
    off_cpu_free(drain->off_cpu);
    buffer_free(&drain->records);
    buffer_free(&drain->trace_ids);
    free(drain->rings);
    *drain = (struct drain){0};
}

static void pass_on(struct drain *drain, size_t ring, const char *bytes)
{
    uint32_t type = record_builder_read(bytes).type;
    /* A loss is never compacted away: it may have left the compacted state wrong. A trace ID comes only once.
     */
    if (type == RECORD_HEADER_BUILD_ID)
        buffer_add(&drain->writer->header->build_ids, bytes, record_builder_size(bytes));
    else if (drain->in_flight && type != PERF_RECORD_LOST && type != PERF_RECORD_AUX_OUTPUT_HW_ID)
        flight_take(&drain->flight, ring, bytes);
    else
        buffer_add(&drain->writer->records, bytes, record_builder_size(bytes));
}

/* If trace fills a ring to the last byte, the kernel stops the event and writes no record of that. */
static void report_full_ring(struct drain *drain, size_t index)
{
    struct drained_ring *ring = &drain->rings[index];
    if (ring->full_at && ring->full_at != ring->truncated_at) {
        struct buffer *out = &drain->writer->records;
        const struct perf_trailer *last = &ring->last_run;
        size_t start = record_builder_begin(out, PERF_RECORD_AUX, 0);
        buffer_add(out, (uint64_t[]){ring->full_at, 0, PERF_AUX_FLAG_TRUNCATED}, 24);
        record_builder_trailer(out, (struct perf_task){last->pid, last->tid}, last->time,
                               (uint64_t)last->cpu);
        record_builder_end(out, start);
        drain->truncated++;
        ring->truncated_at = ring->full_at;
    }
    ring->full_at = 0;
}

/* When a CPU goes offline under a CPU-wide event, SPE's driver clears the buffer pointer before it stops the
 * event. The last run's end is then lost, and the head jumps by far more than a ring. False for that run. */
static bool take_aux(struct drain *drain, size_t index, struct perf_record record)
{
    struct drained_ring *ring = &drain->rings[index];
    struct perf_aux aux = perf_read_aux(&record);
    if (aux.offset + aux.size > ring->full_at)
        report_full_ring(drain, index);
    ring->last_run = record.trailer;
    if (!drain->in_flight && aux.size > drain->events->rings.at[index].aux_bytes) {
        ring->last_start = aux.offset;
        return false;
    }
    /* From CoreSight, a collision means that its buffer wrapped round. */
    uint64_t collision = drain->events->plan->traces == AUX_ARM_SPE ? aux.flags & PERF_AUX_FLAG_COLLISION : 0;
    drain->collisions += collision != 0;
    drain->truncated += (aux.flags & ~collision & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_COLLISION)) != 0;
    if (aux.flags & PERF_AUX_FLAG_TRUNCATED) {
        ring->truncated_at = aux.offset + aux.size;
        flusher_saw_full(&drain->flusher, index);
    }
    return true;
}

/* Beside trace, the other samples are the trackers' own. */
static bool is_stack_sample(const struct drain *drain, size_t ring, const struct perf_record *record)
{
    const struct event_fd *event_fd = events_find(drain->events, ring, bytes_u64(record->body.at));
    return event_fd && events_fd_samples(drain->events, event_fd);
}

static void take_record(struct drain *drain, size_t ring, const char *bytes)
{
    if (off_cpu_take(drain->off_cpu, ring, bytes)) {
        collector_thread_take(drain->worker, bytes);
        return;
    }
    struct perf_record record = record_builder_read(bytes);
    reconciler_take(&drain->reconciler, &record);
    flusher_take(&drain->flusher, ring, &record);
    drain->lost += record.type == PERF_RECORD_LOST ? perf_read_lost(&record) : 0;
    if (record.type == PERF_RECORD_AUX && !take_aux(drain, ring, record))
        return;
    const struct plan *plan = drain->events->plan;
    if (record.type == PERF_RECORD_AUX_OUTPUT_HW_ID && plan->traces == AUX_CORESIGHT) {
        perf_writer_take_trace_id(drain->writer, record.trailer.cpu, record.body.at[0]);
        if (plan->request->trigger.rotates)
            buffer_add(&drain->trace_ids, bytes, record.size);
    }
    collector_thread_take(drain->worker, bytes);
    if (plan->traces && plan_has_cgroups(plan))
        cgroup_tracker_take(&drain->tracker, bytes);
    if (!plan->traces || record.type != PERF_RECORD_SAMPLE || is_stack_sample(drain, ring, &record))
        pass_on(drain, ring, bytes);
}

/* The records that we make of the kernel's. */
static void take_news(struct drain *drain, bool wait)
{
    drain->records.count = 0;
    collector_thread_exchange(drain->worker, wait, &drain->records);
    cgroup_tracker_end_round(&drain->tracker, &drain->records);
    for (size_t at = 0; at < drain->records.count; at += record_builder_size(drain->records.at + at))
        pass_on(drain, 0, drain->records.at + at);
    if (!drain->in_flight)
        perf_writer_add_build_ids(drain->writer);
}

static void take_corrections(struct drain *drain)
{
    drain->records.count = 0;
    reconciler_end_round(&drain->reconciler, &drain->records);
    for (size_t at = 0; at < drain->records.count; at += record_builder_size(drain->records.at + at)) {
        collector_thread_take(drain->worker, drain->records.at + at);
        pass_on(drain, 0, drain->records.at + at);
    }
}

static bool take_trace(struct drain *drain, size_t index, struct error *error)
{
    const struct event_ring *ring = &drain->events->rings.at[index];
    if (!ring->aux)
        return true;
    uint64_t tail = ring->control->aux_tail, size = drain->rings[index].head - tail;
    if (!size)
        return true;
    flusher_saw_trace(&drain->flusher, index);
    if (size > ring->aux_bytes) { /* see take_aux */
        uint64_t sound = drain->rings[index].last_start - tail;
        size = sound <= ring->aux_bytes ? sound : 0;
    }
    uint64_t start = tail % ring->aux_bytes, first = MIN(size, ring->aux_bytes - start);
    const struct iovec parts[] = {{(void *)(ring->aux + start), first}, {(void *)ring->aux, size - first}};
    bool ok = !size || perf_writer_add_trace(drain->writer, index, tail, parts, error);
    event_ring_free_aux(ring, drain->rings[index].head);
    /* Only now, since the ring may have filled while the disk kept us waiting. The kernel leaves a byte free.
     */
    uint64_t head = event_ring_aux_head(ring);
    if (head - tail >= ring->aux_bytes - 1) {
        drain->rings[index].full_at = head;
        flusher_saw_full(&drain->flusher, index);
    }
    return ok;
}

/* Every head is read before any record, so that the records that explain this round's trace are in it. */
static bool take_all(struct drain *drain, struct error *error)
{
    const struct events *events = drain->events;
    reconciler_begin_round(&drain->reconciler);
    for (size_t i = 0; i < events->rings.count; i++)
        drain->rings[i].head = events->rings.at[i].aux ? event_ring_aux_head(&events->rings.at[i]) : 0;
    for (size_t i = 0; i < events->rings.count; i++) {
        drain->records.count = 0;
        event_ring_drain(&events->rings.at[i], &drain->records);
        for (size_t at = 0; at < drain->records.count; at += record_builder_size(drain->records.at + at))
            take_record(drain, i, drain->records.at + at);
        report_full_ring(drain, i);
    }
    off_cpu_end_round(drain->off_cpu, &drain->writer->records);
    take_corrections(drain);
    take_news(drain, false);
    bool ok = true;
    for (size_t i = 0; !drain->in_flight && i < events->rings.count; i++)
        ok = ok && take_trace(drain, i, error);
    allocations_drain(drain->allocations, &drain->writer->records);
    if (drain->in_flight)
        flight_end_round(&drain->flight);
    return ok;
}

static void pause_all(const struct drain *drain)
{
    VEC_EACH (ring, drain->events->rings)
        events_disable(drain->events, ring);
}

void drain_resume(struct drain *drain)
{
    VEC_EACH (ring, drain->events->rings)
        events_enable(drain->events, ring);
    flusher_resumed(&drain->flusher);
}

static bool end_round(struct drain *drain, struct error *error)
{
    struct perf_writer *writer = drain->writer;
    bool fresh = writer->records.count || writer->size != writer->committed;
    if (!fresh && !drain->owes_round)
        return true;
    drain->owes_round = fresh;
    perf_writer_end_round(writer, false);
    return perf_writer_commit(writer, error);
}

/* The clocks drift apart, and a flight recorder may have waited for days. */
static bool write_flight(struct drain *drain, struct error *error)
{
    struct perf_writer *writer = drain->writer;
    if (wall_clock_measure(&writer->header->moment))
        perf_header_note_feature(writer->header, FEATURE_CLOCK_DATA, &writer->records);
    perf_writer_add_build_ids(writer);
    return flight_write(&drain->flight, writer, error);
}

static bool finish_file(struct drain *drain, struct error *error)
{
    perf_writer_end_round(drain->writer, false);
    return perf_writer_finish(drain->writer, error);
}

/* Each file is whole by itself. The last becomes FILE.old when the next is published. */
static bool rotate(struct drain *drain, struct error *error)
{
    struct perf_writer *writer = drain->writer;
    trigger_note(drain->trigger, true, &writer->records);
    if (!finish_file(drain, error))
        return false;
    perf_writer_close(writer);
    if (!perf_writer_create(writer, writer->path, writer->header, error))
        return false;
    synthesize_describe(drain->events, false, &writer->records);
    const struct buffer *ids = &drain->trace_ids;
    buffer_add(&writer->records, ids->at, ids->count);
    for (size_t at = 0; at < ids->count; at += record_builder_size(ids->at + at)) {
        struct perf_record record = record_builder_read(ids->at + at);
        perf_writer_take_trace_id(writer, record.trailer.cpu, record.body.at[0]);
    }
    sideband_state_forget_written(&drain->flight.state);
    trigger_begin_file(drain->trigger);
    drain->snapshots = 0;
    drain->rotations++;
    return perf_writer_commit(writer, error) && perf_writer_publish(writer, error);
}

struct snapshot_order {
    bool is_last, rotates;
    const struct recorder_hit *hit; /* or NULL */
};

static bool take_snapshot(struct drain *drain, struct snapshot_order order, struct error *error)
{
    off_cpu_cut(drain->off_cpu);
    pause_all(drain);
    bool ok = take_all(drain, error);
    if (drain->in_flight)
        flight_copy_rings(&drain->flight);
    if (!order.is_last)
        drain_resume(drain);
    else
        take_news(drain, true);
    ok = ok && (!order.rotates || rotate(drain, error)) && (!drain->in_flight || write_flight(drain, error));
    drain->snapshots++;
    if (order.hit)
        trigger_end_snapshot(order.hit, &drain->writer->records);
    else
        perf_writer_end_round(drain->writer, true);
    return ok;
}

/* Hits may come as fast as snapshots are written, and the recorder must still see that it is to stop. */
static bool take_hits(struct drain *drain, bool is_last, struct error *error)
{
    for (int taken = 0; drain->trigger && (is_last || taken < TRIGGER_MOST_DUE); taken++) {
        struct recorder_hit hit;
        enum trigger_order order = trigger_next(drain->trigger, drain->snapshots,
                                                drain->writer->size + flight_bytes(&drain->flight), &hit);
        if (order == TRIGGER_WAIT)
            break;
        if (!take_snapshot(drain, (struct snapshot_order){is_last, order == TRIGGER_ROTATE, &hit}, error))
            return false;
        trigger_note(drain->trigger, true, &drain->writer->records);
        drain->owes_round = true;
        if (!perf_writer_commit(drain->writer, error))
            return false;
    }
    return true;
}

/* The round that dates a reading of the maps comes right after another. The file shows the two as one, since
 * perf complains of a record that is more than a round late, as the collector's would then be. */
bool drain_round(struct drain *drain, struct error *error)
{
    if (!take_hits(drain, false, error) || !take_all(drain, error))
        return false;
    trigger_note(drain->trigger, false, &drain->writer->records);
    flusher_end_round(&drain->flusher);
    reconciler_ask(&drain->reconciler, false);
    return drain->reconciler.stage == READING_DATED || end_round(drain, error);
}

bool drain_snapshot(struct drain *drain, struct error *error)
{
    if (!take_snapshot(drain, (struct snapshot_order){0}, error) || !take_all(drain, error))
        return false;
    flusher_end_round(&drain->flusher);
    return end_round(drain, error);
}

bool drain_note(struct drain *drain, const void *note, struct error *error)
{
    if (!take_all(drain, error))
        return false;
    buffer_add(&drain->writer->records, note, record_builder_size(note));
    drain->owes_round = true;
    return perf_writer_commit(drain->writer, error);
}

static bool finish_reading(struct drain *drain, struct error *error)
{
    bool ok = take_all(drain, error);
    while (ok && reconciler_await(&drain->reconciler))
        ok = take_all(drain, error);
    return ok;
}

bool drain_finish(struct drain *drain, struct error *error)
{
    trigger_stop(drain->trigger);
    off_cpu_stop(drain->off_cpu);
    flusher_stop(&drain->flusher);
    pause_all(drain);
    if (!finish_reading(drain, error))
        return false;
    reconciler_ask(&drain->reconciler, true);
    if (!finish_reading(drain, error))
        return false;
    allocations_finish(drain->allocations, &drain->writer->records);
    /* A flight recorder that was never asked for a snapshot would leave nothing at all. */
    bool ok = !drain->in_flight || drain->snapshots || drain->trigger ||
              take_snapshot(drain, (struct snapshot_order){.is_last = true}, error);
    ok = ok && take_hits(drain, true, error);
    trigger_note(drain->trigger, true, &drain->writer->records);
    ok = ok && perf_writer_commit(drain->writer, error);
    take_news(drain, true);
    if (drain->in_flight)
        sideband_names_write(&drain->flight.state.names, &drain->writer->records);
    return ok && finish_file(drain, error);
}
