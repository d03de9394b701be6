#include "decode/perf/rings.h"

#include "decode/base/hash.h"
#include "decode/base/search.h"

void rings_init(struct rings *rings)
{
    *rings = (struct rings){.keys.width = 2};
}

void rings_free(struct rings *rings)
{
    VEC_EACH (ring, rings->all) {
        VEC_FREE(ring->chunks);
        VEC_FREE(ring->aux_spans);
    }
    hash_index_free(&rings->keys);
    VEC_FREE(rings->all);
    VEC_FREE(rings->unassigned);
    VEC_FREE(rings->units);
}

/* AUX records name their ring by CPU or else by thread, never by index. */
static uint64_t owner(int32_t cpu, int32_t tid)
{
    return cpu >= 0 ? (uint64_t)cpu : UINT64_C(1) << 32 | (uint32_t)tid;
}

static struct ring *ring_for(struct rings *rings, uint32_t index, int32_t cpu, int32_t tid)
{
    uint32_t number = hash_index_add(&rings->keys, (uint64_t[]){index, owner(cpu, tid)});
    if (number == rings->all.count)
        VEC_PUSH(rings->all, (struct ring){.index = index, .cpu = cpu, .tid = tid});
    return &rings->all.at[number];
}

void rings_add_chunk(struct rings *rings, uint32_t index, int32_t cpu, int32_t tid, struct chunk chunk)
{
    struct ring *ring = ring_for(rings, MIN(index, RING_OF_SAMPLES - 1), cpu, tid);
    const struct chunk *last = ring->chunks.count ? &VEC_LAST(ring->chunks) : NULL;
    rings->went_back |= last && chunk.position + 8 <= last->position + last->size; /* less is only filler */
    VEC_PUSH(ring->chunks, chunk);
}

uint64_t rings_add_sample(struct rings *rings, struct chunk record)
{
    struct ring *ring = ring_for(rings, RING_OF_SAMPLES, -1, -1);
    struct chunk *last = ring->chunks.count > ring->planned ? &VEC_LAST(ring->chunks) : NULL;
    if (last && last->round == record.round && record.file_offset - last->file_offset < DECODE_UNIT_BYTES)
        last->size = record.file_offset + record.size - last->file_offset;
    else
        VEC_PUSH(ring->chunks, record);
    return VEC_LAST(ring->chunks).file_offset;
}

void rings_add_aux_span(struct rings *rings, struct aux_span aux_span)
{
    VEC_PUSH(rings->unassigned, aux_span);
}

static int by_end(const void *left, const void *right)
{
    const struct aux_span *a = left, *b = right;
    return a->end != b->end ? COMPARE(a->end, b->end) : COMPARE(a->start, b->start);
}

static void assign_aux_spans(struct rings *rings)
{
    struct hash_index owners = {.width = 1};
    VEC(struct ring *) owned = {0};
    VEC_EACH (ring, rings->all) {
        if (ring->index == RING_OF_SAMPLES)
            continue;
        uint32_t number = hash_index_add(&owners, &(uint64_t){owner(ring->cpu, ring->tid)});
        if (number == owned.count)
            VEC_PUSH(owned, ring);
        else if (number < owned.count)
            owned.at[number] = NULL; /* two rings of one owner: an AUX span could be of either */
    }
    VEC_SORT(rings->unassigned, by_end);
    VEC_EACH (aux_span, rings->unassigned) {
        uint32_t number = hash_index_find(&owners, &(uint64_t){owner(aux_span->cpu, aux_span->tid)});
        if (number == HASH_INDEX_NONE)
            number = hash_index_find(&owners, &(uint64_t){owner(-1, aux_span->tid)});
        if (number < owned.count && owned.at[number])
            VEC_PUSH(owned.at[number]->aux_spans, *aux_span);
    }
    VEC_FREE(rings->unassigned);
    VEC_FREE(owned);
    hash_index_free(&owners);
}

static int by_file_offset(const void *a, const void *b)
{
    return COMPARE(((const struct decode_unit *)a)->file_offset,
                   ((const struct decode_unit *)b)->file_offset);
}

uint32_t rings_find_snapshots(struct rings *rings, int fd, chunk_overlap *overlap)
{
    VEC(struct decode_unit) order = {0};
    for (size_t number = 0; number < rings->all.count; number++) {
        const struct ring *ring = &rings->all.at[number];
        for (size_t i = 0; ring->index != RING_OF_SAMPLES && i < ring->chunks.count; i++)
            VEC_PUSH(order, (struct decode_unit){
                                .ring = number, .first = i, .file_offset = ring->chunks.at[i].file_offset});
    }
    VEC_SORT(order, by_file_offset);
    uint32_t snapshot = 0, round = 0;
    VEC_EACH (place, order) {
        struct chunk *chunk = &rings->all.at[place->ring].chunks.at[place->first];
        const struct chunk *before = place->first ? chunk - 1 : NULL;
        snapshot += !snapshot || chunk->round != round || (before && before->snapshot == snapshot);
        round = chunk->round;
        chunk->snapshot = snapshot;
        chunk->repeated = before ? overlap(fd, before, chunk) : 0;
        chunk->may_start_cut = true;
    }
    VEC_FREE(order);
    return snapshot;
}

static void plan_ring(struct rings *rings, size_t number, uint32_t round)
{
    struct ring *ring = &rings->all.at[number];
    uint64_t cut_at = ring->index == RING_OF_SAMPLES ? 0 : rings->cut_at;
    size_t earlier = rings->units.count;
    for (; ring->planned < ring->chunks.count; ring->planned++) {
        const struct chunk *chunk = &ring->chunks.at[ring->planned];
        if (chunk->round >= round)
            break;
        for (uint64_t at = 0, taken; at < chunk->size; at += taken) {
            if (rings->units.count == earlier ||
                VEC_LAST(rings->units).bytes >= (cut_at ? cut_at : DECODE_UNIT_BYTES))
                VEC_PUSH(rings->units, (struct decode_unit){.ring = number,
                                                            .first = ring->planned,
                                                            .skip = at,
                                                            .file_offset = chunk->file_offset + at});
            struct decode_unit *unit = &VEC_LAST(rings->units);
            taken = cut_at ? MIN(chunk->size - at, cut_at - unit->bytes) : chunk->size;
            unit->count++;
            unit->bytes += taken;
        }
        rings->bytes += chunk->size;
    }
}

void rings_plan(struct rings *rings, uint32_t round)
{
    assign_aux_spans(rings);
    rings->bytes = rings->units.count = 0;
    for (size_t number = 0; number < rings->all.count; number++)
        plan_ring(rings, number, round);
    VEC_SORT(rings->units, by_file_offset);
}

static struct decode_unit part_of(const struct rings *rings, const struct decode_unit *unit, uint64_t from,
                                  uint64_t to)
{
    const struct chunk *chunks = rings->all.at[unit->ring].chunks.at;
    struct decode_unit part = {.ring = unit->ring,
                               .first = unit->first,
                               .skip = unit->skip + from,
                               .bytes = to - from,
                               .start = UNIT_ANYWHERE};
    while (part.skip >= chunks[part.first].size)
        part.skip -= chunks[part.first++].size;
    part.file_offset = chunks[part.first].file_offset + part.skip;
    for (uint64_t covered = 0; covered < part.skip + part.bytes;)
        covered += chunks[part.first + part.count++].size;
    return part;
}

/* Pieces at equal distances could all fall on one CPU's chunks, or on one phase of a loop. */
void rings_sample(struct rings *rings, uint64_t count, uint64_t bytes)
{
    __typeof__(rings->units) parts = {0};
    const struct decode_unit *unit = rings->units.at;
    uint64_t stratum = rings->bytes / count, before = 0;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t from = i * stratum + hash_mix(i, stratum) % (stratum - bytes + 1);
        for (uint64_t end = from + bytes, to; from < end; from = to) {
            while (from >= before + unit->bytes)
                before += unit++->bytes;
            to = MIN(end, before + unit->bytes);
            VEC_PUSH(parts, part_of(rings, unit, from - before, to - before));
        }
    }
    VEC_FREE(rings->units);
    rings->units = parts;
    rings->bytes = count * bytes;
}

bool rings_find_chunk(const struct rings *rings, uint64_t file_offset, struct decode_unit *unit)
{
    for (size_t number = 0; number < rings->all.count; number++) {
        const struct ring *ring = &rings->all.at[number];
        size_t at = LOWER_BOUND(ring->chunks.at, ring->chunks.count, file_offset, file_offset);
        if (at < ring->chunks.count && ring->chunks.at[at].file_offset == file_offset) {
            *unit = (struct decode_unit){number, at, 1, 0, file_offset, .bytes = ring->chunks.at[at].size};
            return true;
        }
    }
    return false;
}

size_t ring_aux_span_after(const struct ring *ring, uint64_t position)
{
    return UPPER_BOUND(ring->aux_spans.at, ring->aux_spans.count, end, position);
}
