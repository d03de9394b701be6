#include "record/trigger/startup.h"

#include "record/trigger/set_id.h"
#include "record/trigger/target_files.h"

#include <limits.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LOADING_STOPS = 2000, /* two for each system call; after so many without new code, loading is over */
    SYSCALL_STOP = SIGTRAP | 0x80,
};

struct tracee {
    int pid;
    int stops_left;
    bool has_execed;
    bool launches; /* it stays traced for the sake of what it starts */
};

static long control(int request, int pid, long data)
{
    return syscall(SYS_ptrace, (long)request, (long)pid, 0L, data);
}

bool startup_seize(int pid)
{
    return control(PTRACE_SEIZE, pid,
                   PTRACE_O_TRACEEXEC | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACESYSGOOD) ==
           0;
}

/* Root's tracees gain rights as usual. Another user's are watched for their first exec. */
static struct tracee *reach(struct startup *startup, int pid)
{
    VEC_EACH (tracee, startup->tracees)
        if (tracee->pid == pid)
            return tracee;
    VEC_PUSH(startup->tracees, (struct tracee){.pid = pid, .stops_left = geteuid() ? LOADING_STOPS : 0});
    return &VEC_LAST(startup->tracees);
}

static void drop(struct startup *startup, int pid)
{
    struct tracee *tracee = reach(startup, pid);
    *tracee = startup->tracees.at[--startup->tracees.count];
}

/* The real parent learns of an exit once we have. */
int startup_next(struct startup *startup)
{
    struct held_process *held = &startup->held;
    while ((held->pid = waitpid(-1, &held->status, WNOHANG | __WALL | __WNOTHREAD)) > 0) {
        if (WIFSTOPPED(held->status))
            return held->pid;
        drop(startup, held->pid);
    }
    return 0;
}

static bool is_launcher(int pid)
{
    char *link = alloc_format("/proc/%d/exe", pid), program[PATH_MAX] = "";
    bool launches = readlink(link, program, sizeof program - 1) > 0 && target_files_is_launcher(program);
    free(link);
    return launches;
}

void startup_resume(struct startup *startup, bool has_breakpoint, bool loading)
{
    int pid = startup->held.pid, event = startup->held.status >> 16, stop = WSTOPSIG(startup->held.status);
    int deliver = event || stop == SYSCALL_STOP ? 0 : stop;
    struct tracee *tracee = reach(startup, pid);
    if (event == PTRACE_EVENT_EXEC)
        *tracee = (struct tracee){pid, LOADING_STOPS, true, is_launcher(pid)};
    else if (tracee->stops_left)
        tracee->stops_left = loading ? LOADING_STOPS : tracee->stops_left - 1;
    bool withholds = geteuid() != 0;
    if (withholds && event == PTRACE_EVENT_EXEC && !startup->denied)
        startup->denied = set_id_program(pid);
    if ((has_breakpoint && tracee->has_execed && !tracee->launches) ||
        (withholds && stop == SYSCALL_STOP && set_id_is_next(pid))) {
        control(PTRACE_DETACH, pid, deliver);
        drop(startup, pid);
    } else if (event == PTRACE_EVENT_STOP && stop != SIGTRAP) {
        control(PTRACE_LISTEN, pid, 0); /* job control has stopped it */
    } else {
        control(tracee->stops_left && (withholds || !tracee->launches) ? PTRACE_SYSCALL : PTRACE_CONT, pid,
                deliver);
    }
}

void startup_free(struct startup *startup)
{
    VEC_FREE(startup->tracees);
    free(startup->denied);
}
