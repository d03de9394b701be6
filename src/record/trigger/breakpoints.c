#include "record/trigger/breakpoints.h"

#include "record/events/targets.h"
#include "record/synth/process.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    RING_BYTES = 32 << 10,
    ATTACH_ATTEMPTS = 5,
#if defined(__aarch64__)
    INSTRUCTION_BYTES = HW_BREAKPOINT_LEN_4,
#else
    INSTRUCTION_BYTES = sizeof(long), /* x86 accepts no other */
#endif
};

/* Records have the layout that record_builder_read knows, and each wakes the reader. */
static struct perf_event_attr dummy_attr(void)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .size = PERF_ATTR_SIZE_VER7,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_period = 1,
        .sample_type =
            PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
        .exclude_kernel = true,
        .exclude_hv = true,
        .sample_id_all = true,
        .watermark = true,
        .wakeup_watermark = 1,
    };
}

/* With the kernel's own overflow handler, arm64 steps over the instruction, as x86 does by itself. */
static struct perf_event_attr breakpoint_attr(uint64_t address)
{
    struct perf_event_attr attr = dummy_attr();
    attr.type = PERF_TYPE_BREAKPOINT;
    attr.config = 0;
    attr.bp_type = HW_BREAKPOINT_X;
    attr.bp_addr = address;
    attr.bp_len = INSTRUCTION_BYTES;
    attr.remove_on_exec = true;
    attr.disabled = true;
    return attr;
}

static int open_event(struct perf_event_attr attr, int tid, int cpu)
{
    return (int)syscall(SYS_perf_event_open, &attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static void close_all(struct id_list *fds)
{
    VEC_EACH (fd, fds->ids)
        close(*fd);
    VEC_FREE(fds->ids);
}

static bool refuse(struct error *error)
{
    if (errno == ENOSPC)
        return FAIL(error, "no hardware breakpoint is free; a debugger or another trigger may hold them");
    if (errno == EMFILE)
        return FAIL(
            error,
            "too many open files: a trigger needs two more for each thread and CPU; raise 'ulimit -n'");
    if (errno == EACCES || errno == EPERM)
        return FAIL(error, "a trigger needs the right to record its target; 'spescope doctor' says more");
    return FAIL_ERRNO(error, "cannot set a hardware breakpoint, which needs Linux 5.13 or later");
}

/* The ring belongs to an event on ourselves, so it outlasts any task of the target. */
static bool add_ring(struct breakpoints *breakpoints, int cpu, struct error *error)
{
    uint64_t page = breakpoints->page_bytes, bytes = MAX(page, RING_BYTES);
    int fd = open_event(dummy_attr(), 0, cpu);
    if (fd < 0)
        return refuse(error);
    uint8_t *start = mmap(NULL, page + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (start == MAP_FAILED) {
        error_format_errno(error, "cannot map the trigger's rings, which count against 'ulimit -l'");
        close(fd);
        return false;
    }
    VEC_PUSH(breakpoints->rings, (struct event_ring){.cpu = cpu,
                                                     .fd = fd,
                                                     .control = (struct perf_event_mmap_page *)start,
                                                     .data = start + page,
                                                     .data_bytes = bytes});
    return true;
}

bool breakpoints_open(struct breakpoints *breakpoints, const struct host *host, const struct request *request,
                      struct error *error)
{
    *breakpoints = (struct breakpoints){.request = request, .page_bytes = host->page_bytes};
    int trial = open_event(breakpoint_attr((uintptr_t)breakpoints_open), 0, -1);
    if (trial < 0)
        return refuse(error);
    close(trial);
    VEC_EACH (cpu, host->present.ids)
        if (!add_ring(breakpoints, *cpu, error))
            return false;
    return true;
}

/* An inherited event can write only to the ring of one CPU. A thread may end at any moment. */
static bool attach(const struct breakpoints *breakpoints, struct perf_event_attr attr, int tid,
                   struct id_list *fds, struct error *error)
{
    VEC_EACH (ring, breakpoints->rings) {
        int fd = open_event(attr, tid, ring->cpu);
        if (fd < 0)
            return errno == ESRCH || refuse(error);
        VEC_PUSH(fds->ids, fd);
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0)
            return refuse(error);
    }
    return true;
}

bool breakpoints_track(struct breakpoints *breakpoints, int launched, struct error *error)
{
    struct perf_event_attr attr = dummy_attr();
    attr.inherit = attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = true;
    const struct request tasks = {.pids = breakpoints->request->pids, .tids = breakpoints->request->tids};
    struct id_list threads;
    bool ok = targets_list(&tasks, launched, &threads, error);
    VEC_EACH (tid, threads.ids)
        ok = ok && attach(breakpoints, attr, *tid, &breakpoints->trackers, error);
    VEC_FREE(threads.ids);
    return ok;
}

/* A thread born meanwhile may or may not have inherited the breakpoint, so then we start again. */
static bool attach_process(const struct breakpoints *breakpoints, struct breakpoint *breakpoint,
                           struct error *error)
{
    const struct id_list *only = &breakpoints->request->tids;
    const struct request process = {.pids.ids = {.at = &breakpoint->site.pid, .count = 1}};
    struct perf_event_attr attr = breakpoint_attr(breakpoint->site.address);
    attr.inherit = !only->ids.count;
    attr.disabled = breakpoints->disabled;
    bool ok = true, again = true;
    for (int attempt = 0; ok && again && attempt < ATTACH_ATTEMPTS; attempt++) {
        struct id_list threads;
        close_all(&breakpoint->fds);
        again = targets_list(&process, 0, &threads, &(struct error){0});
        VEC_EACH (tid, threads.ids)
            if (again && (attr.inherit || id_list_has(only, *tid)))
                ok = ok && attach(breakpoints, attr, *tid, &breakpoint->fds, error);
        again = again && attr.inherit && targets_have_grown(&process, 0, &threads);
        VEC_FREE(threads.ids);
    }
    return ok;
}

static bool is_mapped(const struct breakpoint_site *site)
{
    struct process_maps maps;
    bool found = false;
    for (process_maps_begin(&maps, site->pid); process_maps_next(&maps);) {
        const struct perf_mmap *map = &maps.map.mmap;
        found |= site->address - map->start < map->length && (uint32_t)map->inode == (uint32_t)site->inode;
    }
    return found;
}

/* A descriptor hangs up when neither its task nor any heir is left. */
static bool is_in_use(const struct breakpoint *breakpoint)
{
    VEC_EACH (fd, breakpoint->fds.ids) {
        struct pollfd state = {.fd = *fd};
        if (poll(&state, 1, 0) <= 0)
            return true;
    }
    return false;
}

static void remove_at(struct breakpoints *breakpoints, size_t index)
{
    close_all(&breakpoints->all.at[index].fds);
    breakpoints->all.at[index] = breakpoints->all.at[--breakpoints->all.count];
}

bool breakpoints_set(struct breakpoints *breakpoints, struct breakpoint_site site, struct error *error)
{
    for (size_t i = breakpoints->all.count; i--;) {
        const struct breakpoint *other = &breakpoints->all.at[i];
        bool is_same_code = other->site.pid == site.pid && other->site.inode == site.inode &&
                            other->site.offset == site.offset;
        if (is_same_code && other->site.address == site.address)
            return true;
        if (is_same_code || !is_in_use(other)) /* the first: a library that is loaded anew */
            remove_at(breakpoints, i);
    }
    struct breakpoint breakpoint = {.site = site};
    bool ok = attach_process(breakpoints, &breakpoint, error), mapped = is_mapped(&site);
    if (ok && mapped) /* checked last, since the process may have gone on to another program */
        VEC_PUSH(breakpoints->all, breakpoint);
    else
        close_all(&breakpoint.fds);
    return ok || !mapped;
}

/* Anonymous memory is no replacement: it is how a program moves its own text to huge pages. */
void breakpoints_unmap(struct breakpoints *breakpoints, const struct perf_mmap *map)
{
    for (size_t i = breakpoints->all.count; map->inode && i--;) {
        const struct breakpoint_site *site = &breakpoints->all.at[i].site;
        if (site->pid == map->task.pid && site->address - map->start < map->length &&
            site->inode != map->inode)
            remove_at(breakpoints, i);
    }
}

void breakpoints_forget(struct breakpoints *breakpoints, int pid)
{
    VEC_EACH (breakpoint, breakpoints->all)
        if (breakpoint->site.pid == pid)
            breakpoint->site.pid = 0;
}

bool breakpoints_are_in(const struct breakpoints *breakpoints, int pid)
{
    VEC_EACH (breakpoint, breakpoints->all)
        if (breakpoint->site.pid == pid)
            return true;
    return false;
}

void breakpoints_enable(struct breakpoints *breakpoints, bool enable)
{
    breakpoints->disabled = !enable;
    VEC_EACH (breakpoint, breakpoints->all)
        VEC_EACH (fd, breakpoint->fds.ids)
            ioctl(*fd, enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void breakpoints_close(struct breakpoints *breakpoints)
{
    VEC_EACH (breakpoint, breakpoints->all)
        close_all(&breakpoint->fds);
    VEC_FREE(breakpoints->all);
    close_all(&breakpoints->trackers);
    VEC_EACH (ring, breakpoints->rings) {
        munmap(ring->control, breakpoints->page_bytes + ring->data_bytes);
        close(ring->fd);
    }
    VEC_FREE(breakpoints->rings);
}
