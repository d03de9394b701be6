#include "store/feedback/observations.h"

#include "store/dimensions/data_address.h"
#include "store/dimensions/map_cache.h"

enum {
    FIELDS = EVIDENCE_FIELDS | MAP_CACHE_FIELDS | 1U << FIELD_TARGET | 1U << FIELD_BRANCH_INDEX,
};

struct gathering {
    const struct profiled_binary *profiled;
    const struct catalog *catalog;
    struct counters *counters;
    struct map_cache *map_caches; /* by job */
};

struct rows {
    const struct gathering *gathering;
    struct scan *scan;
    const uint64_t *origins, *kinds, *locations, *weights, *spans, *indexes;
    struct vector targets;
    uint32_t maps[BLOCK_ROWS]; /* of the targets */
    uint8_t evidence[BLOCK_ROWS];
};

struct counters observations_create(const struct session *session)
{
    return counters_create(session->store->jobs, 3, 2, 0);
}

static void add(const struct rows *rows, struct observation seen)
{
    uint64_t *sums =
        counters_at(rows->gathering->counters, rows->scan->job, (uint64_t[]){seen.from, seen.type, seen.to});
    sums[0] += seen.weight;
    sums[1] += seen.mispredicted;
}

/* A return from the kernel resumes code anywhere, and is no branch of the program's. */
static uint64_t source_of(const struct rows *rows, size_t i)
{
    const struct catalog *catalog = rows->gathering->catalog;
    const struct location *location = &catalog->locations.at[rows->locations[i]];
    uint32_t ours = rows->gathering->profiled->object;
    if (location->object == ours)
        return location->offset;
    bool from_kernel =
        catalog->kinds.at[rows->kinds[i]].el > 0 && !catalog_object_is_kernel(&catalog->objects.at[ours]);
    return !rows->locations[i] || from_kernel ? PLACE_UNKNOWN : PLACE_OUTSIDE;
}

static uint64_t target_of(const struct rows *rows, size_t i)
{
    const struct catalog *catalog = rows->gathering->catalog;
    const struct kind *kind = &catalog->kinds.at[rows->kinds[i]];
    const struct map *map = &catalog->maps.at[rows->maps[i]];
    bool may_fall_through = kind->op_flags == ABSENT || ((uint64_t)kind->op_flags & BIT(OP_CONDITIONAL));
    if (may_fall_through && ((uint64_t)kind->events & BIT(EVENT_NOT_TAKEN)))
        return PLACE_NOT_TAKEN;
    if (!rows->targets.present[i])
        return PLACE_UNKNOWN;
    return map->object == rows->gathering->profiled->object
               ? rows->targets.values[i] - map->start + map->file_offset
               : PLACE_OUTSIDE;
}

static bool is_ours(uint64_t place)
{
    return place < PLACE_NOT_TAKEN;
}

/* A stack's newest entry comes first. The code between two entries ran from the older one's target. */
static void add_range_before(const struct rows *rows, size_t newer, uint64_t weight)
{
    size_t older = newer + 1;
    if (older == rows->scan->count || rows->indexes[older] != rows->indexes[newer] + 1 ||
        scan_row(rows->scan, older) != scan_row(rows->scan, newer) + 1)
        return;
    uint64_t first = target_of(rows, older), last = source_of(rows, newer);
    if (is_ours(first) && is_ours(last))
        add(rows, (struct observation){first, OBSERVED_RANGE, last, .weight = weight});
}

static void add_row(const struct rows *rows, size_t i)
{
    const struct profiled_binary *profiled = rows->gathering->profiled;
    const struct kind *kind = &rows->gathering->catalog->kinds.at[rows->kinds[i]];
    uint64_t weight = rows->weights[i] * profiled->scales[rows->origins[i]], from = source_of(rows, i);
    if (!weight || from == PLACE_UNKNOWN)
        return;
    if (profiled->evidence == EVIDENCE_SAMPLE) {
        if (is_ours(from))
            add(rows, (struct observation){from, OBSERVED_SAMPLE, .weight = weight});
        return;
    }
    if (profiled->evidence == EVIDENCE_BRANCH_STACK)
        add_range_before(rows, i, weight);
    if (profiled->evidence == EVIDENCE_TRACE) { /* its weight is in instructions */
        weight = MAX(rows->gathering->catalog->origins.at[rows->origins[i]].every, 1);
        if (is_ours(from)) {
            add(rows, (struct observation){from, OBSERVED_RANGE, from + rows->spans[i], .weight = weight});
            from += rows->spans[i];
        }
    }
    uint64_t to = target_of(rows, i);
    bool mispredicted = (uint64_t)kind->events & BIT(EVENT_MISPREDICT);
    if (kind->op == OP_BRANCH && (is_ours(from) || is_ours(to)))
        add(rows, (struct observation){from, OBSERVED_BRANCH, to, weight, mispredicted ? weight : 0});
}

static bool visit_block(void *context, struct scan *scan, struct error *error)
{
    const struct gathering *gathering = context;
    enum evidence wanted = gathering->profiled->evidence;
    if (evidence_is_stacked(scan) != (wanted == EVIDENCE_BRANCH_STACK))
        return true;
    if (!scan_load(scan, FIELDS, error))
        return false;
    struct rows rows = {gathering,
                        scan,
                        .origins = scan_field(scan, FIELD_ORIGIN).values,
                        .kinds = scan_field(scan, FIELD_KIND).values,
                        .locations = scan_field(scan, FIELD_LOCATION).values,
                        .weights = scan_field(scan, FIELD_WEIGHT).values,
                        .spans = scan_field(scan, FIELD_SPAN).values,
                        .indexes = scan_field(scan, FIELD_BRANCH_INDEX).values,
                        .targets = scan_field(scan, FIELD_TARGET)};
    evidence_of_rows(gathering->profiled, scan, rows.evidence);
    map_cache_run(&gathering->map_caches[scan->job], data_spaces_spaces(data_spaces_of(scan->session)), scan,
                  rows.targets, rows.maps);
    for (size_t i = 0; i < scan->count; i++)
        if (rows.evidence[i] == wanted)
            add_row(&rows, i);
    return counters_spill(gathering->counters, scan->job, error);
}

bool observations_gather(const struct profiled_binary *profiled, struct counters *counters,
                         struct error *error)
{
    struct session *session = profiled->document->session;
    struct progress *progress = profiled->document->progress;
    struct gathering gathering = {profiled, &session->store->catalog, counters,
                                  alloc_zeroed(session->store->jobs, sizeof(struct map_cache))};
    struct scan_plan plan = {.filter = &profiled->filter, .visit = visit_block, .context = &gathering};
    bool ok =
        column_prepare(session, COLUMN_MAPPING, progress, error) && scan_run(session, &plan, progress, error);
    free(gathering.map_caches);
    return ok;
}
