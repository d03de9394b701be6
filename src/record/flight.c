#include "record/flight.h"

#include "decode/spe/parse.h"

enum {
    MILESTONES = 32, /* a sixteenth of a ring apart, or more */
    WITNESS_BYTES = 256,
    LEAST_BACKLOG = 1 << 20,
};

/* So many bytes of trace had been written by this time. */
struct milestone {
    uint64_t bytes, time;
};

struct flight_ring {
    bool started;
    struct milestone last, milestones[MILESTONES];
    size_t passed;
    struct buffer flagged; /* the last AUX record that reported trouble */
    uint64_t flagged_time;

    /* As they were at the last snapshot. */
    uint64_t head, bytes;
    uint8_t witness[WITNESS_BYTES]; /* what came just before the head */

    struct buffer copy;
    bool copy_starts_cut;
    uint64_t position; /* of the next chunk: they count up, as a stream's do */
};

void flight_begin(struct flight *flight, const struct events *events, const struct buffer *written)
{
    *flight =
        (struct flight){.events = events, .rings = alloc_zeroed(events->rings.count, sizeof *flight->rings)};
    VEC_EACH (ring, events->rings)
        flight->limit += events->plan->traces ? ring->aux_bytes / 2 : ring->data_bytes;
    flight->limit = events->plan->traces ? MAX(flight->limit, LEAST_BACKLOG) : flight->limit;
    for (size_t at = 0; at < written->count; at += wire_size(written->at + at)) {
        struct perf_record record = wire_read(written->at + at);
        record.body.left = record.size - (size_t)RECORD_HEADER_SIZE; /* perf's own records have no trailer */
        if (record.type == RECORD_TIME_CONV)
            flight->clock = perf_read_time_conv(&record);
        fold_take(&flight->fold, written->at + at, true);
    }
}

void flight_free(struct flight *flight)
{
    for (size_t i = 0; flight->rings && i < flight->events->rings.count; i++) {
        buffer_free(&flight->rings[i].flagged);
        buffer_free(&flight->rings[i].copy);
    }
    free(flight->rings);
    backlog_free(&flight->tasks);
    backlog_free(&flight->passing);
    fold_free(&flight->fold);
}

/* The kernel sends one for each half of the ring and each time that a task leaves: far too many to keep. */
static void take_aux(struct flight_ring *ring, uint64_t ring_bytes, const void *bytes,
                     struct perf_record *record)
{
    struct perf_aux aux = perf_read_aux(record);
    ring->last = (struct milestone){ring->last.bytes + aux.size, record->trailer.time};
    if (!ring->passed ||
        ring->last.bytes - ring->milestones[(ring->passed - 1) % MILESTONES].bytes >= ring_bytes / 16)
        ring->milestones[ring->passed++ % MILESTONES] = ring->last;
    if (aux.flags & (PERF_AUX_FLAG_COLLISION | PERF_AUX_FLAG_PARTIAL | PERF_AUX_FLAG_TRUNCATED)) {
        ring->flagged.count = 0;
        ring->flagged_time = record->trailer.time;
        buffer_add(&ring->flagged, bytes, record->size);
    }
}

void flight_take(struct flight *flight, size_t ring, const void *bytes)
{
    struct perf_record record = wire_read(bytes);
    flight->latest = MAX(flight->latest, record.trailer.time);
    flight->rings[ring].started |=
        record.type == PERF_RECORD_ITRACE_START && flight->events->rings.at[ring].aux;
    bool passes = record.type == PERF_RECORD_SAMPLE || fold_is_turn(record.type);
    if (record.type == PERF_RECORD_AUX)
        take_aux(&flight->rings[ring], flight->events->rings.at[ring].aux_bytes, bytes, &record);
    else
        buffer_add(passes ? &flight->passing.fresh : &flight->tasks.fresh, bytes, record.size);
}

/* The latest milestone before all that the ring holds; zeros if it has not come round yet. */
static struct milestone overwritten(const struct flight *flight, size_t index)
{
    const struct flight_ring *ring = &flight->rings[index];
    for (size_t back = 1; back <= MIN(ring->passed, MILESTONES); back++) {
        struct milestone milestone = ring->milestones[(ring->passed - back) % MILESTONES];
        if (ring->last.bytes - milestone.bytes >= flight->events->rings.at[index].aux_bytes)
            return milestone;
    }
    return (struct milestone){0};
}

void flight_end_round(struct flight *flight)
{
    bool traces = flight->events->plan->traces;
    uint64_t horizon = flight->latest;
    for (size_t i = 0; i < flight->events->rings.count; i++)
        if (flight->rings[i].started)
            horizon = MIN(horizon, overwritten(flight, i).time);
    /* A record can be overtaken by one from another ring, but not by more than a round. */
    backlog_queue(&flight->tasks, flight->latest_before);
    backlog_queue(&flight->passing, flight->latest_before);
    flight->latest_before = flight->latest;
    backlog_trim(&flight->tasks, traces ? horizon : flight->passing.floor, MAX(flight->limit, LEAST_BACKLOG),
                 &flight->fold);
    backlog_trim(&flight->passing, traces ? horizon : flight->tasks.floor, flight->limit, &flight->fold);
}

double flight_seconds_held(const struct flight *flight)
{
    const struct backlog *binding = flight->events->plan->traces ? &flight->tasks : &flight->passing;
    bool full = backlog_bytes(binding) > flight->limit / 8 * 7;
    double held = full && binding->floor ? (double)(flight->latest - binding->floor) : -1;
    for (size_t i = 0; i < flight->events->rings.count; i++) {
        struct milestone from = overwritten(flight, i), to = flight->rings[i].last;
        if (!from.time)
            continue;
        double own = (double)(to.time - from.time) * (double)flight->events->rings.at[i].aux_bytes /
                     (double)(to.bytes - from.bytes);
        held = held < 0 ? own : MIN(held, own);
    }
    return held / 1e9;
}

/* The head says nothing of laps. The AUX records do, unless some were lost; then the bytes before the old
 * head have changed. */
static bool has_lapped(const struct flight_ring *ring, const struct event_ring *source, uint64_t advance)
{
    bool lapped = ring->last.bytes - ring->bytes > advance;
    for (uint64_t back = 1; back <= MIN(WITNESS_BYTES, source->aux_bytes - advance); back++)
        lapped |= source->aux[(ring->head - back) % source->aux_bytes] != ring->witness[back - 1];
    return lapped;
}

static void copy_ring(struct flight_ring *ring, const struct event_ring *source)
{
    uint64_t size = source->aux_bytes, head = event_ring_aux_head(source) % size,
             advance = (head - ring->head) % size;
    bool lapped = has_lapped(ring, source, advance);
    uint64_t start = lapped ? head : ring->head, length = lapped ? size : advance,
             first = MIN(length, size - start);
    buffer_add(&ring->copy, source->aux + start, first);
    buffer_add(&ring->copy, source->aux, length - first);
    ring->copy_starts_cut = lapped && head % (size / 2); /* each half begins with a record */
    ring->head = head;
    ring->bytes = ring->last.bytes;
    for (uint64_t back = 1; back <= WITNESS_BYTES; back++)
        ring->witness[back - 1] = source->aux[(head - back) % size];
}

void flight_copy_rings(struct flight *flight)
{
    for (size_t i = 0; i < flight->events->rings.count; i++)
        if (flight->events->rings.at[i].aux)
            copy_ring(&flight->rings[i], &flight->events->rings.at[i]);
}

/* Past a cut record, and past those so old that the records that would explain them have been folded. */
static size_t first_to_keep(struct flight *flight, const struct flight_ring *ring)
{
    struct spe_reader reader = {.data = (const uint8_t *)ring->copy.at, .size = ring->copy.count};
    if (ring->copy_starts_cut)
        spe_reader_find_start(&reader);
    for (struct spe_record record = {0}; reader.at < reader.size; record = (struct spe_record){0}) {
        reader.at += spe_padding(reader.data + reader.at, reader.size - reader.at);
        size_t end = spe_parse(&reader, reader.at, &record, NULL).end;
        if (!flight->clock.known || !spe_has(&record, SPE_TIMESTAMP) ||
            clock_ns(&flight->clock, record.fields[SPE_TIMESTAMP]) >= flight->tasks.floor)
            break;
        flight->left_out++;
        reader.at = end;
    }
    return reader.at;
}

static bool write_copy(struct flight *flight, size_t index, struct recording *recording, struct error *error)
{
    struct flight_ring *ring = &flight->rings[index];
    if (ring->flagged_time >= overwritten(flight, index).time)
        buffer_add(&recording->records, ring->flagged.at, ring->flagged.count);
    ring->flagged.count = 0;
    size_t start = ring->copy.count ? first_to_keep(flight, ring) : 0, size = ring->copy.count - start;
    bool ok = !size || recording_add_trace(recording, index, ring->position,
                                           (struct iovec[]){{ring->copy.at + start, size}, {0}}, error);
    ring->position += size;
    buffer_free(&ring->copy);
    return ok;
}

bool flight_write(struct flight *flight, struct recording *recording, struct error *error)
{
    struct buffer *out = &recording->records;
    uint64_t left_out = flight->left_out;
    fold_write(&flight->fold, flight->tasks.floor, out);
    backlog_write(&flight->tasks, &flight->fold, out);
    backlog_write(&flight->passing, &flight->fold, out);
    bool ok = true;
    for (size_t i = 0; i < flight->events->rings.count; i++)
        ok = ok && write_copy(flight, i, recording, error);
    if (flight->left_out > left_out) {
        size_t start = wire_begin(out, PERF_RECORD_LOST_SAMPLES, 0);
        wire_u64(out, flight->left_out - left_out);
        wire_trailer(out, (struct perf_task){-1, -1}, flight->latest, 0);
        wire_end(out, start);
    }
    return ok;
}
