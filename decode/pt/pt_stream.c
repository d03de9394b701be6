#include "decode/pt/pt_stream.h"

#include "decode/os/file.h"
#include "decode/pt/hardware.h"

#define PSB "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82"

enum {
    PSB_BYTES = 16,
    STATUS_BYTES = 1024, /* more than a PSB and the status packets after it take */
};

static bool follows_on(const struct chunk *chunk)
{
    return chunk[-1].position + chunk[-1].size - chunk->position < 8;
}

/* Without the zeros that round it up, which could otherwise land inside a packet. */
static uint64_t true_size(const struct ring *ring, const struct chunk *chunk)
{
    if (chunk < &VEC_LAST(ring->chunks) && follows_on(chunk + 1) && !chunk[1].repeated)
        return MIN(chunk[1].position - chunk->position, chunk->size);
    size_t after = ring_aux_span_after(ring, chunk->position + chunk->size);
    uint64_t filler = after ? chunk->position + chunk->size - ring_end_of_aux_spans(ring, after) : 0;
    return filler < MIN(8, chunk->size) ? chunk->size - filler : chunk->size;
}

static bool lost_before(const struct ring *ring, size_t aux_span, uint64_t position)
{
    for (; ring->aux_spans.at && aux_span && ring_end_of_aux_spans(ring, aux_span) == position; aux_span--)
        if (ring->aux_spans.at[aux_span - 1].flags & PERF_AUX_FLAG_TRUNCATED)
            return true;
    return false;
}

static void add_spans(struct pt_stream *stream, const struct ring *ring, const struct chunk *chunk,
                      uint64_t from, uint64_t to, size_t at)
{
    bool joins = chunk > ring->chunks.at && (chunk->repeated || follows_on(chunk));
    for (uint64_t size; from < to; from += size, at += size) {
        uint64_t position = chunk->position + from;
        size_t after = ring_aux_span_after(ring, position);
        const struct aux_span *aux_span = after < ring->aux_spans.count ? &ring->aux_spans.at[after] : NULL;
        bool inside = aux_span && aux_span->start <= position;
        size = aux_span ? MIN((inside ? aux_span->end : aux_span->start) - position, to - from) : to - from;
        VEC_PUSH(stream->spans, (struct pt_span){at,
                                                 size,
                                                 chunk->file_offset + from,
                                                 {ring, chunk, inside ? aux_span : NULL, ring->cpu},
                                                 (!from && !joins) || lost_before(ring, after, position)});
    }
    stream->ends_in_gap =
        lost_before(ring, ring_aux_span_after(ring, chunk->position + to), chunk->position + to);
}

/* Appends `size` bytes of the ring's chunks from a place in one, less filler and repeats. */
static bool append(struct pt_stream *stream, int fd, const struct ring *ring, size_t index, uint64_t skip,
                   uint64_t size)
{
    stream->repeated = 0;
    for (; size; index++, skip = 0) {
        const struct chunk *chunk = &ring->chunks.at[index];
        uint64_t end = skip + MIN(size, chunk->size - skip);
        uint64_t from = MIN(MAX(skip, chunk->repeated), end), to = MIN(end, true_size(ring, chunk));
        size -= end - skip;
        stream->repeated += from - skip;
        if (from >= to)
            continue;
        VEC_RESERVE(stream->bytes, to - from);
        if (!file_read_at(fd, stream->bytes.at + stream->bytes.count, to - from, chunk->file_offset + from))
            return false;
        add_spans(stream, ring, chunk, from, to, stream->bytes.count);
        stream->bytes.count += to - from;
    }
    return true;
}

/* Reads up to `wanted` new bytes from before the decode unit. *whole if that reaches the start of the ring.
 */
static bool read_lead_in(struct pt_stream *stream, int fd, const struct ring *ring,
                         const struct decode_unit *unit, uint64_t wanted, bool *whole)
{
    size_t index = unit->first;
    uint64_t skip = unit->skip, size = 0;
    for (;; skip = ring->chunks.at[--index].size) {
        uint64_t fresh = skip - MIN(skip, ring->chunks.at[index].repeated),
                 back = fresh >= wanted ? wanted : skip;
        wanted -= MIN(wanted, fresh);
        skip -= back;
        size += back;
        if (!wanted || !index)
            break;
    }
    *whole = wanted > 0;
    stream->bytes.count = stream->spans.count = 0;
    return append(stream, fd, ring, index, skip, size);
}

/* The payload of the packet before a PSB can end as a PSB begins, so the pattern is measured from its end. */
size_t pt_stream_find_sync(const struct pt_stream *stream, size_t from, size_t to)
{
    const uint8_t *bytes = stream->bytes.at;
    const uint8_t *found = from < to ? memmem(bytes + from, to - from, PSB, PSB_BYTES) : NULL;
    if (!found)
        return to;
    while (bytes + to - found >= PSB_BYTES + 2 && memcmp(found + PSB_BYTES, PSB, 2) == 0)
        found += 2;
    return (size_t)(found - bytes);
}

/* Only one whose status packets are there too will do: the range that leads up to them is owed to the decode
 * unit that has them. */
static bool find_last_sync(struct pt_stream *stream)
{
    size_t end = stream->bytes.count - MIN(stream->bytes.count, STATUS_BYTES);
    bool found = false;
    stream->start = 0;
    for (size_t at = 0; (at = pt_stream_find_sync(stream, at, end)) < end; at += PSB_BYTES) {
        stream->start = at;
        found = true;
    }
    return found;
}

bool pt_stream_read(struct pt_stream *stream, const struct capture *capture, const struct decode_unit *unit,
                    struct error *error)
{
    const struct pt_hardware *hardware = capture->hardware;
    const struct ring *ring = &capture->rings.all.at[unit->ring];
    uint64_t furthest = 2 * hardware->sync_period + (1 << 20);
    bool ok = true, whole = false;
    for (uint64_t wanted = 2 * hardware->sync_period + STATUS_BYTES; ok; wanted = MIN(8 * wanted, furthest)) {
        ok = read_lead_in(stream, capture->file.fd, ring, unit, wanted, &whole);
        if (find_last_sync(stream) || whole || wanted == furthest)
            break;
    }
    stream->own = stream->bytes.count;
    stream->ends_in_gap = false;
    return (ok && append(stream, capture->file.fd, ring, unit->first, unit->skip, unit->bytes)) ||
           FAIL_ERRNO(error, "cannot read the trace");
}

void pt_stream_free(struct pt_stream *stream)
{
    VEC_FREE(stream->bytes);
    VEC_FREE(stream->spans);
}
