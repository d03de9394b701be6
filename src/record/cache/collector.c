#include "record/cache/collector.h"

#include "decode/base/text.h"
#include "decode/capture/anonymous.h"
#include "decode/jit/jit_processes.h"
#include "decode/symbols/running_kernel.h"
#include "record/synth/kernel.h"
#include "record/synth/process.h"
#include "record/synth/synthetic_buildid.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

enum {
    ANCESTORS = 8
};

void collector_begin(struct collector *collector, const struct events *events, const char *recording_id)
{
    *collector = (struct collector){.hierarchy = &events->plan->host->cgroups,
                                    .cgroup = alloc_optional(events->cgroup),
                                    .samples_have_cgroups = plan_has_cgroups(events->plan),
                                    .jit.recording_id = recording_id,
                                    .named.width = 1};
    buildid_cache_open(&collector->cache);
}

void collector_end(struct collector *collector)
{
    jit_update(&collector->jit, &collector->cache);
    jit_free(&collector->jit);
    buildid_cache_close(&collector->cache);
    hash_index_free(&collector->named);
    string_pool_free(&collector->settled);
    string_pool_free(&collector->paths);
    VEC_FREE(collector->listed);
    buffer_free(&collector->news);
    free(collector->cgroup);
}

/* False if the path is listed with another build, as it may be when containers differ. */
static bool list(struct collector *collector, const char *path, const struct build_id *id)
{
    uint32_t number = string_pool_add(&collector->paths, path);
    if (number == collector->listed.count) {
        VEC_PUSH(collector->listed, *id);
        record_builder_build_id(&collector->news, id, path, strcmp(path, KERNEL_NAME) == 0);
    }
    return build_id_equal(&collector->listed.at[number], id);
}

static void keep(struct collector *collector, int fd, const char *path, const struct build_id *id,
                 const char *name)
{
    if (fd >= 0 && build_id_known(id) && !buildid_cache_has(&collector->cache, id, name))
        buildid_cache_add(&collector->cache, fd, path, id, name, NULL);
    else if (fd >= 0)
        close(fd);
}

/* The list is long and slow to read, so it is copied again only if the modules have changed. An empty file
 * says which they were. */
static void keep_kallsyms(struct collector *collector, const struct build_id *id, const char *boot_id)
{
    char *name = alloc_format("kallsyms-%s", boot_id),
         *stamp = alloc_format("%s.%016" PRIx64, name, kernel_modules_stamp());
    bool current =
        buildid_cache_has(&collector->cache, id, name) && buildid_cache_has(&collector->cache, id, stamp);
    int fd = current || !kernel_is_visible() ? -1 : open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        buildid_cache_add(&collector->cache, fd, KERNEL_NAME, id, name, "kallsyms");
        keep(collector, open("/dev/null", O_RDONLY | O_CLOEXEC), KERNEL_NAME, id, stamp);
    }
    free(name);
    free(stamp);
}

void collector_keep_kernel(struct collector *collector, const char *boot_id, bool symbols)
{
    int fd = kernel_open_vdso();
    struct build_id id = fd >= 0 ? process_build_id_of(fd) : (struct build_id){{0}};
    if (build_id_known(&id))
        list(collector, VDSO_NAME, &id);
    keep(collector, fd, VDSO_NAME, &id, "vdso");
    id = running_kernel_kernel_build_id();
    if (symbols && build_id_known(&id) && list(collector, KERNEL_NAME, &id))
        keep_kallsyms(collector, &id, boot_id);
}

/* 0 if its fork was not seen. */
static int32_t parent_of(const struct collector *collector, int32_t pid)
{
    const struct collector_fork *fork = &collector->forks[(uint32_t)pid % COLLECTOR_FORKS];
    return fork->pid == pid ? fork->parent : 0;
}

/* A process that has ended is judged by its nearest living ancestor. */
static bool matters(const struct collector *collector, int32_t pid)
{
    char *path = NULL;
    for (int step = 0; collector->cgroup && !path && pid > 0 && step < ANCESTORS;
         step++, pid = parent_of(collector, pid))
        path = cgroup_fs_path_of_thread(collector->hierarchy, pid);
    bool inside = !collector->cgroup || (path && cgroup_fs_contains(collector->cgroup, path));
    free(path);
    return inside;
}

/* The files of a process that has ended may still be reached through its ancestors. */
static int open_mapped(const struct collector *collector, const struct perf_mmap *map, const char *path,
                       struct build_id *id)
{
    int32_t pid = map->task.pid;
    int fd = -1;
    for (int step = 0; fd < 0 && pid > 0 && step < ANCESTORS; step++, pid = parent_of(collector, pid))
        fd = process_open_mapped(pid, map, path, id);
    return fd;
}

/* Gives the file's build ID if the map lacks it, and the list of them by path will not do. */
static struct build_id take_file(struct collector *collector, const struct perf_mmap *map, const char *path)
{
    struct build_id id = map->build_id;
    char *key = alloc_format("%s %" PRIx64 " %" PRIx64 " %s", build_id_to_text(&id).text, map->device,
                             map->inode, path);
    bool settled = string_pool_find(&collector->settled, key) != HASH_INDEX_NONE, agrees = true;
    if (!settled && matters(collector, map->task.pid)) {
        bool kept = build_id_known(&id) && buildid_cache_has(&collector->cache, &id, "elf");
        int fd = kept ? -1 : open_mapped(collector, map, path, &id);
        if (kept || fd >= 0)
            agrees = !synthetic_id_is(&id) && (list(collector, path, &id) || build_id_known(&map->build_id));
        if ((kept || fd >= 0) && agrees)
            string_pool_add(&collector->settled, key);
        keep(collector, fd, path, &id, "elf");
    }
    free(key);
    return agrees ? (struct build_id){{0}} : id;
}

static bool is_generated(const char *path)
{
    return anonymous_is_memory(path) || text_starts_with(path, "/memfd:") ||
           text_starts_with(path, "/dev/shm/");
}

/* Our own view of the path comes last. */
static void follow_dump(struct collector *collector, const struct perf_mmap *map, const char *path)
{
    int32_t pid = map->task.pid;
    for (int step = 0; pid > 0 && step < ANCESTORS; step++, pid = parent_of(collector, pid))
        if (jit_follow_dump(&collector->jit, map, path, pid))
            return;
    jit_follow_dump(&collector->jit, map, path, getpid());
}

static struct build_id take_code(struct collector *collector, const struct perf_mmap *map, const char *path)
{
    bool keeps = collector->cache.folder && *collector->jit.recording_id;
    if (jit_process_is_dump(path)) {
        if (keeps && matters(collector, map->task.pid))
            follow_dump(collector, map, path);
        return (struct build_id){{0}};
    }
    if (is_generated(path) && keeps && matters(collector, map->task.pid))
        jit_follow(&collector->jit, map->task.pid);
    return path[0] == '/' && path[1] != '/' ? take_file(collector, map, path) : (struct build_id){{0}};
}

/* Older kernels give no build IDs, and newer ones fail to if the file's first page is not in memory. */
static void take_map(struct collector *collector, struct perf_record *record)
{
    struct record_builder_map map = record_builder_read_map(record);
    char *path = perf_read_text(record);
    map.mmap.build_id = take_code(collector, &map.mmap, path);
    if (build_id_known(&map.mmap.build_id))
        record_builder_mmap(&collector->news, &map, path, record->trailer.time);
    free(path);
}

static void take_runner(struct collector *collector, int32_t pid)
{
    struct process_maps maps;
    if (pid <= 0 || !matters(collector, pid))
        return;
    for (process_maps_begin(&maps, pid); process_maps_next(&maps);)
        if (maps.map.mmap.executable)
            take_code(collector, &maps.map.mmap, maps.path);
}

static bool is_new_cgroup(struct collector *collector, uint64_t id)
{
    uint32_t known = collector->named.count;
    return id && hash_index_add(&collector->named, &id) == known;
}

/* The kernel reports only the groups that are made by the tasks that we follow. */
static void name_cgroup(struct collector *collector, uint64_t id, int32_t tid)
{
    char *path = cgroup_fs_path_of_thread(collector->hierarchy, tid);
    if (!path || cgroup_fs_id(collector->hierarchy, path) != id) {
        free(path);
        path = cgroup_fs_path_of_id(collector->hierarchy, id);
    }
    if (path)
        record_builder_cgroup(&collector->news, id, path);
    free(path);
}

void collector_take(struct collector *collector, const void *bytes)
{
    struct perf_record record = record_builder_read(bytes);
    if (record.type == PERF_RECORD_MMAP2) {
        take_map(collector, &record);
    } else if (record.type == PERF_RECORD_FORK) {
        struct perf_fork fork = perf_read_fork(&record);
        if (fork.task.pid != fork.parent.pid)
            collector->forks[(uint32_t)fork.task.pid % COLLECTOR_FORKS] =
                (struct collector_fork){fork.task.pid, fork.parent.pid};
    } else if (record.type == PERF_RECORD_CGROUP) {
        is_new_cgroup(collector, cursor_u64(&record.body));
    } else {
        if (record.type == PERF_RECORD_SAMPLE && collector->samples_have_cgroups &&
            is_new_cgroup(collector, record_builder_sample_cgroup(bytes)))
            name_cgroup(collector, record_builder_sample_cgroup(bytes), record.trailer.tid);
        take_runner(collector, record.trailer.pid);
    }
}
