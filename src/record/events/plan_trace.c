/* The attrs of the events that trace: each format's defaults, and then the user's terms. */
#include "record/events/plan_parts.h"

#include "decode/spe/period.h"
#include "record/events/rights.h"
#include "record/host/etm_caps.h"

enum {
    /* At 4 billion operations a second, 4 MB of trace a second for each busy CPU; a quarter of that
     * system-wide. */
    TASK_PERIOD = 1 << 16,
    CPU_WIDE_PERIOD = 1 << 18,
    /* An exponent: a sync point in every 16 KiB, and a time packet at every eighth tick. */
    PT_PERIOD = 3,
};

static void prefer(struct planned_event *event, const char *option, uint64_t value)
{
    struct error lacking;
    pmu_set_option(event->pmu, option, value, &event->wide.attr, &lacking);
}

static void choose_for_spe(const struct plan *plan, struct planned_event *event, bool may_be_physical)
{
    const struct request *request = plan->request;
    event->wide.attr.sample_type |= PERF_SAMPLE_DATA_SRC;
    event->wide.attr.sample_period = request->period                ? request->period
                                     : request_is_cpu_wide(request) ? CPU_WIDE_PERIOD
                                                                    : TASK_PERIOD;
    prefer(event, "ts_enable", 1);
    prefer(event, "jitter", 1);
    prefer(event, "pa_enable", may_be_physical && !plan->no_physical);
}

static void settle_rights(struct plan *plan, struct planned_event *event, bool may_be_physical)
{
    struct perf_event_attr *attr = &event->wide.attr;
    uint64_t addresses = attr->config & pmu_option_mask(event->pmu, "pa_enable"),
             timestamps = attr->config & pmu_option_mask(event->pmu, "pct_enable");
    if (may_be_physical) {
        attr->sample_type |= addresses ? PERF_SAMPLE_PHYS_ADDR : 0;
        plan->inherits_rights |= attr->inherit && (addresses || timestamps);
    } else if (addresses || timestamps) {
        attr->config &= ~(addresses | timestamps);
        plan->unsafe = !timestamps ? "pa_enable was"
                       : addresses ? "pa_enable and pct_enable were"
                                   : "pct_enable was";
    }
}

/* The driver would round the period quietly, and the file would then hold a wrong one. */
static bool settle_spe(struct plan *plan, struct planned_event *event, struct error *error)
{
    struct perf_event_attr *attr = &event->wide.attr;
    if (spe_period_rounded(attr->sample_period) != attr->sample_period)
        plan->rounded_period = attr->sample_period = spe_period_rounded(attr->sample_period);
    return !(attr->config & pmu_option_mask(event->pmu, "discard")) ||
           FAIL(error,
                "with discard=1 SPE writes no samples, so there is nothing to record; it is for 'perf stat'");
}

static void choose_for_coresight(const struct plan *plan, struct planned_event *event)
{
    prefer(event, "timestamp", etm_has_timestamps(event->pmu));
    prefer(event, "contextid", !plan->host->own_pid_namespace && etm_has_contexts(event->pmu));
}

/* Of the values in a mask, the highest up to PT_PERIOD, or else the lowest. */
static uint64_t pt_period(uint64_t allowed)
{
    uint64_t low = allowed & ((2U << PT_PERIOD) - 1);
    return low ? 63 - (uint64_t)__builtin_clzll(low) : allowed ? (uint64_t)__builtin_ctzll(allowed) : 0;
}

static void choose_for_pt(struct planned_event *event)
{
    const struct pmu *pmu = event->pmu;
    prefer(event, "pt", 1);
    prefer(event, "branch", 1);
    prefer(event, "tsc", 1);
    if (pmu_read_hex(pmu, "caps/psb_cyc"))
        prefer(event, "psb_period", pt_period(pmu_read_hex(pmu, "caps/psb_periods")));
    /* Time packets cannot be decoded without the ratio of their clock. */
    if (pmu_read_hex(pmu, "caps/mtc") && pmu_read_hex(pmu, "tsc_art_ratio")) {
        prefer(event, "mtc", 1);
        prefer(event, "mtc_period", pt_period(pmu_read_hex(pmu, "caps/mtc_periods")));
    }
}

static bool plan_unit(struct plan *plan, const struct pmu *pmu, const struct spelling *spelling,
                      struct error *error)
{
    struct planned_event event = {.wide.bytes = {0}, .pmu = pmu};
    struct perf_event_attr *attr = &event.wide.attr;
    *attr = plan_common_attr(plan, spelling->modifiers);
    attr->type = pmu->type;
    attr->sample_period = 1;
    attr->aux_watermark = (uint32_t)(plan->aux_bytes / 4);
    bool may_be_physical =
        pmu->kind == AUX_ARM_SPE && (!attr->inherit || rights_are_anyones(plan->host, pmu));
    if (pmu->kind == AUX_ARM_SPE)
        choose_for_spe(plan, &event, may_be_physical);
    else if (pmu->kind == AUX_CORESIGHT)
        choose_for_coresight(plan, &event);
    else
        choose_for_pt(&event);
    bool ok = plan_set_terms(plan, pmu, spelling->terms, pmu->min_interval, attr, error);
    ok = ok && (pmu->kind != AUX_ARM_SPE || settle_spe(plan, &event, error));
    settle_rights(plan, &event, may_be_physical);
    event.name = alloc_format("%s/%s/%s", pmu->name, spelling->terms,
                              *spelling->modifiers || !plan->no_kernel ? spelling->modifiers : "u");
    VEC_PUSH(plan->events, event);
    return ok;
}

static bool plan_spe(struct plan *plan, const struct spelling *spelling, struct error *error)
{
    const struct host *host = plan->host;
    bool all = strcmp(spelling->name, "arm_spe") == 0;
    if (all && !diagnose_masks(host, error))
        return false;
    VEC_EACH (pmu, host->pmus)
        if ((all || strcmp(pmu->name, spelling->name) == 0) && !plan_unit(plan, pmu, spelling, error))
            return false;
    return plan->events.count ||
           FAIL(error, "there is no PMU called %s; 'spescope doctor' lists them", spelling->name);
}

/* SPE records hold no stack, so an ordinary event samples those. The period is SPE's, and the frequency this
 * event's. */
static bool plan_stack_event(struct plan *plan, const struct spelling *spe, struct error *error)
{
    const struct request *whole = plan->request;
    struct request own = *whole;
    own.period = 0;
    plan->request = &own;
    char cycles[] = "cycles", clock[] = "cpu-clock", no_terms[] = "";
    bool ok = plan_sampling(
        plan, &(struct spelling){plan->no_cycles ? clock : cycles, no_terms, spe->modifiers}, error);
    plan->request = whole;
    return ok;
}

bool plan_trace(struct plan *plan, const struct spelling *spelling, struct error *error)
{
    const struct host *host = plan->host;
    const char *name = diagnose_format_name(plan->traces), *lack = diagnose_lack(host, plan->traces);
    if (lack)
        return FAIL(error, "there is no %s here: %s", name, lack);
    bool samples_stacks = plan->traces == AUX_ARM_SPE && plan->request->call_graph;
    if (plan->request->frequency && !samples_stacks)
        return FAIL(error, "%s has no frequency; leave out -F, or use -e cycles", name);
    if (plan->traces == AUX_ARM_SPE)
        return plan_spe(plan, spelling, error) &&
               (!samples_stacks || plan_stack_event(plan, spelling, error));
    if (!plan_unit(plan, plan->traces == AUX_CORESIGHT ? &host->coresight : &host->pt, spelling, error))
        return false;
    return (!plan->request->period && plan->events.at[0].wide.attr.sample_period == 1) ||
           FAIL(error, "%s traces every instruction, so it has no period; leave that out", name);
}
