#include "store/diff/obstacles.h"

#include "decode/base/text.h"
#include "store/analysis/damage.h"
#include "store/file/pack.h"
#include "store/query/event_units.h"
#include "store/scan/scan.h"
#include "store/table/notes.h"

#include <inttypes.h>

/* Where Linux's arm_spe driver has its filters in the attr. Those of operations are the top half of config.
 */
enum {
    SPE_OPERATION_FILTERS = 32,
    SPE_MIN_LATENCY_MASK = 0xFFF,
};

/* One event of one run. */
struct recording {
    const struct run *run;
    const char *event;
    const struct origin *origin; /* never NULL */
};

static struct recording recording_of(const struct runs *runs, const struct event_total *total, size_t index)
{
    static const struct origin unknown;
    const struct catalog *catalog = &runs->at[index].session->store->catalog;
    struct recording recording = {&runs->at[index], total->events[index], &unknown};
    VEC_EACH (origin, catalog->origins)
        if (recording.event && text_same(origin->event, recording.event))
            recording.origin = origin;
    return recording;
}

bool run_is_thinned(const struct run *run)
{
    VEC_EACH (origin, run->session->store->catalog.origins)
        if (origin->every > 1)
            return true;
    return false;
}

static bool count_group(void *context, const uint64_t *key, const struct measured *group, struct error *error)
{
    (void)key, (void)error;
    *(uint64_t *)context += group->aggregate->weight.count;
    return true;
}

/* Whether any sample of the event matches the terms, and with `selected` the run's own filter. */
static bool has_samples(struct recording recording, const char *terms, bool selected)
{
    struct filter filter = {0};
    struct error ignored; /* the query itself has read the same blocks */
    uint64_t count = 0;
    if (selected)
        filter_append(&filter, &recording.run->filter);
    filter_add_name(&filter, COLUMN_EVENT, recording.event, false);
    filter_parse(&filter, terms, &ignored);
    groups_run(recording.run->session, &(struct grouping){&filter, {COLUMN_CPU}, .key_count = 1}, count_group,
               &count, NULL, &ignored);
    filter_free(&filter);
    return count;
}

/* The caller frees it. */
static char *describe_filters(struct recording recording)
{
    static const char *const operations[] = {"branch_filter", "load_filter", "store_filter"};
    const struct origin *origin = recording.origin;
    struct buffer text = {0};
    if (strcmp(event_weight_unit(recording.run->session, recording.event), "records") == 0) {
        uint64_t kept = origin->config >> SPE_OPERATION_FILTERS;
        for (size_t i = 0; i < LENGTH(operations); i++, kept >>= 1)
            if (kept & 1)
                buffer_format(&text, ",%s=1", operations[i]);
        if (kept)
            buffer_format(&text, ",config=0x%" PRIx64, kept << (SPE_OPERATION_FILTERS + LENGTH(operations)));
        if (origin->config1)
            buffer_format(&text, ",event_filter=0x%" PRIx64, origin->config1);
        if (origin->config2 & SPE_MIN_LATENCY_MASK)
            buffer_format(&text, ",min_latency=%" PRIu64, origin->config2 & SPE_MIN_LATENCY_MASK);
    } else if (origin->precise > 0 && origin->config1) {
        buffer_format(&text, ",config1=0x%" PRIx64, origin->config1); /* such as ldlat */
    }
    char *filters = alloc_string(text.count ? buffer_string(&text) + 1 : "none");
    buffer_free(&text);
    return filters;
}

/* Stores of 0.1.0 have only the event's name to tell by. */
static char *compare_filters(struct recording one, struct recording other)
{
    if (!one.origin->levels || !other.origin->levels)
        return NULL;
    char *own = describe_filters(one), *others = describe_filters(other);
    char *obstacle = strcmp(own, others) == 0
                         ? NULL
                         : alloc_format("the hardware filters differ: %s has %s, and %s has %s",
                                        run_name(one.run), own, run_name(other.run), others);
    free(own);
    free(others);
    return obstacle;
}

/* A level that only one recorded does no harm if the filter leaves no sample of it. */
static char *compare_levels(struct recording one, struct recording other)
{
    static const struct {
        uint64_t level;
        const char *name, *terms;
    } levels[] = {{RECORDS_KERNEL, "the kernel", "el>0"}, {RECORDS_USER, "user code", "el=0"}};
    for (size_t i = 0; i < LENGTH(levels); i++) {
        bool left_out = other.origin->levels ? !(other.origin->levels & levels[i].level)
                                             : strcmp(one.event, other.event) != 0 &&
                                                   !has_samples(other, levels[i].terms, false);
        bool also_here = one.origin->levels && !(one.origin->levels & levels[i].level);
        if (left_out && !also_here && has_samples(one, levels[i].terms, true))
            return alloc_format("%s has samples of %s, which %s left out; the filter %s compares the rest",
                                run_name(one.run), levels[i].name, run_name(other.run), levels[!i].terms);
    }
    return NULL;
}

static char *compare_kinds(struct recording one, struct recording other, struct table *table)
{
    if (!one.event || !other.event || one.origin == other.origin)
        return NULL;
    if (!event_units_are_alike(one.event, other.event))
        return alloc_format("the events differ: %s and %s", one.event, other.event);
    if (strcmp(one.event, other.event) != 0)
        notes_say(table, "%s is compared with %s.", one.event, other.event);
    if (one.origin->model && other.origin->model && strcmp(one.origin->model, other.origin->model) != 0)
        notes_say(table, "The CPUs differ: %s and %s.", one.origin->model, other.origin->model);
    char *obstacle = compare_filters(one, other);
    obstacle = obstacle ? obstacle : compare_levels(one, other);
    return obstacle ? obstacle : compare_levels(other, one);
}

/* Our recorder says if it kept everything. One that does not say so goes on after its last snapshot if it
 * did. */
static bool is_flight_recording(struct recording recording)
{
    const struct store *store = recording.run->session->store;
    VEC_EACH (fact, store->catalog.facts)
        if (text_same(fact->item, "marked_snapshots"))
            return false;
    return store->catalog.recorded_snapshots && !store->growing &&
           !has_samples(recording, "snapshot=none", false);
}

/* What a filter cannot find for want of stacks or of a log of allocations would pass for a saving. */
static char *compare_fields(const struct runs *runs)
{
    static const struct {
        enum field field;
        const char *name;
    } optional[] = {{FIELD_STACK, "call stacks"}, {FIELD_ALLOC_SITE, "allocations"}};
    for (size_t i = 0; i < LENGTH(optional); i++) {
        const struct run *with = NULL, *without = NULL;
        for (const struct run *run = runs->at; run < runs->at + runs->count; run++) {
            VEC_EACH (term, run->filter.terms)
                if (column_fields(term->column) >> optional[i].field & 1)
                    *(store_has(run->session->store, optional[i].field) ? &with : &without) = run;
        }
        if (with && without)
            return alloc_format("%s has %s, and %s has none", run_name(with), optional[i].name,
                                run_name(without));
    }
    return NULL;
}

/* Time off the CPU is not in the counts of samples. */
static bool is_partial_pack(const struct run *run)
{
    const struct store *store = run->session->store;
    return store->pack && store->pack->is_filtered &&
           (store->samples < store->pack->capture_samples || store_has(store, FIELD_STATE));
}

/* Whether the user's filter may leave out of a run what a pack's did. The view's own terms cannot, and nor
 * can one on the event if the pack has every event. */
static bool is_narrowed(const struct table *table, const struct run *run, const struct run *pack)
{
    bool lacks_events = column_heading(pack->session, COLUMN_EVENT).text_count <
                        column_heading(run->session, COLUMN_EVENT).text_count;
    struct filter own = {0};
    filter_parse(&own, table->compared->only ? table->compared->only : "", &(struct error){""});
    size_t terms = 0;
    VEC_EACH (term, table->as_typed[run->side].terms)
        terms += lacks_events || term->column != COLUMN_EVENT;
    bool narrowed = terms > own.terms.count;
    filter_free(&own);
    return narrowed;
}

/* A pack does not keep its filter, so what it lacks would pass for a saving. */
static char *compare_extents(const struct runs *runs, const struct table *table)
{
    const struct run *part = NULL, *whole = NULL;
    for (const struct run *run = runs->at; run < runs->at + runs->count; run++)
        part = is_partial_pack(run) ? run : part;
    for (const struct run *run = runs->at; part && run < runs->at + runs->count; run++)
        whole = !is_partial_pack(run) && !is_narrowed(table, run, part) ? run : whole;
    return whole ? alloc_format("%s is a pack of only part of its capture, and %s is whole; give diff "
                                "the filter that the pack was made with",
                                run_name(part), run_name(whole))
                 : NULL;
}

/* What keeps one run from saying what the program cost. */
static char *examine_run(struct recording recording, bool needs_period, struct table *table)
{
    const struct run *run = recording.run;
    if (!recording.event)
        return alloc_format("%s has no samples to compare", run_name(run));
    if (needs_period && !event_weight_scale(run->session, recording.event))
        return alloc_format("the sampling period is not known in %s", run_name(run));
    if (scan_branch_fields(run->session, &run->filter))
        return alloc_string("the entries of branch stacks do not tell how often a branch ran");
    if (is_flight_recording(recording))
        return alloc_format("%s holds only snapshots, which are as long as its rings allow", run_name(run));
    if (is_partial_pack(run))
        notes_say(table, "%s is a pack of only part of its capture.", run_name(run));
    struct buffer losses = {0};
    bool is_heavy = damage_list_losses(run->session->store, &losses);
    char *obstacle = is_heavy ? alloc_format("%s lost too much (%s; see its health)", run_name(run),
                                             buffer_string(&losses))
                              : NULL;
    if (losses.count && !is_heavy)
        notes_say(table, "The cost of %s may be too low: %s.", run_name(run), buffer_string(&losses));
    buffer_free(&losses);
    return obstacle;
}

char *obstacles_find(const struct runs *runs, struct event_total *total, struct table *table)
{
    if (total->recorded[BEFORE] != total->recorded[AFTER]) {
        size_t side = total->recorded[AFTER];
        const char *event = total->events[runs_first(runs, side) - runs->at];
        return alloc_format("%s was sampled only %s", event ? event : "an event", side ? "after" : "before");
    }
    char *obstacle = NULL;
    bool one_capture = true;
    for (size_t i = 1; !obstacle && i < runs->count; i++) {
        obstacle = compare_kinds(recording_of(runs, total, 0), recording_of(runs, total, i), table);
        one_capture &= runs->at[i].session == runs->at[0].session;
    }
    total->has_same_kind = !obstacle;
    for (size_t i = 0; !obstacle && i < runs->count; i++)
        obstacle = examine_run(recording_of(runs, total, i), !one_capture, table);
    obstacle = obstacle ? obstacle : compare_fields(runs);
    return obstacle ? obstacle : compare_extents(runs, table);
}
