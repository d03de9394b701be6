/* Hardware breakpoints in the target's processes, and the rings that report their hits and the target's maps.
 * The rings are not the recording's, so that a hot trigger costs it no record. */
#pragma once

#include "decode/perf/record_parse.h"
#include "record/events/event_fds.h"

/* Where the trigger function is in one process. */
struct breakpoint_site {
    int pid;
    uint64_t address;
    uint64_t inode, offset; /* in its file */
};

/* It is in all threads of its process, and in the threads and children that they start, until those exec. */
struct breakpoint {
    struct breakpoint_site site; /* whose pid is 0 once only children can have it */
    struct id_list fds;
};

struct breakpoints {
    const struct request *request;
    uint64_t page_bytes;
    VEC(struct event_ring) rings; /* by CPU */
    struct id_list trackers;      /* descriptors */
    VEC(struct breakpoint) all;
    bool disabled;
};

/* Maps the rings, and fails if this machine cannot set a breakpoint. Close it even then. */
bool breakpoints_open(struct breakpoints *breakpoints, const struct host *host, const struct request *request,
                      struct error *error);
/* From now on the rings get the target's executable maps, forks and execs. `launched` is the command's pid.
 */
bool breakpoints_track(struct breakpoints *breakpoints, int launched, struct error *error);
/* It is no failure if the process has one there, or no longer has that map. */
bool breakpoints_set(struct breakpoints *breakpoints, struct breakpoint_site site, struct error *error);
/* Removes those of the process whose code a new map replaces. */
void breakpoints_unmap(struct breakpoints *breakpoints, const struct perf_mmap *map);
/* The process has a new address space. */
void breakpoints_forget(struct breakpoints *breakpoints, int pid);
bool breakpoints_are_in(const struct breakpoints *breakpoints, int pid);
void breakpoints_enable(struct breakpoints *breakpoints, bool enable);
void breakpoints_close(struct breakpoints *breakpoints);
