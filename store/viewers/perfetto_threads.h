/* The tracks of a Perfetto trace's processes and threads, each described when it is first used. */
#pragma once

#include "store/scan/scan.h"
#include "store/viewers/perfetto_packets.h"

#define THREAD_FIELDS (1U << FIELD_TASK | 1U << FIELD_ORIGIN)

/* A thread is a number here. Samples of no known thread, and those of the idle task, have one for each CPU.
 */
struct perfetto_threads {
    struct perfetto_packets *packets;
    struct hash_index numbers;       /* (pid, tid, CPU) */
    struct hash_index tids;          /* of those */
    struct hash_index owners;        /* (thread, or ABSENT for a process; the child's name, or the pid) */
    VEC(uint64_t) tracks;            /* by owner */
    struct hash_index named;         /* (pid, tid) */
    VEC(const struct task *) latest; /* by those */
};

struct perfetto_threads perfetto_threads_create(struct perfetto_packets *packets);
void perfetto_threads_free(struct perfetto_threads *threads);
/* Of a selected sample, whose block was loaded with THREAD_FIELDS. */
uint32_t perfetto_threads_add(struct perfetto_threads *threads, struct scan *scan, size_t index);
/* HASH_INDEX_NONE unless it has been added. */
uint32_t perfetto_threads_find(const struct perfetto_threads *threads, struct scan *scan, size_t index);
bool perfetto_threads_have(const struct perfetto_threads *threads, int64_t tid);
/* The thread's own track if `child` is NULL, else one under it. Equal names must be at one address. */
uint64_t perfetto_threads_track(struct perfetto_threads *threads, uint32_t thread, const char *child);
