/* The columns `hit` and `baseline`: the unusual stretch of a thread around a trigger's hit, and the ordinary
 * time to compare it with. */
#include "store/dimensions/hit_columns.h"

#include "store/dimensions/hit_windows.h"
#include "store/file/pack.h"
#include "store/scan/scan.h"

static void release_windows(void *state)
{
    windows_destroy(state);
}

/* For each snapshot: by_others, and the reaches of its hit. */
void hit_windows_encode(const struct session *session, const struct catalog *packed, struct buffer *out)
{
    const struct windows *windows = column_state(session, COLUMN_HIT);
    struct window *own = alloc_zeroed(windows->snapshots, sizeof *own);
    bool *is_packed = alloc_zeroed(windows->snapshots, sizeof *is_packed);
    VEC_EACH (hit, packed->hits)
        if (hit->snapshot < windows->snapshots)
            is_packed[hit->snapshot] = true;
    VEC_EACH (window, windows->all)
        if (is_packed[window->hit.snapshot])
            own[window->hit.snapshot] = *window;
    for (size_t snapshot = 0; snapshot < windows->snapshots; snapshot++) {
        buffer_varint(out, windows->by_others[snapshot]);
        buffer_varint(out, own[snapshot].reach[BEFORE_HIT]);
        buffer_varint(out, own[snapshot].reach[AFTER_HIT]);
    }
    free(is_packed);
    free(own);
}

static void decode_windows(struct cursor bytes, struct windows *windows)
{
    struct window *own = alloc_zeroed(windows->snapshots, sizeof *own);
    for (size_t snapshot = 0; snapshot < windows->snapshots; snapshot++) {
        windows->by_others[snapshot] = cursor_varint(&bytes);
        own[snapshot].reach[BEFORE_HIT] = cursor_varint(&bytes);
        own[snapshot].reach[AFTER_HIT] = cursor_varint(&bytes);
    }
    VEC_EACH (window, windows->all)
        memcpy(window->reach, own[window->hit.snapshot].reach, sizeof window->reach);
    free(own);
}

static bool find_windows(struct session *session, void **state, struct progress *progress,
                         struct error *error)
{
    struct windows *windows = windows_create(&session->store->catalog);
    if (session->store->pack) {
        decode_windows(pack_part(session->store->pack, PART_HIT_WINDOWS, 0), windows);
    } else if (!windows_measure(session, windows, progress, error)) {
        windows_destroy(windows);
        return false;
    }
    VEC_EACH (window, windows->all)
        window->lead = window->reach[BEFORE_HIT];
    *state = windows;
    return true;
}

static bool share_windows(struct session *session, void **state, struct progress *progress,
                          struct error *error)
{
    (void)state;
    return column_prepare(session, COLUMN_HIT, progress, error);
}

static void fill(struct scan *scan, struct vector_room *room, bool unusual)
{
    const struct windows *windows = column_state(scan->session, COLUMN_HIT);
    const struct task *tasks = scan->session->store->catalog.tasks.at;
    struct vector times = scan_field(scan, FIELD_TIME), rows = scan_field(scan, FIELD_TASK),
                  snapshots = scan_field(scan, FIELD_SNAPSHOT);
    for (size_t i = 0; i < scan->count; i++) {
        uint64_t time = times.values[i], snapshot = snapshots.values[i];
        const struct window *window =
            times.present[i] ? window_of(windows, tasks[rows.values[i]].tid, time, snapshot) : NULL;
        bool near = window && distance_of(window, time) <= window->reach[side_of(window, time)];
        if (!near && snapshot < windows->snapshots && windows->by_others[snapshot])
            vector_set(room, i, snapshot, !unusual);
        else
            vector_set(room, i, window ? window->hit.snapshot : 0, window && near == unusual);
    }
}

static void fill_hit(struct scan *scan, struct vector_room *room)
{
    fill(scan, room, true);
}

static void fill_baseline(struct scan *scan, struct vector_room *room)
{
    fill(scan, room, false);
}

static bool has_no_hits(struct session *session)
{
    return !session->store->catalog.hits.count;
}

/* clang-format off */
const struct column_definition hit_column = {
    {.name = "hit", "HIT", CELL_NUMBER, "the snapshot of the trigger's hit whose unusual stretch it is in"},
    .field = FIELD_TIME, .reads = WINDOW_FIELDS, .prepare = find_windows, .release = release_windows,
    .fill = fill_hit, .is_lacking = has_no_hits};

const struct column_definition baseline_column = {
    {.name = "baseline", "BASELINE", CELL_NUMBER, "the snapshot of the hit for which it is ordinary time"},
    .field = FIELD_TIME, .reads = WINDOW_FIELDS, .prepare = share_windows, .fill = fill_baseline,
    .is_lacking = has_no_hits};
/* clang-format on */
