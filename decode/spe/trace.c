#include "decode/spe/trace.h"

#include "decode/os/file.h"
#include "decode/perf/abi/format.h"

/* Reads bytes `from` to `to` of the current chunk as a stream of their own. */
static bool read_stretch(struct spe_trace *trace, int fd, uint64_t from, uint64_t to, spe_trace_sink *sink,
                         void *context, struct error *error)
{
    struct spe_reader *reader = &trace->reader;
    spe_reader_restart(reader, trace->chunk->position + from);
    reader->data = trace->window;
    while (!reader->last) {
        size_t kept = reader->size - reader->at, more = MIN(SPE_WINDOW_BYTES - kept, to - from);
        memmove(trace->window, trace->window + reader->at, kept);
        if (!file_read_at(fd, trace->window + kept, more, trace->chunk->file_offset + from))
            return FAIL_ERRNO(error, "cannot read the trace");
        bool first = from == 0;
        from += more;
        reader->position += reader->at;
        reader->at = 0;
        reader->size = kept + more;
        reader->last = from == to;
        if (first && trace->chunk->may_start_cut)
            spe_reader_find_start(reader);
        for (size_t count; (count = spe_reader_read(reader, &trace->records));)
            if (!sink(context, trace, count, error))
                return false;
    }
    return true;
}

/* An AUX span that ends in a damaged record ends the stretch, or the next AUX span's first record would join
 * it. */
static uint64_t stretch_end(const struct ring *ring, const struct chunk *chunk, uint64_t from)
{
    for (size_t i = ring_aux_span_after(ring, chunk->position + from); i < ring->aux_spans.count; i++) {
        uint64_t end = ring->aux_spans.at[i].end - chunk->position;
        if (end >= chunk->size || end <= from)
            break;
        if (ring->aux_spans.at[i].flags & PERF_AUX_FLAG_PARTIAL)
            return end;
    }
    return chunk->size;
}

bool spe_trace_read(struct spe_trace *trace, int fd, const struct ring *ring, const struct decode_unit *unit,
                    spe_trace_sink *sink, void *context, struct error *error)
{
    for (size_t i = 0; i < unit->count; i++) {
        trace->chunk = &ring->chunks.at[unit->first + i];
        for (uint64_t from = 0, to; from < trace->chunk->size; from = to) {
            trace->repeated = from < trace->chunk->repeated;
            to = trace->repeated ? trace->chunk->repeated : stretch_end(ring, trace->chunk, from);
            if (!read_stretch(trace, fd, from, to, sink, context, error))
                return false;
        }
    }
    return true;
}
