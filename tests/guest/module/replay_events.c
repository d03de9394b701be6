/* The PMU as perf sees it, and the ways in which each kind of hardware fills a ring. */
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "replay.h"

enum {
    SINK_BYTES = 1 << 20
};

struct ring {
    void **pages;
    size_t size;
    bool overwrite;
    struct cpumask announced;
};

/* Touched only from its CPU, with interrupts off. */
struct tracer {
    struct perf_event *event;
    struct perf_output_handle handle;
    struct ring *ring; /* NULL between runs */
    size_t written;
};

static DEFINE_PER_CPU(struct tracer, tracers);

/* An ETR's own buffer. It goes to the ring of the last CPU to stop. */
static DEFINE_RAW_SPINLOCK(sink_lock);
static u8 *sink;
static size_t sink_filled;
static unsigned int sink_users;

static void *create_ring(struct perf_event *event, void **pages, int page_count, bool overwrite)
{
    u32 wanted = (u32)event->attr.config2;
    bool reachable = hardware == HARDWARE_PT || !wanted || wanted == SINK_HASH;
    struct ring *ring = reachable ? kmalloc(sizeof *ring, GFP_KERNEL) : NULL;

    if (ring)
        *ring = (struct ring){.pages = pages, .size = page_count * PAGE_SIZE, .overwrite = overwrite};
    return ring;
}

static void destroy_ring(void *ring)
{
    kfree(ring);
}

static void put(struct tracer *tracer, const u8 *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        size_t offset = (tracer->handle.head + tracer->written++) % tracer->ring->size;
        ((u8 *)tracer->ring->pages[offset / PAGE_SIZE])[offset % PAGE_SIZE] = bytes[i];
    }
}

static size_t room(const struct tracer *tracer)
{
    return tracer->ring->overwrite ? tracer->ring->size : tracer->handle.size - tracer->written;
}

static void empty_sink(struct tracer *tracer)
{
    raw_spin_lock(&sink_lock);
    if (--sink_users == 0) {
        size_t size = min(sink_filled, round_down(room(tracer), 16));

        put(tracer, sink + sink_filled - size, size);
        if (size < sink_filled && !tracer->ring->overwrite)
            perf_aux_output_flag(&tracer->handle, PERF_AUX_FLAG_TRUNCATED);
        sink_filled = 0;
    }
    raw_spin_unlock(&sink_lock);
}

static bool begin_run(struct tracer *tracer, struct perf_event *event)
{
    tracer->written = 0;
    tracer->ring = perf_aux_output_begin(&tracer->handle, event);
    if (!tracer->ring)
        return false;
    if (hardware == HARDWARE_TRBE)
        perf_aux_output_flag(&tracer->handle, PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW);
    if (hardware == HARDWARE_ETR) {
        raw_spin_lock(&sink_lock);
        sink_users++;
        raw_spin_unlock(&sink_lock);
    }
    if (hardware != HARDWARE_PT && !cpumask_test_and_set_cpu(smp_processor_id(), &tracer->ring->announced))
        announce_trace_id(event);
    return true;
}

/* When it overwrites, CoreSight's head counts up. PT's is an offset, and its runs claim the whole ring. */
static void end_run(struct tracer *tracer)
{
    struct ring *ring = tracer->ring;

    if (!ring)
        return;
    if (hardware == HARDWARE_ETR)
        empty_sink(tracer);
    if (ring->overwrite)
        tracer->handle.head += tracer->written;
    if (ring->overwrite && hardware == HARDWARE_PT) {
        tracer->handle.head %= ring->size;
        tracer->written = ring->size;
    }
    tracer->ring = NULL;
    perf_aux_output_end(&tracer->handle, tracer->written);
}

static bool emit_to_sink(const u8 *trace, size_t size, u8 *scratch)
{
    size_t framed = trace_framed_size(size);

    trace_frame(trace, size, trace_id_of(smp_processor_id()), scratch);
    raw_spin_lock(&sink_lock);
    bool fits = sink_filled + framed <= SINK_BYTES;
    if (fits) {
        memcpy(sink + sink_filled, scratch, framed);
        sink_filled += framed;
    }
    raw_spin_unlock(&sink_lock);
    return fits;
}

bool replay_emit(u8 *trace, size_t size, u8 *scratch)
{
    struct tracer *tracer = this_cpu_ptr(&tracers);

    if (!tracer->ring)
        return false;
    trace_stamp(trace, size, tracer->event->attr.config);
    if (hardware == HARDWARE_ETR)
        return emit_to_sink(trace, size, scratch);
    if (size > room(tracer)) {
        perf_aux_output_flag(&tracer->handle, PERF_AUX_FLAG_TRUNCATED);
        end_run(tracer);
        return false;
    }
    put(tracer, trace, size);
    if (!tracer->ring->overwrite && tracer->handle.head + tracer->written >= tracer->handle.wakeup) {
        end_run(tracer);
        begin_run(tracer, tracer->event);
    }
    return true;
}

static int accept(struct perf_event *event)
{
    if (event->attr.type != event->pmu->type)
        return -ENOENT;
    return hardware == HARDWARE_PT && (event->attr.config & BIT(1)) ? -EINVAL : 0; /* it lacks cyc */
}

static void start(struct perf_event *event, int flags)
{
    if ((event->hw.state & PERF_HES_STOPPED) && begin_run(this_cpu_ptr(&tracers), event))
        event->hw.state = 0;
}

static void stop(struct perf_event *event, int flags)
{
    end_run(this_cpu_ptr(&tracers));
    event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

static int add(struct perf_event *event, int flags)
{
    if (this_cpu_read(tracers.event))
        return -EBUSY;
    event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
    if (hardware == HARDWARE_PT) /* so that only its first start is reported */
        event->attach_state |= PERF_ATTACH_ITRACE;
    if (flags & PERF_EF_START)
        start(event, PERF_EF_RELOAD);
    this_cpu_write(tracers.event, event);
    return 0;
}

static void del(struct perf_event *event, int flags)
{
    stop(event, PERF_EF_UPDATE);
    this_cpu_write(tracers.event, NULL);
}

static void read_nothing(struct perf_event *event)
{
}

struct pmu replay_pmu = {
    .event_init = accept,
    .add = add,
    .del = del,
    .start = start,
    .stop = stop,
    .read = read_nothing,
    .setup_aux = create_ring,
    .free_aux = destroy_ring,
    .capabilities = PERF_PMU_CAP_ITRACE | PERF_PMU_CAP_EXCLUSIVE,
    .task_ctx_nr = perf_sw_context,
    .module = THIS_MODULE,
};

int replay_register(void)
{
    sink = vmalloc(SINK_BYTES);
    replay_pmu.attr_groups = replay_groups();
    int error =
        sink ? perf_pmu_register(&replay_pmu, hardware == HARDWARE_PT ? "intel_pt" : "cs_etm", -1) : -ENOMEM;
    if (error)
        vfree(sink);
    return error;
}

void replay_unregister(void)
{
    perf_pmu_unregister(&replay_pmu);
    vfree(sink);
}
