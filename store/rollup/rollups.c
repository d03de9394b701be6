#include "store/rollup/rollups.h"

_Static_assert((int)FIELD_ORIGIN < CLASSED_FIELDS && (int)FIELD_TASK < CLASSED_FIELDS, "they index arrays");

struct rollups *rollups_create(void)
{
    struct rollups *rollups = alloc_zeroed(1, sizeof *rollups);
    rollups->holders = 1;
    rollups->file.fd = -1;
    return rollups;
}

struct rollups *rollups_hold(struct rollups *rollups)
{
    if (rollups)
        rollups->holders++;
    return rollups;
}

void rollups_release(struct rollups *rollups)
{
    if (!rollups || --rollups->holders)
        return;
    page_file_close(&rollups->file);
    rollup_list_free(&rollups->list);
    VEC_FREE(rollups->slab_of);
    VEC_FREE(rollups->slabs);
    VEC_FREE(rollups->pids);
    VEC_FREE(rollups->samples_of[FIELD_ORIGIN]);
    VEC_FREE(rollups->samples_of[FIELD_TASK]);
    free(rollups);
}

void rollups_measure_slabs(struct rollups *rollups, const struct store *store, size_t slabs)
{
    while (rollups->slabs.count < slabs)
        VEC_PUSH(rollups->slabs, (struct slab){.start_ns = UINT64_MAX});
    for (size_t id = 0; id < rollups->slab_of.count; id++) {
        if (rollups->slab_of.at[id] >= rollups->slabs.count)
            continue;
        const struct block_info *block = &store->blocks.at[id];
        struct slab *slab = &rollups->slabs.at[rollups->slab_of.at[id]];
        slab->start_ns = MIN(slab->start_ns, block->start_ns);
        slab->end_ns = MAX(slab->end_ns, block->end_ns);
        slab->samples += block->samples;
        slab->has_untimed |= block->untimed != 0;
        rollups->fields |= block->fields;
    }
}
