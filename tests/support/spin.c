/* A workload to record: spin SECONDS [THREADS [PAGES]]. Its threads start half-way through, and each spends
 * its time in main or worker, then outer, inner and hot_loop. PAGES are touched first, to make that many
 * faults. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline))

static volatile unsigned long sink;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

SEPARATE void hot_loop(double until);
SEPARATE void inner(double until);
SEPARATE void outer(double until);
SEPARATE void touch_pages(size_t pages);

void hot_loop(double until)
{
    while (now() < until)
        for (int i = 0; i < 200000; i++)
            sink++;
}

void inner(double until)
{
    hot_loop(until);
    sink++;
}

void outer(double until)
{
    inner(until);
    sink++;
}

void touch_pages(size_t pages)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    volatile char *area = mmap(NULL, pages * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)area, pages * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < pages; i++)
        area[i * page] = 1;
    printf("%p\n", (void *)area);
}

static void *worker(void *until)
{
    prctl(PR_SET_NAME, "worker");
    outer(*(const double *)until);
    return NULL;
}

int main(int argc, char **argv)
{
    double seconds = argc > 1 ? strtod(argv[1], NULL) : 1, until = now() + seconds;
    long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0, started = 0;
    pthread_t threads[8];
    if (argc > 3)
        touch_pages(strtoul(argv[3], NULL, 10));
    outer(until - seconds / 2);
    while (started < count && started < 8 && pthread_create(&threads[started], NULL, worker, &until) == 0)
        started++;
    outer(until);
    while (started)
        pthread_join(threads[--started], NULL);
    return 0;
}
