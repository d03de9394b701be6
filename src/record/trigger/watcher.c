#include "record/trigger/watcher.h"

#include "record/synth/process.h"

struct timed_record {
    uint64_t time;
    const char *bytes;
};

/* The breakpoints that one reading has set. A fork that was read with them came too early to inherit them. */
struct fresh_sites {
    VEC(struct breakpoint_site) all;
};

static void set(struct watcher *watcher, struct breakpoint_site site, struct fresh_sites *fresh)
{
    if (breakpoints_set(&watcher->breakpoints, site, &watcher->failure))
        VEC_PUSH(fresh->all, site);
    watcher->was_set |= watcher->breakpoints.all.count > 0;
}

static void take_map(struct watcher *watcher, const struct perf_mmap *map, const char *path,
                     struct fresh_sites *fresh)
{
    if (!map->executable || !map->inode)
        return;
    watcher->loading = true;
    breakpoints_unmap(&watcher->breakpoints, map);
    const struct entry_points *entries = locator_search(&watcher->locator, map, path);
    for (size_t i = 0; i < entries->count; i++) {
        uint64_t offset = entries->offsets[i], within = offset - map->file_offset;
        if (within < map->length)
            set(watcher, (struct breakpoint_site){map->task.pid, map->start + within, map->inode, offset},
                fresh);
    }
}

static void take_fork(struct watcher *watcher, struct perf_fork fork, struct fresh_sites *fresh)
{
    if (fork.task.pid == fork.parent.pid)
        return;
    breakpoints_forget(&watcher->breakpoints, fork.task.pid);
    for (size_t i = 0, count = fresh->all.count; i < count; i++) {
        struct breakpoint_site site = fresh->all.at[i];
        if (site.pid == fork.parent.pid) {
            site.pid = fork.task.pid;
            set(watcher, site, fresh);
        }
    }
}

static void take_record(struct watcher *watcher, struct perf_record record, struct fresh_sites *fresh)
{
    const struct perf_trailer *by = &record.trailer;
    if (record.type == PERF_RECORD_SAMPLE) {
        VEC_PUSH(watcher->hits, (struct recorder_hit){by->time, (uint32_t)by->pid, (uint32_t)by->tid,
                                                      watcher->breakpoints.request->trigger.delay_ns});
    } else if (record.type == PERF_RECORD_MMAP2) {
        struct perf_mmap map = perf_read_mmap(&record);
        char *path = perf_read_text(&record);
        take_map(watcher, &map, path, fresh);
        free(path);
    } else if (record.type == PERF_RECORD_FORK) {
        take_fork(watcher, perf_read_fork(&record), fresh);
    } else if (record.type == PERF_RECORD_COMM && (record.misc & PERF_RECORD_MISC_COMM_EXEC)) {
        breakpoints_forget(&watcher->breakpoints, by->pid);
    }
    watcher->lost |= record.type == PERF_RECORD_LOST || record.type == PERF_RECORD_THROTTLE;
}

static int by_time(const void *left, const void *right)
{
    const struct timed_record *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->bytes, b->bytes);
}

void watcher_read(struct watcher *watcher)
{
    enum {
        SAMPLE_BYTES = 48
    };
    struct buffer records = {0};
    VEC_EACH (ring, watcher->breakpoints.rings) {
        size_t before = records.count;
        event_ring_drain(ring, &records);
        /* The kernel reports a loss only with the next record, which may never come. */
        watcher->lost |= records.count - before + SAMPLE_BYTES >= ring->data_bytes;
    }
    VEC(struct timed_record) order = {0};
    for (size_t at = 0; at < records.count; at += record_builder_size(records.at + at))
        VEC_PUSH(order,
                 (struct timed_record){record_builder_read(records.at + at).trailer.time, records.at + at});
    VEC_SORT(order, by_time);
    struct fresh_sites fresh = {0};
    VEC_EACH (item, order)
        take_record(watcher, record_builder_read(item->bytes), &fresh);
    VEC_FREE(fresh.all);
    VEC_FREE(order);
    buffer_free(&records);
}

static void take_running(struct watcher *watcher, int tid)
{
    char *group = host_find("Tgid:", "/proc/%d/status", tid);
    struct fresh_sites fresh = {0};
    struct process_maps maps;
    for (process_maps_begin(&maps, group ? (int)strtol(group, NULL, 10) : tid); process_maps_next(&maps);)
        take_map(watcher, &maps.map.mmap, maps.path, &fresh);
    VEC_FREE(fresh.all);
    free(group);
}

/* Tracking starts before /proc is read, so that nothing falls between the two. */
bool watcher_attach(struct watcher *watcher, int launched, struct error *error)
{
    const struct request *request = watcher->breakpoints.request;
    if (!breakpoints_track(&watcher->breakpoints, launched, error))
        return false;
    VEC_EACH (pid, request->pids.ids)
        take_running(watcher, *pid);
    VEC_EACH (tid, request->tids.ids)
        take_running(watcher, *tid);
    return !watcher->failure.text[0] || FAIL(error, "%s", watcher->failure.text);
}

void watcher_free(struct watcher *watcher)
{
    breakpoints_close(&watcher->breakpoints);
    locator_free(&watcher->locator);
    VEC_FREE(watcher->hits);
}
