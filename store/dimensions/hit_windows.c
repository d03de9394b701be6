#include "store/dimensions/hit_windows.h"

#include "store/query/off_cpu.h"
#include "store/scan/scan.h"

enum {
    HITS_IN_A_PASS = 16,     /* each takes 1.5 MiB */
    LOOK_BACK = 2000000000,  /* nanoseconds, into earlier snapshots: hits may come close together */
    LEAST_OFF_CPU = 1000000, /* nanoseconds; less says nothing about where a stretch begins */
    NEW_THREAD_FRACTION = 4, /* of its snapshot's time */
    START_FRACTION = 5,      /* of its thread's life */
    WAITING_FRACTION = 4,
    FALLBACK_FRACTION = 10, /* of its thread's time */
};

/* Of the time by which it widens a stretch. */
#define LEAST_PREEMPTED 0.25

static int by_thread(const void *left, const void *right)
{
    const struct window *a = left, *b = right;
    return a->hit.tid != b->hit.tid     ? COMPARE(a->hit.tid, b->hit.tid)
           : a->hit.time != b->hit.time ? COMPARE(a->hit.time, b->hit.time)
                                        : COMPARE(a->number, b->number);
}

const struct window *window_of(const struct windows *windows, int64_t tid, uint64_t time, uint64_t snapshot)
{
    const struct window *all = windows->all.at, sought = {.hit = {.tid = (uint64_t)tid, .time = time}};
    size_t next = 0;
    for (size_t high = windows->all.count; next < high;) {
        size_t middle = next + (high - next) / 2;
        if (by_thread(&all[middle], &sought) < 0)
            next = middle + 1;
        else
            high = middle;
    }
    bool belongs = next < windows->all.count && all[next].hit.tid == sought.hit.tid &&
                   (snapshot == all[next].hit.snapshot || all[next].hit.time - time <= LOOK_BACK);
    if (next && all[next - 1].hit.tid == sought.hit.tid &&
        time - all[next - 1].hit.time <= all[next - 1].hit.delay &&
        !(belongs && all[next].hit.time - time <= all[next].lead))
        return &all[next - 1];
    return belongs ? &all[next] : NULL;
}

static bool knows_lead(const struct window *window)
{
    return window->overlaps && window->lead != UINT64_MAX;
}

struct tally {
    struct hit_contrast on_cpu, blocked, preempted; /* any of which could hide another */
    _Atomic uint64_t since;                         /* when the thread got its program or its name */
};

struct pass {
    const struct windows *windows;
    size_t first, count; /* of the catalog's hits */
    struct tally *tallies;
    _Atomic uint64_t *earliest; /* by snapshot: the complement of its first time on a CPU */
};

static void raise_to(_Atomic uint64_t *most, uint64_t value)
{
    for (uint64_t old = *most; old < value && !atomic_compare_exchange_weak(most, &old, value);)
        continue;
}

/* A long wait differs from short ones in the same function. */
static uint64_t category_of_wait(uint64_t symbol, uint64_t nanoseconds)
{
    return symbol * 22 + (uint64_t)__builtin_clzll(nanoseconds | 1) / 3;
}

static bool tally_block(void *context, struct scan *scan, struct error *error)
{
    const struct pass *pass = context;
    const struct catalog *catalog = &scan->session->store->catalog;
    if (!scan_load(scan,
                   WINDOW_FIELDS | 1U << FIELD_TIME | 1U << FIELD_STATE | column_fields(COLUMN_WEIGHT) |
                       column_fields(COLUMN_SYMBOL),
                   error))
        return false;
    struct vector_room *rooms = alloc_zeroed(2, sizeof *rooms);
    struct vector times = scan_field(scan, FIELD_TIME), tasks = scan_field(scan, FIELD_TASK),
                  snapshots = scan_field(scan, FIELD_SNAPSHOT), states = scan_field(scan, FIELD_STATE),
                  weights = scan_column(scan, COLUMN_WEIGHT, &rooms[0]),
                  symbols = scan_column(scan, COLUMN_SYMBOL, &rooms[1]);
    for (size_t i = 0; i < scan->count; i++) {
        uint64_t time = times.values[i], snapshot = snapshots.values[i], weight = weights.values[i];
        bool off_cpu = states.present[i];
        if (times.present[i] && !off_cpu && snapshot < pass->windows->snapshots)
            raise_to(&pass->earliest[snapshot], ~time);
        const struct window *window =
            times.present[i]
                ? window_of(pass->windows, catalog->tasks.at[tasks.values[i]].tid, time, snapshot)
                : NULL;
        if (!window || window->number - pass->first >= pass->count)
            continue;
        struct tally *tally = &pass->tallies[window->number - pass->first];
        if (knows_lead(window) && side_of(window, time) == BEFORE_HIT &&
            distance_of(window, time) <= window->lead)
            continue; /* beside it, all that follows the hit would stand out */
        if (side_of(window, time) == BEFORE_HIT)
            raise_to(&tally->since, catalog->tasks.at[tasks.values[i]].since);
        hit_contrast_add(!off_cpu                             ? &tally->on_cpu
                         : states.values[i] == THREAD_BLOCKED ? &tally->blocked
                                                              : &tally->preempted,
                         side_of(window, time), distance_of(window, time),
                         off_cpu ? category_of_wait(symbols.values[i], weight) : symbols.values[i], weight);
    }
    free(rooms);
    return true;
}

/* How far before a hit the samples begin. */
struct history {
    uint64_t own;    /* in its snapshot */
    uint64_t joined; /* with the snapshot before, if that hit was recent */
};

/* Widens the window to take in what is unusual in one kind of time. A kind that the thread has had only
 * lately is unusual as a whole, and then this returns true. */
static bool widen(struct window *window, const struct hit_contrast *contrast, uint64_t least,
                  struct history history)
{
    uint64_t cuts[HIT_SIDES] = {hit_contrast_cut(contrast, BEFORE_HIT, least),
                                hit_contrast_cut(contrast, AFTER_HIT, least)};
    bool takes_all[HIT_SIDES] = {cuts[BEFORE_HIT] >= hit_contrast_reach(contrast, BEFORE_HIT),
                                 cuts[AFTER_HIT] >= hit_contrast_reach(contrast, AFTER_HIT)};
    /* A whole side differs from the other merely because that one has a stretch. */
    for (enum hit_side side = BEFORE_HIT; side < HIT_SIDES; side++)
        if (takes_all[side] && cuts[!side] && !takes_all[!side])
            cuts[side] = 0;
    bool is_new = hit_contrast_reach(contrast, BEFORE_HIT) <
                  (cuts[BEFORE_HIT] || cuts[AFTER_HIT] ? history.own : history.joined) / NEW_THREAD_FRACTION;
    for (enum hit_side side = BEFORE_HIT; side < HIT_SIDES; side++)
        window->reach[side] =
            MAX(window->reach[side], is_new ? hit_contrast_reach(contrast, side) : cuts[side]);
    return is_new;
}

/* Being preempted is not the thread's doing, so a few short waits that happen to be alike say nothing about
 * where a request began. They widen the window only by the time that they cost. */
static void widen_by_preemption(struct window *window, const struct hit_contrast *preempted,
                                struct history history)
{
    struct window widest = *window;
    widen(&widest, preempted, LEAST_OFF_CPU, history);
    for (enum hit_side side = BEFORE_HIT; side < HIT_SIDES; side++)
        window->reach[side] =
            hit_contrast_trim(preempted, side, window->reach[side], widest.reach[side], LEAST_PREEMPTED);
}

static uint64_t reach_into(const struct pass *pass, uint64_t snapshot, uint64_t time)
{
    return snapshot < pass->windows->snapshots ? time - MIN(~pass->earliest[snapshot], time) : 0;
}

/* A program's start differs from all that follows, and so makes a cut near the far end. What follows is
 * ordinary if the thread spent much of it in waits that do not stand out, which lie beyond `near`. */
static bool is_cut_after_start(const struct window *window, const struct tally *tally, uint64_t near,
                               uint64_t cut)
{
    uint64_t life = window->hit.time - MIN(tally->since, window->hit.time);
    return tally->since && near && near < cut && cut > life - life / START_FRACTION &&
           hit_contrast_weight_between(&tally->blocked, near, cut) > (cut - near) / WAITING_FRACTION;
}

/* The last part of the thread's time, and the whole of a sleep that reaches into it. */
static uint64_t fallback_reach(const struct tally *tally)
{
    uint64_t all =
        MAX(hit_contrast_reach(&tally->on_cpu, BEFORE_HIT), hit_contrast_reach(&tally->blocked, BEFORE_HIT));
    return hit_contrast_include_crossing(&tally->blocked, all / FALLBACK_FRACTION);
}

static void settle(struct windows *windows, struct window *window, const struct pass *pass,
                   const struct trigger_hit *hits)
{
    const struct tally *tally = &pass->tallies[window->number - pass->first];
    const struct trigger_hit *hit = &window->hit, *before = window->number ? &hits[window->number - 1] : hit;
    struct history history = {0};
    if (!window->overlaps) {
        history.own = reach_into(pass, hit->snapshot, hit->time);
        history.joined =
            MAX(history.own,
                hit->time - before->time <= LOOK_BACK ? reach_into(pass, before->snapshot, hit->time) : 0);
    }
    memset(window->reach, 0, sizeof window->reach);
    bool is_new = widen(window, &tally->on_cpu, 0, history);
    uint64_t running = window->reach[BEFORE_HIT];
    window->reach[BEFORE_HIT] = 0;
    if (hit_contrast_weight(&tally->blocked) >= LEAST_OFF_CPU)
        widen(window, &tally->blocked, LEAST_OFF_CPU, history);
    if (is_new || !is_cut_after_start(window, tally, window->reach[BEFORE_HIT], running))
        window->reach[BEFORE_HIT] = MAX(window->reach[BEFORE_HIT], running);
    window->stands_out = window->reach[BEFORE_HIT];
    if (hit_contrast_weight(&tally->preempted) >= LEAST_OFF_CPU)
        widen_by_preemption(window, &tally->preempted, history);
    if (knows_lead(window))
        window->reach[BEFORE_HIT] = window->lead;
    else
        windows->by_others[hit->snapshot] = is_new;
    if (!window->reach[BEFORE_HIT] && !window->reach[AFTER_HIT]) {
        window->reach[BEFORE_HIT] = fallback_reach(tally);
        window->reach[AFTER_HIT] = window->hit.delay;
    }
}

/* A snapshot begins after the hit before its own, so other blocks need not be read. */
static bool run_pass(struct session *session, struct windows *windows, struct pass *pass,
                     struct progress *progress, struct error *error)
{
    const struct trigger_hit *first = &session->store->catalog.hits.at[pass->first],
                             *last = first + pass->count - 1;
    struct filter filter = {0};
    off_cpu_settle(session, &filter, true);
    if (pass->count < session->store->catalog.hits.count)
        filter_add_range(&filter, COLUMN_TIME, IS,
                         pass->first ? first[-1].time - MIN(first[-1].time, LOOK_BACK) : 0,
                         last->time + last->delay + LOOK_BACK, false);
    pass->tallies = alloc_zeroed(pass->count, sizeof *pass->tallies);
    bool ok = scan_run(session, &(struct scan_plan){.filter = &filter, .visit = tally_block, .context = pass},
                       progress, error);
    VEC_EACH (window, windows->all)
        if (ok && window->number - pass->first < pass->count)
            settle(windows, window, pass, session->store->catalog.hits.at);
    free(pass->tallies);
    filter_free(&filter);
    return ok;
}

static bool run_passes(struct session *session, struct windows *windows, struct progress *progress,
                       struct error *error)
{
    size_t hits = session->store->catalog.hits.count;
    struct pass pass = {windows, .earliest = alloc_zeroed(windows->snapshots, sizeof *pass.earliest)};
    bool ok = true;
    for (; ok && pass.first < hits; pass.first += pass.count) {
        pass.count = MIN(hits - pass.first, HITS_IN_A_PASS);
        ok = run_pass(session, windows, &pass, progress, error);
    }
    free(pass.earliest);
    return ok;
}

/* What lies between two hits may follow the first or lead up to the second. Hits are alike, so it is taken
 * for the second's only if something stood out before the first of their series. */
static void settle_leads(struct windows *windows)
{
    bool has_leads = false;
    VEC_EACH (window, windows->all) {
        if (!window->overlaps) {
            has_leads = window->stands_out;
            continue;
        }
        const struct trigger_hit *last = &window[-1].hit;
        uint64_t gap = window->hit.time - last->time;
        uint64_t lead = window->stands_out ? window->reach[BEFORE_HIT] : gap <= last->delay ? gap : 0;
        window->overlaps = has_leads && lead && lead + last->delay >= gap;
        window->lead = window->overlaps ? lead : 0;
    }
}

/* What led up to a hit is found first, as if the hit before it had no delay. */
static bool find_leads(struct session *session, struct windows *windows, struct progress *progress,
                       struct error *error)
{
    bool any = false;
    for (size_t i = 1; i < windows->all.count; i++) {
        struct window *window = &windows->all.at[i];
        const struct trigger_hit *last = &window[-1].hit;
        window->overlaps = last->tid == window->hit.tid && last->delay &&
                           window->hit.time - last->time <= last->delay + LOOK_BACK;
        window->lead = window->overlaps ? UINT64_MAX : 0;
        any |= window->overlaps;
    }
    bool ok = !any || run_passes(session, windows, progress, error);
    settle_leads(windows);
    return ok;
}

struct windows *windows_create(const struct catalog *catalog)
{
    struct windows *windows = alloc_zeroed(1, sizeof *windows);
    windows->snapshots = catalog->recorded_snapshots + 1;
    windows->by_others = alloc_zeroed(windows->snapshots, sizeof *windows->by_others);
    for (size_t i = 0; i < catalog->hits.count; i++)
        if (catalog->hits.at[i].snapshot < windows->snapshots)
            VEC_PUSH(windows->all, (struct window){.hit = catalog->hits.at[i], .number = i});
    VEC_SORT(windows->all, by_thread);
    return windows;
}

/* A stretch ends with a bin of distances, which may reach into time that is the last hit's. */
static void keep_out_of_delays(struct windows *windows)
{
    for (size_t i = 1; i < windows->all.count; i++) {
        struct window *window = &windows->all.at[i];
        const struct trigger_hit *last = &window[-1].hit;
        uint64_t gap = window->hit.time - last->time;
        if (last->tid == window->hit.tid && !window->overlaps)
            window->reach[BEFORE_HIT] =
                MIN(window->reach[BEFORE_HIT], gap > last->delay ? gap - last->delay - 1 : 0);
    }
}

bool windows_measure(struct session *session, struct windows *windows, struct progress *progress,
                     struct error *error)
{
    bool ok =
        !session->store->catalog.hits.count ||
        (column_prepare(session, COLUMN_SYMBOL, progress, error) &&
         find_leads(session, windows, progress, error) && run_passes(session, windows, progress, error));
    keep_out_of_delays(windows);
    return ok;
}

void windows_destroy(struct windows *windows)
{
    VEC_FREE(windows->all);
    free(windows->by_others);
    free(windows);
}
