/* What the parts of the planner share. */
#pragma once

#include "decode/perf/abi/generic_events.h"
#include "record/events/plan.h"

/* An event as perf spells it: NAME, NAME:MODIFIERS or NAME/TERMS/MODIFIERS. */
struct spelling {
    char *name, *terms;
    const char *modifiers;
};

/* What the attrs of all our events have in common. */
struct perf_event_attr plan_common_attr(const struct plan *plan, const char *modifiers);
/* `pmu` is NULL for an ordinary event. */
bool plan_set_terms(struct plan *plan, const struct pmu *pmu, const char *terms, uint64_t least_period,
                    struct perf_event_attr *attr, struct error *error);

const struct generic_event *plan_find_generic(const char *name, struct error *error);

void plan_stacks(const struct request *request, struct perf_event_attr *attr);
/* Adds its event, if the request has --off-cpu. */
void plan_off_cpu(struct plan *plan);

/* These add the events that sample. */
bool plan_trace(struct plan *plan, const struct spelling *spelling, struct error *error);
bool plan_sampling(struct plan *plan, const struct spelling *spelling, struct error *error);
