#include "record/events/plan_parts.h"

#include "decode/base/text.h"

#include <errno.h>

enum {
    CGROUP_CHANGE_NANOSECONDS = 5000000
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

struct perf_event_attr plan_common_attr(const struct plan *plan, const char *modifiers)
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

static bool set_sink(const struct pmu *pmu, const char *sink, struct perf_event_attr *attr,
                     struct error *error)
{
    uint64_t hash = pmu_read_hex(pmu, "sinks/%s", sink);
    if (hash)
        return pmu_set_option(pmu, "sinkid", hash, attr, error);
    char *sinks = pmu_list(pmu, "sinks");
    error_format(error, "CoreSight has no sink '%s'; it has: %s", sink, sinks);
    free(sinks);
    return false;
}

/* Leaves the name alone in `term`. */
static bool read_term(char *term, uint64_t *value, struct error *error)
{
    char *equals = strchr(term, '=');
    *value = 1;
    if (equals)
        *equals = '\0';
    if (equals && !text_to_number(equals + 1, value))
        return FAIL(error, "%s needs a number, not '%s'", term, equals + 1);
    return *value || strcmp(term, "period") != 0 || FAIL(error, "the period cannot be 0");
}

static bool set_term(const struct pmu *pmu, char *term, struct perf_event_attr *attr, struct error *error)
{
    if (term[0] == '@' && pmu && pmu->kind == AUX_CORESIGHT)
        return set_sink(pmu, term + 1, attr, error);
    uint64_t value;
    if (!read_term(term, &value, error))
        return false;
    if (strcmp(term, "period") != 0)
        return pmu ? pmu_set_option(pmu, term, value, attr, error)
                   : FAIL(error, "the only option of this event is period, not '%s'", term);
    attr->sample_period = value;
    attr->freq = false;
    return true;
}

/* The kernel would quietly raise a period below the least, and the file would then hold a wrong one. */
bool plan_set_terms(struct plan *plan, const struct pmu *pmu, const char *terms, uint64_t least_period,
                    struct perf_event_attr *attr, struct error *error)
{
    bool ok = true;
    for (char *term; ok && (term = text_list_next(&terms)); free(term))
        ok = set_term(pmu, term, attr, error);
    if (!attr->freq && attr->sample_period < least_period)
        plan->raised_period = attr->sample_period = least_period;
    return ok;
}

static struct perf_event_attr *add_tracker(struct plan *plan)
{
    VEC_PUSH(plan->events,
             (struct planned_event){.wide.bytes = {0}, .tracks = true, .name = alloc_string("dummy:u")});
    struct perf_event_attr *attr = &VEC_LAST(plan->events).wide.attr;
    *attr = plan_common_attr(plan, "u");
    attr->type = PERF_TYPE_SOFTWARE;
    attr->config = PERF_COUNT_SW_DUMMY;
    attr->sample_period = 1;
    attr->inherit = !request_is_cpu_wide(plan->request) && !plan->request->per_thread;
    return attr;
}

/* Only a sample can say which control group a thread is in, so beside trace the trackers take a few. */
static void make_witness(struct perf_event_attr *attr, uint64_t config, uint64_t period, bool kernel)
{
    attr->config = config;
    attr->sample_period = period;
    attr->sample_type |= PERF_SAMPLE_CGROUP;
    attr->exclude_kernel = !kernel;
    attr->exclude_idle = true;
}

static void plan_tracking(struct plan *plan)
{
    const struct request *request = plan->request;
    const struct perf_event_attr decoder = plan->events.at[0].wide.attr;
    bool witnesses = plan->traces && plan_has_cgroups(plan);
    struct perf_event_attr *attr = add_tracker(plan);
    attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = true;
    /* Data maps explain data addresses, and perf finds unwind tables through them. */
    attr->mmap_data =
        plan->traces == AUX_ARM_SPE || (decoder.sample_type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_STACK_USER));
    attr->build_id = plan->host->reports_build_ids;
    attr->ksymbol = plan->host->reports_ksymbols && !decoder.exclude_kernel;
    /* The kernel's paths start at the top of the tree, and ours at the top of our namespace. */
    attr->cgroup = plan_has_cgroups(plan) && !plan->host->own_cgroup_namespace;
    attr->context_switch = plan->traces && !request->per_thread;
    if (witnesses)
        make_witness(attr, PERF_COUNT_SW_CPU_CLOCK, CGROUP_CHANGE_NANOSECONDS, !decoder.exclude_kernel);
    /* A CPU's timer would seldom catch a thread that runs in short bursts. */
    if (witnesses && request_is_cpu_wide(request) && !plan->no_kernel)
        make_witness(add_tracker(plan), PERF_COUNT_SW_CONTEXT_SWITCHES, 1, true);
}

static enum aux_kind kind_of(const char *name)
{
    return text_starts_with(name, "arm_spe") ? AUX_ARM_SPE
           : strcmp(name, "cs_etm") == 0     ? AUX_CORESIGHT
           : strcmp(name, "intel_pt") == 0   ? AUX_INTEL_PT
                                             : AUX_NONE;
}

bool plan_check_event(const char *text, struct error *error)
{
    struct spelling spelling;
    bool ok = read_spelling(text, &spelling, error), traces = kind_of(spelling.name);
    ok = ok && (traces || plan_find_generic(spelling.name, error));
    const char *terms = spelling.terms;
    for (char *term; ok && (term = text_list_next(&terms)); free(term))
        ok = traces ? read_term(term, &(uint64_t){0}, error)
                    : set_term(NULL, term, &(struct perf_event_attr){0}, error);
    free(spelling.name);
    free(spelling.terms);
    return ok;
}

static bool plan_events(struct plan *plan, struct error *error)
{
    const struct request *request = plan->request;
    const char *usual = plan->host->pmus.count && (request->call_graph || !request->frequency) ? "arm_spe"
                        : plan->no_cycles                                                      ? "cpu-clock"
                                                                                               : "cycles";
    struct spelling spelling;
    plan_free(plan);
    plan->unsafe = NULL;
    plan->inherits_rights = false;
    bool ok = read_spelling(request->event ? request->event : usual, &spelling, error);
    plan->traces = kind_of(spelling.name);
    ok = ok &&
         (plan->traces || !request->period || !request->frequency || FAIL(error, "give -c or -F, not both"));
    ok = ok && (plan->traces ? plan_trace : plan_sampling)(plan, &spelling, error);
    if (ok) {
        plan_tracking(plan);
        plan_off_cpu(plan);
    }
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
    uint64_t usual_data = request->call_graph == CALL_GRAPH_DWARF || request->off_cpu ? 2 << 20 : 512 << 10;
    *plan = (struct plan){
        .host = host,
        .request = request,
        .data_bytes = ring_size(request->data_bytes ? request->data_bytes : usual_data, host->page_bytes),
        .aux_bytes = ring_size(request->aux_bytes ? request->aux_bytes : 4 << 20, 2 * host->page_bytes),
    };
    plan->wanted_data_bytes = plan->data_bytes;
    return plan_events(plan, error);
}

/* True if it was not given up already. */
static bool give_up(bool *flag, bool relevant)
{
    bool helps = relevant && !*flag;
    *flag |= helps;
    return helps;
}

/* Each step needs less than the last. Records give up three quarters of the trace's size before the trace is
 * halved, and then get some back: sizes are powers of two, so no coarser steps would use what the limit
 * allows. */
static bool shrink(struct plan *plan)
{
    uint64_t page = plan->host->page_bytes;
    bool aux = plan->traces && plan->aux_bytes > 2 * page &&
               (plan->aux_bytes >= 4 * plan->data_bytes || plan->data_bytes == page);
    if (!aux && plan->data_bytes == page)
        return false;
    *(aux ? &plan->aux_bytes : &plan->data_bytes) /= 2;
    if (aux && 2 * plan->data_bytes <= MIN(plan->wanted_data_bytes, plan->aux_bytes))
        plan->data_bytes *= 2;
    return plan->shrunk = true;
}

bool plan_fallback(struct plan *plan, const struct refusal *refusal)
{
    int code = refusal->code;
    bool opening = refusal->step == REFUSED_OPEN, denied = opening && (code == EACCES || code == EPERM);
    bool lacking = opening && (code == ENOENT || code == EOPNOTSUPP || code == ENODEV || code == EINVAL);
    bool chose = plan->traces ? plan->request->call_graph && !refusal->trace : !plan->request->event;
    struct error cannot_fail;
    bool helps = give_up(&plan->no_physical,
                         denied && (plan->events.at[0].wide.attr.sample_type & PERF_SAMPLE_PHYS_ADDR)) ||
                 give_up(&plan->no_kernel, denied) || give_up(&plan->no_cycles, lacking && chose) ||
                 (refusal->step == REFUSED_MAP && (code == EPERM || code == ENOMEM) && shrink(plan));
    return helps && plan_events(plan, &cannot_fail);
}

void plan_remarks(const struct plan *plan, struct buffer *out)
{
    const char *name = plan->events.at[0].name;
    const char *tracer = plan->host->pt.name ? plan->host->pt.name : plan->host->coresight.name;
    if (plan_fell_back(plan))
        buffer_format(out, "No trace PMU here, so sampling %s instead ('spescope doctor' says why). ", name);
    else if (!plan->request->event && !plan->host->pmus.count)
        buffer_format(out, "No SPE here, so sampling %s instead; -e %s// traces every instruction. ", name,
                      tracer);
    else if (!plan->request->event && !plan->traces)
        buffer_format(out, "SPE has no frequency, so sampling %s instead. ", name);
    if (plan->traces == AUX_ARM_SPE && plan->request->call_graph)
        buffer_format(out, "SPE has no call stacks, so they are estimated from samples of %s. ",
                      plan->no_cycles ? "cpu-clock" : "cycles");
    if (plan->no_kernel && plan->events.at[0].wide.attr.exclude_kernel)
        buffer_text(out, "Only user code is recorded; the kernel needs root. ");
    if (plan->no_kernel && plan->request->off_cpu)
        buffer_text(
            out,
            "Time off the CPU is recorded without stacks; they need root, or perf_event_paranoid at 1. ");
    if (plan->unsafe)
        buffer_format(out,
                      "%s left out, or a task without root's rights could start no thread or child; to keep "
                      "that, record as root with -a, -G or --per-thread. ",
                      plan->unsafe);
    if (plan->raised_period)
        buffer_format(out, "The period was raised to %llu, the least that this event allows. ",
                      (unsigned long long)plan->raised_period);
    if (plan->rounded_period)
        buffer_format(out, "The period is %llu, since SPE takes only multiples of 256 below 2^32. ",
                      (unsigned long long)plan->rounded_period);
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
