#include "store/timeline.h"

#include "base/keymap.h"
#include "store/page.h"
#include "store/times.h"

#include <inttypes.h>

enum {
    LANES_LIMIT = 1024
};

struct drawing {
    struct timeline *timeline;
    struct keymap lanes;
};

static bool take_lane(void *context, const uint64_t *key, const struct measured *group, struct error *error)
{
    (void)error;
    struct drawing *drawing = context;
    VEC_PUSH(drawing->timeline->lanes,
             (struct timeline_lane){key[0] & 1 ? (int64_t)key[1] : ABSENT, group->tally->weight.count});
    drawing->timeline->samples += group->tally->weight.count;
    return true;
}

static int by_id(const void *a, const void *b)
{
    return COMPARE((uint64_t)((const struct timeline_lane *)a)->id,
                   (uint64_t)((const struct timeline_lane *)b)->id);
}

static int busiest_first(const void *left, const void *right)
{
    const struct timeline_lane *a = left, *b = right;
    return a->samples != b->samples ? COMPARE(b->samples, a->samples) : by_id(a, b);
}

/* NULL if it is outside the picture. */
static struct timeline_cell *cell_for(const struct drawing *drawing, int64_t id, uint64_t time)
{
    const struct timeline *timeline = drawing->timeline;
    uint32_t lane = keymap_find(&drawing->lanes, &(uint64_t){(uint64_t)id});
    uint64_t bucket = (time - timeline->start) / timeline->interval;
    return lane != KEYMAP_NONE && time >= timeline->start && bucket < timeline->buckets
               ? timeline_at(timeline, lane, bucket)
               : NULL;
}

static bool take_cell(void *context, const uint64_t *key, const struct measured *group, struct error *error)
{
    (void)error;
    struct timeline_cell *cell = cell_for(context, key[0] & 1 ? (int64_t)key[1] : ABSENT, key[2]);
    if (cell && (key[0] & 2))
        *cell = (struct timeline_cell){group->tally->weight.count, group->tally->latency, false};
    return true;
}

/* A gap that names no lane of this kind may have been in any. */
static void mark_gaps(const struct drawing *drawing, const struct catalog *catalog, enum column lane)
{
    const struct timeline *timeline = drawing->timeline;
    VEC_EACH (gap, catalog->gaps) {
        int64_t id = lane == COLUMN_CPU ? gap->cpu : gap->tid;
        for (size_t i = 0; i < (id == ABSENT ? timeline->lanes.count : 1); i++) {
            struct timeline_cell *cell =
                cell_for(drawing, id == ABSENT ? timeline->lanes.at[i].id : id, gap->time);
            if (cell && cell->gap && id == ABSENT)
                break;
            if (cell)
                cell->gap = true;
        }
    }
}

static bool mark_snapshots(struct store *store, struct timeline *timeline, struct progress *progress,
                           struct error *error)
{
    struct page page;
    struct query query = {.view = view_named("snapshots"), .columns = "snapshot,start_ns"};
    bool ok = page_query(&page, store, &query, &(struct window){0}, progress, error);
    for (size_t i = 0; ok && i < page.count; i++) {
        const uint64_t *row = page_row(&page, i);
        if (table_has(page.table, row, 1))
            VEC_PUSH(timeline->snapshots,
                     (struct timeline_mark){table_cell(page.table, row, 0), table_cell(page.table, row, 1)});
    }
    page_free(&page);
    return ok;
}

bool timeline_read(struct store *store, const struct filter *filter, enum column lane, size_t most_buckets,
                   struct timeline *timeline, struct progress *progress, struct error *error)
{
    struct time_span span = times_span(store, filter);
    *timeline = (struct timeline){.interval = times_interval(span, most_buckets)};
    if (span.start > span.end)
        return true;
    timeline->start = span.start - span.start % timeline->interval;
    timeline->buckets = (span.end - timeline->start) / timeline->interval + 1;
    struct drawing drawing = {timeline, {.width = 1}};
    struct grouping lanes = {.filter = filter, .keys = {lane}, .key_count = 1};
    struct grouping cells = {
        filter, {lane, COLUMN_TIME_BUCKET}, 2, NEEDS_LATENCY, .interval = timeline->interval};
    if (!groups_run(store, &lanes, take_lane, &drawing, progress, error))
        return false;
    VEC_SORT(timeline->lanes, lane == COLUMN_CPU ? by_id : busiest_first);
    timeline->more_lanes = timeline->lanes.count - MIN(timeline->lanes.count, LANES_LIMIT);
    timeline->lanes.count -= timeline->more_lanes;
    VEC_EACH (each, timeline->lanes)
        keymap_add(&drawing.lanes, &(uint64_t){(uint64_t)each->id});
    timeline->cells = alloc_zeroed(timeline->lanes.count * timeline->buckets, sizeof *timeline->cells);
    bool ok = groups_run(store, &cells, take_cell, &drawing, progress, error) &&
              mark_snapshots(store, timeline, progress, error);
    if (store->about.times_agree)
        mark_gaps(&drawing, &store->catalog, lane);
    keymap_free(&drawing.lanes);
    return ok;
}

void timeline_free(struct timeline *timeline)
{
    VEC_FREE(timeline->lanes);
    VEC_FREE(timeline->snapshots);
    free(timeline->cells);
    *timeline = (struct timeline){0};
}
