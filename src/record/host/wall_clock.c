#include "record/host/wall_clock.h"

#include "decode/base/bytes.h"
#include "record/host/host.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum {
    ATTEMPTS = 8
};

static uint64_t time_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Giving the thread its name again makes the kernel write a record, which ends in its time. The attempt that
 * took least long pins that down best. */
static bool compare_clocks(const struct perf_event_mmap_page *control, const uint8_t *data,
                           struct wall_clock_moment *moment)
{
    char name[16] = "";
    uint64_t shortest = UINT64_MAX, head = 0;
    prctl(PR_GET_NAME, name);
    for (int i = 0; i < ATTEMPTS; i++) {
        uint64_t day = time_on(CLOCK_REALTIME), before = time_on(CLOCK_MONOTONIC);
        prctl(PR_SET_NAME, name);
        uint64_t taken = time_on(CLOCK_MONOTONIC) - before, old_head = head;
        head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
        if (head > old_head && taken < shortest) {
            shortest = taken;
            *moment =
                (struct wall_clock_moment){day + taken / 2, bytes_u64(data + head - 8), before + taken / 2};
        }
    }
    return shortest != UINT64_MAX;
}

bool wall_clock_measure(struct wall_clock_moment *moment)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    int fd = host_open_dummy(
        (struct perf_event_attr){.sample_type = PERF_SAMPLE_TIME, .comm = true, .sample_id_all = true});
    if (fd < 0)
        return false;
    uint8_t *ring = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    bool ok = ring != MAP_FAILED && compare_clocks((const void *)ring, ring + page, moment);
    if (ring != MAP_FAILED)
        munmap(ring, 2 * page);
    close(fd);
    return ok;
}
