#include "decode/perf/rings.h"

/* Large enough that most blocks of the store are full, small enough to keep every thread busy. */
enum {
    PIECE_BYTES = 4 << 20
};

void rings_init(struct rings *rings)
{
    *rings = (struct rings){.keys.width = 2};
}

void rings_free(struct rings *rings)
{
    VEC_EACH (ring, rings->all) {
        VEC_FREE(ring->chunks);
        VEC_FREE(ring->runs);
    }
    keymap_free(&rings->keys);
    VEC_FREE(rings->all);
    VEC_FREE(rings->unassigned);
    VEC_FREE(rings->pieces);
}

/* AUX records name their ring by CPU or else by thread, never by index. */
static uint64_t owner(int32_t cpu, int32_t tid)
{
    return cpu >= 0 ? (uint64_t)cpu : UINT64_C(1) << 32 | (uint32_t)tid;
}

void rings_add_chunk(struct rings *rings, uint32_t index, int32_t cpu, int32_t tid, struct chunk chunk)
{
    uint32_t number = keymap_add(&rings->keys, (uint64_t[]){index, owner(cpu, tid)});
    if (number == rings->all.count)
        VEC_PUSH(rings->all, (struct ring){.cpu = cpu, .tid = tid});
    VEC_PUSH(rings->all.at[number].chunks, chunk);
    rings->bytes += chunk.size;
}

void rings_add_run(struct rings *rings, struct run run)
{
    VEC_PUSH(rings->unassigned, run);
}

static int by_end(const void *a, const void *b)
{
    return COMPARE(((const struct run *)a)->end, ((const struct run *)b)->end);
}

static void assign_runs(struct rings *rings)
{
    struct keymap owners = {.width = 1};
    VEC(struct ring *) owned = {0};
    VEC_EACH (ring, rings->all) {
        uint32_t number = keymap_add(&owners, &(uint64_t){owner(ring->cpu, ring->tid)});
        if (number == owned.count)
            VEC_PUSH(owned, ring);
        else if (number < owned.count)
            owned.at[number] = NULL; /* two rings of one owner: no telling whose a run is */
    }
    VEC_EACH (run, rings->unassigned) {
        uint32_t number = keymap_find(&owners, &(uint64_t){owner(run->cpu, run->tid)});
        if (number == KEYMAP_NONE)
            number = keymap_find(&owners, &(uint64_t){owner(-1, run->tid)});
        if (number < owned.count && owned.at[number])
            VEC_PUSH(owned.at[number]->runs, *run);
    }
    VEC_EACH (ring, rings->all)
        VEC_SORT(ring->runs, by_end);
    VEC_FREE(rings->unassigned);
    VEC_FREE(owned);
    keymap_free(&owners);
}

static int by_file_offset(const void *a, const void *b)
{
    return COMPARE(((const struct piece *)a)->file_offset, ((const struct piece *)b)->file_offset);
}

void rings_plan(struct rings *rings)
{
    assign_runs(rings);
    for (size_t number = 0; number < rings->all.count; number++) {
        const struct ring *ring = &rings->all.at[number];
        for (size_t i = 0; i < ring->chunks.count; i++) {
            const struct chunk *chunk = &ring->chunks.at[i];
            if (i == 0 || VEC_LAST(rings->pieces).bytes >= PIECE_BYTES)
                VEC_PUSH(rings->pieces,
                         (struct piece){.ring = number, .first = i, .file_offset = chunk->file_offset});
            VEC_LAST(rings->pieces).count++;
            VEC_LAST(rings->pieces).bytes += chunk->size;
        }
    }
    VEC_SORT(rings->pieces, by_file_offset);
}

size_t ring_run_after(const struct ring *ring, uint64_t position)
{
    size_t low = 0, high = ring->runs.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ring->runs.at[middle].end <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
