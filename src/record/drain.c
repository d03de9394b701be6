#include "record/drain.h"

struct drained_ring {
    uint64_t head;
    bool stalled; /* the kernel may have stopped its events for lack of room */
};

void drain_begin(struct drain *drain, const struct events *events, struct recording *recording)
{
    *drain =
        (struct drain){.events = events, .recording = recording, .in_flight = events->plan->request->flight};
    drain->rings = alloc_zeroed(events->rings.count, sizeof *drain->rings);
    if (drain->in_flight)
        flight_begin(&drain->flight, events, &recording->records);
}

void drain_free(struct drain *drain)
{
    flight_free(&drain->flight);
    buffer_free(&drain->records);
    free(drain->rings);
    *drain = (struct drain){0};
}

static void take_record(struct drain *drain, size_t ring, const char *bytes)
{
    struct perf_record record = wire_read(bytes);
    bool loss = record.type == PERF_RECORD_LOST;
    uint64_t flags = record.type == PERF_RECORD_AUX ? perf_read_aux(&record).flags : 0;
    drain->lost += loss ? perf_read_lost(&record) : 0;
    drain->collisions += (flags & PERF_AUX_FLAG_COLLISION) != 0;
    drain->truncated += (flags & PERF_AUX_FLAG_TRUNCATED) != 0;
    drain->rings[ring].stalled |= loss || (flags & PERF_AUX_FLAG_TRUNCATED);
    /* A loss is never folded away: it may have left the folded state wrong. */
    if (drain->in_flight && !loss)
        flight_take(&drain->flight, ring, bytes);
    else
        buffer_add(&drain->recording->records, bytes, record.size);
}

static bool take_trace(struct drain *drain, size_t index, struct error *error)
{
    const struct event_ring *ring = &drain->events->rings.at[index];
    uint64_t tail = ring->control->aux_tail, size = drain->rings[index].head - tail;
    if (!size)
        return true;
    /* A run that finds no room at all is stopped without any record to say so. */
    drain->rings[index].stalled |= size + 2 * drain->events->plan->host->page_bytes >= ring->aux_bytes;
    uint64_t start = tail % ring->aux_bytes, first = MIN(size, ring->aux_bytes - start);
    const struct iovec parts[] = {{(void *)(ring->aux + start), first}, {(void *)ring->aux, size - first}};
    bool ok = recording_add_trace(drain->recording, index, tail, parts, error);
    event_ring_free_aux(ring, tail + size);
    return ok;
}

/* Every head is read before any record, so that the records that explain this round's trace are in it. */
static bool take_all(struct drain *drain, struct error *error)
{
    const struct events *events = drain->events;
    for (size_t i = 0; i < events->rings.count; i++)
        drain->rings[i].head = events->rings.at[i].aux ? event_ring_aux_head(&events->rings.at[i]) : 0;
    for (size_t i = 0; i < events->rings.count; i++) {
        drain->records.count = 0;
        event_ring_drain(&events->rings.at[i], &drain->records);
        for (size_t at = 0; at < drain->records.count; at += wire_size(drain->records.at + at))
            take_record(drain, i, drain->records.at + at);
    }
    bool ok = true;
    for (size_t i = 0; !drain->in_flight && i < events->rings.count; i++)
        ok = ok && take_trace(drain, i, error);
    if (drain->in_flight)
        flight_end_round(&drain->flight);
    return ok;
}

bool drain_round(struct drain *drain, bool flush, struct error *error)
{
    struct recording *recording = drain->recording;
    if (!take_all(drain, error))
        return false;
    for (size_t i = 0; i < drain->events->rings.count; i++) {
        const struct event_ring *ring = &drain->events->rings.at[i];
        /* Enabling alone does not revive an event that was scheduled onto a full ring. */
        if (ring->aux && (drain->rings[i].stalled || (flush && !drain->in_flight))) {
            events_disable(drain->events, ring);
            events_enable(drain->events, ring);
        }
        drain->rings[i].stalled = false;
    }
    bool fresh = recording->records.count || recording->size != recording->committed;
    if (!fresh && !drain->owes_round)
        return true;
    drain->owes_round = fresh;
    recording_end_round(recording, false);
    return recording_commit(recording, error);
}

static void pause_all(const struct drain *drain, bool paused)
{
    VEC_EACH (ring, drain->events->rings)
        (paused ? events_disable : events_enable)(drain->events, ring);
}

static bool take_snapshot(struct drain *drain, bool resume, struct error *error)
{
    pause_all(drain, true);
    bool ok = take_all(drain, error);
    if (drain->in_flight)
        flight_copy_rings(&drain->flight);
    if (resume)
        pause_all(drain, false);
    ok = ok && (!drain->in_flight || flight_write(&drain->flight, drain->recording, error));
    drain->snapshots++;
    recording_end_round(drain->recording, true);
    return ok;
}

bool drain_snapshot(struct drain *drain, struct error *error)
{
    return take_snapshot(drain, true, error) && drain_round(drain, false, error);
}

bool drain_finish(struct drain *drain, struct error *error)
{
    pause_all(drain, true);
    /* A flight recorder that was never asked for a snapshot would leave nothing at all. */
    bool ok =
        drain->in_flight && !drain->snapshots ? take_snapshot(drain, false, error) : take_all(drain, error);
    recording_end_round(drain->recording, false);
    return ok && recording_finish(drain->recording, error);
}
