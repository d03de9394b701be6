#include "store/rollup/query/plan.h"

#include "store/query/times.h"
#include "store/rollup/query/difference.h"
#include "store/scan/intervals.h"
#include "store/scan/predicate.h"

/* Returns a flag for each slab that the filter's times hold whole, and gives the plan its other terms. */
static uint8_t *split_filter(struct rollup_plan *plan, const struct filter *resolved)
{
    const struct rollups *rollups = plan->session->rollups;
    struct time_set times = time_set_of(resolved);
    bool has_times = filter_find(resolved, COLUMN_TIME);
    uint8_t *inside = alloc_zeroed(rollups->slabs.count, 1);
    for (size_t i = 0; i < rollups->slabs.count; i++) {
        const struct slab *slab = &rollups->slabs.at[i];
        VEC_EACH (range, times.ranges)
            inside[i] |= range->low <= slab->start_ns && slab->end_ns <= range->high;
        inside[i] &= !has_times || !slab->has_untimed;
    }
    VEC_EACH (term, resolved->terms)
        if (term->column != COLUMN_TIME)
            filter_append_term(&plan->filter, term);
    VEC_FREE(times.ranges);
    return inside;
}

/* From the first slab on, it takes the rollup that reaches furthest, and of those the smallest. */
static void choose(struct rollup_plan *plan, unsigned shapes, const uint8_t *inside)
{
    const struct rollups *rollups = plan->session->rollups;
    plan->chosen.count = 0;
    for (uint32_t slab = 0; slab < rollups->slabs.count;) {
        const struct rollup *best = NULL;
        VEC_EACH (rollup, rollups->list.all)
            if (rollup->first_slab == slab && shapes >> rollup->shape & 1 &&
                !memchr(inside + slab, 0, rollup->end_slab - slab) &&
                (!best || rollup->end_slab > best->end_slab ||
                 (rollup->end_slab == best->end_slab && rollup->bytes < best->bytes)))
                best = rollup;
        if (best)
            VEC_PUSH(plan->chosen, *best);
        slab = best ? best->end_slab : slab + 1;
    }
}

static void mark_covered(struct rollup_plan *plan)
{
    const struct rollups *rollups = plan->session->rollups;
    size_t blocks = plan->session->store->blocks.count;
    uint8_t *slabs = alloc_zeroed(rollups->slabs.count, 1);
    VEC_EACH (rollup, plan->chosen)
        memset(slabs + rollup->first_slab, 1, rollup->end_slab - rollup->first_slab);
    plan->covered = alloc_zeroed(blocks, 1);
    for (size_t id = 0; id < rollups->slab_of.count; id++)
        plan->covered[id] = rollups->slab_of.at[id] != NO_SLAB && slabs[rollups->slab_of.at[id]];
    plan->covers_all = !memchr(plan->covered, 0, blocks);
    free(slabs);
}

/* ROLLUP_SHAPES if none beats a scan. */
static enum rollup_shape shape_to_subtract_from(struct rollup_plan *plan, const struct predicate *predicate,
                                                const uint8_t *inside)
{
    enum rollup_shape best = ROLLUP_SHAPES;
    double most = 0;
    for (enum rollup_shape shape = 0; shape < ROLLUP_SHAPES; shape++) {
        if (!plan->fits[shape].answers || !plan->fits[shape].excluded)
            continue;
        choose(plan, 1U << shape, inside);
        double saving =
            difference_saving(plan, plan->fits[shape].excluded, predicate_rows(predicate, FIELD_TASK));
        best = saving > most ? shape : best;
        most = MAX(most, saving);
    }
    return best;
}

static bool make_plan(struct rollup_plan *plan, const struct rollup_query *query, const uint8_t *inside,
                      bool may_subtract, struct progress *progress, struct error *error)
{
    plan->scan.filter = &plan->filter;
    if (!memchr(inside, 1, plan->session->rollups->slabs.count) ||
        !(plan->cursor = scan_begin(plan->session, &plan->scan, progress, error)))
        return false;
    const struct predicate *predicate = scan_block(plan->cursor, 0, 0)->predicate;
    struct rollup_query timeless = *query;
    timeless.filter = &plan->filter;
    unsigned shapes = 0;
    for (enum rollup_shape shape = 0; shape < ROLLUP_SHAPES; shape++) {
        plan->fits[shape] = fit_of_shape(plan->session, &timeless, predicate, shape);
        shapes |= (unsigned)(plan->fits[shape].answers && !plan->fits[shape].excluded) << shape;
    }
    choose(plan, shapes, inside);
    if (plan->chosen.count) {
        mark_covered(plan);
        return true;
    }
    enum rollup_shape shape = may_subtract ? shape_to_subtract_from(plan, predicate, inside) : ROLLUP_SHAPES;
    if (shape == ROLLUP_SHAPES)
        return false;
    choose(plan, 1U << shape, inside);
    mark_covered(plan);
    return difference_make(plan, shape, progress, error);
}

static struct rollup_plan *create(struct session *session, const struct rollup_query *query,
                                  bool may_subtract, struct progress *progress)
{
    if (!session->rollups || !session->rollups->list.all.count)
        return NULL;
    struct rollup_plan *plan = alloc_zeroed(1, sizeof *plan);
    plan->session = session;
    plan->file.fd = -1;
    struct error ignored;
    struct filter resolved = {0};
    uint8_t *inside =
        times_resolve(session, query->filter, &resolved, &ignored) ? split_filter(plan, &resolved) : NULL;
    bool ok = inside && make_plan(plan, query, inside, may_subtract, progress, &ignored);
    filter_free(&resolved);
    free(inside);
    if (ok)
        return plan;
    rollup_plan_destroy(plan);
    return NULL;
}

struct rollup_plan *rollup_plan_create(struct session *session, const struct rollup_query *query,
                                       struct progress *progress)
{
    return create(session, query, true, progress);
}

bool rollup_plan_is_direct(struct session *session, const struct rollup_query *query)
{
    enum {
        FEW_SAMPLES = 1 << 19
    };
    struct rollup_plan *plan = create(session, query, false, NULL);
    uint64_t left = plan ? 0 : FEW_SAMPLES;
    for (size_t id = 0; plan && id < session->store->blocks.count; id++)
        if (!plan->covered[id] && !(session->store->blocks.at[id].fields & ROLLUP_UNFIT_FIELDS))
            left += session->store->blocks.at[id].samples;
    rollup_plan_destroy(plan);
    return left < FEW_SAMPLES;
}

void rollup_plan_destroy(struct rollup_plan *plan)
{
    if (!plan)
        return;
    scan_end(plan->cursor);
    filter_free(&plan->filter);
    for (enum rollup_shape shape = 0; shape < ROLLUP_SHAPES; shape++)
        free(plan->fits[shape].excluded);
    VEC_FREE(plan->chosen);
    VEC_FREE(plan->difference.pages);
    page_file_close(&plan->file);
    free(plan->covered);
    free(plan);
}
