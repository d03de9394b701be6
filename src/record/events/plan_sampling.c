/* The attr of an ordinary event. */
#include "record/events/plan_parts.h"

#if defined(__x86_64__)
#define USER_REGISTERS 0xFF0FFFU /* all but the segment registers */
#elif defined(__aarch64__)
#define USER_REGISTERS 0x1FFFFFFFFU
#else
#define USER_REGISTERS 0
#endif

enum {
    FREQUENCY = 2000,
    DWARF_FREQUENCY = 500,
    STACK_BYTES = 8192,
    LEAST_CLOCK_PERIOD = 10000, /* nanoseconds */
};

void plan_stacks(const struct request *request, struct perf_event_attr *attr)
{
    attr->sample_type |= request->call_graph ? PERF_SAMPLE_CALLCHAIN : 0;
    /* Newer kernels refuse an ordinary user any chain that could hold their frames. */
    attr->exclude_callchain_kernel = request->call_graph && attr->exclude_kernel;
#if defined(__aarch64__)
    if (request->call_graph) { /* a leaf's caller is only in the link register, x30 */
        attr->sample_type |= PERF_SAMPLE_REGS_USER;
        attr->sample_regs_user = UINT64_C(1) << 30;
    }
#endif
    if (request->call_graph != CALL_GRAPH_DWARF)
        return;
    attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->exclude_callchain_user = true;
    attr->sample_regs_user = USER_REGISTERS;
    attr->sample_stack_user = request->stack_bytes ? request->stack_bytes : STACK_BYTES;
}

const struct generic_event *plan_find_generic(const char *name, struct error *error)
{
    const struct generic_event *generic = NULL;
    struct buffer names = {0};
    for (size_t i = 0; generic_event_at(i); i++) {
        buffer_join(&names, ", ", generic_event_at(i)->name);
        generic = strcmp(generic_event_at(i)->name, name) == 0 ? generic_event_at(i) : generic;
    }
    if (!generic)
        error_format(error, "-e %s: not an event; there are: arm_spe//, cs_etm//, intel_pt//, %s", name,
                     buffer_string(&names));
    buffer_free(&names);
    return generic;
}

bool plan_sampling(struct plan *plan, const struct spelling *spelling, struct error *error)
{
    const struct request *request = plan->request;
    const struct generic_event *generic = plan_find_generic(spelling->name, error);
    if (!generic)
        return false;
    struct planned_event event = {.wide.bytes = {0}};
    struct perf_event_attr *attr = &event.wide.attr;
    bool faults = strstr(generic->name, "faults");
    uint64_t usual = request->call_graph == CALL_GRAPH_DWARF ? DWARF_FREQUENCY : FREQUENCY;
    uint64_t allowed = host_number("/proc/sys/kernel/perf_event_max_sample_rate");
    *attr = plan_common_attr(plan, spelling->modifiers);
    attr->type = generic->type;
    attr->config = generic->config;
    attr->freq = !request->period && (request->frequency || !faults);
    attr->sample_period = !attr->freq          ? MAX(request->period, 1)
                          : request->frequency ? request->frequency
                                               : MIN(usual, allowed ? allowed : usual);
    bool ok = plan_set_terms(plan, NULL, spelling->terms,
                             strstr(generic->name, "clock") ? LEAST_CLOCK_PERIOD : 1, attr, error);
    /* With a fixed period this field would make a software event ignore it. */
    attr->sample_type |= (attr->freq ? PERF_SAMPLE_PERIOD : 0) | (faults ? PERF_SAMPLE_ADDR : 0);
    attr->sample_type |= plan_has_cgroups(plan) ? PERF_SAMPLE_CGROUP : 0;
    plan_stacks(request, attr);
    event.name = alloc_format("%s%s", generic->name,
                              attr->exclude_kernel ? ":u"
                              : attr->exclude_user ? ":k"
                                                   : "");
    VEC_PUSH(plan->events, event);
    return ok;
}
