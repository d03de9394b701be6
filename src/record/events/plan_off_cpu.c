/* The events that report each switch of a thread, and its stack as it leaves the CPU. */
#include "record/events/plan_parts.h"

#include "decode/model/sample.h"

enum {
    SHORT_STACK_BYTES = 1024,
    MOST_STACK_BYTES = 60000, /* the recorder adds to the record, which cannot pass 64 KiB */
};

/* A thread nearly always blocks in the C library. On x86-64 that has no frame pointers, so the chain would
 * skip the function that called it, or end there. A short copy of the stack gets past those frames. */
static void plan_off_cpu_stacks(const struct request *request, struct perf_event_attr *attr)
{
    struct request wanted = *request;
    wanted.stack_bytes = MIN(request->stack_bytes, MOST_STACK_BYTES);
    if (request->call_graph != CALL_GRAPH_DWARF) {
#if defined(__x86_64__)
        wanted.call_graph = CALL_GRAPH_DWARF;
        wanted.stack_bytes = SHORT_STACK_BYTES;
#else
        wanted.call_graph = CALL_GRAPH_FRAME_POINTERS;
#endif
    }
    plan_stacks(&wanted, attr);
    attr->exclude_callchain_user = request->call_graph == CALL_GRAPH_DWARF;
    attr->exclude_callchain_kernel = true;
}

static void plan_switch_records(struct plan *plan)
{
    struct planned_event event = {
        .wide.bytes = {0}, .tracks = true, .off_cpu = true, .name = alloc_string("dummy:u")};
    struct perf_event_attr *attr = &event.wide.attr;
    *attr = plan_common_attr(plan, "u");
    attr->type = PERF_TYPE_SOFTWARE;
    attr->config = PERF_COUNT_SW_DUMMY;
    attr->sample_period = 1;
    attr->context_switch = true;
    VEC_PUSH(plan->events, event);
}

/* The switch happens in the kernel, so without the right to sample there only the switch records come.
 * A stack is up to a hundred times their size, and one lost record of a switch leaves the time of every
 * thread in doubt. So stacks have rings of their own. */
void plan_off_cpu(struct plan *plan)
{
    if (!plan->request->off_cpu)
        return;
    if (!plan->no_kernel)
        plan_switch_records(plan);
    struct planned_event event = {.wide.bytes = {0},
                                  .tracks = true,
                                  .off_cpu = true,
                                  .own_ring = !plan->no_kernel,
                                  .name = alloc_string(OFF_CPU_EVENT)};
    struct perf_event_attr *attr = &event.wide.attr;
    *attr = plan_common_attr(plan, "");
    attr->type = PERF_TYPE_SOFTWARE;
    attr->config = PERF_COUNT_SW_CONTEXT_SWITCHES;
    attr->sample_period = 1;
    attr->context_switch = !event.own_ring;
    attr->sample_type |=
        PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW | (plan_has_cgroups(plan) ? PERF_SAMPLE_CGROUP : 0);
    plan_off_cpu_stacks(plan->request, attr);
    VEC_PUSH(plan->events, event);
}
