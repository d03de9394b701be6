#include "store/diff/runs.h"

#include "store/query/event_units.h"
#include "store/query/filter_names.h"
#include "store/query/off_cpu.h"
#include "store/query/snapshots.h"
#include "store/query/times.h"

/* As the table does for the first run of each side. */
static bool resolve_filter(struct run *run, struct progress *progress, struct error *error)
{
    struct name_notes notes = {0};
    bool ok = true;
    snapshots_expand(run->session, &run->filter);
    times_choose_unit(run->session, &run->filter);
    VEC_EACH (term, run->filter.terms)
        ok = ok && term_resolve_names(run->session, term, &notes, progress, error);
    name_notes_free(&notes);
    off_cpu_settle(run->session, &run->filter, false);
    return ok;
}

static bool has_events_of(const struct run *run, const struct run *other)
{
    struct heading own = column_heading(run->session, COLUMN_EVENT),
                   wanted = column_heading(other->session, COLUMN_EVENT);
    bool found = true;
    for (size_t i = 0; found && i < wanted.text_count; i++) {
        found =
            event_of_filter(&other->filter) && strcmp(event_of_filter(&other->filter), wanted.texts[i]) != 0;
        found |= strcmp(wanted.texts[i], OFF_CPU_EVENT) == 0 && off_cpu_is_excluded(&other->filter);
        for (size_t k = 0; !found && k < own.text_count; k++)
            found = event_units_are_alike(own.texts[k], wanted.texts[i]);
    }
    return found;
}

/* The mean of a side would be wrong otherwise. */
static bool check_events(const struct run *first, const struct run *run, struct error *error)
{
    if (!first->session->store->samples || !run->session->store->samples)
        return FAIL(error, "%s has no samples, so it cannot be one of several runs",
                    run_name(run->session->store->samples ? first : run));
    return (has_events_of(first, run) && has_events_of(run, first)) ||
           FAIL(error, "%s and %s are on one side, but have different events", run_name(first),
                run_name(run));
}

bool runs_open(struct runs *runs, struct execution *execution, struct error *error)
{
    const struct table *table = execution->table;
    const struct diff_setup *setup = table->settings.diff;
    *runs = (struct runs){0};
    for (size_t side = 0; side < SIDES; side++) {
        struct run *first = &runs->at[runs->count++];
        *first = (struct run){side, .session = side == AFTER ? table->session : table->before.session};
        filter_append(&first->filter, side == AFTER ? &table->filter : &table->before.filter);
        runs->of_side[side] = setup ? setup->run_count[side] : 1;
        for (size_t i = 1; setup && i < setup->run_count[side]; i++) {
            struct run *run = &runs->at[runs->count++];
            *run = (struct run){side, .session = setup->runs[side][i]};
            filter_append(&run->filter, &table->as_typed[side]);
            if (!resolve_filter(run, execution->progress, error) || !check_events(first, run, error))
                return false;
        }
    }
    return true;
}

void runs_free(struct runs *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        filter_free(&runs->at[i].filter);
}

const char *run_name(const struct run *run)
{
    const char *name = run->session->store->metadata.capture;
    return name ? name : UNKNOWN_NAME;
}

struct run_sums run_sums_of(const struct aggregate *aggregate)
{
    return (struct run_sums){aggregate->weight, aggregate->latency, (double)aggregate->squares,
                             aggregate->saturated != 0, !aggregate->traced};
}

void run_sums_add(struct run_sums *sums, const struct run_sums *more)
{
    sum_add(&sums->weight, more->weight);
    sum_add(&sums->latency, more->latency);
    sums->squares += more->squares;
    sums->saturated |= more->saturated;
    sums->sampled |= more->sampled;
}

struct run_sums runs_pool(const struct runs *runs, const struct run_sums *by_run, size_t side)
{
    struct run_sums pooled = {0};
    for (size_t i = 0; i < runs->count; i++)
        if (runs->at[i].side == side)
            run_sums_add(&pooled, &by_run[i]);
    return pooled;
}
