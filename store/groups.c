#include "store/groups.h"

#include "base/keymap.h"
#include "store/adder.h"
#include "store/dictionary.h"
#include "store/prepared.h"

#include <pthread.h>

enum {
    USUAL_MEMORY = 64 << 20
};

struct groups {
    struct keymap keys;
    VEC(struct tally) tallies;
    struct histograms histograms;
};

struct worker {
    struct groups groups;
    uint32_t *by_row; /* when one catalog row settles all keys: its group plus one */
    uint32_t of_sample[BLOCK_ROWS];
    struct vector_room rooms[GROUP_KEYS_LIMIT];
};

struct pass {
    struct store *store;
    const struct grouping *grouping;
    size_t memory;
    uint32_t fields;
    enum field key_field; /* FIELD_COUNT unless all keys are properties of one */
    const struct property *properties[GROUP_KEYS_LIMIT];
    struct adder adder;
    struct worker **workers;
    pthread_mutex_t lock; /* over what follows */
    struct groups merged;
    bool overflowed;
};

static void groups_init(const struct pass *pass, struct groups *groups)
{
    *groups = (struct groups){.keys.width = 1 + pass->grouping->key_count};
}

static void groups_free(struct groups *groups)
{
    keymap_free(&groups->keys);
    VEC_FREE(groups->tallies);
    histograms_free(&groups->histograms);
}

static size_t groups_bytes(const struct groups *groups)
{
    return groups->tallies.count * (sizeof(struct tally) + 8 * groups->keys.width + 16) +
           histograms_bytes(&groups->histograms);
}

static uint32_t group_for(const struct pass *pass, struct groups *groups, const uint64_t *key)
{
    uint32_t group = keymap_add(&groups->keys, key);
    if (group == groups->tallies.count) {
        VEC_PUSH(groups->tallies, (struct tally){0});
        if (pass->grouping->needs & NEEDS_HISTOGRAM)
            histograms_add_group(&groups->histograms);
    }
    return group;
}

static uint32_t group_at(const struct pass *pass, struct groups *groups, const struct vector *cells,
                         size_t index)
{
    uint64_t key[1 + GROUP_KEYS_LIMIT];
    key[0] = 0;
    for (size_t k = 0; k < pass->grouping->key_count; k++) {
        key[0] |= (uint64_t)cells[k].present[index] << k;
        key[1 + k] = cells[k].values[index];
    }
    return group_for(pass, groups, key);
}

static void assign_groups(const struct pass *pass, struct worker *worker, struct scan *scan)
{
    struct vector cells[GROUP_KEYS_LIMIT] = {0};
    bool by_row = pass->key_field != FIELD_COUNT;
    for (size_t k = 0; k < pass->grouping->key_count; k++)
        cells[k] = by_row ? (struct vector){pass->properties[k]->cells, pass->properties[k]->present}
                          : scan_column(scan, pass->grouping->keys[k], &worker->rooms[k]);
    if (!by_row) {
        for (size_t i = 0; i < scan->count; i++)
            worker->of_sample[i] = group_at(pass, &worker->groups, cells, i);
        return;
    }
    if (!worker->by_row)
        worker->by_row = alloc_zeroed(pass->properties[0]->rows, sizeof *worker->by_row);
    const uint64_t *rows = scan_field(scan, pass->key_field).values;
    uint32_t *known = worker->by_row;
    for (size_t i = 0, count = scan->count; i < count; i++) {
        if (__builtin_expect(!known[rows[i]], 0))
            known[rows[i]] = group_at(pass, &worker->groups, cells, rows[i]) + 1;
        worker->of_sample[i] = known[rows[i]] - 1;
    }
}

static void add_samples(const struct pass *pass, struct worker *worker, struct scan *scan)
{
    struct vector inputs[INPUTS];
    adder_read(&pass->adder, scan, inputs);
    adder_add(&pass->adder, inputs, scan->count, worker->of_sample, worker->groups.tallies.at);
    if (pass->grouping->needs & NEEDS_HISTOGRAM)
        histograms_count(&worker->groups.histograms, worker->of_sample, inputs[INPUT_LATENCY].values,
                         inputs[INPUT_LATENCY].present, scan->count);
}

/* Moves a worker's groups into the merged ones. */
static void hand_in(struct pass *pass, struct worker *worker)
{
    struct groups *from = &worker->groups, *into = &pass->merged;
    if (into->keys.count < from->keys.count) {
        struct groups larger = *from;
        *from = *into;
        *into = larger;
    }
    for (uint32_t group = 0; group < from->tallies.count; group++) {
        uint32_t same = group_for(pass, into, keymap_key(&from->keys, group));
        tally_add(&into->tallies.at[same], &from->tallies.at[group]);
        if (pass->grouping->needs & NEEDS_HISTOGRAM)
            histograms_merge(&into->histograms, same, &from->histograms, group);
    }
    groups_free(from);
    groups_init(pass, from);
    free(worker->by_row);
    worker->by_row = NULL;
}

static bool visit_block(void *context, struct scan *scan, struct error *error)
{
    struct pass *pass = context;
    if (!scan_load(scan, pass->fields, error))
        return false;
    if (!scan->count)
        return true;
    if (!pass->workers[scan->job]) {
        pass->workers[scan->job] = alloc_zeroed(1, sizeof(struct worker));
        groups_init(pass, &pass->workers[scan->job]->groups);
    }
    struct worker *worker = pass->workers[scan->job];
    assign_groups(pass, worker, scan);
    add_samples(pass, worker, scan);
    if (groups_bytes(&worker->groups) <= pass->memory / 2 / pass->store->jobs)
        return true;
    pthread_mutex_lock(&pass->lock);
    hand_in(pass, worker);
    pass->overflowed |= groups_bytes(&pass->merged) > pass->memory / 2;
    bool overflowed = pass->overflowed;
    pthread_mutex_unlock(&pass->lock);
    return !overflowed || FAIL(error, "too many groups");
}

static bool hand_over(const struct pass *pass, group_sink *sink, void *context, struct error *error)
{
    const struct groups *groups = &pass->merged;
    struct tally all = {0};
    VEC_EACH (tally, groups->tallies)
        tally_add(&all, tally);
    for (uint32_t group = 0; group < groups->tallies.count; group++) {
        struct measured measured = {&groups->tallies.at[group], &all, &groups->histograms, group, NULL};
        if (!sink(context, keymap_key(&groups->keys, group), &measured, error))
            return false;
    }
    return true;
}

static bool run_pass(struct pass *pass, group_sink *sink, void *context, struct progress *progress,
                     struct error *error)
{
    groups_init(pass, &pass->merged);
    struct scan_plan plan = {.filter = pass->grouping->filter,
                             .interval = pass->grouping->interval,
                             .visit = visit_block,
                             .context = pass};
    bool ok = scan_run(pass->store, &plan, progress, error);
    for (size_t job = 0; job < pass->store->jobs; job++) {
        struct worker *worker = pass->workers[job];
        if (!worker)
            continue;
        if (ok)
            hand_in(pass, worker);
        groups_free(&worker->groups);
        free(worker->by_row);
        free(worker);
        pass->workers[job] = NULL;
    }
    ok = ok && hand_over(pass, sink, context, error);
    groups_free(&pass->merged);
    return ok;
}

uint32_t grouping_fields(const struct grouping *grouping)
{
    uint32_t fields = 0;
    for (size_t k = 0; k < grouping->key_count; k++)
        fields |= column_fields(grouping->keys[k]);
    return fields;
}

static void prepare(struct pass *pass)
{
    const struct grouping *grouping = pass->grouping;
    pass->adder = adder_create(pass->store, grouping->needs);
    pass->fields = grouping_fields(grouping) | pass->adder.fields;
    pass->key_field = grouping->key_count ? columns[grouping->keys[0]].field : FIELD_COUNT;
    for (size_t k = 0; k < grouping->key_count; k++) {
        const struct column_definition *key = &columns[grouping->keys[k]];
        if (key->in_catalog && key->field == pass->key_field)
            pass->properties[k] = dictionary_property(pass->store->dictionary, grouping->keys[k]);
        else
            pass->key_field = FIELD_COUNT;
    }
    pass->workers = alloc_zeroed(pass->store->jobs, sizeof(struct worker *));
}

static bool run(struct store *store, const struct grouping *grouping, group_sink *sink, void *context,
                struct progress *progress, struct error *error)
{
    struct pass pass = {.store = store, .grouping = grouping, .lock = PTHREAD_MUTEX_INITIALIZER};
    pass.memory = grouping->memory ? grouping->memory : USUAL_MEMORY;
    prepare(&pass);
    bool ok = run_pass(&pass, sink, context, progress, error);
    adder_free(&pass.adder);
    free(pass.workers);
    return pass.overflowed ? groups_run_sorted(store, grouping, sink, context, progress, error) : ok;
}

bool groups_mix_events(const struct store *store, const struct filter *filter)
{
    VEC_EACH (term, filter->terms)
        if (term->column == COLUMN_EVENT && term->comparison == IS && term->values.count == 1)
            return false;
    VEC_EACH (fact, store->catalog.facts)
        if (strcmp(fact->item, "events") == 0)
            return fact->count > 1;
    return false;
}

bool groups_run(struct store *store, const struct grouping *grouping, group_sink *sink, void *context,
                struct progress *progress, struct error *error)
{
    bool ok = true, by_event = false;
    for (size_t k = 0; ok && k < grouping->key_count; k++) {
        ok = prepare_column(store, grouping->keys[k], progress, error);
        by_event |= grouping->keys[k] == COLUMN_EVENT;
    }
    if (!ok || !by_event || !groups_mix_events(store, grouping->filter))
        return ok && run(store, grouping, sink, context, progress, error);
    struct heading events = prepared_heading(store, COLUMN_EVENT);
    for (size_t event = 0; ok && event < events.text_count; event++) {
        struct filter filter = {0};
        struct grouping one = *grouping;
        filter_append(&filter, grouping->filter);
        filter_add_cell(&filter, COLUMN_EVENT, &events, event, true);
        one.filter = &filter;
        ok = run(store, &one, sink, context, progress, error);
        filter_free(&filter);
    }
    return ok;
}
