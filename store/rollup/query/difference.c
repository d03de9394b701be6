#include "store/rollup/query/difference.h"

#include "store/query/dictionary.h"
#include "store/rollup/build.h"
#include "store/rollup/merge.h"
#include "store/rollup/slabs.h"

enum {
    MOST_VALUES = 64 /* more would rule out no block */
};

/* It lets the index pass over blocks, where one column can say which rows are excluded. */
static struct filter filter_of_excluded(struct session *session, const struct fit *fit)
{
    struct filter filter = {0};
    if (!fit->excluded[FIELD_ORIGIN] == !fit->excluded[FIELD_TASK])
        return filter;
    enum column column = fit->excluded[FIELD_TASK] ? COLUMN_TID : COLUMN_CPU;
    const struct property *property = dictionary_property(session->dictionary, column);
    size_t count = 0;
    for (size_t row = 0; row < property->rows && count <= MOST_VALUES; row++) {
        if (!fit->excluded[column_at(column)->field][row])
            continue;
        if (property->present[row])
            filter_add_range(&filter, column, IS, property->cells[row], property->cells[row], true);
        else
            filter_add_absent(&filter, column, IS, true);
        count++;
    }
    if (count > MOST_VALUES)
        filter_remove(&filter, column);
    return filter;
}

static bool drops_stages(const struct rollup_plan *plan, enum rollup_shape shape)
{
    return !plan->needs_stages && shape != ROLLUP_BY_FUNCTION_AND_PROCESS;
}

static bool add_up_excluded(struct rollup_plan *plan, enum rollup_shape shape, struct rollup_list *runs,
                            struct progress *progress, struct error *error)
{
    const struct store *store = plan->session->store;
    const struct fit *fit = &plan->fits[shape];
    struct rollup_limits limits = rollup_usual_limits(store);
    struct filter filter = filter_of_excluded(plan->session, fit);
    struct run_selection selection = {plan->subtracted, &plan->times, fit->excluded, &filter,
                                      drops_stages(plan, shape)};
    struct run_setup setup = {plan->session, plan->session->rollups,
                              1U << shape,   limits.jobs,
                              limits.memory, &selection,
                              &plan->file,   progress};
    struct block_ids blocks = {0};
    for (size_t id = 0; id < store->blocks.count; id++)
        if (plan->subtracted[id] != SELECT_ROWS || (plan->covered[id] && fit_excludes(fit)))
            VEC_PUSH(blocks.all, id);
    progress_begin(progress, "Reading samples", blocks.all.count);
    struct run_maker *maker = run_maker_create(&setup, error);
    bool ok = maker && run_maker_add(maker, blocks.all.at, blocks.all.count, runs, error);
    run_maker_destroy(maker);
    VEC_FREE(blocks.all);
    filter_free(&filter);
    return ok;
}

bool difference_make(struct rollup_plan *plan, struct progress *progress, struct error *error)
{
    enum rollup_shape shape = plan->difference.shape = plan->chosen.at->shape;
    struct rollup_list runs[ROLLUP_SHAPES] = {0};
    struct merge_setup setup = {plan->session->store, plan->session->store->jobs, &plan->file,
                                drops_stages(plan, shape) ? DROP_PROCESS_AND_STAGES : DROP_NOTHING, progress};
    bool ok = page_file_open(&plan->file, error) && add_up_excluded(plan, shape, runs, progress, error) &&
              rollup_merge(&setup, (struct rollup_span){plan->chosen.at, plan->chosen.count},
                           (struct rollup_span){runs[shape].all.at, runs[shape].all.count}, &plan->difference,
                           error);
    plan->chosen.count = 0;
    VEC_PUSH(plan->chosen, plan->difference);
    rollup_list_free(&runs[shape]);
    return ok;
}
