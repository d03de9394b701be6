/* usage: measure DESCRIPTOR COMMAND...
 * Runs the command, and writes its wall-clock seconds and its peak KiB to the descriptor. Linux counts a
 * parent's memory towards its child's peak, so the parent has to be smaller than Python. */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    int figures = argc > 2 ? (int)strtol(argv[1], NULL, 10) : -1, status;
    if (fcntl(figures, F_SETFD, FD_CLOEXEC) != 0) {
        fputs("usage: measure DESCRIPTOR COMMAND...\n", stderr);
        return 2;
    }
    pid_t child;
    struct rusage usage;
    double start = now();
    int failure = posix_spawnp(&child, argv[2], NULL, NULL, argv + 2, environ);
    if (failure) {
        fprintf(stderr, "%s: %s\n", argv[2], strerror(failure));
        return 127;
    }
    if (wait4(child, &status, 0, &usage) < 0)
        return 1;
    dprintf(figures, "%.6f %ld\n", now() - start, usage.ru_maxrss);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
