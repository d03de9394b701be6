#include "record/off_cpu/thread_times.h"

#include "record/host/request.h"

#define LONGEST_EXIT_NANOSECONDS UINT64_C(60000000000)

enum {
    LEAST_EXITS_FORGOTTEN = 4096
};

enum phase {
    UNKNOWN,
    ON_CPU,
    OFF_CPU,
    EXITED, /* it may still switch, and its last switch has no return */
};

struct followed_thread {
    struct departure where;
    enum phase phase;
    enum thread_activity state; /* while it is off the CPU */
    bool presumed;              /* /proc gave the phase, and no switch has borne it out */
    uint64_t since, ran;
    struct buffer sample; /* the kernel's, of its leaving; or empty */
};

static struct followed_thread *find(const struct thread_times *times, int32_t tid)
{
    uint32_t number = hash_index_find(&times->tids, &(uint64_t){(uint32_t)tid});
    return number == HASH_INDEX_NONE ? NULL : &times->threads.at[number];
}

static struct followed_thread *reach(struct thread_times *times, struct perf_task task)
{
    uint32_t number = hash_index_add(&times->tids, &(uint64_t){(uint32_t)task.tid});
    if (number == times->threads.count)
        VEC_PUSH(times->threads, (struct followed_thread){.where.id = times->id});
    times->threads.at[number].where.task = task;
    return &times->threads.at[number];
}

static void enter(struct followed_thread *thread, enum phase phase, uint64_t time)
{
    thread->phase = phase;
    thread->presumed = false;
    thread->since = MAX(time, thread->since);
    thread->ran = thread->where.pc = thread->sample.count = 0;
}

/* Writes what the thread has done up to `now`, and counts anew from there. */
static void report(const struct thread_times *times, struct followed_thread *thread, uint64_t now,
                   struct buffer *out)
{
    if (thread->phase != ON_CPU && thread->phase != OFF_CPU)
        return;
    now = MAX(now, thread->since);
    bool off = thread->phase == OFF_CPU;
    struct interval interval = off ? (struct interval){thread->state, thread->ran, now - thread->since, now}
                                   : (struct interval){THREAD_RUNNING, now - thread->since, 0, now};
    thread->since = now;
    thread->ran = 0;
    if ((!interval.ran && !interval.off) ||
        (times->cpus->ids.count && !id_list_has(times->cpus, thread->where.cpu)))
        return;
    struct buffer made = {0};
    if (!off || !thread->sample.count)
        interval_record_make_sample(times->attr, thread->where, &made);
    interval_record_write(times->attr, made.count ? made.at : thread->sample.at, interval, out);
    buffer_free(&made);
}

void thread_times_add(struct thread_times *times, struct departure where, bool blocked, uint64_t time)
{
    where.id = times->id;
    struct followed_thread *thread = reach(times, where.task);
    *thread = (struct followed_thread){where, blocked ? OFF_CPU : ON_CPU, THREAD_BLOCKED, true,
                                       time,  .sample = thread->sample};
}

/* /proc was read a little after recording began, and does not tell running from runnable. So a thread's first
 * switch decides what it had been doing. */
static void take_switch_out(struct followed_thread *thread, const struct perf_record *record)
{
    uint64_t time = MAX(record->trailer.time, thread->since);
    thread->ran = thread->phase == ON_CPU || thread->presumed ? time - thread->since : 0;
    thread->state = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? THREAD_PREEMPTED : THREAD_BLOCKED;
    thread->phase = OFF_CPU;
    thread->presumed = false;
    thread->since = time;
    thread->where.pc = 0;
}

static void take_switch_in(const struct thread_times *times, struct followed_thread *thread, uint64_t time,
                           struct buffer *out)
{
    if (thread->presumed && thread->phase == ON_CPU) {
        thread->phase = OFF_CPU;
        thread->state = THREAD_PREEMPTED;
    }
    if (thread->phase == OFF_CPU)
        report(times, thread, time, out);
    enter(thread, ON_CPU, time);
}

/* The kernel writes the sample just before the record of the switch. */
static void take_switch(struct thread_times *times, const struct perf_record *record, struct buffer *out)
{
    struct perf_task task = {record->trailer.pid, record->trailer.tid};
    /* 0 is the idle task, or one outside our PID namespace; -1 is one whose exit is nearly over. */
    if (task.tid <= 0 || task.pid <= 0 || record->trailer.time < times->lost_until)
        return;
    struct followed_thread *thread = reach(times, task);
    if (thread->phase == EXITED)
        return;
    if (record->type == PERF_RECORD_SAMPLE) {
        thread->sample.count = 0;
        if (record->size < UINT16_MAX - 16)
            buffer_add(&thread->sample, record->bytes, record->size);
        if (times->attr->sample_type & PERF_SAMPLE_CGROUP)
            thread->where.cgroup = record_builder_sample_cgroup(record->bytes);
        return;
    }
    if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
        take_switch_out(thread, record);
    else
        take_switch_in(times, thread, record->trailer.time, out);
    thread->where.cpu = record->trailer.cpu;
}

static void forget_exited(struct thread_times *times, uint64_t now)
{
    size_t kept = 0;
    hash_index_reset(&times->tids);
    VEC_EACH (thread, times->threads) {
        if (thread->phase != EXITED || thread->since + LONGEST_EXIT_NANOSECONDS > now) {
            hash_index_add(&times->tids, &(uint64_t){(uint32_t)thread->where.task.tid});
            times->threads.at[kept++] = *thread;
        }
    }
    times->threads.count = kept;
    times->exits = 0;
}

static void take_exit(struct thread_times *times, struct perf_task task, uint64_t time, struct buffer *out)
{
    struct followed_thread *thread = reach(times, task);
    if (thread->phase == ON_CPU)
        report(times, thread, time, out);
    enter(thread, EXITED, time);
    buffer_free(&thread->sample);
    if (++times->exits > MAX(times->threads.count / 2, LEAST_EXITS_FORGOTTEN))
        forget_exited(times, time);
}

/* A thread that calls exec takes over the leader's tid, and no record says that its own has ended. */
static void take_exec(struct thread_times *times, const struct perf_record *record, struct buffer *out)
{
    struct perf_task task = {record->trailer.pid, record->trailer.tid};
    struct followed_thread *leader = find(times, task.tid);
    bool followed = !leader && times->from_exec;
    for (size_t i = 0; leader && leader->phase == EXITED && i < times->threads.count; i++) {
        struct followed_thread *thread = &times->threads.at[i];
        if (thread->where.task.pid == task.pid && thread->phase == ON_CPU) {
            report(times, thread, record->trailer.time, out);
            enter(thread, EXITED, record->trailer.time);
            buffer_free(&thread->sample);
            followed = true;
        }
    }
    if (followed) {
        leader = reach(times, task);
        leader->where.cpu = record->trailer.cpu;
        enter(leader, ON_CPU, record->trailer.time);
    }
}

void thread_times_take(struct thread_times *times, const void *bytes, struct buffer *out)
{
    struct perf_record record = record_builder_read(bytes);
    struct followed_thread *reused;
    switch (record.type) {
    case PERF_RECORD_FORK:
        if ((reused = find(times, perf_read_fork(&record).task.tid)))
            enter(reused, UNKNOWN, record.trailer.time);
        break;
    case PERF_RECORD_EXIT: take_exit(times, perf_read_fork(&record).task, record.trailer.time, out); break;
    case PERF_RECORD_COMM:
        if (record.misc & PERF_RECORD_MISC_COMM_EXEC)
            take_exec(times, &record, out);
        break;
    default: take_switch(times, &record, out);
    }
}

void thread_times_lose(struct thread_times *times, uint64_t from, uint64_t until, struct buffer *out)
{
    times->lost_until = MAX(times->lost_until, until);
    VEC_EACH (thread, times->threads) {
        report(times, thread, from, out);
        if (thread->phase != EXITED)
            enter(thread, UNKNOWN, from);
    }
}

void thread_times_cut(struct thread_times *times, uint64_t now, uint64_t begun_by, struct buffer *out)
{
    VEC_EACH (thread, times->threads)
        if (thread->since <= begun_by)
            report(times, thread, now, out);
}

void thread_times_free(struct thread_times *times)
{
    VEC_EACH (thread, times->threads)
        buffer_free(&thread->sample);
    VEC_FREE(times->threads);
    hash_index_free(&times->tids);
}
