#include "record/off_cpu/first_states.h"

#include "decode/base/text.h"

enum {
    STATE_FIELD = 3, /* of /proc/PID/stat, as proc(5) numbers them */
    PROCESSOR_FIELD = 39,
};

/* The line ends with the stack pointer and the program counter, unless it reads "running". Reading it takes
 * the right to trace the thread. */
static uint64_t blocked_at(struct perf_task task)
{
    char *line = host_read("/proc/%d/task/%d/syscall", task.pid, task.tid);
    const char *last = line ? strrchr(line, ' ') : NULL;
    uint64_t pc = last ? strtoull(last, NULL, 16) : 0;
    free(line);
    return pc;
}

static bool is_in_target(const struct events *events, int tid, uint64_t *cgroup)
{
    const struct plan *plan = events->plan;
    char *path = plan->host->cgroups.mount ? cgroup_fs_path_of_thread(&plan->host->cgroups, tid) : NULL;
    size_t length = events->cgroup && strcmp(events->cgroup, "/") != 0 ? strlen(events->cgroup) : 0;
    bool inside = !length || (path && text_starts_with(path, events->cgroup) && strchr("/", path[length]));
    *cgroup = path && inside ? cgroup_fs_id(&plan->host->cgroups, path) : 0;
    free(path);
    return inside && (!plan->request->tids.ids.count || id_list_has(&plan->request->tids, tid));
}

static void read_thread(const struct events *events, struct perf_task task, uint64_t time,
                        struct thread_times *times)
{
    struct departure where = {.task = task};
    char *line = is_in_target(events, task.tid, &where.cgroup)
                     ? host_read("/proc/%d/task/%d/stat", task.pid, task.tid)
                     : NULL;
    const char *name_end = line ? strrchr(line, ')') : NULL, *space = name_end ? strchr(name_end, ' ') : NULL;
    int state = space ? (uint8_t)space[1] : 'X';
    for (int field = STATE_FIELD; space && field < PROCESSOR_FIELD; field++)
        space = strchr(space + 1, ' ');
    if (space && state != 'Z' && state != 'X') {
        where.cpu = (int32_t)strtol(space, NULL, 10);
        where.pc = state == 'R' ? 0 : blocked_at(task);
        thread_times_add(times, where, state != 'R', time);
    }
    free(line);
}

static void read_process(const struct events *events, int pid, uint64_t time, struct thread_times *times)
{
    struct id_list threads = {0};
    char *folder = alloc_format("/proc/%d/task", pid);
    host_list_numbers(folder, "", &threads);
    VEC_EACH (tid, threads.ids)
        read_thread(events, (struct perf_task){pid, *tid}, time, times);
    free(folder);
    VEC_FREE(threads.ids);
}

void first_states_read(const struct events *events, uint64_t time, struct thread_times *times)
{
    struct id_list processes = {0};
    if (!host_proc_is_ours())
        return;
    if (request_is_cpu_wide(events->plan->request))
        host_list_numbers("/proc", "", &processes);
    VEC_EACH (pid, processes.ids)
        read_process(events, *pid, time, times);
    VEC_FREE(processes.ids);
    VEC_EACH (tid, events->threads.ids) {
        char *pid = *tid > 0 ? host_find("Tgid:\t", "/proc/%d/status", *tid) : NULL;
        if (pid)
            read_thread(events, (struct perf_task){(int32_t)strtol(pid, NULL, 10), *tid}, time, times);
        free(pid);
    }
}
