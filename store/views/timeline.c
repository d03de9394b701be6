#include "store/views/timeline.h"

#include "decode/base/hash_index.h"
#include "decode/base/string_pool.h"
#include "decode/base/text.h"
#include "store/query/off_cpu.h"
#include "store/query/times.h"
#include "store/scan/thread_states.h"
#include "store/table/page.h"
#include "store/views/views.h"

#include <inttypes.h>

enum {
    LANES_LIMIT = 1024
};

struct chart {
    struct timeline *timeline;
    struct hash_index lanes;
};

static bool take_lane(void *context, const uint64_t *key, const struct measured *group, struct error *error)
{
    (void)error;
    struct chart *chart = context;
    VEC_PUSH(chart->timeline->lanes,
             (struct timeline_lane){key[0] & 1 ? (int64_t)key[1] : ABSENT, group->aggregate->weight.count});
    chart->timeline->samples += group->aggregate->weight.count;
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

/* NULL if it is outside the chart. */
static struct timeline_cell *cell_for(const struct chart *chart, int64_t id, uint64_t time)
{
    const struct timeline *timeline = chart->timeline;
    uint32_t lane = hash_index_find(&chart->lanes, &(uint64_t){(uint64_t)id});
    uint64_t bucket = (time - timeline->start) / timeline->interval;
    return lane != HASH_INDEX_NONE && time >= timeline->start && bucket < timeline->buckets
               ? timeline_at(timeline, lane, bucket)
               : NULL;
}

static bool take_cell(void *context, const uint64_t *key, const struct measured *group, struct error *error)
{
    (void)error;
    struct timeline_cell *cell = cell_for(context, key[0] & 1 ? (int64_t)key[1] : ABSENT, key[2]);
    if (cell && (key[0] & 2))
        *cell = (struct timeline_cell){.samples = group->aggregate->weight.count, group->aggregate->latency};
    return true;
}

/* Until the lanes are sorted, the chart's index has those that there are so far. */
static void take_idle_lane(void *context, const struct thread_interval *interval)
{
    struct chart *chart = context;
    if (hash_index_add(&chart->lanes, &(uint64_t){(uint64_t)interval->tid}) == chart->timeline->lanes.count)
        VEC_PUSH(chart->timeline->lanes, (struct timeline_lane){interval->tid, 0});
}

/* For the threads that have states, but no sample. */
static bool add_idle_lanes(struct chart *chart, struct session *session, const struct filter *filter,
                           struct progress *progress, struct error *error)
{
    VEC_EACH (each, chart->timeline->lanes)
        hash_index_add(&chart->lanes, &(uint64_t){(uint64_t)each->id});
    bool ok = thread_states_scan(session, filter, take_idle_lane, chart, progress, error);
    hash_index_reset(&chart->lanes);
    return ok;
}

static void take_interval(void *context, const struct thread_interval *interval)
{
    const struct chart *chart = context;
    uint64_t width = chart->timeline->interval, last = (interval->start + interval->length - 1) / width;
    for (uint64_t bucket = interval->start / width; bucket <= last; bucket++) {
        struct timeline_cell *cell = cell_for(chart, interval->tid, bucket * width);
        if (!cell)
            return;
        uint64_t share = thread_interval_share(interval, bucket, width);
        struct thread_interval longest = {.start = cell->longest_at, .length = cell->longest_ns};
        uint64_t most = longest.length ? thread_interval_share(&longest, bucket, width) : 0;
        *(interval->state == THREAD_RUNNING     ? &cell->running_ns
          : interval->state == THREAD_PREEMPTED ? &cell->waiting_ns
                                                : &cell->blocked_ns) += share;
        if (interval->state != THREAD_RUNNING &&
            (share > most || (share == most && interval->start < longest.start))) {
            cell->longest_at = interval->start;
            cell->longest_ns = interval->length;
        }
    }
}

/* Gaps that name a CPU when the lanes are threads, or a thread when they are CPUs. */
struct foreign_gaps {
    const struct chart *chart;
    struct hash_index ids; /* that they name */
    VEC(uint8_t) buckets;  /* for each of those and each bucket: HAS_GAP and HAS_SAMPLES */
};

enum {
    HAS_GAP = 1,
    HAS_SAMPLES = 2,
};

/* The key is (id, bucket, lane). NULL if no gap names that id. */
static uint8_t *buckets_of(const struct foreign_gaps *foreign, const uint64_t *key, size_t *bucket)
{
    const struct timeline *timeline = foreign->chart->timeline;
    uint32_t id = (key[0] & 3) == 3 ? hash_index_find(&foreign->ids, &key[1]) : HASH_INDEX_NONE;
    *bucket = (key[2] - timeline->start) / timeline->interval;
    return id != HASH_INDEX_NONE && *bucket < timeline->buckets ? foreign->buckets.at + id * timeline->buckets
                                                                : NULL;
}

static bool note_samples(void *context, const uint64_t *key, const struct measured *group,
                         struct error *error)
{
    (void)group, (void)error;
    size_t bucket;
    uint8_t *buckets = buckets_of(context, key, &bucket);
    if (buckets)
        buckets[bucket] |= HAS_SAMPLES;
    return true;
}

/* A lane that ran there in this bucket gets its gaps, and those that follow until the next samples. */
static bool assign_gaps(void *context, const uint64_t *key, const struct measured *group, struct error *error)
{
    (void)group, (void)error;
    const struct foreign_gaps *foreign = context;
    const struct timeline *timeline = foreign->chart->timeline;
    size_t bucket;
    const uint8_t *buckets = buckets_of(foreign, key, &bucket);
    struct timeline_cell *lane =
        cell_for(foreign->chart, key[0] & 4 ? (int64_t)key[3] : ABSENT, timeline->start);
    if (!buckets || !lane)
        return true;
    size_t first = bucket; /* and if these are the first samples, those before */
    while (first && !(buckets[first - 1] & HAS_SAMPLES))
        first--;
    for (size_t i = first ? bucket : 0; i < timeline->buckets && (i <= bucket || !(buckets[i] & HAS_SAMPLES));
         i++)
        lane[i].gap |= buckets[i] & HAS_GAP;
    return true;
}

static void note_gap(struct foreign_gaps *foreign, int64_t id, size_t bucket)
{
    size_t buckets = foreign->chart->timeline->buckets;
    size_t at = hash_index_add(&foreign->ids, &(uint64_t){(uint64_t)id}) * buckets;
    while (foreign->buckets.count < at + buckets)
        VEC_PUSH(foreign->buckets, 0);
    foreign->buckets.at[at + bucket] = HAS_GAP;
}

/* A gap that names neither a CPU nor a thread may have been in any lane. */
static bool mark_gaps(const struct chart *chart, struct session *session, const struct filter *filter,
                      enum column lane, struct progress *progress, struct error *error)
{
    const struct timeline *timeline = chart->timeline;
    struct foreign_gaps foreign = {chart, .ids.width = 1};
    bool *everywhere = alloc_zeroed(timeline->buckets, sizeof *everywhere), ok = true;
    VEC_EACH (gap, session->store->catalog.gaps) {
        int64_t own = lane == COLUMN_CPU ? gap->cpu : gap->tid,
                other = lane == COLUMN_CPU ? gap->tid : gap->cpu;
        uint64_t bucket = (gap->time - timeline->start) / timeline->interval;
        if (gap->time < timeline->start || bucket >= timeline->buckets)
            continue;
        struct timeline_cell *cell = own != ABSENT ? cell_for(chart, own, gap->time) : NULL;
        if (cell)
            cell->gap = true;
        else if (own == ABSENT && other != ABSENT)
            note_gap(&foreign, other, bucket);
        else if (own == ABSENT)
            everywhere[bucket] = true;
    }
    for (size_t i = 0; i < timeline->lanes.count; i++)
        for (size_t bucket = 0; bucket < timeline->buckets; bucket++)
            timeline_at(timeline, i, bucket)->gap |= everywhere[bucket];
    struct grouping grouping = {filter,
                                {lane == COLUMN_CPU ? COLUMN_TID : COLUMN_CPU, COLUMN_TIME_BUCKET, lane},
                                2,
                                .interval = timeline->interval};
    if (foreign.ids.count) {
        ok = groups_run(session, &grouping, note_samples, &foreign, progress, error);
        grouping.key_count++;
        ok = ok && groups_run(session, &grouping, assign_gaps, &foreign, progress, error);
    }
    hash_index_free(&foreign.ids);
    VEC_FREE(foreign.buckets);
    free(everywhere);
    return ok;
}

static bool mark_snapshots(struct session *session, struct timeline *timeline, struct progress *progress,
                           struct error *error)
{
    struct page page;
    struct query query = {.view = &snapshots_view, .columns = "snapshot,start_ns"};
    bool ok = page_query(&page, session, &query, &(struct window){0}, progress, error);
    for (size_t i = 0; ok && i < page.count; i++) {
        const uint64_t *row = page_row(&page, i);
        if (table_has(page.table, row, 1))
            VEC_PUSH(timeline->snapshots,
                     (struct timeline_mark){table_cell(page.table, row, 0), table_cell(page.table, row, 1)});
    }
    page_free(&page);
    return ok;
}

static bool takes_samples(const struct catalog *catalog, const char *event)
{
    VEC_EACH (origin, catalog->origins)
        if (!origin->is_member && text_same(origin->event, event))
            return true;
    return false;
}

bool timeline_skip_members(const struct session *session, struct filter *filter)
{
    const struct catalog *catalog = &session->store->catalog;
    if (filter_find(filter, COLUMN_EVENT))
        return false;
    struct string_pool members = {0};
    VEC_EACH (origin, catalog->origins)
        if (origin->is_member && origin->event)
            string_pool_add(&members, origin->event);
    free(string_pool_sort(&members)); /* origins come in no set order */
    VEC_EACH (event, members.texts)
        if (!takes_samples(catalog, *event))
            filter_add(filter, COLUMN_EVENT, IS_NOT, *event, true, &(struct error){""});
    string_pool_free(&members);
    return filter_find(filter, COLUMN_EVENT) != NULL;
}

static bool read_timeline(struct session *session, const struct filter *filter, enum column lane,
                          size_t most_buckets, struct timeline *timeline, struct progress *progress,
                          struct error *error)
{
    struct time_span span = times_span(session, filter);
    *timeline = (struct timeline){.interval = times_interval(span, most_buckets)};
    if (span.start > span.end)
        return true;
    timeline->start = span.start - span.start % timeline->interval;
    timeline->buckets = (span.end - timeline->start) / timeline->interval + 1;
    struct chart chart = {timeline, {.width = 1}};
    struct grouping lanes = {.filter = filter, .keys = {lane}, .key_count = 1};
    struct grouping cells = {
        filter, {lane, COLUMN_TIME_BUCKET}, 2, NEEDS_LATENCY, .interval = timeline->interval};
    timeline->has_states = lane == COLUMN_TID && store_has(session->store, FIELD_STATE);
    if (!groups_run(session, &lanes, take_lane, &chart, progress, error) ||
        (timeline->has_states && !add_idle_lanes(&chart, session, filter, progress, error))) {
        hash_index_free(&chart.lanes);
        return false;
    }
    VEC_SORT(timeline->lanes, lane == COLUMN_CPU ? by_id : busiest_first);
    timeline->more_lanes = timeline->lanes.count - MIN(timeline->lanes.count, LANES_LIMIT);
    timeline->lanes.count -= timeline->more_lanes;
    VEC_EACH (each, timeline->lanes)
        hash_index_add(&chart.lanes, &(uint64_t){(uint64_t)each->id});
    timeline->cells = alloc_zeroed(timeline->lanes.count * timeline->buckets, sizeof *timeline->cells);
    bool ok = groups_run(session, &cells, take_cell, &chart, progress, error) &&
              mark_snapshots(session, timeline, progress, error) &&
              (!timeline->has_states ||
               thread_states_scan(session, filter, take_interval, &chart, progress, error));
    ok = ok &&
         (!session->store->metadata.times_agree || mark_gaps(&chart, session, filter, lane, progress, error));
    hash_index_free(&chart.lanes);
    return ok;
}

bool timeline_read(struct session *session, const struct filter *filter, enum column lane,
                   size_t most_buckets, struct timeline *timeline, struct progress *progress,
                   struct error *error)
{
    struct filter narrowed = {0};
    filter_append(&narrowed, filter);
    timeline_skip_members(session, &narrowed);
    off_cpu_settle(session, &narrowed, false);
    bool ok = read_timeline(session, &narrowed, lane, most_buckets, timeline, progress, error);
    filter_free(&narrowed);
    return ok;
}

void timeline_free(struct timeline *timeline)
{
    VEC_FREE(timeline->lanes);
    VEC_FREE(timeline->snapshots);
    free(timeline->cells);
    *timeline = (struct timeline){0};
}
