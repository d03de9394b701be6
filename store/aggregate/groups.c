#include "store/aggregate/groups.h"

#include "decode/os/resident.h"
#include "store/aggregate/set_sink.h"
#include "store/query/dictionary.h"
#include "store/query/event_units.h"
#include "store/query/off_cpu.h"
#include "store/rollup/query/rollup_scan.h"

#include <pthread.h>

enum {
    USUAL_MEMORY = 72 << 20,
    CACHED_MEMORY = 3 << 20,
    LEAST_MEMORY = 16 << 20,
    USUAL_JOBS = 8,
    LEAST_JOB_MEMORY = 1 << 20, /* when the process is close to its limit */
    JOB_MEMORY = 2 << 20,       /* for each beyond those */
    PATH_BYTES = 16,            /* in the numbering of their texts, and in what a view keeps for each */
};

struct grouping_pass {
    struct session *session;
    const struct grouping *grouping;
    size_t memory;
    _Atomic size_t share;   /* of that, for each job's set */
    _Atomic size_t visited; /* blocks */
    struct accumulator accumulator;
    struct group_set *sets; /* by job */
    bool has_rollups;
    atomic_bool overflowed;
    pthread_mutex_t lock; /* over what follows */
    struct group_set merged;
};

/* One share more than there are jobs, since a merge holds its groups twice. */
static void update_share(struct grouping_pass *pass)
{
    size_t taken = MIN(group_set_bytes(&pass->merged), pass->memory);
    pass->share = (pass->memory - taken) / (pass->session->store->jobs + 1);
}

/* While hardly a key has come twice, the groups will go on growing with the blocks. */
static bool will_overflow(const struct grouping_pass *pass)
{
    const struct group_set *merged = &pass->merged;
    size_t bytes = group_set_bytes(merged), limit = pass->memory / 3 * 2;
    bool growing = bytes > limit / 4 && merged->keys.count > merged->samples / 8 * 7;
    return bytes > limit ||
           (growing && bytes / MAX(pass->visited, 1) > limit / pass->session->store->blocks.count);
}

/* Fails if the groups will not fit. */
static bool keep_within_share(struct grouping_pass *pass, struct group_set *set, struct error *error)
{
    if (group_set_bytes(set) <= pass->share)
        return true;
    pthread_mutex_lock(&pass->lock);
    group_set_merge(&pass->merged, set);
    if (will_overflow(pass))
        pass->overflowed = true;
    update_share(pass);
    pthread_mutex_unlock(&pass->lock);
    return !pass->overflowed || FAIL(error, "too many groups");
}

static bool visit_rows(void *context, struct scan *scan, const struct rollup_row *rows, struct error *error)
{
    struct grouping_pass *pass = context;
    group_set_add_rows(&pass->sets[scan->job], &pass->accumulator, scan, rows);
    return keep_within_share(pass, &pass->sets[scan->job], error);
}

/* They are if samples often begin a group in a table that has left the caches, or that must be merged under
 * the lock. But all tables begin that way, so a long scan gives them a small part of its time to settle. */
static bool partitions_are_quicker(const struct grouping_pass *pass, const struct group_set *set)
{
    const struct store *store = pass->session->store;
    size_t bytes = group_set_bytes(set), visited = pass->visited;
    uint64_t samples_per_group = set->samples / set->keys.count;
    if (bytes > pass->share)
        return samples_per_group < 4 * MAX(store->jobs, USUAL_JOBS);
    return bytes > CACHED_MEMORY && samples_per_group < 8 * MIN(bytes / CACHED_MEMORY, 4) &&
           visited >= store->blocks.count / 64 && visited < store->blocks.count / 2;
}

static bool visit_block(void *context, struct scan *scan, struct error *error)
{
    struct grouping_pass *pass = context;
    struct group_set *set = &pass->sets[scan->job];
    struct vector inputs[INPUTS];
    if (!scan_load(scan, grouping_fields(pass->grouping) | pass->accumulator.fields, error))
        return false;
    pass->visited++;
    if (!scan->count)
        return true;
    const uint32_t *groups = group_set_assign(set, scan);
    accumulator_read(&pass->accumulator, scan, inputs);
    group_set_add(set, &pass->accumulator, inputs, scan->count, groups);
    if (pass->has_rollups || !partitions_are_quicker(pass, set))
        return keep_within_share(pass, set, error);
    pass->overflowed = true;
    return FAIL(error, "too many groups");
}

/* Returns false if a histogram's tail turns out to be too short. */
static bool add_up(const struct group_set *groups, struct aggregate *all)
{
    for (uint32_t group = 0; group < groups->keys.count; group++) {
        uint64_t before = all->latency.count;
        sums_read(&groups->sums, group, all);
        if (groups->histograms.tails_only &&
            !histograms_reach(&groups->histograms, group, all->latency.count - before))
            return false;
    }
    return true;
}

/* `rollups` may be NULL. */
static bool aggregate_in_memory(struct grouping_pass *pass, struct rollup_plan *rollups, bool tails_only,
                                struct progress *progress, struct error *error)
{
    pass->merged = group_set_create(pass->grouping, tails_only);
    pass->visited = 0;
    pass->overflowed = false;
    pass->has_rollups = rollups != NULL;
    update_share(pass);
    for (size_t job = 0; job < pass->session->store->jobs; job++)
        pass->sets[job] = pass->merged;
    struct scan_plan plan = {.filter = pass->grouping->filter,
                             .interval = pass->grouping->interval,
                             .visit = visit_block,
                             .context = pass,
                             .skipped = rollups ? rollups->covered : NULL};
    bool ok = (!rollups || rollup_scan_run(rollups, visit_rows, pass, progress, error)) &&
              ((rollups && rollups->covers_all) || scan_run(pass->session, &plan, progress, error));
    for (size_t job = 0; job < pass->session->store->jobs; job++) {
        if (ok)
            group_set_merge(&pass->merged, &pass->sets[job]);
        group_set_clear(&pass->sets[job]);
    }
    return ok;
}

static struct rollup_query rollup_query_of(const struct grouping *grouping)
{
    return (struct rollup_query){grouping->filter, grouping->keys, grouping->key_count,
                                 grouping->needs & NEEDS_STAGES};
}

/* Tries with the tails of histograms alone, if that may do. `rollups` may be NULL. */
static bool aggregate_all(struct grouping_pass *pass, struct rollup_plan *rollups, bool tails_only,
                          struct aggregate *all, struct progress *progress, struct error *error)
{
    tails_only &= (pass->grouping->needs & (NEEDS_HISTOGRAM | NEEDS_BODY)) == NEEDS_HISTOGRAM;
    for (;; tails_only = false) {
        *all = (struct aggregate){0};
        bool ok = aggregate_in_memory(pass, rollups, tails_only, progress, error);
        if (ok && add_up(&pass->merged, all))
            return true;
        group_set_clear(&pass->merged);
        if (!ok)
            return false;
    }
}

/* A rollup that is damaged, or that another process has replaced, is no reason to fail: the blocks remain.
 * Only a function's rows come together, so that its tail can be told from the rest. */
static bool aggregate_rollups(struct grouping_pass *pass, struct aggregate *all, struct progress *progress)
{
    const struct grouping *grouping = pass->grouping;
    struct rollup_query query = rollup_query_of(grouping);
    struct rollup_plan *rollups =
        grouping->needs & NEEDS_PLACES ? NULL : rollup_plan_create(pass->session, &query, progress);
    bool by_symbol = false;
    for (size_t k = 0; k < grouping->key_count; k++)
        by_symbol |= grouping->keys[k] == COLUMN_SYMBOL;
    bool ok = rollups && aggregate_all(pass, rollups, by_symbol, all, progress, &(struct error){""});
    rollup_plan_destroy(rollups);
    return ok;
}

bool groups_need_scan(struct session *session, const struct grouping *grouping)
{
    struct rollup_query query = rollup_query_of(grouping);
    return grouping->needs & NEEDS_PLACES || !rollup_plan_is_direct(session, &query);
}

/* A million call stacks or symbols take much of the process's memory themselves, some of it only once the
 * grouping is under way. */
static size_t memory_for(const struct session *session, const struct grouping *grouping)
{
    const struct frame_list *frames = &session->store->catalog.frames;
    size_t memory = grouping->memory
                        ? grouping->memory
                        : USUAL_MEMORY + (MAX(session->store->jobs, USUAL_JOBS) - USUAL_JOBS) * JOB_MEMORY;
    size_t spare = memory - MIN(memory, LEAST_MEMORY);
    size_t taken = frame_list_bytes(frames) + frames->paths * PATH_BYTES +
                   dictionary_excess_bytes(&session->store->catalog);
    size_t least = MIN(memory, MAX(session->store->jobs, USUAL_JOBS) * LEAST_JOB_MEMORY);
    size_t resident = resident_excess_bytes();
    return memory - MAX(MIN(taken, spare), MIN(resident, memory - least));
}

static bool run(struct session *session, const struct grouping *grouping, const struct set_sink *sink,
                struct progress *progress, struct error *error)
{
    struct grouping_pass pass = {session,
                                 grouping,
                                 memory_for(session, grouping),
                                 .accumulator = accumulator_create(session, grouping->needs),
                                 .sets = alloc_zeroed(session->store->jobs, sizeof *pass.sets),
                                 .lock = PTHREAD_MUTEX_INITIALIZER};
    struct aggregate all;
    bool ok = aggregate_rollups(&pass, &all, progress) ||
              (!pass.overflowed && aggregate_all(&pass, NULL, true, &all, progress, error));
    ok = ok && sink->take(sink->context, 0, &pass.merged, &all, error);
    group_set_clear(&pass.merged);
    accumulator_free(&pass.accumulator);
    free(pass.sets);
    return pass.overflowed ? groups_run_partitioned(session, grouping, pass.memory, sink, progress, error)
                           : ok;
}

uint32_t grouping_fields(const struct grouping *grouping)
{
    uint32_t fields = 0;
    for (size_t k = 0; k < grouping->key_count; k++)
        fields |= column_fields(grouping->keys[k]);
    return fields;
}

bool groups_mix_events(const struct session *session, const struct filter *filter)
{
    VEC_EACH (term, filter->terms)
        if (term->column == COLUMN_EVENT && term->comparison == IS && term->values.count == 1)
            return false;
    if (off_cpu_is_selected(filter))
        return false;
    VEC_EACH (fact, session->store->catalog.facts)
        if (strcmp(fact->item, "events") == 0)
            return fact->count > 1 + (store_has(session->store, FIELD_STATE) && off_cpu_is_excluded(filter));
    return filter->off_cpu == OFF_CPU_INCLUDED; /* alone, it could be taken for the event that was sampled */
}

bool groups_run_sets(struct session *session, const struct grouping *grouping, const struct set_sink *sink,
                     struct progress *progress, struct error *error)
{
    bool ok = true, by_event = false;
    for (size_t k = 0; ok && k < grouping->key_count; k++) {
        ok = column_prepare(session, grouping->keys[k], progress, error);
        by_event |= grouping->keys[k] == COLUMN_EVENT;
    }
    if (!ok || !by_event || !groups_mix_events(session, grouping->filter))
        return ok && run(session, grouping, sink, progress, error);
    struct heading events = column_heading(session, COLUMN_EVENT);
    for (size_t event = 0; ok && event < events.text_count; event++) {
        struct filter filter = {0};
        struct grouping one = *grouping;
        filter_append(&filter, grouping->filter);
        filter_add_cell(&filter, COLUMN_EVENT, &events, event, true);
        one.filter = &filter;
        ok = run(session, &one, sink, progress, error);
        filter_free(&filter);
    }
    return ok;
}

static bool keep_first(void *context, const uint64_t *key, const struct measured *group, struct error *error)
{
    (void)group, (void)error;
    uint64_t *first = context;
    *first = key[0] & 1 ? MIN(*first, key[1]) : *first;
    return true;
}

const char *event_of_samples(struct session *session, const struct filter *filter)
{
    struct heading events = column_heading(session, COLUMN_EVENT);
    uint64_t first = events.text_count > 1 ? UINT64_MAX : 0;
    if (event_of_filter(filter))
        return event_of_filter(filter);
    if (first) /* a failure here is met again by the query itself */
        groups_run(session, &(struct grouping){filter, {COLUMN_EVENT}, .key_count = 1}, keep_first, &first,
                   NULL, &(struct error){""});
    return first < events.text_count ? events.texts[first] : NULL;
}
