/* Grouping when the groups do not fit in memory: the samples are sorted by their keys, on disk if need be,
 * and added up one group at a time as they come back. */
#include "store/groups.h"

#include "store/adder.h"
#include "store/sorter.h"

/* A row is the group's key, a word that makes it unique, a bit for each input that is present, then the
 * inputs that the adder has. */
struct sorting {
    const struct grouping *grouping;
    size_t key_words, row_words; /* the first without the unique word */
    struct sorter *sorter;
    struct adder adder;
    struct sums *wholes; /* by job, with one group */
    struct tally all;
    uint32_t zeros[BLOCK_ROWS];

    uint64_t key[1 + GROUP_KEYS_LIMIT]; /* of the group being added up */
    struct sums sums;
    struct histograms histogram;
    group_sink *sink;
    void *context;
};

static void fill_column(struct vector cells, size_t count, uint64_t *values, uint64_t *present, size_t bit,
                        size_t stride)
{
    for (size_t i = 0; cells.values && i < count; i++) {
        values[i * stride] = cells.values[i];
        present[i * stride] |= (uint64_t)cells.present[i] << bit;
    }
}

/* The word that says which keys are present goes last, since the first should tell most rows apart. */
static bool visit_block(void *context, struct scan *scan, struct error *error)
{
    struct sorting *sorting = context;
    const struct grouping *grouping = sorting->grouping;
    if (!scan_load(scan, grouping_fields(grouping) | sorting->adder.fields, error))
        return false;
    size_t words = sorting->row_words, keys = sorting->key_words;
    uint64_t *rows = memset(sorter_room(sorting->sorter, scan->job), 0, 8 * words * scan->count);
    for (size_t k = 0; k < grouping->key_count; k++)
        fill_column(scan_column(scan, grouping->keys[k], &scan->scratch), scan->count, rows + k,
                    rows + keys - 1, k, words);
    struct vector inputs[INPUTS];
    adder_read(&sorting->adder, scan, inputs);
    for (size_t input = 0, at = keys + 2; input < INPUTS; input++)
        if (sorting->adder.inputs >> input & 1)
            fill_column(inputs[input], scan->count, rows + at++, rows + keys + 1, input, words);
    for (size_t i = 0; i < scan->count; i++)
        rows[i * words + keys] = scan->id * BLOCK_ROWS + i;
    adder_add(&sorting->adder, inputs, scan->count, sorting->zeros, &sorting->wholes[scan->job]);
    return sorter_add(sorting->sorter, scan->job, scan->count, error);
}

static void begin_group(struct sorting *sorting)
{
    struct sums *sums = &sorting->sums;
    struct histograms *histogram = &sorting->histogram;
    sums->briefs.count = sums->tally_of.count = sums->tallies.count = 0;
    histograms_reset(histogram);
    sums_add_group(sums);
    histograms_add_group(histogram);
}

static bool finish_group(struct sorting *sorting, struct error *error)
{
    struct tally tally = {0};
    sums_read(&sorting->sums, 0, &tally);
    struct measured group = {&tally, &sorting->all, &sorting->histogram, 0, NULL};
    bool ok = !tally.weight.count || sorting->sink(sorting->context, sorting->key, &group, error);
    begin_group(sorting);
    return ok;
}

static bool take_row(void *context, const uint64_t *row, struct error *error)
{
    struct sorting *sorting = context;
    size_t keys = sorting->key_words;
    if (row[keys - 1] != sorting->key[0] || memcmp(row, sorting->key + 1, 8 * (keys - 1)) != 0) {
        if (!finish_group(sorting, error))
            return false;
        sorting->key[0] = row[keys - 1];
        memcpy(sorting->key + 1, row, 8 * (keys - 1));
    }
    struct vector inputs[INPUTS] = {0};
    uint8_t present[INPUTS];
    for (size_t input = 0, at = keys + 2; input < INPUTS; input++) {
        present[input] = row[keys + 1] >> input & 1;
        if (sorting->adder.inputs >> input & 1)
            inputs[input] = (struct vector){&row[at++], &present[input]};
    }
    adder_add(&sorting->adder, inputs, 1, sorting->zeros, &sorting->sums);
    if (sorting->grouping->needs & NEEDS_HISTOGRAM)
        histograms_count(&sorting->histogram, sorting->zeros, inputs[INPUT_LATENCY].values,
                         inputs[INPUT_LATENCY].present, 1);
    return true;
}

bool groups_run_sorted(struct store *store, const struct grouping *grouping, group_sink *sink, void *context,
                       struct progress *progress, struct error *error)
{
    struct sorting sorting = {
        .grouping = grouping, .key_words = grouping->key_count + 1, .sink = sink, .context = context};
    sorting.adder = adder_create(store, grouping->needs);
    sorting.row_words = sorting.key_words + 2 + (size_t)__builtin_popcount(sorting.adder.inputs);
    sorting.sorter = sorter_create((struct sorter_setup){
        .key_words = sorting.key_words + 1, .row_words = sorting.row_words, .lanes = store->jobs});
    sorting.wholes = alloc_zeroed(store->jobs, sizeof *sorting.wholes);
    for (size_t job = 0; job < store->jobs; job++)
        sums_add_group(&sorting.wholes[job]);
    begin_group(&sorting);
    struct scan_plan plan = {.filter = grouping->filter,
                             .interval = grouping->interval,
                             .visit = visit_block,
                             .context = &sorting};
    bool ok = scan_run(store, &plan, progress, error);
    for (size_t job = 0; job < store->jobs; job++) {
        sums_read(&sorting.wholes[job], 0, &sorting.all);
        sums_free(&sorting.wholes[job]);
    }
    ok = ok && sorter_drain(sorting.sorter, take_row, &sorting, progress, error) &&
         finish_group(&sorting, error);
    sorter_destroy(sorting.sorter);
    histograms_free(&sorting.histogram);
    adder_free(&sorting.adder);
    sums_free(&sorting.sums);
    free(sorting.wholes);
    return ok;
}
