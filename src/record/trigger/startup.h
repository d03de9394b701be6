/* Holds a command's processes with ptrace while they exec and load libraries, so that the breakpoint is set
 * before the function can run. A process is let go as soon as it has the breakpoint, or is seen to exec
 * a set-uid program. Only the thread that
 * seized them may call these, and the kernel lets the rest go when that thread ends. */
#pragma once

#include "decode/base/vec.h"

#include <stdbool.h>

/* Zeroed, it holds nothing. */
struct startup {
    VEC(struct tracee) tracees;
    struct held_process {
        int pid, status;
    } held;
    char *denied; /* the first program that was not let go in time to gain its rights, or NULL */
};

bool startup_seize(int pid);
/* The pid of a process that has stopped, or 0. Never waits: SIGCHLD says when to ask. */
int startup_next(struct startup *startup);
/* Lets that process go on. `loading` says that code has been mapped since the last stop. */
void startup_resume(struct startup *startup, bool has_breakpoint, bool loading);
void startup_free(struct startup *startup);
