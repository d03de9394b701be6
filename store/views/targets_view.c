/* Rows that are a branch and a place that it went to. Both go by file and offset, so processes share a row.
 */
#include "store/views/targets.h"

#include "store/aggregate/counters.h"
#include "store/dimensions/binary_cache.h"
#include "store/dimensions/data_address.h"
#include "store/query/dictionary.h"
#include "store/table/row_builder.h"
#include "store/views/definition.h"

#include <inttypes.h>

enum {
    BATCH = 256, /* samples whose counters are fetched together */
};

/* Places among the headings. */
enum {
    HEADING_SYMBOL = 1,
    HEADING_TARGET_SYMBOL = 3,
};

static const struct heading headings[] = {
    {.name = "pc", "PC", CELL_ADDRESS, "the branch's address; the lowest, if processes differ"},
    {.name = "symbol", "SYMBOL", CELL_TEXT, "its function"},
    {.name = "target", "TARGET", CELL_ADDRESS, "where it went; the lowest, if processes differ"},
    {.name = "target_symbol", "GOES TO", CELL_TEXT, "the function there, or (not taken)"},
    {.name = "samples", "SAMPLES", CELL_COUNT, "how many times it was seen to"},
    {.name = "percent", "SHARE", CELL_PERCENT, "share of that branch's samples", .kind = RATE},
    {.name = "mispredict", "MISPRED", CELL_COUNT, "samples that were mispredicted"},
    {.name = "mean_lat",
     "MEAN",
     CELL_MEAN,
     "mean latency; in a branch stack, cycles since the branch before",
     .kind = RATE},
    {0},
};

enum {
    FROM_OBJECT, /* below the number of its group, if there is a lookup */
    FROM_OFFSET,
    TO_OBJECT, /* plus NOT_TAKEN + 1 */
    TO_OFFSET,
    KEY_WORDS,
};

enum {
    NOT_KNOWN,
    NOT_TAKEN,
};

enum {
    SAMPLES,
    MISPREDICTS,
    PREDICTIONS,
    LATENCY,
    LATENCIES,
    NOT_PC, /* from here on, maxima */
    NOT_TARGET,
    SYMBOL,
    WORDS,
};

struct target_scan {
    const struct group_lookup *lookup; /* or NULL */
    struct counters counters;
    struct kind_counts *events;
    struct map_cache *map_caches;
};

struct branches {
    const struct catalog *catalog;
    const struct property *symbols;
    struct vector targets, pcs, latencies;
    const uint64_t *locations, *kinds, *spans, *tasks;
    const uint32_t *groups;
    uint32_t maps[BLOCK_ROWS]; /* of the targets */
};

static void make_key(const struct branches *of, size_t i, uint64_t *key)
{
    const struct location *from = &of->catalog->locations.at[of->locations[i]];
    const struct map *map = &of->catalog->maps.at[of->maps[i]];
    uint64_t not_taken = (uint64_t)of->catalog->kinds.at[of->kinds[i]].events >> EVENT_NOT_TAKEN & 1;
    uint64_t known = -(of->targets.present[i] & ~not_taken);
    key[FROM_OBJECT] = (uint64_t)of->groups[i] << 32 | from->object;
    key[FROM_OFFSET] = from->offset + of->spans[i];
    key[TO_OBJECT] = ((map_cache_code_object(of->catalog, map, of->tasks[i]) + NOT_TAKEN + 1) & known) |
                     not_taken * NOT_TAKEN;
    key[TO_OFFSET] = (of->targets.values[i] - map->start + map->file_offset) & known;
}

static void count_batch(struct target_scan *targets, size_t job, const struct branches *of, size_t first,
                        size_t count)
{
    uint64_t keys[BATCH][KEY_WORDS];
    uint32_t places[BATCH];
    for (size_t k = 0; k < count; k++)
        make_key(of, first + k, keys[k]);
    uint64_t *all = counters_at_all(&targets->counters, job, (const uint64_t *)keys, count, places);
    for (size_t k = 0, i = first; k < count; k++, i++) {
        const uint64_t *events = targets->events[of->kinds[i]].events.counts;
        uint64_t *words = all + places[k], known = -(uint64_t)(keys[k][TO_OBJECT] > NOT_TAKEN);
        words[SAMPLES]++;
        words[SYMBOL] = MAX(words[SYMBOL], of->symbols->cells[property_row(of->symbols, of->locations[i])]);
        words[MISPREDICTS] += events[COUNT_MISPREDICT];
        words[PREDICTIONS] += events[COUNT_KNOWS_PREDICTION];
        words[LATENCY] += of->latencies.values[i];
        words[LATENCIES] += of->latencies.present[i];
        words[NOT_PC] = MAX(words[NOT_PC], of->pcs.present[i] ? ~(of->pcs.values[i] + of->spans[i]) : 0);
        words[NOT_TARGET] = MAX(words[NOT_TARGET], ~of->targets.values[i] & known);
    }
}

static bool visit_block(void *context, struct scan *scan, struct error *error)
{
    struct target_scan *targets = context;
    uint32_t groups[BLOCK_ROWS] = {0};
    if (!scan_load(scan,
                   MAP_CACHE_FIELDS | column_fields(COLUMN_PC) | 1U << FIELD_KIND | 1U << FIELD_TARGET |
                       1U << FIELD_SPAN | 1U << FIELD_TOTAL_LAT |
                       (targets->lookup ? grouping_fields(&targets->lookup->grouping) : 0),
                   error))
        return false;
    if (targets->lookup)
        group_lookup_select(targets->lookup, scan, groups);
    struct branches branches = {.catalog = &scan->session->store->catalog,
                                .symbols = dictionary_property(scan->session->dictionary, COLUMN_SYMBOL),
                                .targets = scan_field(scan, FIELD_TARGET),
                                .pcs = scan_column(scan, COLUMN_PC, &scan->scratch),
                                .latencies = scan_field(scan, FIELD_TOTAL_LAT),
                                .locations = scan_field(scan, FIELD_LOCATION).values,
                                .tasks = scan_field(scan, FIELD_TASK).values,
                                .kinds = scan_field(scan, FIELD_KIND).values,
                                .spans = scan_field(scan, FIELD_SPAN).values,
                                .groups = groups};
    map_cache_run(&targets->map_caches[scan->job], data_spaces_spaces(data_spaces_of(scan->session)), scan,
                  branches.targets, branches.maps);
    for (size_t first = 0; first < scan->count; first += BATCH)
        count_batch(targets, scan->job, &branches, first, MIN(scan->count - first, BATCH));
    return counters_spill(&targets->counters, scan->job, error);
}

/* The counters are read twice. A row needs the samples of its whole branch, and the names in their order. */
struct target_rows {
    struct session *session;
    struct counters counters;
    VEC(uint64_t) branch_samples;
    size_t branches;          /* seen so far in this reading */
    uint64_t from[TO_OBJECT]; /* the last of them */
    struct string_pool names;
    struct hash_index named; /* the targets that lie in a function */
    VEC(uint32_t) name_of;   /* for each of those, its number in `names` */
};

/* The first two names. */
enum {
    NAME_UNKNOWN,
    NAME_NOT_TAKEN,
};

static uint64_t *samples_of_branch(struct target_rows *rows, const uint64_t *key)
{
    rows->branches += !rows->branches || memcmp(rows->from, key, sizeof rows->from) != 0;
    memcpy(rows->from, key, sizeof rows->from);
    if (rows->branches > rows->branch_samples.count)
        VEC_PUSH(rows->branch_samples, 0);
    return &rows->branch_samples.at[rows->branches - 1];
}

static bool survey_target(void *context, const uint64_t *key, struct error *error)
{
    (void)error;
    struct target_rows *rows = context;
    struct binary_cache *binaries = rows->session->binary_cache;
    struct buffer name = {0};
    *samples_of_branch(rows, key) += key[KEY_WORDS + SAMPLES];
    if (key[TO_OBJECT] > NOT_TAKEN && hash_index_find(&rows->named, key + TO_OBJECT) == HASH_INDEX_NONE)
        binary_name_code(binary_cache_binary(binaries, key[TO_OBJECT] - NOT_TAKEN - 1), key[TO_OFFSET],
                         &name);
    if (name.count) {
        hash_index_add(&rows->named, key + TO_OBJECT);
        VEC_PUSH(rows->name_of, string_pool_add(&rows->names, buffer_string(&name)));
    }
    buffer_free(&name);
    return true;
}

static struct branch_target target_of(struct target_rows *rows, const uint64_t *key)
{
    const uint64_t *words = key + KEY_WORDS, samples = *samples_of_branch(rows, key);
    uint32_t named = hash_index_find(&rows->named, key + TO_OBJECT);
    return (struct branch_target){.samples = words[SAMPLES],
                                  .of_branch = samples,
                                  .address = ~words[NOT_TARGET],
                                  .has_address = words[NOT_TARGET] != 0,
                                  .is_thin =
                                      samples < THIN_SAMPLES && !store_has(rows->session->store, FIELD_SPAN),
                                  .name = named != HASH_INDEX_NONE      ? rows->name_of.at[named]
                                          : key[TO_OBJECT] == NOT_TAKEN ? NAME_NOT_TAKEN
                                                                        : NAME_UNKNOWN};
}

/* Leaves the counters ready for their second reading. Free the rows even if this fails. */
static bool count_targets(struct target_rows *rows, const struct filter *filter,
                          const struct group_lookup *lookup, struct progress *progress, struct error *error)
{
    struct session *session = rows->session;
    struct target_scan targets = {lookup,
                                  counters_create(session->store->jobs, KEY_WORDS, NOT_PC, WORDS - NOT_PC),
                                  aggregate_counts_of_kinds(&session->store->catalog),
                                  alloc_zeroed(session->store->jobs, sizeof(struct map_cache))};
    struct scan_plan plan = {.filter = filter, .visit = visit_block, .context = &targets};
    bool ok =
        column_prepare(session, COLUMN_MAPPING, progress, error) && scan_run(session, &plan, progress, error);
    free(targets.events);
    free(targets.map_caches);
    rows->counters = targets.counters;
    rows->named.width = KEY_WORDS - TO_OBJECT;
    string_pool_add(&rows->names, UNKNOWN_NAME);
    string_pool_add(&rows->names, "(not taken)");
    if (!ok || !binary_cache_enter(session->binary_cache, progress, error))
        return false;
    ok = counters_read(&rows->counters, survey_target, rows, progress, error);
    binary_cache_leave(session->binary_cache);
    rows->branches = 0;
    return ok;
}

static void free_rows(struct target_rows *rows)
{
    counters_free(&rows->counters);
    VEC_FREE(rows->branch_samples);
    string_pool_free(&rows->names);
    hash_index_free(&rows->named);
    VEC_FREE(rows->name_of);
}

struct target_listing {
    struct target_rows rows;
    target_sink *sink;
    void *context;
};

static bool list_target(void *context, const uint64_t *key, struct error *error)
{
    struct target_listing *listing = context;
    struct branch_target target = target_of(&listing->rows, key);
    return listing->sink(listing->context, (uint32_t)(key[FROM_OBJECT] >> 32), &target,
                         string_pool_text(&listing->rows.names, target.name), error);
}

bool targets_read(struct session *session, const struct group_lookup *lookup, target_sink *sink,
                  void *context, struct progress *progress, struct error *error)
{
    struct target_listing listing = {{.session = session}, sink, context};
    bool ok = count_targets(&listing.rows, lookup->grouping.filter, lookup, progress, error) &&
              counters_read(&listing.rows.counters, list_target, &listing, progress, error);
    free_rows(&listing.rows);
    return ok;
}

struct target_table {
    struct target_rows rows;
    struct execution *execution;
    struct row_builder builder;
    uint32_t *sorted; /* each name's number once they are in order */
};

static bool emit_target(void *context, const uint64_t *key, struct error *error)
{
    struct target_table *table = context;
    struct row_builder *builder = &table->builder;
    struct branch_target target = target_of(&table->rows, key);
    const uint64_t *words = key + KEY_WORDS;
    row_builder_number(builder, ~words[NOT_PC], words[NOT_PC]);
    row_builder_number(builder, words[SYMBOL], true);
    row_builder_number(builder, target.address, target.has_address);
    row_builder_number(builder, table->sorted[target.name], true);
    row_builder_number(builder, target.samples, true);
    row_builder_ratio(builder, 100 * (double)target.samples, target.of_branch);
    row_builder_number(builder, words[MISPREDICTS], words[PREDICTIONS]);
    row_builder_ratio(builder, (double)words[LATENCY], words[LATENCIES]);
    row_builder_caveats(builder, target.is_thin ? ROW_FEW_SAMPLES : 0);
    table->execution->totals->samples += target.samples;
    return row_builder_emit(builder, table->execution, 0, error);
}

static bool produce(struct execution *execution, struct error *error)
{
    struct table *table = execution->table;
    struct target_table targets = {{.session = table->session}, execution, row_builder_begin(table), NULL};
    bool ok = count_targets(&targets.rows, &table->filter, NULL, execution->progress, error);
    targets.sorted = row_builder_adopt_texts(table, HEADING_TARGET_SYMBOL, &targets.rows.names);
    row_builder_borrow_texts(table, HEADING_SYMBOL, column_heading(table->session, COLUMN_SYMBOL));
    ok = ok && counters_read(&targets.rows.counters, emit_target, &targets, execution->progress, error);
    free_rows(&targets.rows);
    free(targets.sorted);
    return row_builder_finish(&targets.builder, ok, execution, error);
}

const struct view targets_view = {
    .name = "targets",
    .title = "Targets",
    .help = "a branch and a place that it went to",
    .produce = produce,
    .headings = headings,
    .only = "op=branch",
    .columns = "pc,symbol,target,target_symbol,samples,percent,mispredict,mean_lat",
    .screen = "percent,samples,mispredict,target_symbol,target,symbol,pc,mean_lat",
    .sort = "samples",
    .empty = NO_BRANCHES,
};
