#include "record/plan.h"

#include "base/text.h"
#include "decode/perf/generic.h"

#include <errno.h>

#if defined(__x86_64__)
#define USER_REGISTERS 0xFF0FFFU /* all but the segment registers */
#elif defined(__aarch64__)
#define USER_REGISTERS 0x1FFFFFFFFU
#else
#define USER_REGISTERS 0
#endif

enum {
    /* At 4 billion operations a second, 4 MB of trace a second for each busy CPU; a quarter of that
     * system-wide. */
    TASK_PERIOD = 1 << 16,
    CPU_WIDE_PERIOD = 1 << 18,
    FREQUENCY = 2000,
    DWARF_FREQUENCY = 500,
    STACK_BYTES = 8192,
    LEAST_CLOCK_PERIOD = 10000, /* nanoseconds */
};

/* An event as perf spells it: NAME, NAME:MODIFIERS or NAME/TERMS/MODIFIERS. */
struct spelling {
    char *name, *terms;
    const char *modifiers;
};

static bool read_spelling(const char *text, struct spelling *spelling, struct error *error)
{
    size_t length = strcspn(text, "/:");
    const char *rest = text + length, *close = *rest == '/' ? strchr(rest + 1, '/') : NULL;
    spelling->name = alloc_substring(text, length);
    spelling->terms = alloc_substring(close ? rest + 1 : "", close ? (size_t)(close - rest - 1) : 0);
    spelling->modifiers = close ? close + 1 : rest;
    spelling->modifiers += *spelling->modifiers == ':';
    return !spelling->modifiers[strspn(spelling->modifiers, "uk")] ||
           FAIL(error,
                "-e %s: give one event, as in arm_spe/load_filter=1/u or cycles:u; the modifiers are u and k",
                text);
}

static struct perf_event_attr common_attr(const struct plan *plan, const char *modifiers)
{
    const struct request *request = plan->request;
    bool by_task = !request_is_cpu_wide(request),
         launched = by_task && !request->pids.ids.count && !request->tids.ids.count;
    return (struct perf_event_attr){
        .size = PERF_ATTR_SIZE_VER7,
        .sample_type =
            PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
        .disabled = true,
        .inherit = by_task && !request->per_thread && !request->tids.ids.count,
        .enable_on_exec = launched,
        .exclude_user = *modifiers && !strchr(modifiers, 'u'),
        .exclude_kernel = *modifiers ? !strchr(modifiers, 'k') : plan->no_kernel,
        .exclude_hv = *modifiers || plan->no_kernel,
        .sample_id_all = true,
        .watermark = true,
        .wakeup_watermark = (uint32_t)(plan->data_bytes / 4),
    };
}

static bool set_term(const struct pmu *pmu, char *term, struct perf_event_attr *attr, struct error *error)
{
    char *equals = strchr(term, '=');
    uint64_t value = 1;
    if (equals)
        *equals = '\0';
    if (equals && !text_to_number(equals + 1, &value))
        return FAIL(error, "%s needs a number, not '%s'", term, equals + 1);
    if (strcmp(term, "period") != 0)
        return pmu ? pmu_set_option(pmu, term, value, attr, error)
                   : FAIL(error, "the only option of this event is period, not '%s'", term);
    attr->sample_period = value;
    attr->freq = false;
    return value || FAIL(error, "the period cannot be 0");
}

/* The kernel would quietly raise a period below the least, and the file would then hold a wrong one. */
static bool set_terms(struct plan *plan, const struct pmu *pmu, const char *terms, uint64_t least_period,
                      struct perf_event_attr *attr, struct error *error)
{
    bool ok = true;
    for (char *term; ok && (term = text_list_next(&terms)); free(term))
        ok = set_term(pmu, term, attr, error);
    if (!attr->freq && attr->sample_period < least_period)
        plan->raised_period = attr->sample_period = least_period;
    return ok;
}

static bool plan_unit(struct plan *plan, const struct pmu *pmu, const struct spelling *spelling,
                      struct error *error)
{
    const struct request *request = plan->request;
    struct planned_event event = {.wide.bytes = {0}, .pmu = pmu};
    struct perf_event_attr *attr = &event.wide.attr;
    struct error optional;
    *attr = common_attr(plan, spelling->modifiers);
    attr->type = pmu->type;
    attr->sample_type |= PERF_SAMPLE_DATA_SRC;
    attr->sample_period = request->period                ? request->period
                          : request_is_cpu_wide(request) ? CPU_WIDE_PERIOD
                                                         : TASK_PERIOD;
    attr->aux_watermark = (uint32_t)(plan->aux_bytes / 4);
    pmu_set_option(pmu, "ts_enable", 1, attr, &optional);
    pmu_set_option(pmu, "jitter", 1, attr, &optional);
    if (!request->event && !plan->no_physical && pmu_set_option(pmu, "pa_enable", 1, attr, &optional))
        attr->sample_type |= PERF_SAMPLE_PHYS_ADDR;
    bool ok = set_terms(plan, pmu, spelling->terms, pmu->min_interval, attr, error);
    event.name = alloc_format("%s/%s/%s", pmu->name, spelling->terms,
                              *spelling->modifiers || !plan->no_kernel ? spelling->modifiers : "u");
    VEC_PUSH(plan->events, event);
    return ok;
}

static bool plan_trace(struct plan *plan, const struct spelling *spelling, struct error *error)
{
    const struct host *host = plan->host;
    bool all = strcmp(spelling->name, "arm_spe") == 0;
    if (!host->pmus.count)
        return FAIL(error, "there is no Arm SPE here: %s", diagnose_no_spe(host));
    if (plan->request->call_graph || plan->request->frequency)
        return FAIL(error,
                    "SPE has neither call stacks nor a frequency; leave out -g and -F, or use -e cycles");
    if (all && !diagnose_masks(host, error))
        return false;
    VEC_EACH (pmu, host->pmus)
        if ((all || strcmp(pmu->name, spelling->name) == 0) && !plan_unit(plan, pmu, spelling, error))
            return false;
    return plan->events.count ||
           FAIL(error, "there is no PMU called %s; 'spescope doctor' lists them", spelling->name);
}

static void plan_stacks(const struct request *request, struct perf_event_attr *attr)
{
    attr->sample_type |= request->call_graph ? PERF_SAMPLE_CALLCHAIN : 0;
    if (request->call_graph != CALL_GRAPH_DWARF)
        return;
    attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->exclude_callchain_user = true;
    attr->sample_regs_user = USER_REGISTERS;
    attr->sample_stack_user = request->stack_bytes ? request->stack_bytes : STACK_BYTES;
}

static bool plan_sampling(struct plan *plan, const struct spelling *spelling, struct error *error)
{
    const struct request *request = plan->request;
    const struct generic_event *generic = NULL;
    struct buffer names = {0};
    for (size_t i = 0; generic_event_at(i); i++) {
        buffer_join(&names, ", ", generic_event_at(i)->name);
        generic = strcmp(generic_event_at(i)->name, spelling->name) == 0 ? generic_event_at(i) : generic;
    }
    bool ok = generic || FAIL(error, "-e %s: not an event; there are: arm_spe//, %s", request->event,
                              buffer_string(&names));
    buffer_free(&names);
    if (!ok)
        return false;
    struct planned_event event = {.wide.bytes = {0}};
    struct perf_event_attr *attr = &event.wide.attr;
    bool faults = strstr(generic->name, "faults");
    uint64_t usual = request->call_graph == CALL_GRAPH_DWARF ? DWARF_FREQUENCY : FREQUENCY;
    uint64_t allowed = host_number("/proc/sys/kernel/perf_event_max_sample_rate");
    *attr = common_attr(plan, spelling->modifiers);
    attr->type = generic->type;
    attr->config = generic->config;
    attr->freq = !request->period && (request->frequency || !faults);
    attr->sample_period = !attr->freq          ? MAX(request->period, 1)
                          : request->frequency ? request->frequency
                                               : MIN(usual, allowed ? allowed : usual);
    ok = set_terms(plan, NULL, spelling->terms, strstr(generic->name, "clock") ? LEAST_CLOCK_PERIOD : 1, attr,
                   error);
    /* With a fixed period this field would make a software event ignore it. */
    attr->sample_type |= (attr->freq ? PERF_SAMPLE_PERIOD : 0) | (faults ? PERF_SAMPLE_ADDR : 0);
    plan_stacks(request, attr);
    event.name = alloc_format("%s%s", generic->name,
                              attr->exclude_kernel ? ":u"
                              : attr->exclude_user ? ":k"
                                                   : "");
    VEC_PUSH(plan->events, event);
    return ok;
}

static void plan_tracking(struct plan *plan)
{
    struct planned_event event = {.wide.bytes = {0}, .name = alloc_string("dummy:u")};
    struct perf_event_attr *attr = &event.wide.attr;
    *attr = common_attr(plan, "u");
    attr->type = PERF_TYPE_SOFTWARE;
    attr->config = PERF_COUNT_SW_DUMMY;
    attr->sample_period = 1;
    attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = true;
    attr->mmap_data =
        plan->request->call_graph == CALL_GRAPH_DWARF; /* perf finds unwind tables through these */
    attr->inherit = !request_is_cpu_wide(plan->request) && !plan->request->per_thread;
    attr->build_id = !plan->no_build_ids;
    attr->context_switch = plan->traces && !plan->request->per_thread;
    VEC_PUSH(plan->events, event);
}

static bool plan_events(struct plan *plan, struct error *error)
{
    const struct request *request = plan->request;
    const char *usual = plan->host->pmus.count && !request->call_graph && !request->frequency ? "arm_spe"
                        : plan->no_cycles                                                     ? "cpu-clock"
                                                                                              : "cycles";
    struct spelling spelling;
    plan_free(plan);
    bool ok = read_spelling(request->event ? request->event : usual, &spelling, error);
    plan->traces = text_starts_with(spelling.name, "arm_spe");
    ok = ok && (plan->traces ? plan_trace : plan_sampling)(plan, &spelling, error);
    plan_tracking(plan);
    free(spelling.name);
    free(spelling.terms);
    return ok;
}

static uint64_t ring_size(uint64_t wanted, uint64_t least)
{
    while (least < wanted)
        least *= 2;
    return least;
}

bool plan_make(struct plan *plan, const struct host *host, const struct request *request, struct error *error)
{
    uint64_t usual_data = request->call_graph == CALL_GRAPH_DWARF ? 2 << 20 : 512 << 10;
    *plan = (struct plan){
        .host = host,
        .request = request,
        .data_bytes = ring_size(request->data_bytes ? request->data_bytes : usual_data, host->page_bytes),
        .aux_bytes = ring_size(request->aux_bytes ? request->aux_bytes : 4 << 20, 2 * host->page_bytes),
    };
    return plan_events(plan, error);
}

/* True if it was not given up already. */
static bool give_up(bool *flag, bool relevant)
{
    bool helps = relevant && !*flag;
    *flag |= helps;
    return helps;
}

static bool shrink(struct plan *plan)
{
    uint64_t page = plan->host->page_bytes;
    bool aux = plan->traces && plan->aux_bytes > 2 * page && plan->aux_bytes >= 2 * plan->data_bytes;
    if (!aux && plan->data_bytes == page)
        return false;
    *(aux ? &plan->aux_bytes : &plan->data_bytes) /= 2;
    return plan->shrunk = true;
}

bool plan_retreat(struct plan *plan, const struct refusal *refusal)
{
    int code = refusal->code;
    bool opening = refusal->step == REFUSED_OPEN, denied = opening && (code == EACCES || code == EPERM);
    bool lacking = opening && (code == ENOENT || code == EOPNOTSUPP || code == ENODEV || code == EINVAL);
    bool chose = !plan->request->event;
    struct error cannot_fail;
    bool helps = give_up(&plan->no_physical, denied && chose && plan->traces) ||
                 give_up(&plan->no_kernel, denied) ||
                 give_up(&plan->no_cycles, lacking && chose && !plan->traces) ||
                 give_up(&plan->no_build_ids, opening && code == EINVAL) ||
                 (refusal->step == REFUSED_MAP && (code == EPERM || code == ENOMEM) && shrink(plan));
    return helps && plan_events(plan, &cannot_fail);
}

void plan_remarks(const struct plan *plan, struct buffer *out)
{
    const char *name = plan->events.at[0].name;
    if (plan_fell_back(plan))
        buffer_format(out, "No trace PMU here, so sampling %s instead ('spescope doctor' says why). ", name);
    else if (!plan->request->event && !plan->traces)
        buffer_format(out, "SPE has no call stacks and no frequency, so sampling %s instead. ", name);
    if (plan->no_kernel && plan->events.at[0].wide.attr.exclude_kernel)
        buffer_text(out, "Only user code is recorded; the kernel needs root. ");
    if (plan->raised_period)
        buffer_format(out, "The period was raised to %llu, the least that this event allows. ",
                      (unsigned long long)plan->raised_period);
    if (plan->shrunk)
        buffer_format(out, "The limit on locked memory shrank each ring to %llu KiB; 'ulimit -l' raises it. ",
                      (unsigned long long)((plan->traces ? plan->aux_bytes : plan->data_bytes) >> 10));
    out->count -= out->count > 0;
}

void plan_free(struct plan *plan)
{
    VEC_EACH (event, plan->events)
        free(event->name);
    VEC_FREE(plan->events);
}
