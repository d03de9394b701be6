#include "decode/spe/trace.h"

#include "decode/os/file.h"
#include "decode/perf/abi/format.h"

/* An AUX span that ends in a damaged record ends the stretch, or the next AUX span's first record would join
 * it. */
uint64_t spe_stretch_end(const struct ring *ring, const struct chunk *chunk, uint64_t from, uint64_t horizon)
{
    if (from < chunk->repeated)
        return chunk->repeated;
    for (size_t i = ring_aux_span_after(ring, chunk->position + from); i < ring->aux_spans.count; i++) {
        uint64_t end = ring->aux_spans.at[i].end - chunk->position;
        if (end >= chunk->size || end <= from || end > horizon)
            break;
        if (ring->aux_spans.at[i].flags & PERF_AUX_FLAG_PARTIAL)
            return end;
    }
    return chunk->size;
}

void spe_trace_seek(struct spe_trace *trace, const struct chunk *chunk, uint64_t offset,
                    enum unit_start start)
{
    spe_reader_restart(&trace->reader, chunk->position + offset);
    trace->reader.data = trace->window;
    if (start == UNIT_AT_RECORD)
        trace->reader.state = SPE_IN_STEP;
    trace->chunk = chunk;
    trace->repeated = offset < chunk->repeated;
    trace->window_end = offset;
    trace->may_start_cut = offset ? start == UNIT_ANYWHERE : chunk->may_start_cut;
}

bool spe_trace_refill(struct spe_trace *trace, int fd, uint64_t limit, uint64_t end, struct error *error)
{
    struct spe_reader *reader = &trace->reader;
    size_t kept = reader->size - reader->at, more = MIN(SPE_WINDOW_BYTES - kept, limit - trace->window_end);
    memmove(trace->window, trace->window + reader->at, kept);
    if (!file_read_at(fd, trace->window + kept, more, trace->chunk->file_offset + trace->window_end))
        return FAIL_ERRNO(error, "cannot read the trace");
    trace->window_end += more;
    reader->position += reader->at;
    reader->at = 0;
    reader->size = kept + more;
    reader->last = trace->window_end == end;
    if (trace->may_start_cut)
        spe_reader_find_start(reader);
    trace->may_start_cut = false;
    return true;
}

struct reading {
    struct spe_trace *trace;
    int fd;
    struct split_guesses *guesses;
    spe_trace_sink *sink;
    void *context;
};

static void note_times(struct split_guesses *guesses, const struct spe_records *records, size_t count)
{
    uint16_t in_any = 0, in_all = UINT16_MAX;
    for (size_t i = 0; i < count; i++) {
        in_any |= records->seen[i];
        in_all &= records->seen[i];
    }
    if ((in_any >> SPE_TIMESTAMP & 1) && !guesses->timed)
        guesses->timed = true;
    if (!(in_all >> SPE_TIMESTAMP & 1) && !guesses->untimed)
        guesses->untimed = true;
}

static bool refute(struct split_guesses *guesses, struct error *error)
{
    guesses->refuted = true;
    return FAIL(error, "the trace was split in the wrong place");
}

/* Past a guess, windows and groups end elsewhere than for one reader of the whole stretch. That shows only
 * where a reader looks to a window's end, or an untimed record to the neighbours in its group. */
static bool windows_matter(const struct reading *reading)
{
    return reading->trace->reader.looked_far || (reading->guesses->timed && reading->guesses->untimed);
}

/* Reads the records that start before `until`, of a stretch that goes on to `end`. */
static bool read_stretch(const struct reading *reading, uint64_t until, uint64_t end, struct error *error)
{
    struct spe_trace *trace = reading->trace;
    struct split_guesses *guesses = reading->guesses;
    for (uint64_t limit = MIN(until + SPE_LOOKAHEAD, end); trace->window_end < limit;) {
        if (!spe_trace_refill(trace, reading->fd, limit, end, error))
            return false;
        for (size_t count; (count = spe_reader_read(&trace->reader, &trace->records));) {
            if (guesses && guesses->times_matter)
                note_times(guesses, &trace->records, count);
            if (!reading->sink(reading->context, trace, count, error))
                return false;
        }
        if (guesses && windows_matter(reading))
            return refute(guesses, error);
    }
    bool arrived = until == end || (spe_trace_offset(trace) == until && trace->reader.state == SPE_IN_STEP);
    return arrived || !guesses || refute(guesses, error);
}

bool spe_trace_read(struct spe_trace *trace, int fd, const struct ring *ring, const struct decode_unit *unit,
                    spe_trace_sink *sink, void *context, struct error *error)
{
    const struct reading reading = {trace, fd, unit->guesses, sink, context};
    enum unit_start start = unit->start;
    uint64_t left = unit->bytes;
    trace->reader.looked_far = false;
    for (size_t i = 0; i < unit->count; i++) {
        const struct chunk *chunk = &ring->chunks.at[unit->first + i];
        uint64_t from = i ? 0 : unit->skip, to = from + MIN(left, chunk->size - from);
        left -= to - from;
        for (uint64_t end; from < to; from = end, start = UNIT_AT_STRETCH) {
            end = spe_stretch_end(ring, chunk, from, to + SPE_LOOKAHEAD);
            end = unit->start == UNIT_ANYWHERE ? MIN(end, to) : end;
            spe_trace_seek(trace, chunk, from, start);
            if (!read_stretch(&reading, MIN(end, to), end, error))
                return false;
        }
    }
    return true;
}
