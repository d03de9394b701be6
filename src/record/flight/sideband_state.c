#include "record/flight/sideband_state.h"

#include "record/flight/sideband_maps.h"

struct sideband_thread {
    int32_t tid;
    char name[16];
    uint64_t cgroup;
};

struct sideband_process {
    int32_t pid;
    bool unwritten;
    VEC(struct sideband_thread) threads;
    struct sideband_maps maps;
};

struct sideband_turns {
    uint64_t first_time; /* of the records that are not in the file; 0 if there are none */
    struct buffer last;
};

static void clear_process(struct sideband_process *process)
{
    sideband_maps_free(&process->maps);
    VEC_FREE(process->threads);
}

static size_t place_of(const struct sideband_state *state, int32_t pid)
{
    size_t low = 0;
    for (size_t high = state->processes.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (state->processes.at[middle].pid < pid)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct sideband_process *find_process(const struct sideband_state *state, int32_t pid)
{
    size_t at = place_of(state, pid);
    return at < state->processes.count && state->processes.at[at].pid == pid ? &state->processes.at[at]
                                                                             : NULL;
}

static struct sideband_process *reach_process(struct sideband_state *state, int32_t pid, bool written)
{
    size_t at = place_of(state, pid);
    if (!find_process(state, pid)) {
        VEC_RESERVE(state->processes, 1);
        memmove(state->processes.at + at + 1, state->processes.at + at,
                (state->processes.count++ - at) * sizeof(struct sideband_process));
        state->processes.at[at] = (struct sideband_process){.pid = pid};
    }
    state->processes.at[at].unwritten |= !written;
    return &state->processes.at[at];
}

static struct sideband_thread *reach_thread(struct sideband_process *process, int32_t tid)
{
    VEC_EACH (thread, process->threads)
        if (thread->tid == tid)
            return thread;
    VEC_PUSH(process->threads, (struct sideband_thread){.tid = tid});
    return &VEC_LAST(process->threads);
}

static void take_fork(struct sideband_state *state, struct perf_fork fork, bool written)
{
    struct sideband_process *child = reach_process(state, fork.task.pid, written),
                            *parent = find_process(state, fork.parent.pid);
    struct sideband_thread born =
        parent ? *reach_thread(parent, fork.parent.tid) : (struct sideband_thread){0};
    born.tid = fork.task.tid;
    if (parent != child && fork.task.pid == fork.task.tid) {
        clear_process(child);
        if (parent)
            child->maps = sideband_maps_copy(&parent->maps);
    }
    *reach_thread(child, born.tid) = born;
}

static void take_exit(struct sideband_state *state, struct perf_task task)
{
    struct sideband_process *process = find_process(state, task.pid);
    if (!process)
        return;
    struct sideband_thread *thread = reach_thread(process, task.tid);
    *thread = process->threads.at[--process->threads.count];
    if (process->threads.count)
        return;
    clear_process(process);
    memmove(process, process + 1,
            (size_t)(state->processes.at + --state->processes.count - process) * sizeof *process);
}

static void take_comm(struct sideband_state *state, struct perf_record *record, bool written)
{
    struct perf_task task = perf_read_task(record);
    struct sideband_process *process = reach_process(state, task.pid, written);
    uint64_t cgroup = reach_thread(process, task.tid)->cgroup;
    if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
        clear_process(process);
    struct sideband_thread *thread = reach_thread(process, task.tid);
    *thread = (struct sideband_thread){.tid = task.tid, .cgroup = cgroup};
    memcpy(thread->name, record->body.at, MIN(record->body.left, sizeof thread->name - 1));
}

/* A correction, or the collector's copy of a map, which adds a build ID, may come after the process has
 * ended.
 */
static void take_mmap(struct sideband_state *state, const void *bytes, struct perf_record *record,
                      bool written)
{
    struct record_builder_map map = record_builder_read_map(record);
    bool is_late = record->trailer.time && !record_builder_is_kernels(bytes);
    if (map.mmap.task.pid <= 0 || (is_late && !find_process(state, map.mmap.task.pid)))
        return;
    struct sideband_maps *maps = &reach_process(state, map.mmap.task.pid, written)->maps;
    if (is_late && !record_builder_is_correction(bytes))
        sideband_maps_identify(maps, &map.mmap, (const char *)record->body.at);
    else
        sideband_maps_add(maps, (struct sideband_map){map, perf_read_text(record)});
}

/* It can come after its thread's EXIT, and must not bring the thread back. */
static void take_cgroup_change(struct sideband_state *state, struct perf_record *record, bool written)
{
    struct sideband_process *process = find_process(state, record->trailer.pid);
    if (!process)
        return;
    process->unwritten |= !written;
    VEC_EACH (thread, process->threads)
        if (thread->tid == record->trailer.tid)
            thread->cgroup = bytes_u64(record->body.at);
}

static void take_turn(struct sideband_state *state, const void *bytes, const struct perf_trailer *trailer,
                      bool written)
{
    while (state->turns.count <= (size_t)MAX(trailer->cpu, 0))
        VEC_PUSH(state->turns, (struct sideband_turns){0});
    struct sideband_turns *turns = &state->turns.at[MAX(trailer->cpu, 0)];
    turns->first_time = written ? 0 : turns->first_time ? turns->first_time : MAX(trailer->time, 1);
    turns->last.count = 0;
    buffer_add(&turns->last, bytes, record_builder_size(bytes));
}

void sideband_state_take(struct sideband_state *state, const void *bytes, bool written)
{
    struct perf_record record = record_builder_read(bytes);
    switch (record.type) {
    case PERF_RECORD_FORK: take_fork(state, perf_read_fork(&record), written); break;
    case PERF_RECORD_EXIT: take_exit(state, perf_read_fork(&record).task); break;
    case PERF_RECORD_COMM: take_comm(state, &record, written); break;
    case PERF_RECORD_MMAP2: take_mmap(state, bytes, &record, written); break;
    default:
        if (record_builder_is_cgroup_change(&record))
            take_cgroup_change(state, &record, written);
        else if (sideband_state_is_switch(record.type))
            take_turn(state, bytes, &record.trailer, written);
        else if ((record.type == PERF_RECORD_CGROUP || record.type == PERF_RECORD_KSYMBOL) && !written)
            sideband_names_take(&state->names, bytes);
    }
}

/* From the first that was compacted until the last, nobody knows who ran, and a switch to no task says so. */
static void write_turns(struct sideband_turns *turns, size_t cpu, struct buffer *out)
{
    if (!turns->first_time)
        return;
    if (turns->first_time < record_builder_read(turns->last.at).trailer.time) {
        size_t start = record_builder_begin(out, PERF_RECORD_SWITCH, 0);
        record_builder_trailer(out, (struct perf_task){-1, -1}, turns->first_time, cpu);
        record_builder_end(out, start);
    }
    buffer_add(out, turns->last.at, turns->last.count);
    turns->first_time = 0;
}

static void write_process(const struct sideband_process *process, uint64_t time, struct buffer *out)
{
    record_builder_fork(out, (struct perf_task){process->pid, process->pid}, time);
    VEC_EACH (thread, process->threads) {
        if (thread->tid != process->pid)
            record_builder_fork(out, (struct perf_task){process->pid, thread->tid}, time);
        if (thread->name[0])
            record_builder_comm(out, (struct perf_task){process->pid, thread->tid}, thread->name, time);
        if (thread->cgroup)
            record_builder_cgroup_change(out, (struct perf_task){process->pid, thread->tid}, thread->cgroup,
                                         time, 0);
    }
    VEC_EACH (map, process->maps.all) {
        map->map.mmap.task = (struct perf_task){process->pid, process->pid};
        record_builder_mmap(out, &map->map, map->path, time);
    }
}

void sideband_state_write(struct sideband_state *state, uint64_t time, struct buffer *out)
{
    sideband_names_write(&state->names, out);
    VEC_EACH (process, state->processes) {
        if (process->unwritten && process->pid > 0)
            write_process(process, time, out);
        process->unwritten = false;
    }
    for (size_t cpu = 0; cpu < state->turns.count; cpu++)
        write_turns(&state->turns.at[cpu], cpu, out);
}

void sideband_state_forget_written(struct sideband_state *state)
{
    VEC_EACH (process, state->processes)
        process->unwritten = true;
    VEC_EACH (turns, state->turns)
        if (turns->last.count)
            turns->first_time = record_builder_read(turns->last.at).trailer.time;
}

void sideband_state_free(struct sideband_state *state)
{
    VEC_EACH (process, state->processes)
        clear_process(process);
    VEC_EACH (turns, state->turns)
        buffer_free(&turns->last);
    VEC_FREE(state->processes);
    VEC_FREE(state->turns);
    buffer_free(&state->names.records);
}
