#include "store/rollup/query/plan.h"

#include "store/query/times.h"
#include "store/rollup/query/difference.h"
#include "store/scan/predicate.h"

/* Costs are in samples scanned. */
static const double cost_to_subtract_sample = 2.5, cost_to_subtract_from_byte = 0.5;

struct planner {
    struct rollup_plan *plan;
    const struct rollups *rollups;
    const struct store *store;
    bool has_times;
    double share; /* of the samples, whose origins and tasks match */
};

/* Which rollups to choose from. */
struct option {
    unsigned shapes;
    bool any_time; /* also those that reach beyond the filter's times */
};

static bool holds(const struct planner *planner, uint64_t start_ns, uint64_t end_ns, bool has_untimed)
{
    if (!planner->has_times)
        return true;
    VEC_EACH (range, planner->plan->times.ranges)
        if (range->low <= start_ns && end_ns <= range->high)
            return !has_untimed;
    return false;
}

/* Of a block in a rollup that reaches beyond the filter's times. One with untimed samples is left to the
 * scan. */
static enum block_selection part_to_subtract(const struct planner *planner, const struct block_info *block)
{
    if (holds(planner, block->start_ns, block->end_ns, block->untimed))
        return SELECT_ROWS;
    VEC_EACH (range, planner->plan->times.ranges)
        if (range->low <= block->end_ns && block->start_ns <= range->high && !block->untimed)
            return SELECT_ROWS_AND_TIMES;
    return SELECT_ALL;
}

static bool is_offered(const struct planner *planner, struct option option, const struct rollup *rollup)
{
    bool offered = option.shapes >> rollup->shape & 1;
    for (uint32_t i = rollup->first_slab; offered && !option.any_time && i < rollup->end_slab; i++) {
        const struct slab *slab = &planner->rollups->slabs.at[i];
        offered = holds(planner, slab->start_ns, slab->end_ns, slab->has_untimed);
    }
    return offered;
}

/* From the first slab on, it takes the rollup that reaches furthest, and of those the smallest. */
static void choose_rollups(const struct planner *planner, struct option option)
{
    planner->plan->chosen.count = 0;
    for (uint32_t slab = 0; slab < planner->rollups->slabs.count;) {
        const struct rollup *best = NULL;
        VEC_EACH (rollup, planner->rollups->list.all)
            if (rollup->first_slab == slab && is_offered(planner, option, rollup) &&
                (!best || rollup->end_slab > best->end_slab ||
                 (rollup->end_slab == best->end_slab && rollup->bytes < best->bytes)))
                best = rollup;
        if (best)
            VEC_PUSH(planner->plan->chosen, *best);
        slab = best ? best->end_slab : slab + 1;
    }
}

/* Of all samples, those whose catalog row has its flag set. */
static double share_of(const struct rollups *rollups, enum field field, const uint8_t *flags)
{
    double all = 0, flagged = 0;
    for (size_t row = 0; row < rollups->samples_of[field].count; row++) {
        all += (double)rollups->samples_of[field].at[row];
        flagged += flags[row] ? (double)rollups->samples_of[field].at[row] : 0;
    }
    return flagged / MAX(all, 1);
}

/* Makes the option the plan, and returns what it saves. */
static double adopt(const struct planner *planner, struct option option)
{
    struct rollup_plan *plan = planner->plan;
    const struct rollups *rollups = planner->rollups;
    uint8_t *slabs = alloc_zeroed(rollups->slabs.count, 1);
    uint64_t covered = 0, dropped = 0, bytes = 0;
    choose_rollups(planner, option);
    VEC_EACH (rollup, plan->chosen) {
        memset(slabs + rollup->first_slab, 1, rollup->end_slab - rollup->first_slab);
        bytes += rollup->bytes;
    }
    for (size_t id = 0; id < rollups->slab_of.count; id++) {
        const struct block_info *block = &planner->store->blocks.at[id];
        bool is_chosen = rollups->slab_of.at[id] != NO_SLAB && slabs[rollups->slab_of.at[id]];
        enum block_selection part =
            is_chosen && option.any_time ? part_to_subtract(planner, block) : SELECT_ROWS;
        uint64_t outside = part == SELECT_ALL    ? block->samples
                           : part == SELECT_ROWS ? 0
                                                 : (block->samples + 1) / 2;
        plan->subtracted[id] = (uint8_t)part;
        plan->covered[id] = is_chosen && part != SELECT_ALL;
        dropped += outside;
        covered += is_chosen ? block->samples - outside : 0;
    }
    free(slabs);
    const struct fit *fit = &plan->fits[plan->chosen.count ? plan->chosen.at->shape : 0];
    double subtracted = (double)dropped, saved = planner->share * (double)covered;
    for (enum field field = 0; field < (int)CLASSED_FIELDS; field++)
        subtracted +=
            fit->excluded[field] ? share_of(rollups, field, fit->excluded[field]) * (double)covered : 0;
    plan->subtracts = plan->chosen.count && (dropped || fit_excludes(fit));
    return plan->subtracts
               ? saved - cost_to_subtract_sample * subtracted - cost_to_subtract_from_byte * (double)bytes
               : saved;
}

/* Rollups that answer as they are go before a scan, however little that would read. */
static void choose_option(const struct planner *planner, bool may_subtract)
{
    const struct fit *fits = planner->plan->fits;
    struct option best = {0};
    for (enum rollup_shape shape = 0; shape < ROLLUP_SHAPES; shape++)
        best.shapes |= (unsigned)(fits[shape].answers && !fit_excludes(&fits[shape])) << shape;
    double most = adopt(planner, best);
    if (!may_subtract || (planner->plan->chosen.count && !planner->has_times))
        return;
    for (enum rollup_shape shape = 0; shape < ROLLUP_SHAPES; shape++) {
        for (int any_time = 0; fits[shape].answers && any_time <= planner->has_times; any_time++) {
            struct option option = {1U << shape, any_time};
            double saving = adopt(planner, option);
            best = saving > most ? option : best;
            most = MAX(most, saving);
        }
    }
    adopt(planner, best);
}

static bool fit_shapes(struct planner *planner, struct rollup_query query, struct progress *progress,
                       struct error *error)
{
    struct rollup_plan *plan = planner->plan;
    struct filter resolved = {0};
    bool ok = times_resolve(plan->session, query.filter, &resolved, error);
    plan->times = time_set_of(&resolved);
    planner->has_times = filter_find(&resolved, COLUMN_TIME);
    filter_remove(&resolved, COLUMN_TIME);
    plan->filter = resolved;
    plan->needs_stages = query.needs_stages;
    plan->scan.filter = query.filter = &plan->filter;
    if (!ok || !(plan->cursor = scan_begin(plan->session, &plan->scan, progress, error)))
        return false;
    const struct predicate *predicate = scan_block(plan->cursor, 0, 0)->predicate;
    for (enum rollup_shape shape = 0; shape < ROLLUP_SHAPES; shape++)
        plan->fits[shape] = fit_of_shape(plan->session, &query, predicate, shape);
    for (enum field field = 0; field < (int)CLASSED_FIELDS; field++)
        planner->share *= predicate_rows(predicate, field)
                              ? share_of(planner->rollups, field, predicate_rows(predicate, field))
                              : 1;
    return true;
}

static struct rollup_plan *create(struct session *session, const struct rollup_query *query,
                                  bool may_subtract, struct progress *progress)
{
    if (!session->rollups || !session->rollups->list.all.count)
        return NULL;
    size_t blocks = session->store->blocks.count;
    struct rollup_plan *plan = alloc_zeroed(1, sizeof *plan);
    *plan = (struct rollup_plan){session, .covered = alloc_zeroed(blocks, 1),
                                 .subtracted = alloc_zeroed(blocks, 1), .file.fd = -1};
    struct planner planner = {plan, session->rollups, session->store, .share = 1};
    struct error ignored;
    if (fit_shapes(&planner, *query, progress, &ignored))
        choose_option(&planner, may_subtract);
    plan->covers_all = !memchr(plan->covered, 0, blocks);
    if (plan->chosen.count && (!plan->subtracts || difference_make(plan, progress, &ignored)))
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
        fit_free(&plan->fits[shape]);
    VEC_FREE(plan->chosen);
    VEC_FREE(plan->difference.pages);
    page_file_close(&plan->file);
    free(plan->covered);
    free(plan->subtracted);
    VEC_FREE(plan->times.ranges);
    free(plan);
}
