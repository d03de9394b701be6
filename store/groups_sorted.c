/* Grouping when the groups do not fit in memory: the samples are sorted by their keys, on disk if need be,
 * and added up one group at a time as they come back. */
#include "store/groups.h"

#include "store/scan.h"
#include "store/sorter.h"

/* A row is the group's key, a word that makes it unique, a bit for each of these that is present, then these.
 */
static const enum field summed[] = {FIELD_WEIGHT, FIELD_TOTAL_LAT, FIELD_ISSUE_LAT, FIELD_XLAT_LAT,
                                    FIELD_KIND};

struct sorting {
    const struct grouping *grouping;
    size_t key_words, row_words; /* the first without the unique word */
    struct sorter *sorter;
    struct marks *kind_marks;
    struct tally *all; /* for each job, and in the end all in the first */

    uint64_t key[1 + GROUP_KEYS_LIMIT]; /* of the group being added up */
    struct tally tally;
    struct histograms histogram;
    group_sink *sink;
    void *context;
};

static void add_row(const struct sorting *sorting, const uint64_t *row, struct tally *tally)
{
    const uint64_t present = row[sorting->key_words + 1], *values = row + sorting->key_words + 2;
    struct sum *const sums[] = {&tally->weight, &tally->latency, &tally->issue, &tally->translation};
    for (size_t i = 0; i < LENGTH(sums); i++) {
        sums[i]->total += values[i];
        sums[i]->count += present >> i & 1;
    }
    marks_add(&tally->marks, &sorting->kind_marks[values[LENGTH(sums)]]);
}

static void fill_column(struct vector cells, size_t count, uint64_t *values, uint64_t *present, size_t bit,
                        size_t stride)
{
    for (size_t i = 0; i < count; i++) {
        values[i * stride] = cells.values[i];
        present[i * stride] |= (uint64_t)cells.present[i] << bit;
    }
}

/* The word that says which keys are present goes last, since the first should tell most rows apart. */
static bool visit_block(void *context, struct scan *scan, struct error *error)
{
    struct sorting *sorting = context;
    const struct grouping *grouping = sorting->grouping;
    uint32_t fields = grouping_fields(grouping);
    if (!scan_load(scan, fields, error))
        return false;
    size_t words = sorting->row_words, keys = sorting->key_words;
    uint64_t *rows = memset(sorter_room(sorting->sorter, scan->job), 0, 8 * words * scan->count);
    for (size_t k = 0; k < grouping->key_count; k++)
        fill_column(scan_column(scan, grouping->keys[k], &scan->scratch), scan->count, rows + k,
                    rows + keys - 1, k, words);
    for (size_t i = 0; i < LENGTH(summed); i++)
        if (fields >> summed[i] & 1)
            fill_column(scan_field(scan, summed[i]), scan->count, rows + keys + 2 + i, rows + keys + 1, i,
                        words);
    struct tally sum = {0};
    for (size_t i = 0; i < scan->count; i++) {
        rows[i * words + keys] = scan->id * BLOCK_ROWS + i;
        add_row(sorting, rows + i * words, &sum);
    }
    tally_add(&sorting->all[scan->job], &sum);
    return sorter_add(sorting->sorter, scan->job, scan->count, error);
}

static bool finish_group(struct sorting *sorting, struct error *error)
{
    struct measured group = {&sorting->tally, sorting->all, &sorting->histogram, 0};
    bool ok = !sorting->tally.weight.count || sorting->sink(sorting->context, sorting->key, &group, error);
    sorting->tally = (struct tally){0};
    sorting->histogram.groups.count = sorting->histogram.pages.count = 0;
    histograms_add_group(&sorting->histogram);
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
    add_row(sorting, row, &sorting->tally);
    if (sorting->grouping->needs & NEEDS_HISTOGRAM)
        histograms_count(&sorting->histogram, &(uint32_t){0}, &row[keys + 3],
                         &(uint8_t){row[keys + 1] >> 1 & 1}, 1);
    return true;
}

bool groups_run_sorted(struct store *store, const struct grouping *grouping, group_sink *sink, void *context,
                       struct progress *progress, struct error *error)
{
    struct sorting sorting = {
        .grouping = grouping, .key_words = grouping->key_count + 1, .sink = sink, .context = context};
    sorting.row_words = sorting.key_words + 2 + LENGTH(summed);
    sorting.sorter = sorter_create((struct sorter_setup){
        .key_words = sorting.key_words + 1, .row_words = sorting.row_words, .lanes = store->jobs});
    sorting.kind_marks = marks_of_kinds(&store->catalog);
    sorting.all = alloc_zeroed(store->jobs, sizeof *sorting.all);
    histograms_add_group(&sorting.histogram);
    struct scan_plan plan = {.filter = grouping->filter, .visit = visit_block, .context = &sorting};
    bool ok = scan_run(store, &plan, progress, error);
    for (size_t job = 1; job < store->jobs; job++)
        tally_add(sorting.all, &sorting.all[job]);
    ok = ok && sorter_drain(sorting.sorter, take_row, &sorting, progress, error) &&
         finish_group(&sorting, error);
    sorter_destroy(sorting.sorter);
    histograms_free(&sorting.histogram);
    free(sorting.kind_marks);
    free(sorting.all);
    return ok;
}
