#include "store/paths/coverage.h"

uint32_t path_coverage_fields(void)
{
    return 1U << FIELD_STACK | column_fields(COLUMN_STACK_ESTIMATED);
}

void path_coverage_add(struct path_coverage *coverage, struct scan *scan)
{
    const uint64_t *stacks = scan_field(scan, FIELD_STACK).values;
    struct vector estimated = scan_column(scan, COLUMN_STACK_ESTIMATED, &scan->scratch);
    struct path_coverage own = {.samples = scan->count};
    for (size_t i = 0; i < scan->count; i++) {
        own.without_stack += !stacks[i];
        own.estimated += estimated.present[i] && estimated.values[i];
    }
    path_coverage_merge(coverage, &own);
}

void path_coverage_merge(struct path_coverage *coverage, const struct path_coverage *more)
{
    coverage->samples += more->samples;
    coverage->without_stack += more->without_stack;
    coverage->estimated += more->estimated;
}

static bool count_block(void *context, struct scan *scan, struct error *error)
{
    if (!scan_load(scan, path_coverage_fields(), error))
        return false;
    path_coverage_add((struct path_coverage *)context + scan->job, scan);
    return true;
}

bool path_coverage_read(struct session *session, const struct filter *filter, struct path_coverage *coverage,
                        struct progress *progress, struct error *error)
{
    struct path_coverage *jobs = alloc_zeroed(session->store->jobs, sizeof *jobs);
    struct scan_plan plan = {.filter = filter, .visit = count_block, .context = jobs};
    bool ok = scan_run(session, &plan, progress, error);
    for (size_t job = 0; job < session->store->jobs; job++)
        path_coverage_merge(coverage, &jobs[job]);
    free(jobs);
    return ok;
}

/* Never rounded to none or to all. */
static double percent_of(uint64_t part, uint64_t whole)
{
    return part == whole ? 100 : MIN(MAX(100.0 * (double)part / (double)whole, 0.1), 99.9);
}

void path_coverage_describe(const struct path_coverage *coverage, struct buffer *out)
{
    if (coverage->estimated)
        buffer_format(out, "The callers of %.1f%% of these samples are estimates.%s",
                      percent_of(coverage->estimated, coverage->samples), coverage->without_stack ? " " : "");
    if (coverage->without_stack && coverage->without_stack == coverage->samples)
        buffer_text(out,
                    "These samples have no stacks, so only inlined calls show; record with -g for the rest.");
    else if (coverage->without_stack)
        buffer_format(out, "%.1f%% %shave no stack, and so no callers.",
                      percent_of(coverage->without_stack, coverage->samples),
                      coverage->estimated ? "" : "of these samples ");
}
