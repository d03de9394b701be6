#include "store/rollup/runs.h"

#include "decode/os/parallel.h"
#include "store/rollup/classes.h"
#include "store/rollup/row_table.h"
#include "store/scan/predicate.h"

#define STAGE_FIELDS (1U << FIELD_ISSUE_LAT | 1U << FIELD_XLAT_LAT)
#define OTHER_FIELDS                                                                                         \
    (1U << FIELD_ORIGIN | 1U << FIELD_TASK | 1U << FIELD_WEIGHT | 1U << FIELD_KIND | 1U << FIELD_TOTAL_LAT | \
     1U << FIELD_LOCATION | 1U << FIELD_SPAN)

struct run_job {
    struct row_table tables[ROLLUP_SHAPES];
    struct rollup_list runs[ROLLUP_SHAPES];
    uint64_t least_weight, greatest_weight;
    struct row_input input;
    uint64_t common[BLOCK_ROWS], keys[BLOCK_ROWS]; /* the first has the parts that all shapes have */
};

struct run_maker {
    struct run_setup setup;
    struct filter everything;
    struct scan_plan plan;
    struct block_cursor *cursor;
    uint32_t *origins, *locations, *tasks; /* their classes */
    struct run_job *jobs;
    size_t *blocks;
    uint64_t zeros[BLOCK_ROWS];
};

struct run_maker *run_maker_create(const struct run_setup *setup, struct error *error)
{
    const struct catalog *catalog = &setup->session->store->catalog;
    struct run_maker *maker = alloc_zeroed(1, sizeof *maker);
    maker->setup = *setup;
    maker->plan.filter = setup->selection ? setup->selection->filter : &maker->everything;
    if (!(maker->cursor = scan_begin(setup->session, &maker->plan, NULL, error))) {
        free(maker);
        return NULL;
    }
    maker->origins = classes_of_origins(catalog);
    maker->locations = classes_of_locations(catalog);
    maker->tasks = classes_of_tasks(catalog, setup->rollups, 31 - (unsigned)__builtin_clz(setup->shapes));
    maker->jobs = alloc_zeroed(setup->jobs, sizeof *maker->jobs);
    for (size_t job = 0; job < setup->jobs; job++)
        maker->jobs[job].least_weight = UINT64_MAX;
    return maker;
}

static bool fits(const struct block *block)
{
    const struct block_column *columns = block->columns;
    return !(block->fields & ROLLUP_UNFIT_FIELDS) && columns[FIELD_ORIGIN].greatest < KEY_ORIGINS &&
           columns[FIELD_KIND].greatest < KEY_KINDS &&
           (columns[FIELD_TASK].greatest | columns[FIELD_LOCATION].greatest) < KEY_SUBJECTS &&
           (columns[FIELD_TOTAL_LAT].greatest | columns[FIELD_ISSUE_LAT].greatest |
            columns[FIELD_XLAT_LAT].greatest) < ROLLUP_LATENCIES;
}

static bool has_stages(const struct run_maker *maker)
{
    return !maker->setup.selection || !maker->setup.selection->without_stages;
}

static struct vector stage_of(const struct run_maker *maker, struct scan *scan, enum field field)
{
    return has_stages(maker) ? scan_field(scan, field)
                             : (struct vector){maker->zeros, (const uint8_t *)maker->zeros};
}

HOT static void add_kinds_and_flags(const struct run_maker *maker, struct scan *scan, uint64_t shared,
                                    uint64_t *restrict keys)
{
    const uint64_t *kinds = scan_field(scan, FIELD_KIND).values;
    const struct vector cycles = scan_field(scan, FIELD_TOTAL_LAT),
                        issue = stage_of(maker, scan, FIELD_ISSUE_LAT),
                        translation = stage_of(maker, scan, FIELD_XLAT_LAT);
    for (size_t i = 0, count = scan->count; i < count; i++) {
        uint64_t flags = (uint8_t)(issue.present[i] | translation.present[i] << 1 | cycles.present[i] << 3);
        uint64_t overruns = (cycles.values[i] - issue.values[i] - translation.values[i]) >> 63;
        keys[i] =
            ROW_TABLE_MARK | shared | kinds[i] << KEY_KIND | flags << KEY_FLAGS | overruns * KEY_NO_EXECUTION;
    }
}

/* Most blocks have one origin and no latency near a limit, so that their origins need not be read. */
static void make_common_keys(const struct run_maker *maker, struct scan *scan, uint64_t *restrict keys)
{
    const struct block_column *origin = &scan->block.columns[FIELD_ORIGIN];
    bool one_class = block_is_dense(&scan->block, FIELD_ORIGIN) && origin->least == origin->greatest &&
                     origin->least < scan->session->store->catalog.origins.count &&
                     scan->block.columns[FIELD_TOTAL_LAT].greatest < LOWEST_LIMIT;
    add_kinds_and_flags(maker, scan, one_class ? (uint64_t)maker->origins[origin->least] << KEY_ORIGIN : 0,
                        keys);
    if (!one_class) {
        const uint64_t *origins = scan_field(scan, FIELD_ORIGIN).values,
                       *cycles = scan_field(scan, FIELD_TOTAL_LAT).values;
        for (size_t i = 0; i < scan->count; i++)
            keys[i] |= (cycles[i] < LOWEST_LIMIT ? maker->origins[origins[i]] : origins[i]) << KEY_ORIGIN;
    }
    if (scan->block.fields >> FIELD_SPAN & 1) {
        const uint8_t *spans = scan_field(scan, FIELD_SPAN).present;
        for (size_t i = 0; i < scan->count; i++)
            keys[i] |= (uint64_t)spans[i] * KEY_HAS_SPAN;
    }
}

static void make_keys(const struct run_maker *maker, enum rollup_shape shape, struct scan *scan,
                      const uint64_t *common, uint64_t *restrict keys)
{
    const uint64_t *tasks = scan_field(scan, FIELD_TASK).values;
    const size_t count = scan->count;
    if (shape == ROLLUP_BY_TASK) {
        for (size_t i = 0; i < count; i++)
            keys[i] = common[i] | tasks[i] << KEY_SUBJECT;
        return;
    }
    const uint64_t *locations = scan_field(scan, FIELD_LOCATION).values;
    const uint32_t *functions = maker->locations, *processes = maker->tasks;
    for (size_t i = 0; i < count; i++)
        keys[i] = common[i] | (uint64_t)functions[locations[i]] << KEY_SUBJECT;
    for (size_t i = 0; shape == ROLLUP_BY_FUNCTION_AND_PROCESS && i < count; i++)
        keys[i] |= processes[tasks[i]];
}

static void read_input(const struct run_maker *maker, struct scan *scan, struct row_input *input)
{
    const struct block_column *weights = &scan->block.columns[FIELD_WEIGHT];
    input->count = scan->count;
    input->has_one_weight = block_is_dense(&scan->block, FIELD_WEIGHT) && weights->least == weights->greatest;
    input->weights = input->has_one_weight ? &weights->least : scan_field(scan, FIELD_WEIGHT).values;
    input->cycles = scan_field(scan, FIELD_TOTAL_LAT).values;
    input->issue = stage_of(maker, scan, FIELD_ISSUE_LAT).values;
    input->translation = stage_of(maker, scan, FIELD_XLAT_LAT).values;
    row_input_prepare(input);
}

static bool write_run(const struct run_maker *maker, struct run_job *job, enum rollup_shape shape,
                      struct error *error)
{
    if (!job->tables[shape].samples)
        return true;
    struct rollup_writer writer = {.file = maker->setup.file};
    bool ok = rollup_writer_finish(&writer, row_table_write(&job->tables[shape], &writer, error), error);
    VEC_PUSH(job->runs[shape].all, writer.rollup);
    return ok;
}

static bool add_samples(const struct run_maker *maker, struct run_job *job, enum rollup_shape shape,
                        struct scan *scan, struct error *error)
{
    struct row_table *table = &job->tables[shape];
    size_t limit = maker->setup.memory / maker->setup.jobs;
    for (enum rollup_shape other = 0; other < ROLLUP_SHAPES; other++)
        limit -= other == shape ? 0 : MIN(limit, row_table_bytes(&job->tables[other]));
    if (!row_table_reserve(table, &job->input, limit) && !write_run(maker, job, shape, error))
        return false;
    make_keys(maker, shape, scan, job->common, job->keys);
    row_table_add(table, &job->input, job->keys);
    return true;
}

static void note_weights(struct run_job *job, const struct block *block)
{
    const struct block_column *weights = &block->columns[FIELD_WEIGHT];
    job->least_weight = MIN(job->least_weight, block_is_dense(block, FIELD_WEIGHT) ? weights->least : 0);
    job->greatest_weight = MAX(job->greatest_weight, weights->greatest);
}

static void keep_other_times(struct scan *scan, const struct time_set *set)
{
    const uint64_t *times = scan_field(scan, FIELD_TIME).values;
    const struct block_column *bounds = &scan->block.columns[FIELD_TIME];
    uint8_t *restrict keep = memset(scan->keep, 1, scan->count);
    VEC_EACH (range, set->ranges) {
        const uint64_t low = range->low, length = range->high - low;
        size_t count = low <= bounds->greatest && range->high >= bounds->least ? scan->count : 0;
        for (size_t i = 0; i < count; i++)
            keep[i] &= times[i] - low > length;
    }
}

static void select_rows(struct scan *scan, const struct run_selection *selection)
{
    if (selection->blocks[scan->id] == SELECT_ROWS_AND_TIMES) {
        keep_other_times(scan, selection->times);
    } else {
        scan_select(scan);
        memset(scan->keep, 0, scan->count);
    }
    uint8_t *restrict keep = scan->keep;
    for (enum field field = 0; field < (int)CLASSED_FIELDS; field++) {
        const uint8_t *flags = selection->rows[field];
        const uint64_t *rows = flags ? scan_field(scan, field).values : NULL;
        for (size_t i = 0, count = flags ? scan->count : 0; i < count; i++)
            keep[i] |= flags[rows[i]];
    }
    scan_narrow(scan);
}

static bool add_block(void *context, size_t worker, size_t index, struct error *error)
{
    struct run_maker *maker = context;
    struct run_job *job = &maker->jobs[worker];
    struct scan *scan = scan_block(maker->cursor, worker, maker->blocks[index]);
    const struct run_selection *selection = maker->setup.selection;
    enum block_selection part = selection ? selection->blocks[scan->id] : SELECT_ALL;
    if (part == SELECT_ROWS && !predicate_may_match(scan->predicate, scan->id))
        return progress_step(maker->setup.progress, 1, error);
    uint32_t time = part == SELECT_ROWS_AND_TIMES ? 1U << FIELD_TIME : 0;
    if (!scan_read(scan, OTHER_FIELDS | time | (has_stages(maker) ? STAGE_FIELDS : 0), error))
        return false;
    if (!fits(&scan->block)) {
        maker->blocks[index] = SIZE_MAX;
        return true;
    }
    note_weights(job, &scan->block);
    if (part != SELECT_ALL)
        select_rows(scan, selection);
    bool ok = true;
    if (scan->count) {
        make_common_keys(maker, scan, job->common);
        read_input(maker, scan, &job->input);
    }
    for (enum rollup_shape shape = 0; ok && scan->count && shape < ROLLUP_SHAPES; shape++)
        ok = !(maker->setup.shapes >> shape & 1) || add_samples(maker, job, shape, scan, error);
    return ok && scan_check(scan, error) && progress_step(maker->setup.progress, 1, error);
}

static bool write_last_run(void *context, size_t worker, size_t item, struct error *error)
{
    (void)worker;
    struct run_maker *maker = context;
    return write_run(maker, &maker->jobs[item / ROLLUP_SHAPES], item % ROLLUP_SHAPES, error);
}

bool run_maker_add(struct run_maker *maker, size_t *blocks, size_t count,
                   struct rollup_list runs[ROLLUP_SHAPES], struct error *error)
{
    size_t jobs = maker->setup.jobs;
    maker->blocks = blocks;
    bool ok = parallel_run(jobs, count, add_block, maker, error) &&
              parallel_run(jobs, jobs * ROLLUP_SHAPES, write_last_run, maker, error);
    for (size_t job = 0; job < jobs; job++) {
        store_end_reading(maker->setup.session->store, job);
        for (enum rollup_shape shape = 0; shape < ROLLUP_SHAPES; shape++) {
            VEC_EACH (run, maker->jobs[job].runs[shape].all)
                VEC_PUSH(runs[shape].all, *run);
            VEC_FREE(maker->jobs[job].runs[shape].all);
        }
    }
    return ok;
}

void run_maker_drop(struct run_maker *maker, enum rollup_shape shape)
{
    maker->setup.shapes &= ~(1U << shape);
}

uint64_t run_maker_weight(const struct run_maker *maker)
{
    uint64_t least = UINT64_MAX, greatest = 0;
    for (size_t job = 0; job < maker->setup.jobs; job++) {
        least = MIN(least, maker->jobs[job].least_weight);
        greatest = MAX(greatest, maker->jobs[job].greatest_weight);
    }
    return least == greatest ? least : WEIGHTS_VARY;
}

void run_maker_destroy(struct run_maker *maker)
{
    if (!maker)
        return;
    for (size_t job = 0; job < maker->setup.jobs; job++)
        for (enum rollup_shape shape = 0; shape < ROLLUP_SHAPES; shape++)
            row_table_free(&maker->jobs[job].tables[shape]);
    scan_end(maker->cursor);
    free(maker->origins);
    free(maker->locations);
    free(maker->tasks);
    free(maker->jobs);
    free(maker);
}
