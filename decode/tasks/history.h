/* Which process a thread belonged to, what it was called, and which address space and control group it had,
 * at any time. Events may be added in any order; history_settle replays them in the order in which they
 * happened. */
#pragma once

#include "decode/base/string_pool.h"
#include "decode/tasks/cgroups.h"
#include "decode/tasks/spaces.h"

#define HISTORY_NONE UINT32_MAX

struct history_event {
    enum history_change {
        HISTORY_FORK,
        HISTORY_EXEC,
        HISTORY_COMM,
        HISTORY_MAP,
        HISTORY_SEEN, /* a record shows that the thread belongs to the process */
        HISTORY_CGROUP,
        HISTORY_EXIT,
        HISTORY_MOVING, /* it changes its control group at some unknown time before `until` */
    } change;
    int32_t pid, tid;
    int32_t parent_pid, parent_tid; /* FORK */
    bool inherits_maps;             /* FORK */
    bool executable;                /* MAP */
    uint32_t comm;                  /* EXEC, COMM: in `comms` */
    uint32_t cgroup;                /* CGROUP: its number */
    uint64_t time, until;
    struct mapping mapping; /* MAP; pid -1 is the kernel */
    size_t order;
};

struct thread_state {
    int32_t pid, tid;
    uint32_t comm; /* or HISTORY_NONE */
    uint32_t space;
    uint64_t since;
    uint32_t cgroup; /* its number, or 0 */
};

struct thread_life {
    VEC(uint32_t) states; /* by time, through every reuse of the tid */
    uint64_t moving_until;
    uint32_t alive_in; /* the space whose process counts it; SPACE_EMPTY once it has exited */
};

/* A process while it has one address space. */
struct process {
    int32_t pid;
    uint32_t threads; /* that are known and have not exited */
    bool leader_exited, began_by_exec, ended_by_exec;
    uint64_t ended;          /* or 0 */
    uint32_t inherited_code; /* if not 0: the object for JIT code in memory that it has from its parent */
};

struct placed_map {
    uint32_t map, space;
};

struct history {
    /* The capture has no times, and file offsets stand in for them. They only roughly order records against
     * trace, so the first thing learned about a thread or an address also holds for what came before. */
    bool by_position;
    struct string_pool comms;
    struct cgroups cgroups;
    struct spaces spaces;
    VEC(struct process) processes;      /* by space */
    VEC(struct placed_map) placed_code; /* new executable maps, by time; their reader frees them */
    VEC(struct thread_state) states;
    struct hash_index tids, pids, seen;
    uint64_t *seen_lately;         /* keys of `seen`, by the low bits of their tids */
    VEC(struct thread_life) lives; /* by the number in `tids` */
    VEC(uint32_t) latest_spaces;   /* by the number in `pids` */
    VEC(struct history_event) pending;
    size_t added;
    uint64_t first_fork, first_process_fork; /* of those that the kernel reported; else UINT64_MAX */
};

/* An answer, with the times (inclusive) over which it stays the same. */
struct thread_span {
    uint64_t from, until;
    uint32_t state; /* or HISTORY_NONE */
};

void history_init(struct history *history);
void history_free(struct history *history);
void history_add(struct history *history, struct history_event event);
/* Cheap to call again for the same thread. */
void history_see(struct history *history, int32_t pid, int32_t tid, uint64_t time);
/* It ends no name and no map: a thread runs on in the kernel after it, and its tid is reused only by a FORK.
 */
void history_exit(struct history *history, int32_t pid, int32_t tid, uint64_t time);
/* Later events stay pending: others that come before them may still be added. */
void history_settle(struct history *history, uint64_t until);

struct thread_span history_thread(const struct history *history, int32_t tid, uint64_t time);
struct map_span history_map(const struct history *history, uint32_t space, uint64_t address, uint64_t time);
/* Whether the capture knows of no thread but this one, idle aside. */
bool history_only_thread(const struct history *history, int32_t tid);
