#include "store/rollup/query/difference.h"

#include "store/rollup/build.h"
#include "store/rollup/merge.h"
#include "store/rollup/runs.h"
#include "store/rollup/slabs.h"

/* In samples scanned. */
static const double cost_of_excluded_sample = 3, cost_of_byte = 0.5;

double difference_saving(const struct rollup_plan *plan, const uint8_t *excluded, const uint8_t *matches)
{
    const struct rollups *rollups = plan->session->rollups;
    double all = 1, gain = 0, saving = 0;
    for (size_t task = 0; task < rollups->task_samples.count; task++) {
        all += (double)rollups->task_samples.at[task];
        gain += (double)rollups->task_samples.at[task] *
                (matches[task] - cost_of_excluded_sample * excluded[task]);
    }
    VEC_EACH (rollup, plan->chosen) {
        for (uint32_t slab = rollup->first_slab; slab < rollup->end_slab; slab++)
            saving += gain / all * (double)rollups->slabs.at[slab].samples;
        saving -= cost_of_byte * (double)rollup->bytes;
    }
    return saving;
}

/* It lets the index pass over blocks. With very many threads that would rule out none. */
static struct filter filter_of_tasks(const struct catalog *catalog, const uint8_t *tasks)
{
    enum {
        MOST_THREADS = 64
    };
    struct filter filter = {0};
    size_t count = 0;
    for (size_t row = 0; row < catalog->tasks.count && count <= MOST_THREADS; row++) {
        uint64_t tid = (uint64_t)catalog->tasks.at[row].tid;
        if (tasks[row] && catalog->tasks.at[row].tid == ABSENT)
            filter_add_absent(&filter, COLUMN_TID, IS, true);
        else if (tasks[row])
            filter_add_range(&filter, COLUMN_TID, IS, tid, tid, true);
        count += tasks[row];
    }
    if (count > MOST_THREADS)
        filter_remove(&filter, COLUMN_TID);
    return filter;
}

static bool add_up_excluded(struct rollup_plan *plan, enum rollup_shape shape, struct rollup_list *runs,
                            struct progress *progress, struct error *error)
{
    const struct store *store = plan->session->store;
    struct rollup_limits limits = rollup_usual_limits(store);
    struct filter filter = filter_of_tasks(&store->catalog, plan->fits[shape].excluded);
    struct block_ids blocks = {0};
    for (size_t id = 0; id < store->blocks.count; id++)
        if (plan->covered[id])
            VEC_PUSH(blocks.all, id);
    progress_begin(progress, "Reading samples", blocks.all.count);
    struct run_maker *maker = run_maker_create(
        &(struct run_setup){plan->session, plan->session->rollups, 1U << shape, limits.jobs, limits.memory,
                            plan->fits[shape].excluded, &filter, &plan->file, progress},
        error);
    bool ok = maker && run_maker_add(maker, blocks.all.at, blocks.all.count, runs, error);
    run_maker_destroy(maker);
    VEC_FREE(blocks.all);
    filter_free(&filter);
    return ok;
}

bool difference_make(struct rollup_plan *plan, enum rollup_shape shape, struct progress *progress,
                     struct error *error)
{
    struct rollup_list runs[ROLLUP_SHAPES] = {0};
    struct merge_setup setup = {plan->session->store, plan->session->store->jobs, &plan->file, false};
    struct rollup excluded = {0};
    plan->difference.shape = shape;
    bool ok = page_file_open(&plan->file, error) && add_up_excluded(plan, shape, runs, progress, error) &&
              rollup_merge(&setup, runs[shape].all.at, runs[shape].all.count, NULL, &excluded, error) &&
              rollup_merge(&setup, plan->chosen.at, plan->chosen.count, &excluded, &plan->difference, error);
    plan->chosen.count = 0;
    VEC_PUSH(plan->chosen, plan->difference);
    rollup_list_free(&runs[shape]);
    VEC_FREE(excluded.pages);
    return ok;
}
