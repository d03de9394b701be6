#include "record/synth/synthesize.h"

#include "decode/base/string_pool.h"
#include "record/synth/kernel.h"
#include "record/synth/process.h"

#include <inttypes.h>
#include <unistd.h>

struct survey {
    const struct plan *plan;
    struct buffer *out;
    struct string_pool files; /* each as its device, inode and path */
    VEC(struct build_id) build_ids;
    struct string_pool cgroups;
    VEC(uint64_t) cgroup_ids;
};

static struct build_id build_id_of(struct survey *survey, const struct perf_mmap *map, const char *path)
{
    char *identity = alloc_format("%" PRIx64 " %" PRIx64 " %s", map->device, map->inode, path);
    uint32_t number = string_pool_add(&survey->files, identity);
    free(identity);
    if (number == survey->build_ids.count) {
        struct build_id id;
        int fd = process_open_mapped(map->task.pid, map, path, &id);
        if (fd >= 0)
            close(fd);
        VEC_PUSH(survey->build_ids, id);
    }
    return survey->build_ids.at[number];
}

static void describe_maps(struct survey *survey, int pid)
{
    bool with_data = plan_has_data_maps(survey->plan);
    struct process_maps maps;
    for (process_maps_begin(&maps, pid); process_maps_next(&maps);) {
        struct perf_mmap *map = &maps.map.mmap;
        if (!map->executable && !with_data)
            continue;
        /* A build ID takes the place of the inode, by which processes are known to share data. */
        if (map->executable || !map->shared)
            map->build_id = build_id_of(survey, map, maps.path);
        record_builder_mmap(survey->out, &maps.map, maps.path, 0);
    }
}

static void describe_cgroup(struct survey *survey, struct perf_task task)
{
    const struct cgroup_fs *hierarchy = &survey->plan->host->cgroups;
    char *path = cgroup_fs_path_of_thread(hierarchy, task.tid);
    if (!path)
        return;
    uint32_t number = string_pool_add(&survey->cgroups, path);
    if (number == survey->cgroup_ids.count) {
        VEC_PUSH(survey->cgroup_ids, cgroup_fs_id(hierarchy, path));
        if (VEC_LAST(survey->cgroup_ids))
            record_builder_cgroup(survey->out, VEC_LAST(survey->cgroup_ids), path);
    }
    if (survey->plan->traces && survey->cgroup_ids.at[number])
        record_builder_cgroup_change(survey->out, task, survey->cgroup_ids.at[number], 0, 0);
    free(path);
}

static void describe_threads(struct survey *survey, int pid)
{
    struct id_list threads = {0};
    char *folder = alloc_format("/proc/%d/task", pid);
    host_list_numbers(folder, "", &threads);
    VEC_EACH (tid, threads.ids) {
        char *name = host_read("%s/%d/comm", folder, *tid);
        if (name)
            record_builder_comm(survey->out, (struct perf_task){pid, *tid}, name, 0);
        if (name && plan_has_cgroups(survey->plan))
            describe_cgroup(survey, (struct perf_task){pid, *tid});
        free(name);
    }
    free(folder);
    VEC_FREE(threads.ids);
}

static int process_of(int tid)
{
    char *text = host_find("Tgid:\t", "/proc/%d/status", tid);
    int pid = text ? (int)strtol(text, NULL, 10) : tid;
    free(text);
    return pid;
}

void synthesize_describe(const struct events *events, bool waits_for_exec, struct buffer *out)
{
    struct survey survey = {.plan = events->plan, .out = out};
    struct id_list processes = {0};
    if (plan_has_kernel(events->plan))
        kernel_describe(out);
    if (request_is_cpu_wide(events->plan->request))
        host_list_numbers("/proc", "", &processes);
    VEC_EACH (tid, events->threads.ids) {
        int pid = *tid > 0 ? process_of(*tid) : 0;
        if (pid && !id_list_has(&processes, pid))
            VEC_PUSH(processes.ids, pid);
    }
    VEC_EACH (pid, processes.ids) {
        describe_threads(&survey, *pid);
        if (!waits_for_exec)
            describe_maps(&survey, *pid);
    }
    VEC_FREE(processes.ids);
    VEC_FREE(survey.build_ids);
    VEC_FREE(survey.cgroup_ids);
    string_pool_free(&survey.files);
    string_pool_free(&survey.cgroups);
}
