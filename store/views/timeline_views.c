/* Samples grouped by time. The explorer draws these as a chart; see timeline.h. */
#include "store/views/definition.h"

#include "store/query/times.h"
#include "store/scan/thread_states.h"
#include "store/table/notes.h"
#include "store/views/profile_rows.h"
#include "store/views/timeline.h"

#define NO_TIMES "The capture has no times. Record per CPU; for SPE, with ts_enable=1."

enum {
    KEYS = 3,
    CELLS_A_PASS = 1 << 18, /* of threads and buckets; more take several passes */
};

/* In the order of enum thread_activity. */
static const struct heading state_headings[] = {
    {.name = "blocked_ns", "BLOCKED", CELL_COUNT, "nanoseconds from going to sleep until running again"},
    {.name = "waiting_ns", "WAITING", CELL_COUNT, "nanoseconds from being preempted until running again"},
    {.name = "running_ns", "RUNNING", CELL_COUNT, "nanoseconds on a CPU"},
    {0},
};

struct state_sums {
    uint64_t ns[THREAD_RUNNING + 1];
    bool shown;
};

struct pass {
    struct execution *execution;
    uint64_t width, first, last; /* of a bucket; and the buckets of this pass */
    bool knows_running;
    struct hash_index keys; /* as groups have them */
    VEC(struct state_sums) sums;
};

static void take_interval(void *context, const struct thread_interval *interval)
{
    struct pass *pass = context;
    uint64_t last = MIN(pass->last, (interval->start + interval->length - 1) / pass->width);
    bool has_tid = interval->tid != ABSENT, has_pid = interval->pid != ABSENT;
    pass->knows_running |= interval->state != THREAD_BLOCKED;
    for (uint64_t bucket = MAX(pass->first, interval->start / pass->width); bucket <= last; bucket++) {
        const uint64_t key[] = {1U | (unsigned)has_tid << 1 | (unsigned)has_pid << 2, bucket * pass->width,
                                has_tid ? (uint64_t)interval->tid : 0, has_pid ? (uint64_t)interval->pid : 0};
        uint32_t number = hash_index_add(&pass->keys, key);
        if (number == pass->sums.count)
            VEC_PUSH(pass->sums, (struct state_sums){0});
        pass->sums.at[number].ns[interval->state] += thread_interval_share(interval, bucket, pass->width);
    }
}

/* perf's samples tell only of blocked time. */
static bool add_row(struct pass *pass, const uint64_t *key, const struct measured *group,
                    struct state_sums *sums, struct error *error)
{
    uint64_t own[1 + LENGTH(sums->ns)] = {0};
    if (sums) {
        own[0] = pass->knows_running ? BIT(LENGTH(sums->ns)) - 1 : BIT(THREAD_BLOCKED);
        memcpy(own + 1, sums->ns, sizeof sums->ns);
        sums->shown = true;
    }
    return group_rows_add_with(pass->execution, key, group, own, error);
}

/* Where each event has its own rows, the states have theirs too, so that they count once. */
static bool take_group(void *context, const uint64_t *key, const struct measured *group, struct error *error)
{
    struct pass *pass = context;
    if (key[1] / pass->width < pass->first || key[1] / pass->width > pass->last)
        return true;
    uint32_t number = hash_index_find(&pass->keys, key);
    return add_row(pass, key, group, number == HASH_INDEX_NONE ? NULL : &pass->sums.at[number], error);
}

static bool run_pass(struct pass *pass, struct error *error)
{
    struct table *table = pass->execution->table;
    struct progress *progress = pass->execution->progress;
    hash_index_reset(&pass->keys);
    pass->sums.count = 0;
    bool ok = thread_states_scan(table->session, &table->filter, take_interval, pass, progress, error) &&
              groups_run(table->session, &table->grouping, take_group, pass, progress, error);
    const struct aggregate none = {0};
    for (uint32_t i = 0; ok && i < pass->sums.count; i++) {
        uint64_t key[1 + GROUP_KEYS_LIMIT] = {0};
        memcpy(key, hash_index_key(&pass->keys, i), (1 + KEYS) * sizeof *key);
        ok = pass->sums.at[i].shown ||
             add_row(pass, key, &(struct measured){.aggregate = &none, &none}, &pass->sums.at[i], error);
    }
    return ok;
}

/* Joins the groups of samples with what each thread was doing in each bucket. */
static bool thread_rows_produce(struct execution *execution, struct error *error)
{
    struct table *table = execution->table;
    const struct store *store = table->session->store;
    bool has_states = store_has(store, FIELD_STATE);
    for (size_t i = 0; i < table->count; i++)
        table->columns[i].lacking |= table->columns[i].source == FROM_VIEW && !has_states;
    if (!has_states)
        return group_rows_produce(execution, error);
    struct time_span span = times_span(table->session, &table->filter);
    uint64_t width = table->grouping.interval, step = MAX(CELLS_A_PASS / store->catalog.tasks.count, 1);
    struct pass pass = {execution, width, span.start / width, .keys.width = 1 + KEYS};
    bool ok = true;
    for (; ok && span.start <= span.end && pass.first <= span.end / width; pass.first = pass.last + 1) {
        pass.last = pass.first + step - 1;
        ok = run_pass(&pass, error);
    }
    hash_index_free(&pass.keys);
    VEC_FREE(pass.sums);
    return ok;
}

static bool produce(struct execution *execution, struct error *error)
{
    struct table *table = execution->table;
    if (table_find_sample_column(table, COLUMN_EVENT) == TABLE_COLUMNS &&
        timeline_skip_members(table->session, &table->filter))
        notes_say(table, "Only the samples of the group's leader are counted; filter on event for another.");
    return (table->view->lane == COLUMN_TID ? thread_rows_produce : group_rows_produce)(execution, error);
}

const struct view timeline_view = {
    .name = "timeline",
    .title = "Timeline",
    .help = "a stretch of time on a CPU",
    .key = '9',
    .produce = produce,
    .keys = "time_bucket,cpu",
    .only = "time_ns!=none",
    .columns = "start_ns,cpu,samples,mean_lat" CAVEAT_COLUMNS,
    .screen = "start_ns,cpu,samples,mean_lat",
    .sort = "start_ns",
    .drill = &profile_view,
    .empty = NO_TIMES,
    .has_measures = true,
    .groups_by_event = true,
    .mixes_events = true,
    .pane = VIEW_PANE_TIMELINE,
    .lane = COLUMN_CPU,
    .other_lanes = &thread_timeline_view,
};

const struct view thread_timeline_view = {
    .name = "thread-timeline",
    .title = "Timeline by thread",
    .help = "a stretch of time in a thread",
    .produce = produce,
    .keys = "time_bucket,tid,pid",
    .headings = state_headings,
    .only = "time_ns!=none",
    .columns = "start_ns,pid,tid,samples,mean_lat" CAVEAT_COLUMNS,
    .later_columns = "running_ns,waiting_ns,blocked_ns",
    .screen = "start_ns,pid,tid,samples,mean_lat,running_ns,waiting_ns,blocked_ns",
    .sort = "start_ns",
    .drill = &profile_view,
    .empty = NO_TIMES,
    .has_measures = true,
    .groups_by_event = true,
    .mixes_events = true,
    .pane = VIEW_PANE_TIMELINE,
    .lane = COLUMN_TID,
    .other_lanes = &timeline_view,
};
