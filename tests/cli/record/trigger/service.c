/* A service whose workers answer quick requests, and now and then a slow one that computes and then sleeps.
 * usage: service SLOW_REQUESTS. For each it prints the thread, and the nanoseconds that the sleep took. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

enum {
    WORKERS = 3,
    QUICK_BETWEEN = 300,
};

static _Thread_local volatile uint64_t sink;
static _Atomic int slow_left, answered;

static uint64_t now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

KEPT static void look_up(void)
{
    for (int i = 0; i < 100000; i++)
        sink += 1;
}

KEPT static void rehash(void)
{
    for (uint64_t end = now(CLOCK_THREAD_CPUTIME_ID) + 30000000; now(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (int i = 0; i < 100000; i++)
            sink += 3;
}

KEPT static uint64_t wait_for_disk(void)
{
    uint64_t start = now(CLOCK_MONOTONIC);
    clock_nanosleep(CLOCK_MONOTONIC, 0, &(struct timespec){.tv_nsec = 80000000}, NULL);
    return now(CLOCK_MONOTONIC) - start;
}

KEPT static uint64_t grow_table(void)
{
    rehash();
    return wait_for_disk() + (sink & 0);
}

KEPT void report_slow(uint64_t slept)
{
    printf("%d %llu\n", gettid(), (unsigned long long)slept);
}

static void *work(void *is_first)
{
    for (int request = 1; slow_left > 0; request++) {
        usleep(1000);
        look_up();
        if (is_first && request % QUICK_BETWEEN == 0) {
            report_slow(grow_table());
            slow_left--;
        }
        answered++;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t workers[WORKERS];
    slow_left = argc > 1 ? atoi(argv[1]) : 1;
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&workers[i], NULL, work, i ? NULL : workers);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    return 0;
}
