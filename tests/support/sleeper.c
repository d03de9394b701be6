/* Threads that sleep, wait and compute for known times, by their own clock.
 *
 *   sleeper ROUNDS MILLISECONDS    a worker sleeps so often, while main waits to join it
 *   sleeper contend MILLISECONDS   two threads compute on one CPU for so long
 *   sleeper wait                   blocks until it has read a byte, and again until its input ends
 *   sleeper busy MILLISECONDS      a worker sleeps once, while two other threads switch all the time
 *
 * Each thread prints its name, its tid, and the nanoseconds of its calls and of its time on a CPU. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static long rounds, milliseconds;

static long long read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void tell(const char *name, long long elapsed)
{
    printf("%s %d %lld %lld\n", name, gettid(), elapsed, read_clock(CLOCK_THREAD_CPUTIME_ID));
    fflush(stdout);
}

/* Its frame is larger than a short copy of the stack. */
NOINLINE static long long wait_for_backend(void)
{
    volatile char large[4096];
    large[0] = 0;
    long long start = read_clock(CLOCK_MONOTONIC);
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000}, NULL);
    return read_clock(CLOCK_MONOTONIC) - start + large[0];
}

NOINLINE static void *serve(void *unused)
{
    long long slept = 0;
    for (long i = 0; i < rounds; i++)
        slept += wait_for_backend();
    tell("worker", slept);
    return unused;
}

NOINLINE static void *compute(void *unused)
{
    long long start = read_clock(CLOCK_MONOTONIC), now = start;
    while (now - start < milliseconds * 1000000)
        now = read_clock(CLOCK_MONOTONIC);
    tell("computer", now - start);
    return unused;
}

NOINLINE static long long wait_for_input(void)
{
    long long start = read_clock(CLOCK_MONOTONIC);
    return read(0, &(char){0}, 1) < 0 ? 0 : read_clock(CLOCK_MONOTONIC) - start;
}

static int pipes[2][2];

static void *answer(void *unused)
{
    while (read(pipes[0][0], &(char){0}, 1) == 1 && write(pipes[1][1], "", 1) == 1)
        continue;
    return unused;
}

/* So many switches make more stacks than a flight recorder keeps, and far fewer samples than it can. */
static void *ask(void *unused)
{
    for (int i = 0; i < 10000 && write(pipes[0][1], "", 1) == 1 && read(pipes[1][0], &(char){0}, 1) == 1; i++)
        continue;
    return unused;
}

static int sleep_among_busy_threads(void)
{
    pthread_t worker, answerer;
    rounds = 1;
    if (pipe(pipes[0]) != 0 || pipe(pipes[1]) != 0)
        return 1;
    pthread_create(&worker, NULL, serve, NULL);
    pthread_create(&answerer, NULL, answer, NULL);
    usleep(20000);
    ask(NULL);
    return pthread_join(worker, NULL);
}

int main(int count, char **words)
{
    pthread_t thread;
    if (count < 3) {
        tell("ready", 0);
        tell("first", wait_for_input());
        tell("second", wait_for_input());
        return 0;
    }
    rounds = strtol(words[1], NULL, 10);
    milliseconds = strtol(words[2], NULL, 10);
    if (strcmp(words[1], "busy") == 0)
        return sleep_among_busy_threads();
    if (strcmp(words[1], "contend") == 0) {
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET((size_t)sched_getcpu(), &one);
        sched_setaffinity(0, sizeof one, &one);
    }
    pthread_create(&thread, NULL, rounds ? serve : compute, NULL);
    if (!rounds)
        compute(NULL);
    return pthread_join(thread, NULL);
}
