/* Turns a request into the attrs to open, and gives up what was not asked for when the kernel refuses it. */
#pragma once

#include "record/host/diagnose.h"

/* Longer than any header's, for config words that are newer than it. */
union wide_attr {
    struct perf_event_attr attr;
    uint8_t bytes[192];
};

struct planned_event {
    union wide_attr wide;
    const struct pmu *pmu; /* NULL unless it traces */
    bool tracks;           /* it reports tasks and maps, and what it samples is only for the recorder */
    bool off_cpu;          /* it tracks switches, and only those of the target */
    bool own_ring;         /* it writes to rings apart, so that it cannot crowd out other records */
    char *name;
};

struct plan {
    const struct host *host;
    const struct request *request;
    VEC(struct planned_event) events; /* those that sample, then those that track */
    enum aux_kind traces;
    uint64_t data_bytes, aux_bytes;
    uint64_t wanted_data_bytes;
    uint64_t raised_period;  /* what a period that was too short became, or 0 */
    uint64_t rounded_period; /* what one that SPE's register cannot hold became, or 0 */
    const char *unsafe;   /* the user's terms that were left out, as rights.h explains, and a verb; or NULL */
    bool inherits_rights; /* an event that needs those rights is inherited, since anyone has them */

    /* What has been given up. */
    bool no_physical, no_kernel, no_cycles, shrunk;
};

/* False if no machine could record the event as it is spelled. */
bool plan_check_event(const char *text, struct error *error);
/* Borrows the host and the request. Free the plan even if this fails. */
bool plan_make(struct plan *plan, const struct host *host, const struct request *request,
               struct error *error);
/* False if there is nothing left to give up that could help. */
bool plan_fallback(struct plan *plan, const struct refusal *refusal);
/* What the user should know about the choices that were made; may add nothing. */
void plan_remarks(const struct plan *plan, struct buffer *out);
void plan_free(struct plan *plan);

/* Whether ordinary sampling stands in for trace that the machine cannot give. */
static inline bool plan_fell_back(const struct plan *plan)
{
    return !plan->request->event && !plan->host->pmus.count && !plan->host->coresight.name &&
           !plan->host->pt.name;
}

static inline bool plan_has_cgroups(const struct plan *plan)
{
    return plan->host->reports_cgroups && plan->host->cgroups.mount;
}

static inline bool plan_has_kernel(const struct plan *plan)
{
    return !plan->events.at[0].wide.attr.exclude_kernel;
}

static inline bool plan_has_data_maps(const struct plan *plan)
{
    VEC_EACH (event, plan->events)
        if (event->wide.attr.mmap_data)
            return true;
    return false;
}
