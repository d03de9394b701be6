/* Each path gets the set of its neighbours, from its caller's set and its own location. Sets are lists that
 * share their tails, so most paths cost one word. Samples are then added once for each member of their set.
 */
#include "store/paths/calls.h"

#include "store/aggregate/group_set.h"
#include "store/paths/path_scan.h"

enum {
    SET_ELSEWHERE, /* the function is not on the path */
    SET_EMPTY,
    FIRST_LISTED_SET,
};

/* Which of a location's frames are the function. */
enum {
    IS_OUTERMOST = 1,
    IS_INNERMOST = 2,
    IS_ANY = 4,
};

/* Set in a path's word, beside its set. */
#define ENDS_IN_FUNCTION (UINT32_C(1) << 31)

struct calls_job {
    struct group_set groups; /* the last is of all samples */
    struct calls_totals totals;
    uint32_t sets[BLOCK_ROWS], numbers[BLOCK_ROWS];
};

struct calls_pass {
    const struct calls_query *query;
    const struct frame_table *table;
    uint8_t *roles;         /* by location */
    uint32_t *paths;        /* the word of each */
    struct hash_index sets; /* a member, below the number of the set of the rest */
    uint32_t *row_of_name;  /* plus one */
    VEC(struct neighbour) neighbours;
    struct path_frames frames;
    struct grouping grouping;
    struct accumulator accumulator;
    struct calls_job *jobs;
};

static uint64_t first_of(const struct calls_pass *pass, uint32_t set)
{
    return *hash_index_key(&pass->sets, set - FIRST_LISTED_SET);
}

static uint32_t add_neighbour(struct calls_pass *pass, uint32_t set, uint32_t function, bool is_inlined)
{
    const struct path_function *own = &pass->table->functions.at[function];
    if (!pass->row_of_name[own->name_number]) {
        VEC_PUSH(pass->neighbours, (struct neighbour){own->name_number, own->object, is_inlined});
        pass->row_of_name[own->name_number] = (uint32_t)pass->neighbours.count;
    }
    uint32_t row = pass->row_of_name[own->name_number] - 1;
    struct neighbour *neighbour = &pass->neighbours.at[row];
    neighbour->object = neighbour->object == own->object ? neighbour->object : ABSENT;
    neighbour->is_inlined = neighbour->is_inlined == is_inlined ? neighbour->is_inlined : ABSENT;
    for (uint32_t rest = set; rest >= FIRST_LISTED_SET; rest = (uint32_t)(first_of(pass, rest) >> 32))
        if ((uint32_t)first_of(pass, rest) == row)
            return set;
    return FIRST_LISTED_SET +
           hash_index_add(&pass->sets, &(uint64_t){(uint64_t)MAX(set, SET_EMPTY) << 32 | row});
}

static void list_frames(struct calls_pass *pass, uint32_t location)
{
    pass->frames.all.count = 0;
    frame_table_add_location(pass->table, location, &pass->frames);
}

static void find_roles(struct calls_pass *pass)
{
    for (uint32_t location = 0; location < pass->table->catalog->locations.count; location++) {
        list_frames(pass, location);
        VEC_EACH (frame, pass->frames.all)
            if (frame_match_has(pass->query->function, *frame))
                pass->roles[location] |= (uint8_t)(IS_ANY | (frame->inlined ? 0 : IS_OUTERMOST) |
                                                   (frame == pass->frames.all.at ? IS_INNERMOST : 0));
    }
}

static uint32_t add_inlined_calls(struct calls_pass *pass, uint32_t set, uint32_t location)
{
    list_frames(pass, location);
    for (size_t i = 1; i < pass->frames.all.count; i++) {
        struct path_frame own = pass->frames.all.at[i - !pass->query->of_callees];
        struct path_frame other = pass->frames.all.at[i - pass->query->of_callees];
        if (frame_match_has(pass->query->function, own))
            set = add_neighbour(pass, set, other.function, true);
    }
    return MAX(set, SET_EMPTY);
}

static uint32_t word_of_frame(struct calls_pass *pass, size_t frame)
{
    const struct frame_table *table = pass->table;
    size_t caller = frame_table_frame_caller(table, frame);
    uint32_t location = frame_table_frame_location(table, frame);
    uint32_t above = pass->paths[frame_table_path_of_frame(table, caller)];
    uint32_t set = above & ~ENDS_IN_FUNCTION;
    uint8_t role = pass->roles[location];
    bool of_callees = pass->query->of_callees;
    bool has_call = caller && (of_callees ? above & ENDS_IN_FUNCTION : role & IS_OUTERMOST);
    if (has_call && !frame_table_repeats_caller(table->catalog, frame))
        set = add_neighbour(pass, set,
                            of_callees
                                ? table->locations[location].function
                                : frame_table_innermost(table, frame_table_frame_location(table, caller)),
                            false);
    if (role)
        set = add_inlined_calls(pass, set, location);
    bool at_end = of_callees ? role & IS_INNERMOST : caller ? above & ENDS_IN_FUNCTION : role & IS_OUTERMOST;
    return set | (at_end ? ENDS_IN_FUNCTION : 0);
}

/* Keeps the samples whose sets are at least `least`. */
static void narrow(struct scan *scan, uint32_t *sets, uint32_t least)
{
    for (size_t i = 0, kept = 0; i < scan->count; i++) {
        scan->keep[i] = (sets[i] & ~ENDS_IN_FUNCTION) >= least;
        sets[kept] = sets[i];
        kept += scan->keep[i];
    }
    scan_narrow(scan);
}

static void accumulate(const struct calls_pass *pass, struct calls_job *job, struct scan *scan)
{
    struct vector inputs[INPUTS];
    accumulator_read(&pass->accumulator, scan, inputs);
    group_set_add(&job->groups, &pass->accumulator, inputs, scan->count, job->numbers);
}

static void number_groups(const struct calls_pass *pass, struct group_set *groups)
{
    for (uint32_t row = 0, group; row <= pass->neighbours.count; row++)
        group_set_number(groups, (uint64_t[]){1, row}, 1, &group);
}

/* The first member of every set is added in one round, the second in the next, and so on. A sample with
 * several neighbours would count several times in their sum, so all are added up apart. */
static bool add_block(void *context, struct scan *scan, struct error *error)
{
    struct calls_pass *pass = context;
    struct calls_job *job = &pass->jobs[scan->job];
    if (!scan_load(scan, PATH_FIELDS | path_coverage_fields() | pass->accumulator.fields, error))
        return false;
    const uint64_t *paths = path_scan_numbers(scan, &scan->scratch);
    for (size_t i = 0; i < scan->count; i++)
        job->sets[i] = pass->paths[paths[i]];
    narrow(scan, job->sets, SET_EMPTY);
    if (!scan->count)
        return true;
    if (!job->groups.keys.count)
        number_groups(pass, &job->groups);
    path_coverage_add(&job->totals.coverage, scan);
    const uint64_t *weights = scan_field(scan, FIELD_WEIGHT).values;
    for (size_t i = 0; i < scan->count; i++) {
        job->totals.weight_at_end += job->sets[i] & ENDS_IN_FUNCTION ? weights[i] : 0;
        job->sets[i] &= ~ENDS_IN_FUNCTION;
        job->numbers[i] = (uint32_t)pass->neighbours.count;
    }
    while (scan->count) {
        accumulate(pass, job, scan);
        narrow(scan, job->sets, FIRST_LISTED_SET);
        for (size_t i = 0; i < scan->count; i++) {
            uint64_t first = first_of(pass, job->sets[i]);
            job->numbers[i] = (uint32_t)first;
            job->sets[i] = (uint32_t)(first >> 32);
        }
    }
    return true;
}

static bool emit(const struct calls_pass *pass, const struct group_set *groups, struct calls_totals *totals,
                 struct error *error)
{
    const struct histograms *histograms = pass->grouping.needs & NEEDS_HISTOGRAM ? &groups->histograms : NULL;
    struct aggregate all = {0};
    sums_read(&groups->sums, (uint32_t)pass->neighbours.count, &all);
    totals->weight = all.weight.total;
    for (size_t name = 0; name < pass->table->names.texts.count; name++) {
        uint32_t row = pass->row_of_name[name];
        struct aggregate own = {0};
        if (row--)
            sums_read(&groups->sums, row, &own);
        if (own.weight.count &&
            !pass->query->sink(pass->query->context, &pass->neighbours.at[row],
                               &(struct measured){&own, &all, histograms, row, NULL}, error))
            return false;
    }
    return true;
}

static bool add_samples(struct calls_pass *pass, struct session *session, struct calls_totals *totals,
                        struct progress *progress, struct error *error)
{
    struct group_set merged = group_set_create(&pass->grouping, false);
    pass->jobs = alloc_zeroed(session->store->jobs, sizeof *pass->jobs);
    for (size_t job = 0; job < session->store->jobs; job++)
        pass->jobs[job].groups = merged;
    number_groups(pass, &merged);
    struct scan_plan plan = {.filter = pass->query->filter, .visit = add_block, .context = pass};
    bool ok = scan_run(session, &plan, progress, error);
    for (struct calls_job *job = pass->jobs; job < pass->jobs + session->store->jobs; job++) {
        group_set_merge(&merged, &job->groups);
        path_coverage_merge(&totals->coverage, &job->totals.coverage);
        totals->weight_at_end += job->totals.weight_at_end;
    }
    ok = ok && emit(pass, &merged, totals, error);
    group_set_clear(&merged);
    free(pass->jobs);
    return ok;
}

struct weight_sums {
    const struct calls_pass *pass;
    struct calls_totals *totals;
    struct sum *of_neighbour; /* each counts paths */
};

static void add_path(void *context, uint32_t path, uint64_t weight)
{
    const struct weight_sums *sums = context;
    uint32_t word = sums->pass->paths[path], set = word & ~ENDS_IN_FUNCTION;
    sums->totals->weight += set >= SET_EMPTY ? weight : 0;
    for (; set >= FIRST_LISTED_SET; set = (uint32_t)(first_of(sums->pass, set) >> 32))
        sum_add(&sums->of_neighbour[(uint32_t)first_of(sums->pass, set)], (struct sum){weight, 1});
}

static bool add_weights(const struct calls_pass *pass, struct session *session, struct calls_totals *totals,
                        struct progress *progress, struct error *error)
{
    const struct calls_query *query = pass->query;
    struct weight_sums sums = {pass, totals, alloc_zeroed(pass->neighbours.count, sizeof(struct sum))};
    bool ok = path_weights_read(query->weights, session, query->filter, add_path, &sums, progress, error);
    struct aggregate own = {0}, all = {.weight.total = totals->weight};
    for (size_t name = 0; ok && name < pass->table->names.texts.count; name++) {
        uint32_t row = pass->row_of_name[name];
        if (!row-- || !sums.of_neighbour[row].count)
            continue;
        own.weight.total = sums.of_neighbour[row].total;
        ok = query->sink(query->context, &pass->neighbours.at[row],
                         &(struct measured){.aggregate = &own, &all}, error);
    }
    free(sums.of_neighbour);
    return ok;
}

bool calls_read(struct session *session, const struct calls_query *query, struct calls_totals *totals,
                struct progress *progress, struct error *error)
{
    const struct frame_table *table = query->function->table;
    struct calls_pass pass = {query,
                              table,
                              .roles = alloc_zeroed(table->catalog->locations.count, 1),
                              .paths = alloc_zeroed(frame_table_path_count(table), sizeof *pass.paths),
                              .sets.width = 1,
                              .row_of_name = alloc_zeroed(table->names.texts.count, sizeof *pass.row_of_name),
                              .grouping = {.key_count = 1, .needs = query->needs},
                              .accumulator = accumulator_create(session, query->needs)};
    *totals = (struct calls_totals){0};
    VEC_RESERVE(pass.neighbours, 1);
    VEC_RESERVE(pass.sets.words, 1);
    find_roles(&pass);
    for (size_t frame = 1; frame < frame_table_frame_count(table); frame++)
        pass.paths[frame_table_path_of_frame(table, frame)] = word_of_frame(&pass, frame);
    bool ok = query->weights ? add_weights(&pass, session, totals, progress, error)
                             : add_samples(&pass, session, totals, progress, error);
    accumulator_free(&pass.accumulator);
    free(pass.roles);
    free(pass.paths);
    free(pass.row_of_name);
    hash_index_free(&pass.sets);
    VEC_FREE(pass.neighbours);
    VEC_FREE(pass.frames.all);
    return ok;
}
