#include "store/rollup/slabs.h"

struct ordering {
    const struct block_info *blocks;
    uint64_t long_ns;
};

/* Blocks of a CPU that was nearly idle would stretch any slab, so they go last and share theirs. */
static bool is_long(const struct ordering *ordering, const struct block_info *block)
{
    return block->untimed || block->end_ns - block->start_ns > ordering->long_ns;
}

static int by_time(const void *left, const void *right, void *context)
{
    const struct ordering *ordering = context;
    const struct block_info *a = &ordering->blocks[*(const size_t *)left],
                            *b = &ordering->blocks[*(const size_t *)right];
    if (is_long(ordering, a) != is_long(ordering, b))
        return is_long(ordering, a) - is_long(ordering, b);
    return a->end_ns != b->end_ns ? COMPARE(a->end_ns, b->end_ns) : COMPARE(a->position, b->position);
}

size_t slabs_deal(struct rollups *rollups, const struct store *store, uint64_t slab_samples,
                  struct block_ids *ids)
{
    uint64_t samples = 0, dealt = 0;
    VEC_RESERVE(ids->all, 1);
    for (size_t id = rollups->slab_of.count; id < store->blocks.count; id++) {
        VEC_PUSH(rollups->slab_of, NO_SLAB);
        if (!(store->blocks.at[id].fields & ROLLUP_UNFIT_FIELDS)) {
            VEC_PUSH(ids->all, id);
            samples += store->blocks.at[id].samples;
        }
    }
    size_t slabs = MIN(MAX(samples / slab_samples, 1), SLAB_LIMIT);
    struct ordering ordering = {store->blocks.at, (store->end_ns - store->start_ns) / slabs};
    if (slabs > 1)
        qsort_r(ids->all.at, ids->all.count, sizeof *ids->all.at, by_time, &ordering);
    VEC_EACH (id, ids->all) {
        rollups->slab_of.at[*id] = (uint32_t)(dealt / (samples / slabs + 1));
        dealt += store->blocks.at[*id].samples;
    }
    return slabs;
}
