#include "store/query/event_units.h"

#include "decode/base/text.h"

#define SPE "arm_spe"

static const char *const instruction_traces[] = {"cs_etm", "intel_pt"};

/* What is counted, without the PMU, the modifiers and the terms that only say how to sample it. */
struct counted {
    char *what;
    bool user, kernel;
};

static char *name_in_pmu(const char *event, const char *terms, size_t length)
{
    for (size_t i = 0; i < LENGTH(instruction_traces); i++)
        if (text_starts_with(event, instruction_traces[i]))
            return alloc_string(instruction_traces[i]);
    if (text_starts_with(event, SPE)) {
        struct buffer name = {0};
        char *list = alloc_substring(terms, length);
        const char *rest = list;
        buffer_text(&name, SPE);
        for (char *term; (term = text_list_next(&rest)); free(term))
            if ((strstr(term, "filter") || text_starts_with(term, "min_latency")) &&
                !text_ends_with(term, "=0"))
                buffer_join(&name, ",", term);
        free(list);
        return buffer_take(&name);
    }
    size_t first = strcspn(terms, ",/:"), pmu = (size_t)(terms - event) - 1;
    if (first && !memchr(terms, '=', first))
        return alloc_substring(terms, first);
    bool only_sampling = !length || text_starts_with(terms, "period=") || text_starts_with(terms, "freq=");
    return alloc_substring(event, only_sampling && !memchr(terms, ',', length) ? pmu : pmu + 1 + length);
}

static struct counted counted_by(const char *event)
{
    const char *open = strchr(event, '/'), *close = strrchr(event, '/'), *colon = strrchr(event, ':');
    const char *modifiers = open != close ? close + 1 : colon ? colon + 1 : "";
    if (modifiers[strspn(modifiers, "ukhIGHpPSDWebR")]) /* the name of a tracepoint */
        modifiers = "";
    struct counted counted = {NULL, strchr(modifiers, 'u') || !strchr(modifiers, 'k'),
                              strchr(modifiers, 'k') || !strchr(modifiers, 'u')};
    counted.what = open != close ? name_in_pmu(event, open + 1, (size_t)(close - open) - 1)
                   : text_starts_with(event, SPE)
                       ? alloc_string(SPE)
                       : alloc_substring(event, *modifiers ? (size_t)(colon - event) : SIZE_MAX);
    /* hiperf writes hw-cpu-cycles and sw-cpu-clock, and simpleperf raw-cpu-cycles. */
    static const char *const prefixes[] = {"hw-", "sw-", "raw-"};
    for (size_t i = 0; i < LENGTH(prefixes); i++)
        if (text_starts_with(counted.what, prefixes[i]))
            memmove(counted.what, counted.what + strlen(prefixes[i]),
                    strlen(counted.what) - strlen(prefixes[i]) + 1);
    static const char *const aliases[][2] = {
        {"cpu-cycles", "cycles"},  {"cpu_cycles", "cycles"},       {"branch-instructions", "branches"},
        {"faults", "page-faults"}, {"offcpu-time", OFF_CPU_EVENT}, {"cs", "context-switches"}};
    for (size_t i = 0; i < LENGTH(aliases); i++) {
        if (strcasecmp(counted.what, aliases[i][0]) == 0) {
            free(counted.what);
            counted.what = alloc_string(aliases[i][1]);
        }
    }
    return counted;
}

static bool is_cpu_time(const char *what)
{
    return strcasecmp(what, "cpu-clock") == 0 || strcasecmp(what, "task-clock") == 0;
}

bool event_is_called(const char *event, const char *typed)
{
    if (strchr(typed, '/') || (text_starts_with(typed, SPE) && strcmp(typed, SPE) != 0))
        return false; /* it names one PMU */
    struct counted a = counted_by(event), b = counted_by(typed);
    bool same = strcasecmp(a.what, b.what) == 0 &&
                (!strchr(typed, ':') || (a.user == b.user && a.kernel == b.kernel));
    free(a.what);
    free(b.what);
    return same;
}

bool event_units_are_alike(const char *one, const char *other)
{
    struct counted a = counted_by(one), b = counted_by(other);
    bool alike = (strcasecmp(a.what, b.what) == 0 || (is_cpu_time(a.what) && is_cpu_time(b.what))) &&
                 ((a.user && b.user) || (a.kernel && b.kernel));
    free(a.what);
    free(b.what);
    return alike;
}

/* NULL if the store has no such event. */
static const struct origin *origin_of(const struct session *session, const char *event)
{
    VEC_EACH (origin, session->store->catalog.origins)
        if (text_same(origin->event, event))
            return origin;
    return NULL;
}

static bool is_of_pmu(const struct session *session, const char *event, const char *pmu)
{
    const struct origin *origin = origin_of(session, event);
    return text_starts_with(event, pmu) || (origin && origin->pmu && text_starts_with(origin->pmu, pmu));
}

const char *event_weight_unit(const struct session *session, const char *event)
{
    static const char *const units[][2] = {{"cpu-clock", "ns"},      {"task-clock", "ns"},
                                           {OFF_CPU_EVENT, "ns"},    {"cycles", "cycles"},
                                           {"ref-cycles", "cycles"}, {"instructions", "instructions"}};
    if (is_of_pmu(session, event, SPE))
        return "records";
    for (size_t i = 0; i < LENGTH(instruction_traces); i++)
        if (is_of_pmu(session, event, instruction_traces[i]))
            return "instructions";
    struct counted counted = counted_by(event);
    const char *unit = "events";
    for (size_t i = 0; i < LENGTH(units); i++)
        unit = strcasecmp(counted.what, units[i][0]) == 0 ? units[i][1] : unit;
    free(counted.what);
    return unit;
}

uint64_t event_weight_scale(const struct session *session, const char *event)
{
    const struct origin *origin = origin_of(session, event);
    return !is_of_pmu(session, event, SPE) ? 1 : origin ? origin->period : 0;
}

const char *event_of_filter(const struct filter *filter)
{
    VEC_EACH (term, filter->terms)
        if (term->column == COLUMN_EVENT && term->comparison == IS && term->values.count == 1)
            return term->values.at[0];
    return NULL;
}
