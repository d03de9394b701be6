#include "store/viewers/perfetto_threads.h"

struct perfetto_threads perfetto_threads_create(struct perfetto_packets *packets)
{
    struct perfetto_threads threads = {packets, .numbers.width = 3, .tids.width = 1, .owners.width = 2,
                                       .named.width = 2};
    VEC_EACH (task, packets->frames->catalog->tasks) {
        if (!task->comm)
            continue;
        uint32_t number =
            hash_index_add(&threads.named, (uint64_t[]){(uint64_t)task->pid, (uint64_t)task->tid});
        if (number == threads.latest.count)
            VEC_PUSH(threads.latest, task);
        else if (task->since > threads.latest.at[number]->since)
            threads.latest.at[number] = task;
    }
    return threads;
}

void perfetto_threads_free(struct perfetto_threads *threads)
{
    hash_index_free(&threads->numbers);
    hash_index_free(&threads->tids);
    hash_index_free(&threads->owners);
    hash_index_free(&threads->named);
    VEC_FREE(threads->tracks);
    VEC_FREE(threads->latest);
}

static void make_key(struct scan *scan, size_t index, uint64_t key[3])
{
    const struct catalog *catalog = &scan->session->store->catalog;
    const struct task *task = &catalog->tasks.at[scan_field(scan, FIELD_TASK).values[index]];
    key[0] = (uint64_t)task->pid;
    key[1] = (uint64_t)task->tid;
    key[2] =
        (uint64_t)(task->tid > 0 ? ABSENT
                                 : catalog->origins.at[scan_field(scan, FIELD_ORIGIN).values[index]].cpu);
}

uint32_t perfetto_threads_add(struct perfetto_threads *threads, struct scan *scan, size_t index)
{
    uint64_t key[3];
    make_key(scan, index, key);
    uint32_t known = threads->numbers.count, thread = hash_index_add(&threads->numbers, key);
    if (thread == known)
        hash_index_add(&threads->tids, &key[1]);
    return thread;
}

uint32_t perfetto_threads_find(const struct perfetto_threads *threads, struct scan *scan, size_t index)
{
    uint64_t key[3];
    make_key(scan, index, key);
    return hash_index_find(&threads->numbers, key);
}

bool perfetto_threads_have(const struct perfetto_threads *threads, int64_t tid)
{
    return hash_index_find(&threads->tids, &(uint64_t){(uint64_t)tid}) != HASH_INDEX_NONE;
}

/* Perfetto has one name for a thread, so it is the last. */
static const char *name_of(const struct perfetto_threads *threads, int64_t pid, int64_t tid)
{
    uint32_t number = hash_index_find(&threads->named, (uint64_t[]){(uint64_t)pid, (uint64_t)tid});
    return number == HASH_INDEX_NONE ? NULL : threads->latest.at[number]->comm;
}

/* Its place in `tracks`, which holds 0 until it is described. */
static uint32_t place_of(struct perfetto_threads *threads, uint64_t owner, uint64_t which)
{
    uint32_t place = hash_index_add(&threads->owners, (uint64_t[]){owner, which});
    if (place == threads->tracks.count)
        VEC_PUSH(threads->tracks, 0);
    return place;
}

static uint64_t process_track(struct perfetto_threads *threads, int64_t pid)
{
    uint32_t place = place_of(threads, (uint64_t)ABSENT, (uint64_t)pid);
    if (!threads->tracks.at[place])
        threads->tracks.at[place] = perfetto_process_track(threads->packets, pid, name_of(threads, pid, pid));
    return threads->tracks.at[place];
}

static uint64_t describe_thread(struct perfetto_threads *threads, uint32_t thread)
{
    const uint64_t *key = hash_index_key(&threads->numbers, thread);
    int64_t pid = (int64_t)key[0], tid = (int64_t)key[1], cpu = (int64_t)key[2];
    uint64_t parent = pid > 0 ? process_track(threads, pid) : PERFETTO_CAPTURE_TRACK;
    if (pid > 0 && tid > 0)
        return perfetto_thread_track(threads->packets, pid, tid, name_of(threads, pid, tid));
    struct buffer name = {0};
    buffer_text(&name, tid > 0 ? "Thread " : tid ? "Unknown thread" : "Idle task");
    buffer_text(&name, cpu == ABSENT ? "" : " on CPU ");
    if (tid > 0 || cpu != ABSENT)
        buffer_decimal(&name, (uint64_t)(tid > 0 ? tid : cpu));
    uint64_t track = perfetto_track(threads->packets, parent, buffer_string(&name));
    buffer_free(&name);
    return track;
}

static uint64_t thread_track(struct perfetto_threads *threads, uint32_t thread)
{
    uint32_t place = place_of(threads, thread, 0);
    if (!threads->tracks.at[place]) {
        uint64_t track = describe_thread(threads, thread); /* which may move `tracks` */
        threads->tracks.at[place] = track;
    }
    return threads->tracks.at[place];
}

uint64_t perfetto_threads_track(struct perfetto_threads *threads, uint32_t thread, const char *child)
{
    if (!child)
        return thread_track(threads, thread);
    uint32_t place = place_of(threads, thread, (uintptr_t)child);
    if (!threads->tracks.at[place]) {
        uint64_t parent = thread_track(threads, thread);
        threads->tracks.at[place] = perfetto_track(threads->packets, parent, child);
    }
    return threads->tracks.at[place];
}
