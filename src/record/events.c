#include "record/events.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool refuse(struct refusal *refusal, int step)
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

/* Starts a new ring, or else joins the last. */
static bool open_tap(struct events *events, size_t index, int cpu, int tid, bool new_ring,
                     struct refusal *refusal)
{
    const struct planned_event *event = &events->plan->events.at[index];
    union wide_attr wide = event->wide;
    bool follows_sampler = events->taps.count && VEC_LAST(events->taps).event != index &&
                           VEC_LAST(events->taps).cpu == cpu && VEC_LAST(events->taps).tid == tid;
    wide.attr.context_switch &= follows_sampler;
    *refusal = (struct refusal){.cpu_wide = tid == -1,
                                .kernel = !wide.attr.exclude_kernel,
                                .trace = event->pmu,
                                .cpu = cpu,
                                .tid = tid};
    struct tap tap = {.event = index, .cpu = cpu, .tid = tid};
    tap.fd = (int)syscall(SYS_perf_event_open, &wide, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (tap.fd < 0)
        return refuse(refusal, REFUSED_OPEN);
    ioctl(tap.fd, PERF_EVENT_IOC_ID, &tap.id);
    if (new_ring)
        VEC_PUSH(events->rings, (struct event_ring){.cpu = cpu, .tid = tid, .first_tap = events->taps.count});
    tap.ring = events->rings.count - 1;
    VEC_PUSH(events->taps, tap);
    struct event_ring *ring = &VEC_LAST(events->rings);
    ring->tap_count++;
    if (new_ring)
        return map_ring(events->plan, ring, tap.fd, event->pmu, refusal);
    return ioctl(tap.fd, PERF_EVENT_IOC_SET_OUTPUT, events->taps.at[ring->first_tap].fd) == 0 ||
           refuse(refusal, REFUSED_JOIN);
}

/* A CPU has one ring for all its threads. A thread has one for each PMU, since the kernel joins no two.
 * Tasks and maps are tracked on every CPU and in every thread of the process, sampled or not. */
static bool open_place(struct events *events, int cpu, int tid, size_t first_ring, struct refusal *refusal)
{
    const struct plan *plan = events->plan;
    for (size_t index = 0; index < plan->events.count; index++) {
        bool tracks = index + 1 == plan->events.count;
        if (!tracks && !samples_here(plan, &plan->events.at[index], cpu, tid))
            continue;
        if (!open_tap(events, index, cpu, tid, events->rings.count == first_ring || (cpu < 0 && !tracks),
                      refusal))
            return refusal->code == ESRCH &&
                   events->threads.ids.count > 1; /* one of several has just ended */
    }
    return true;
}

static bool open_all(struct events *events, struct refusal *refusal)
{
    bool ok = true;
    if (events->plan->request->per_thread) {
        VEC_EACH (tid, events->threads.ids)
            ok = ok && open_place(events, -1, *tid, events->rings.count, refusal);
        return ok;
    }
    VEC_EACH (cpu, events->plan->host->online.ids) {
        size_t first_ring = events->rings.count;
        VEC_EACH (tid, events->threads.ids)
            ok = ok && open_place(events, *cpu, *tid, first_ring, refusal);
    }
    return ok;
}

/* The folder of any thread lists all those of its process. */
static bool add_family(struct id_list *threads, int id, const char *kind, struct error *error)
{
    struct id_list family = {0};
    char *folder = alloc_format("/proc/%d/task", id);
    host_list_numbers(folder, &family);
    free(folder);
    VEC_EACH (tid, family.ids)
        if (!id_list_has(threads, *tid))
            VEC_PUSH(threads->ids, *tid);
    bool found = family.ids.count;
    VEC_FREE(family.ids);
    return found || FAIL(error, "there is no %s %d", kind, id);
}

/* Those to be sampled come first, since a CPU's ring belongs to the first event that is opened on it. */
static bool list_threads(const struct request *request, int launched, struct id_list *threads,
                         struct error *error)
{
    bool ok = true;
    *threads = (struct id_list){0};
    VEC_EACH (tid, request->tids.ids)
        VEC_PUSH(threads->ids, *tid);
    VEC_EACH (tid, request->tids.ids)
        ok = ok && add_family(threads, *tid, "thread", error);
    VEC_EACH (pid, request->pids.ids)
        ok = ok && add_family(threads, *pid, "process", error);
    if (!threads->ids.count)
        VEC_PUSH(threads->ids, request_is_cpu_wide(request) ? -1 : launched);
    return ok;
}

/* A thread born while we attach may or may not have inherited our events; there is no telling. */
static bool has_newcomers(const struct events *events, int launched)
{
    struct id_list now;
    struct error gone;
    bool found = false;
    list_threads(events->plan->request, launched, &now, &gone);
    VEC_EACH (tid, now.ids)
        found |= !id_list_has(&events->threads, *tid);
    VEC_FREE(now.ids);
    return found;
}

static bool check_coverage(const struct events *events, struct error *error)
{
    const struct plan *plan = events->plan;
    VEC_EACH (cpu, plan->request->cpus.ids)
        if (!id_list_has(&plan->host->online, *cpu))
            return FAIL(error, "there is no CPU %d online", *cpu);
    VEC_EACH (tap, events->taps)
        if (tap->event + 1 < plan->events.count)
            return true;
    return FAIL(error, events->taps.count
                           ? "none of those CPUs has SPE; 'spescope doctor' lists those that do"
                           : "the threads have ended");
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
    for (int attempts = 1; list_threads(plan->request, launched, &events->threads, error);) {
        struct refusal refusal;
        bool opened = open_all(events, &refusal);
        if (opened && (!has_newcomers(events, launched) || attempts++ == ATTACH_ATTEMPTS))
            return check_coverage(events, error);
        events_close(events);
        if (!opened && !plan_retreat(plan, &refusal)) {
            diagnose_refusal(plan->host, plan->events.at[0].name, &refusal, error);
            break;
        }
    }
    return false;
}

void events_close(struct events *events)
{
    VEC_EACH (ring, events->rings) {
        if (ring->aux)
            munmap((void *)ring->aux, ring->aux_bytes);
        if (ring->control)
            munmap(ring->control, events->plan->host->page_bytes + ring->data_bytes);
    }
    VEC_EACH (tap, events->taps)
        close(tap->fd);
    VEC_FREE(events->rings);
    VEC_FREE(events->taps);
    VEC_FREE(events->threads.ids);
}

static void control(const struct events *events, size_t first, size_t count, bool tracking,
                    unsigned long command)
{
    for (const struct tap *tap = events->taps.at + first; count--; tap++)
        if ((tap->event + 1 == events->plan->events.count) == tracking)
            ioctl(tap->fd, command, 0);
}

void events_enable_tracking(const struct events *events)
{
    control(events, 0, events->taps.count, true, PERF_EVENT_IOC_ENABLE);
}

void events_enable(const struct events *events, const struct event_ring *ring)
{
    control(events, ring->first_tap, ring->tap_count, false, PERF_EVENT_IOC_ENABLE);
}

void events_disable(const struct events *events, const struct event_ring *ring)
{
    control(events, ring->first_tap, ring->tap_count, false, PERF_EVENT_IOC_DISABLE);
}

void event_ring_drain(const struct event_ring *ring, struct buffer *out)
{
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE),
             tail = ring->control->data_tail;
    uint64_t start = tail % ring->data_bytes, first = MIN(head - tail, ring->data_bytes - start);
    buffer_add(out, ring->data + start, first);
    buffer_add(out, ring->data, head - tail - first);
    __atomic_store_n(&ring->control->data_tail, head, __ATOMIC_SEQ_CST);
}

uint64_t event_ring_aux_head(const struct event_ring *ring)
{
    return __atomic_load_n(&ring->control->aux_head, __ATOMIC_ACQUIRE);
}

void event_ring_free_aux(const struct event_ring *ring, uint64_t up_to)
{
    __atomic_store_n(&ring->control->aux_tail, up_to, __ATOMIC_SEQ_CST);
}
