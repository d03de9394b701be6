#include "store/views/unresolved.h"

#include "decode/symbols/advice.h"
#include "store/query/dictionary.h"
#include "store/rollup/query/rollup_scan.h"
#include "store/table/notes.h"

struct counting {
    uint64_t *counts; /* by job and object */
    bool weighted;
};

static bool count_block(void *context, struct scan *scan, struct error *error)
{
    const struct catalog *catalog = &scan->session->store->catalog;
    const struct counting *counting = context;
    uint64_t *counts = counting->counts + scan->job * catalog->objects.count;
    if (!scan_load(scan, 1U << FIELD_LOCATION | (uint32_t)counting->weighted << FIELD_WEIGHT, error))
        return false;
    const uint64_t *rows = scan_field(scan, FIELD_LOCATION).values;
    struct vector weights = counting->weighted ? scan_field(scan, FIELD_WEIGHT) : (struct vector){0};
    for (size_t i = 0; i < scan->count; i++)
        if (!catalog->locations.at[rows[i]].symbol)
            counts[catalog->locations.at[rows[i]].object] +=
                weights.values && weights.present[i] ? weights.values[i] : 1;
    return true;
}

static bool count_rows(void *context, struct scan *scan, const struct rollup_row *rows, struct error *error)
{
    (void)error;
    const struct catalog *catalog = &scan->session->store->catalog;
    const struct counting *counting = context;
    uint64_t *counts = counting->counts + scan->job * catalog->objects.count;
    const uint64_t *locations = scan_field(scan, FIELD_LOCATION).values;
    for (size_t i = 0; i < scan->count; i++) {
        const struct rollup_row *row = &rows[scan_row(scan, i)];
        const struct location *location = &catalog->locations.at[locations[i]];
        if (!location->symbol)
            counts[location->object] += counting->weighted ? row->weight : row->samples;
    }
    return true;
}

/* Returns the rollups that it counted, or NULL. */
static struct rollup_plan *count_rollups(struct session *session, const struct filter *filter,
                                         struct counting *counting, struct progress *progress)
{
    struct rollup_plan *rollups = rollup_plan_create(
        session, &(struct rollup_query){filter, &(enum column){COLUMN_SYMBOL}, 1, false}, progress);
    if (!rollups || rollup_scan_run(rollups, count_rows, counting, progress, &(struct error){""}))
        return rollups;
    memset(counting->counts, 0,
           session->store->jobs * session->store->catalog.objects.count * sizeof(uint64_t));
    rollup_plan_destroy(rollups);
    return NULL;
}

uint64_t *unresolved_count(struct session *session, const struct filter *filter, bool weighted,
                           struct progress *progress, struct error *error)
{
    size_t objects = session->store->catalog.objects.count;
    uint64_t *counts = alloc_zeroed(session->store->jobs * objects, sizeof *counts);
    struct counting counting = {counts, weighted};
    struct rollup_plan *rollups = count_rollups(session, filter, &counting, progress);
    struct scan_plan plan = {.filter = filter,
                             .visit = count_block,
                             .context = &counting,
                             .skipped = rollups ? rollups->covered : NULL};
    bool ok = scan_run(session, &plan, progress, error);
    rollup_plan_destroy(rollups);
    if (!ok) {
        free(counts);
        return NULL;
    }
    for (size_t i = objects; i < session->store->jobs * objects; i++)
        counts[i % objects] += counts[i];
    return counts;
}

struct unresolved_sum unresolved_begin(const struct table *table)
{
    const struct session *session = table->session;
    size_t key = 0, row = 1;
    while (key < table->grouping.key_count && table->grouping.keys[key] != COLUMN_SYMBOL)
        key++;
    while (row < session->store->catalog.locations.count && session->store->catalog.locations.at[row].symbol)
        row++;
    /* While recording, files are still being kept and perf maps written. */
    if (key == table->grouping.key_count || row == session->store->catalog.locations.count ||
        session->store->growing)
        return (struct unresolved_sum){.key = GROUP_KEYS_LIMIT};
    const struct property *symbols = dictionary_property(session->dictionary, COLUMN_SYMBOL);
    return (struct unresolved_sum){key, symbols->cells[property_row(symbols, row)], 0};
}

bool unresolved_note(struct table *table, const struct unresolved_sum *sum, uint64_t samples,
                     struct progress *progress, struct error *error)
{
    const struct catalog *catalog = &table->session->store->catalog;
    if (sum->samples <= samples / 2)
        return true;
    uint64_t *counts = unresolved_count(table->session, table->grouping.filter, true, progress, error),
             most = 0;
    if (!counts)
        return false;
    for (size_t i = 0; i < catalog->objects.count; i++)
        most = counts[i] > counts[most] ? i : most;
    free(counts);
    const struct object *object = &catalog->objects.at[most];
    char *advice = advice_in_brief(object);
    notes_say(table, "%.0f%% of these samples are " UNKNOWN_NAME ", %s%s%s. The health view says why.",
              100.0 * (double)sum->samples / (double)samples,
              object->path ? "with the most weight in " : "chiefly at addresses where the capture has no map",
              object->path ? catalog_object_name(object) : "", advice);
    free(advice);
    return true;
}
