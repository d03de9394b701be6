#include "store/rollup/build.h"

#include "store/query/dictionary.h"
#include "store/rollup/classes.h"
#include "store/rollup/merge.h"
#include "store/rollup/processes.h"
#include "store/rollup/runs.h"
#include "store/rollup/slabs.h"

enum {
    SLAB_SAMPLES = 1 << 24,
    SLAB_JOBS = 16, /* more threads need a longer slab, or their runs would hardly be shorter than it */
    JOB_SAMPLES = 1 << 21,
    LARGE_SAMPLES = 1 << 21,
    USUAL_MEMORY = 80 << 20,
    JOB_MEMORY = 8 << 20,
    BRANCHING = 8, /* so many rollups in a row are merged into one more */
    MOST_SAMPLE_BYTES = 4,
    LEAST_ROW_BYTES = 8,
};

struct build {
    struct session *session;
    struct rollup_limits limits;
    struct rollups *rollups;
    const struct rollups *earlier;
    struct block_ids blocks; /* that are new, slab by slab */
    size_t slabs;
    unsigned shapes; /* that are made from the blocks */
    struct progress *progress;
};

struct rollup_limits rollup_usual_limits(const struct store *store)
{
    size_t jobs = MIN(store->jobs, 2 + store->samples / JOB_SAMPLES);
    size_t catalog = dictionary_excess_bytes(&store->catalog) + frame_list_bytes(&store->catalog.frames);
    return (struct rollup_limits){
        .slab_samples = (uint64_t)SLAB_SAMPLES * ((jobs + SLAB_JOBS - 1) / SLAB_JOBS),
        .large_samples = LARGE_SAMPLES,
        .bytes = store->samples / 4 * 3,
        .jobs = jobs,
        .memory = MAX(USUAL_MEMORY - MIN(catalog, USUAL_MEMORY), jobs * JOB_MEMORY),
    };
}

static bool add_merged(struct build *build, struct rollup made, const struct rollup *inputs, size_t count,
                       struct error *error)
{
    struct merge_setup setup = {build->session->store, build->limits.jobs, &build->rollups->file,
                                made.shape == ROLLUP_BY_FUNCTION ? DROP_PROCESS : DROP_NOTHING,
                                build->progress};
    bool ok =
        rollup_merge(&setup, (struct rollup_span){inputs, count}, (struct rollup_span){0}, &made, error);
    VEC_PUSH(build->rollups->list.all, made);
    return ok;
}

/* The rollup by function alone comes from the one that has processes too, if there is one. */
static bool add_slab(struct build *build, uint32_t slab, enum rollup_shape shape,
                     const struct rollup_list *runs, struct error *error)
{
    VEC(struct rollup) inputs = {0};
    VEC_EACH (run, runs->all)
        VEC_PUSH(inputs, *run);
    const struct rollup *before = NULL;
    for (size_t i = 0; build->earlier && i < build->earlier->list.all.count; i++) {
        const struct rollup *other = &build->earlier->list.all.at[i];
        if (other->shape == shape ||
            (!before && other->shape == ROLLUP_BY_FUNCTION && shape != ROLLUP_BY_TASK))
            before = other;
    }
    if (before)
        VEC_PUSH(inputs, *before);
    struct rollup made = {shape, slab, slab + 1, .bytes = 0};
    bool ok = add_merged(build, made, inputs.at, inputs.count, error);
    VEC_FREE(inputs);
    struct rollup finer = VEC_LAST(build->rollups->list.all);
    made.shape = ROLLUP_BY_FUNCTION;
    return ok && (shape != ROLLUP_BY_FUNCTION_AND_PROCESS || add_merged(build, made, &finer, 1, error));
}

/* Where samples hardly repeat, more slabs would only fill the temporary file. */
static void abandon_shapes(struct build *build, struct run_maker *maker)
{
    VEC_EACH (rollup, build->rollups->list.all) {
        if (rollup->bytes / MOST_SAMPLE_BYTES > build->limits.slab_samples &&
            rollup->bytes * build->slabs > build->limits.bytes) {
            build->shapes &= ~(1U << rollup->shape);
            run_maker_drop(maker, rollup->shape);
        }
    }
}

static bool add_slabs(struct build *build, struct error *error)
{
    struct page_file file;
    struct run_setup setup = {build->session,
                              build->rollups,
                              build->shapes,
                              build->limits.jobs,
                              build->limits.memory,
                              .file = &file,
                              .progress = build->progress};
    struct run_maker *maker = page_file_open(&file, error) ? run_maker_create(&setup, error) : NULL;
    uint32_t *slab_of = build->rollups->slab_of.at;
    size_t *next = build->blocks.all.at, *end = next + build->blocks.all.count;
    bool ok = maker != NULL;
    for (uint32_t slab = 0; ok && slab < build->slabs; slab++) {
        struct rollup_list runs[ROLLUP_SHAPES] = {0};
        size_t *first = next;
        while (next < end && slab_of[*next] == slab)
            slab_of[*next++] = NO_SLAB;
        ok = run_maker_add(maker, first, (size_t)(next - first), runs, error);
        for (; first < next; first++)
            if (*first != SIZE_MAX)
                slab_of[*first] = slab;
        for (enum rollup_shape shape = 0; shape < ROLLUP_SHAPES; shape++) {
            ok = ok && (!(build->shapes >> shape & 1) || add_slab(build, slab, shape, &runs[shape], error));
            rollup_list_free(&runs[shape]);
        }
        page_file_empty(&file);
        abandon_shapes(build, maker);
    }
    uint64_t weight = ok ? run_maker_weight(maker) : WEIGHTS_VARY;
    build->rollups->weight = !build->earlier || build->earlier->weight == weight ? weight : WEIGHTS_VARY;
    run_maker_destroy(maker);
    page_file_close(&file);
    return ok;
}

/* Merges the slabs' rollups level by level, until one covers them all. */
static bool add_levels(struct build *build, enum rollup_shape shape, struct error *error)
{
    VEC(struct rollup) level = {0};
    VEC_EACH (rollup, build->rollups->list.all)
        if (rollup->shape == shape)
            VEC_PUSH(level, *rollup);
    bool ok = true;
    while (ok && level.count > 1) {
        size_t above = 0;
        for (size_t first = 0; ok && first < level.count; first += BRANCHING) {
            size_t count = MIN(level.count - first, BRANCHING);
            struct rollup made = {shape, level.at[first].first_slab, level.at[first + count - 1].end_slab,
                                  .bytes = 0};
            ok = count == 1 || add_merged(build, made, level.at + first, count, error);
            level.at[above++] = count == 1 ? level.at[first] : VEC_LAST(build->rollups->list.all);
        }
        level.count = above;
    }
    VEC_FREE(level);
    return ok;
}

/* Those of the whole capture first, then whichever take the fewest bytes for each slab. */
static int by_worth(const void *left, const void *right, void *slabs)
{
    const struct rollup *a = left, *b = right;
    uint64_t a_slabs = a->end_slab - a->first_slab, b_slabs = b->end_slab - b->first_slab;
    int whole = COMPARE(b_slabs == *(size_t *)slabs, a_slabs == *(size_t *)slabs);
    return whole ? whole : COMPARE(a->bytes * b_slabs, b->bytes * a_slabs);
}

static void keep_within(struct rollups *rollups, uint64_t bytes)
{
    struct rollup_list *list = &rollups->list;
    size_t kept = 0;
    if (list->all.count)
        qsort_r(list->all.at, list->all.count, sizeof *list->all.at, by_worth, &rollups->slabs.count);
    VEC_EACH (rollup, list->all) {
        if (rollup->bytes <= bytes) {
            bytes -= rollup->bytes;
            list->all.at[kept++] = *rollup;
        } else {
            VEC_FREE(rollup->pages);
        }
    }
    list->all.count = kept;
}

static struct rollups *run(struct build *build, struct error *error)
{
    const struct store *store = build->session->store;
    struct rollups *rollups = build->rollups;
    rollups->locations = store->catalog.locations.count;
    rollups->functions_hash = classes_hash(&store->catalog, rollups->locations);
    build->slabs = slabs_deal(rollups, store, build->limits.slab_samples, &build->blocks);
    progress_begin(build->progress, "Adding up", build->blocks.all.count);
    bool ok = page_file_open(&rollups->file, error) &&
              processes_choose(rollups, build->session, build->blocks.all.at, build->blocks.all.count,
                               build->limits.large_samples, error);
    build->shapes = 1U << ROLLUP_BY_TASK;
    if (store->catalog.symbols.count <= build->limits.bytes / LEAST_ROW_BYTES)
        build->shapes |= 1U << (rollups->pids.count ? ROLLUP_BY_FUNCTION_AND_PROCESS : ROLLUP_BY_FUNCTION);
    ok = ok && add_slabs(build, error);
    for (enum rollup_shape shape = 0; ok && shape < ROLLUP_SHAPES; shape++)
        ok = add_levels(build, shape, error);
    rollups_measure_slabs(rollups, store, build->slabs);
    keep_within(rollups, build->limits.bytes);
    VEC_FREE(build->blocks.all);
    if (ok)
        return rollups;
    rollups_release(rollups);
    return NULL;
}

struct rollups *rollups_build(struct session *session, struct rollup_limits limits, struct progress *progress,
                              struct error *error)
{
    return run(&(struct build){session, limits, rollups_create(), .progress = progress}, error);
}

#define COPY(to, from)                                                                                       \
    ((to).at = alloc_copy((from).at, (to).count = (to).capacity = (from).count, sizeof *(from).at))

/* A shape that was dropped could not come back without reading every block, so all are kept. */
struct rollups *rollups_extend(struct session *session, const struct rollups *earlier,
                               struct rollup_limits limits, struct progress *progress, struct error *error)
{
    struct rollups *rollups = rollups_create();
    if (earlier) {
        COPY(rollups->slab_of, earlier->slab_of);
        COPY(rollups->pids, earlier->pids);
        COPY(rollups->samples_of[FIELD_ORIGIN], earlier->samples_of[FIELD_ORIGIN]);
        COPY(rollups->samples_of[FIELD_TASK], earlier->samples_of[FIELD_TASK]);
    }
    limits.slab_samples = limits.bytes = UINT64_MAX;
    return run(&(struct build){session, limits, rollups, earlier, .progress = progress}, error);
}
