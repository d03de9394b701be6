/* Follows each thread on and off the CPUs, and writes a sample for each interval that ends. Its size follows
 * the number of threads, however often they switch. */
#pragma once

#include "decode/base/hash_index.h"
#include "record/off_cpu/interval_record.h"

/* Start with the first four members, `.tids.width = 1`, and the rest zeroed. */
struct thread_times {
    const struct perf_event_attr *attr;
    uint64_t id;                /* of the event */
    const struct id_list *cpus; /* unless it is empty, only intervals that begin on these are written */
    bool from_exec;             /* the events start with a command's exec */

    struct hash_index tids;
    VEC(struct followed_thread) threads; /* by the number in `tids` */
    size_t exits;                        /* since those that had exited were last forgotten */
    uint64_t lost_until;
};

/* A thread as /proc showed it when recording began. */
void thread_times_add(struct thread_times *times, struct departure where, bool blocked, uint64_t time);
/* Takes the event's samples and switch records, and FORK, EXIT and COMM, in the order of their times. */
void thread_times_take(struct thread_times *times, const void *record, struct buffer *out);
/* Records are missing between these times, so what each thread does is known only from its next switch. */
void thread_times_lose(struct thread_times *times, uint64_t from, uint64_t until, struct buffer *out);
/* Ends the open intervals that began before `begun_by`. Each goes on as a new one, with the same stack. */
void thread_times_cut(struct thread_times *times, uint64_t now, uint64_t begun_by, struct buffer *out);
void thread_times_free(struct thread_times *times);
