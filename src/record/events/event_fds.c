#include "record/events/event_fds.h"

#include "decode/base/bytes.h"
#include "decode/base/search.h"
#include "record/events/targets.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel counts its ids up from 1. */
#define FIRST_RESERVED_ID (UINT64_C(1) << 62)

static bool refuse(struct refusal *refusal, enum refusal_step step)
{
    refusal->step = step;
    refusal->code = errno;
    return false;
}

static bool map_ring(const struct plan *plan, struct event_ring *ring, int fd, bool traces,
                     struct refusal *refusal)
{
    uint64_t page = plan->host->page_bytes;
    uint8_t *start = mmap(NULL, page + plan->data_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (start == MAP_FAILED)
        return refuse(refusal, REFUSED_MAP);
    ring->fd = fd;
    ring->control = (struct perf_event_mmap_page *)start;
    ring->data = start + page;
    ring->data_bytes = plan->data_bytes;
    if (!traces)
        return true;
    ring->control->aux_offset = page + plan->data_bytes;
    ring->control->aux_size = plan->aux_bytes;
    /* Mapping it read-only is what tells the kernel to overwrite. */
    start = mmap(NULL, plan->aux_bytes, PROT_READ | (plan->request->flight ? 0 : PROT_WRITE), MAP_SHARED, fd,
                 (off_t)ring->control->aux_offset);
    if (start == MAP_FAILED)
        return refuse(refusal, REFUSED_MAP);
    ring->aux = start;
    ring->aux_bytes = plan->aux_bytes;
    return true;
}

static bool samples_here(const struct plan *plan, const struct planned_event *event, int cpu, int tid)
{
    const struct request *request = plan->request;
    bool on_cpu = cpu < 0 || ((!request->cpus.ids.count || id_list_has(&request->cpus, cpu)) &&
                              (!event->pmu || id_list_has(&event->pmu->cpus, cpu)));
    return on_cpu && (!request->tids.ids.count || id_list_has(&request->tids, tid));
}

static int open_event(const struct events *events, const struct event_fd *event_fd, struct refusal *refusal)
{
    const struct planned_event *event = &events->plan->events.at[event_fd->event];
    const struct event_fd *before = event_fd > events->event_fds.at ? event_fd - 1 : NULL;
    union wide_attr wide = event->wide;
    wide.attr.context_switch &=
        event->off_cpu || (before && events_fd_samples(events, before) && before->cpu == event_fd->cpu &&
                           before->tid == event_fd->tid);
    /* Tasks are tracked outside the group too: one may map its code first, and then move in. */
    bool in_cgroup = events->cgroup && (!event->tracks || event->off_cpu);
    *refusal = (struct refusal){.cpu_wide = event_fd->tid == -1,
                                .kernel = !wide.attr.exclude_kernel,
                                .cgroup = in_cgroup,
                                .trace = event->pmu ? event->pmu->kind : AUX_NONE,
                                .cpu = event_fd->cpu,
                                .tid = event_fd->tid};
    int fd = (int)syscall(SYS_perf_event_open, &wide, in_cgroup ? events->cgroup_fd : event_fd->tid,
                          event_fd->cpu, -1, PERF_FLAG_FD_CLOEXEC | (in_cgroup ? PERF_FLAG_PID_CGROUP : 0));
    if (fd < 0)
        refuse(refusal, REFUSED_OPEN);
    return fd;
}

static bool join_ring(struct events *events, const struct event_fd *event_fd, struct refusal *refusal)
{
    struct event_ring *ring = &events->rings.at[event_fd->ring];
    if (!ring->control)
        return map_ring(events->plan, ring, event_fd->fd, events->plan->events.at[event_fd->event].pmu,
                        refusal);
    return ioctl(event_fd->fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) == 0 || refuse(refusal, REFUSED_JOIN);
}

/* Starts a new ring, or else joins the last. A CPU-wide event on an offline CPU only gets its place. */
static bool open_event_fd(struct events *events, size_t index, int cpu, int tid, bool new_ring,
                          struct refusal *refusal)
{
    size_t place = events->event_fds.count;
    VEC_PUSH(
        events->event_fds,
        (struct event_fd){.fd = -1, .event = index, .id = FIRST_RESERVED_ID + place, .cpu = cpu, .tid = tid});
    struct event_fd *event_fd = &events->event_fds.at[place];
    bool opens = tid != -1 || id_list_has(&events->plan->host->online, cpu);
    if (opens && (event_fd->fd = open_event(events, event_fd, refusal)) < 0) {
        events->event_fds.count--;
        return false;
    }
    if (new_ring)
        VEC_PUSH(events->rings,
                 (struct event_ring){.cpu = cpu, .tid = tid, .fd = -1, .first_event_fd = place});
    event_fd->ring = events->rings.count - 1;
    VEC_LAST(events->rings).event_fd_count++;
    if (opens)
        ioctl(event_fd->fd, PERF_EVENT_IOC_ID, &event_fd->id);
    return !opens || join_ring(events, event_fd, refusal);
}

/* A CPU has one ring for all its threads. A thread has one for each PMU, since the kernel joins no two.
 * Tasks and maps are tracked on every CPU and in every thread of the process, sampled or not. */
static bool open_place(struct events *events, int cpu, int tid, size_t first_ring, bool apart,
                       struct refusal *refusal)
{
    const struct plan *plan = events->plan;
    for (size_t index = 0; index < plan->events.count; index++) {
        bool tracks = plan->events.at[index].tracks;
        if (plan->events.at[index].own_ring != apart)
            continue;
        if (!tracks && !samples_here(plan, &plan->events.at[index], cpu, tid))
            continue;
        if (plan->events.at[index].off_cpu && !samples_here(plan, &plan->events.at[index], -1, tid))
            continue; /* a thread may come back on any CPU */
        if (!open_event_fd(events, index, cpu, tid, events->rings.count == first_ring || (cpu < 0 && !tracks),
                           refusal))
            return refusal->code == ESRCH &&
                   events->threads.ids.count > 1; /* one of several has just ended */
    }
    return true;
}

static bool open_rings(struct events *events, bool apart, struct refusal *refusal)
{
    bool ok = true;
    if (events->plan->request->per_thread) {
        VEC_EACH (tid, events->threads.ids)
            ok = ok && open_place(events, -1, *tid, events->rings.count, apart, refusal);
        return ok;
    }
    /* The header describes the tracer of each CPU, which it cannot do for one that is offline. */
    const struct plan *plan = events->plan;
    bool describes_cpus = plan->traces && plan->traces != AUX_ARM_SPE;
    const struct id_list *cpus = describes_cpus ? &plan->host->online : &plan->host->present;
    VEC_EACH (cpu, cpus->ids) {
        size_t first_ring = events->rings.count;
        VEC_EACH (tid, events->threads.ids)
            ok = ok && open_place(events, *cpu, *tid, first_ring, apart, refusal);
    }
    return ok;
}

static bool open_all(struct events *events, struct refusal *refusal)
{
    return open_rings(events, false, refusal) && open_rings(events, true, refusal);
}

static bool check_coverage(const struct events *events, struct error *error)
{
    const struct plan *plan = events->plan;
    VEC_EACH (cpu, plan->request->cpus.ids)
        if (!id_list_has(&plan->host->online, *cpu))
            return FAIL(error, "there is no CPU %d online", *cpu);
    VEC_EACH (event_fd, events->event_fds)
        if (plan->traces ? plan->events.at[event_fd->event].pmu != NULL : events_fd_samples(events, event_fd))
            return true;
    if (!events->event_fds.count)
        return FAIL(error, "the threads have ended");
    return FAIL(error, "none of those CPUs has %s; 'spescope doctor' lists those that do",
                plan->traces == AUX_ARM_SPE ? "SPE" : "a tracer");
}

static struct clock read_clock(const volatile struct perf_event_mmap_page *page)
{
    struct clock clock;
    uint32_t sequence;
    do {
        sequence = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
        bool is_short = page->cap_user_time_short;
        clock = (struct clock){.known = page->cap_user_time_zero,
                               .shift = page->time_shift,
                               .mult = page->time_mult,
                               .zero = page->time_zero,
                               .cycles = is_short ? page->time_cycles : 0,
                               .mask = is_short ? page->time_mask : UINT64_MAX};
        /* An acquiring load would not keep the reads above from passing it. */
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
    } while ((sequence & 1) || __atomic_load_n(&page->lock, __ATOMIC_RELAXED) != sequence);
    return clock;
}

static struct clock first_clock(const struct events *events)
{
    VEC_EACH (ring, events->rings)
        if (ring->control)
            return read_clock(ring->control);
    return (struct clock){0};
}

static void unmap_ring(const struct events *events, struct event_ring *ring)
{
    if (ring->aux)
        munmap((void *)ring->aux, ring->aux_bytes);
    if (ring->control)
        munmap(ring->control, events->plan->host->page_bytes + ring->data_bytes);
    ring->aux = NULL;
    ring->control = NULL;
    ring->fd = -1;
}

static void close_event_fds(struct events *events)
{
    VEC_EACH (ring, events->rings) {
        if (ring->control && ring->fd != events->event_fds.at[ring->first_event_fd].fd)
            close(ring->fd);
        unmap_ring(events, ring);
        VEC_FREE(ring->aliases);
    }
    VEC_EACH (event_fd, events->event_fds)
        if (event_fd->fd >= 0)
            close(event_fd->fd);
    VEC_FREE(events->rings);
    VEC_FREE(events->event_fds);
    VEC_FREE(events->threads.ids);
}

/* Each refusal makes us start again. One thread needs the same rings as all of them, and far fewer events. */
static void fit_rings(struct events *events, struct plan *plan, int launched)
{
    bool again = plan->request->pids.ids.count && !plan->request->per_thread;
    while (again && targets_list(plan->request, launched, &events->threads, &(struct error){0})) {
        struct refusal refusal;
        events->threads.ids.count = 1;
        again = !open_all(events, &refusal);
        close_event_fds(events);
        again = again && plan_fallback(plan, &refusal);
    }
    VEC_FREE(events->threads.ids);
}

bool events_open(struct events *events, struct plan *plan, int launched, struct error *error)
{
    enum {
        ATTACH_ATTEMPTS = 5
    };
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    *events = (struct events){.plan = plan};
    if (plan->request->cgroup &&
        (events->cgroup_fd =
             cgroup_fs_open(&plan->host->cgroups, plan->request->cgroup, &events->cgroup, error)) < 0)
        return false;
    fit_rings(events, plan, launched);
    for (int attempts = 1; targets_list(plan->request, launched, &events->threads, error);) {
        struct refusal refusal;
        bool opened = open_all(events, &refusal);
        if (opened && (!targets_have_grown(plan->request, launched, &events->threads) ||
                       attempts++ == ATTACH_ATTEMPTS)) {
            events->clock = first_clock(events);
            return check_coverage(events, error);
        }
        close_event_fds(events);
        if (!opened && !plan_fallback(plan, &refusal)) {
            diagnose_refusal(plan->host, plan->events.at[0].name, &refusal, error);
            break;
        }
    }
    return false;
}

/* The ring stays, so that positions in it go on counting. */
static bool replace_event(struct events *events, struct event_fd *event_fd, struct refusal *refusal)
{
    struct event_ring *ring = &events->rings.at[event_fd->ring];
    int fd = open_event(events, event_fd, refusal);
    if (fd < 0)
        return false;
    if (event_fd->fd >= 0 && event_fd->fd != ring->fd)
        close(event_fd->fd);
    event_fd->fd = fd;
    struct id_alias alias = {.files = event_fd->id};
    ioctl(fd, PERF_EVENT_IOC_ID, &alias.kernels);
    VEC_PUSH(ring->aliases, alias);
    bool was_mapped = ring->control, ok = join_ring(events, event_fd, refusal);
    if (!ok && !was_mapped)
        unmap_ring(events, ring);
    return ok;
}

bool events_reopen(struct events *events, size_t index, struct error *error)
{
    const struct event_ring *ring = &events->rings.at[index];
    struct event_fd *first = events->event_fds.at + ring->first_event_fd;
    struct refusal refusal;
    for (size_t i = 0; i < ring->event_fd_count; i++)
        if (!replace_event(events, first + i, &refusal))
            return FAIL(error, "CPU %d came online, and could not be recorded: %s", ring->cpu,
                        strerror(refusal.code));
    for (size_t i = ring->event_fd_count; i--;) /* the trackers first */
        event_fd_enable(first + i);
    return true;
}

void events_close(struct events *events)
{
    close_event_fds(events);
    if (events->cgroup)
        close(events->cgroup_fd);
    free(events->cgroup);
    events->cgroup = NULL;
}

bool events_cgroup_is_gone(const struct events *events)
{
    return events->cgroup && faccessat(events->cgroup_fd, "cgroup.procs", F_OK, 0) != 0 && errno == ENOENT;
}

void event_fd_enable(const struct event_fd *event_fd)
{
    ioctl(event_fd->fd, PERF_EVENT_IOC_ENABLE, 0);
}

void event_fd_disable(const struct event_fd *event_fd)
{
    ioctl(event_fd->fd, PERF_EVENT_IOC_DISABLE, 0);
}

static void control(const struct events *events, size_t first, size_t count, bool tracking,
                    void (*act)(const struct event_fd *))
{
    for (const struct event_fd *event_fd = events->event_fds.at + first; count--; event_fd++)
        if (events_fd_samples(events, event_fd) != tracking)
            act(event_fd);
}

void events_enable_tracking(const struct events *events)
{
    control(events, 0, events->event_fds.count, true, event_fd_enable);
}

void events_enable(const struct events *events, const struct event_ring *ring)
{
    control(events, ring->first_event_fd, ring->event_fd_count, false, event_fd_enable);
}

void events_disable(const struct events *events, const struct event_ring *ring)
{
    control(events, ring->first_event_fd, ring->event_fd_count, false, event_fd_disable);
}

const struct event_fd *events_find(const struct events *events, size_t ring, uint64_t id)
{
    const struct event_fd *first = events->event_fds.at + events->rings.at[ring].first_event_fd;
    size_t after = UPPER_BOUND(first, events->rings.at[ring].event_fd_count, id, id);
    return after && first[after - 1].id == id ? &first[after - 1] : NULL;
}

/* The id is the first word of a sample, and the last of any other record. */
static void restore_ids(const struct event_ring *ring, uint8_t *records, size_t bytes)
{
    for (size_t at = 0, size; at < bytes; at += size) {
        size = bytes_u16(records + at + 6);
        uint8_t *id = records + at + (bytes_u32(records + at) == PERF_RECORD_SAMPLE ? 8 : size - 8);
        VEC_EACH (alias, ring->aliases)
            if (bytes_u64(id) == alias->kernels)
                memcpy(id, &alias->files, sizeof alias->files);
    }
}

void event_ring_drain(const struct event_ring *ring, struct buffer *out)
{
    if (!ring->control)
        return;
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE),
             tail = ring->control->data_tail;
    uint64_t start = tail % ring->data_bytes, first = MIN(head - tail, ring->data_bytes - start);
    buffer_add(out, ring->data + start, first);
    buffer_add(out, ring->data, head - tail - first);
    __atomic_store_n(&ring->control->data_tail, head, __ATOMIC_SEQ_CST);
    if (ring->aliases.count && head != tail)
        restore_ids(ring, (uint8_t *)out->at + out->count - (head - tail), head - tail);
}

uint64_t event_ring_aux_head(const struct event_ring *ring)
{
    return __atomic_load_n(&ring->control->aux_head, __ATOMIC_SEQ_CST);
}

void event_ring_free_aux(const struct event_ring *ring, uint64_t up_to)
{
    __atomic_store_n(&ring->control->aux_tail, up_to, __ATOMIC_SEQ_CST);
}
