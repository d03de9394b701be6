/* Whether a file on this machine was written by a recorded process that generated code. */
#include "decode/symbols/evidence.h"

#include "decode/elf/symbol_lines.h"
#include "decode/symbols/running_kernel.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define SECOND UINT64_C(1000000000)
#define COARSENESS (SECOND / 20) /* of the times of files and of processes */

enum {
    START_TIME_FIELD = 22,
    RESERVED_PIDS = 300, /* the kernel goes on from there when pids wrap around */
};

/* Frees the path. Gives "" if the file cannot be read. */
static char *read_proc(char *path)
{
    struct buffer text = {0};
    struct error ignored;
    lines_read(path, &text, &ignored);
    free(path);
    return buffer_take(&text);
}

static uint64_t number_after(const char *label, char *path)
{
    char *text = read_proc(path), *at = strstr(text, label);
    uint64_t number = at ? strtoull(at + strlen(label), NULL, 10) : 0;
    free(text);
    return number;
}

static uint64_t boot_time(void)
{
    struct timespec up = {0};
    clock_gettime(CLOCK_BOOTTIME, &up);
    return running_kernel_now() - running_kernel_nanoseconds(up);
}

/* Of the process that has the pid now, or 0. Its name, the second field, may hold anything. */
static uint64_t start_time(int32_t pid)
{
    char *line = read_proc(alloc_format("/proc/%d/stat", pid)), *at = strrchr(line, ')');
    for (int field = 2; at && field < START_TIME_FIELD; field++)
        at = strchr(at + 1, ' ');
    uint64_t tick = SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    uint64_t started = at ? boot_time() + strtoull(at, NULL, 10) * tick : 0;
    free(line);
    return started;
}

static bool is_of_this_boot(const struct symbol_search *search)
{
    return evidence_same_host(search) &&
           (search->boot_id ? running_kernel_is_boot(search->boot_id) : search->ended > boot_time());
}

/* When the recorded process started, if it still runs; else 0. */
static uint64_t running_since(const struct jit_process *process, const struct symbol_search *search)
{
    uint64_t started = !process->ended && is_of_this_boot(search) ? start_time(process->pid) : 0;
    return started <= search->ended ? started : 0;
}

bool evidence_still_runs(const struct jit_process *process, const struct symbol_search *search)
{
    return running_since(process, search);
}

/* Pids are handed out in turn, so none has been used twice while there have been fewer forks than pids. */
static bool pids_have_not_wrapped(void)
{
    uint64_t forks = number_after("\nprocesses ", alloc_string("/proc/stat"));
    return forks && forks + RESERVED_PIDS < number_after("", alloc_string("/proc/sys/kernel/pid_max"));
}

struct file_times {
    uint64_t created, written; /* the first is 0 if the file system does not keep it */
};

static uint64_t nanoseconds(struct statx_timestamp time)
{
    return (uint64_t)time.tv_sec * SECOND + time.tv_nsec;
}

static struct file_times times_of(const char *path)
{
    struct statx status = {0};
    statx(AT_FDCWD, path, 0, STATX_MTIME | STATX_BTIME, &status);
    return (struct file_times){status.stx_mask & STATX_BTIME ? nanoseconds(status.stx_btime) : 0,
                               nanoseconds(status.stx_mtime)};
}

/* For a process that was running before the recording and has gone since. A file that was written before it
 * was created is a copy. */
static bool was_written_in_this_boot(struct file_times file, const struct symbol_search *search)
{
    return is_of_this_boot(search) && file.written >= boot_time() &&
           file.written + COARSENESS >= file.created;
}

/* For a process that outlived the recording and has gone since. It may have gone on writing the file that it
 * had, or made one late, as the JVM does. */
static bool was_written_before_pid_reuse(struct file_times file, const struct jit_process *process,
                                         const struct symbol_search *search)
{
    uint64_t successor = start_time(process->pid);
    if (!is_of_this_boot(search) || file.written > running_kernel_now() ||
        (successor && file.written + COARSENESS >= successor))
        return false;
    return (file.created && file.created <= search->ended) || pids_have_not_wrapped();
}

const char *evidence_against_perf_map(const char *path, const struct jit_process *process,
                                      const struct symbol_search *search)
{
    if (!evidence_same_host(search))
        return search->host ? "the capture is from another host" : "the capture does not name its host";
    struct file_times file = times_of(path);
    uint64_t running = running_since(process, search), started = MAX(process->started, running);
    if (started && file.written + COARSENESS < started)
        return "it was last written before the process started";
    if (process->ended && file.written > process->ended)
        return "it was written after the process ended";
    if (!started && file.written < search->began && !was_written_in_this_boot(file, search))
        return "it is older than the recording, and an earlier process may have had the pid";
    if (!process->ended && !running && file.written > search->ended &&
        !was_written_before_pid_reuse(file, process, search))
        return "it was written after the recording, and a later process may have had the pid";
    return NULL;
}

/* The last of its pids is the one in its own namespace. */
static long own_pid(int32_t pid)
{
    char *status = read_proc(alloc_format("/proc/%d/status", pid)), *line = strstr(status, "\nNSpid:");
    const char *last = line ? memrchr(line, '\t', strcspn(line + 1, "\n") + 1) : NULL;
    long own = last ? strtol(last, NULL, 10) : pid;
    free(status);
    return own;
}

/* A link in a container would lead to a file of ours. */
char *evidence_private_perf_map(const struct jit_process *process, const struct symbol_search *search)
{
    if (!running_since(process, search))
        return NULL;
    long own = own_pid(process->pid);
    char *folder = alloc_format("/proc/%d/root/tmp", process->pid),
         *path = alloc_format("%s/perf-%ld.map", folder, own);
    struct stat theirs, ours, file;
    bool is_private = lstat(folder, &theirs) == 0 && S_ISDIR(theirs.st_mode) &&
                      (own != process->pid || stat("/tmp", &ours) != 0 || ours.st_dev != theirs.st_dev ||
                       ours.st_ino != theirs.st_ino) &&
                      !(lstat(path, &file) == 0 && S_ISLNK(file.st_mode));
    free(folder);
    if (is_private)
        return path;
    free(path);
    return NULL;
}
