/* Preloaded by scaling.py into a program that works on two threads. For each phase in which both exist, it
 * prints the CPU time, the longest that any one mutex was held in all, and the time in writes to files. At
 * exit it prints the whole CPU time. All are in nanoseconds. */
#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))
#define REAL(name)                                                                                           \
    static __typeof__(name) *real;                                                                           \
    real = real ? real : (__typeof__(name) *)dlsym(RTLD_NEXT, #name)

enum {
    LOCKS = 4096,
    HELPERS = 2, /* the first only waits for signals */
};

static struct lock {
    _Atomic(const void *) mutex;
    int64_t since, held;
} locks[LOCKS];
static _Atomic int64_t writing;
static atomic_int helpers;
static int64_t phase_start;

static bool is_parallel(void)
{
    return helpers >= HELPERS;
}

static int64_t now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static struct lock *find(const void *mutex)
{
    for (size_t at = (uintptr_t)mutex / 8 % LOCKS;; at = (at + 1) % LOCKS) {
        const void *found = locks[at].mutex;
        if (found == mutex ||
            (!found && (atomic_compare_exchange_strong(&locks[at].mutex, &found, mutex) || found == mutex)))
            return &locks[at];
    }
}

static int note_taken(const void *mutex, int failure)
{
    if (is_parallel() && !failure)
        find(mutex)->since = now(CLOCK_MONOTONIC);
    return failure;
}

EXPORT int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    REAL(pthread_mutex_lock);
    return note_taken(mutex, real(mutex));
}

EXPORT int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    REAL(pthread_mutex_trylock);
    return note_taken(mutex, real(mutex));
}

EXPORT int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    REAL(pthread_mutex_unlock);
    struct lock *lock = is_parallel() ? find(mutex) : NULL;
    if (lock && lock->since) {
        lock->held += now(CLOCK_MONOTONIC) - lock->since;
        lock->since = 0;
    }
    return real(mutex);
}

EXPORT ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
    REAL(pwrite64);
    int64_t start = now(CLOCK_MONOTONIC);
    ssize_t written = real(fd, buf, n, offset);
    writing += is_parallel() ? now(CLOCK_MONOTONIC) - start : 0;
    return written;
}

EXPORT int pthread_create(pthread_t *newthread, const pthread_attr_t *attr, void *(*start_routine)(void *),
                          void *arg)
{
    REAL(pthread_create);
    if (++helpers == HELPERS)
        phase_start = now(CLOCK_PROCESS_CPUTIME_ID);
    return real(newthread, attr, start_routine, arg);
}

static void end_phase(void)
{
    int64_t busiest = 0;
    for (const struct lock *lock = locks; lock < locks + LOCKS; lock++)
        busiest = lock->held > busiest ? lock->held : busiest;
    fprintf(stderr, "serial_time phase %" PRId64 " %" PRId64 " %" PRId64 "\n",
            now(CLOCK_PROCESS_CPUTIME_ID) - phase_start, busiest, writing);
    memset(locks, 0, sizeof locks);
    writing = 0;
}

EXPORT int pthread_join(pthread_t th, void **thread_return)
{
    REAL(pthread_join);
    int failure = real(th, thread_return);
    if (helpers-- == HELPERS)
        end_phase();
    return failure;
}

__attribute__((destructor)) static void end_program(void)
{
    fprintf(stderr, "serial_time all %" PRId64 "\n", now(CLOCK_PROCESS_CPUTIME_ID));
}
