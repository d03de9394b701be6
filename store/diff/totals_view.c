/* A diff's headline as rows, for programs. */
#include "store/diff/diff.h"

#include "store/diff/changes.h"

#include <math.h>

/* clang-format off */
static const struct heading headings[] = {
    {.name = "event", "EVENT", CELL_TEXT, "the event"},
    {.name = "before_runs", "RUNS BEFORE", CELL_COUNT, "captures before"},
    {.name = "after_runs", "RUNS AFTER", CELL_COUNT, "captures after"},
    {.name = "before_samples", "SAMPLES BEFORE", CELL_COUNT, "samples in all runs before"},
    {.name = "after_samples", "SAMPLES AFTER", CELL_COUNT, "and after"},
    {.name = "cost_unit", "UNIT", CELL_TEXT, "what the cost counts"},
    {.name = "before_cost", "COST BEFORE", CELL_COUNT, "the mean cost of a run before"},
    {.name = "after_cost", "COST", CELL_COUNT, "and after"},
    {.name = "cost_change", "+-COST%", CELL_CHANGE, "the change, in percent"},
    {.name = "low", "LOW", CELL_CHANGE, "the least change that noise leaves possible"},
    {.name = "high", "HIGH", CELL_CHANGE, "the greatest"},
    {.name = "outcome", "OUTCOME", CELL_TEXT, "better, worse, noise or same"},
    {.name = "gate", "GATE", CELL_TEXT, "the verdict of --fail-above on the whole diff"},
    {.name = "why", "WHY", CELL_TEXT, "why the costs cannot be compared"},
    {0},
};
/* clang-format on */

static void list_amount(struct row_builder *builder, const struct diff_summary *summary,
                        const struct diff_total *total, const struct diff_amount *amount)
{
    const double changes[] = {amount->change, amount->low, amount->high};
    row_builder_text(builder, total->event);
    for (size_t side = 0; side < SIDES; side++)
        row_builder_number(builder, summary->runs[side], true);
    for (size_t side = 0; side < SIDES; side++)
        row_builder_number(builder, total->samples[side], true);
    row_builder_text(builder, amount->unit);
    for (size_t side = 0; side < SIDES; side++)
        changes_push_cost(builder, amount->sides[side]);
    for (size_t i = 0; i < LENGTH(changes); i++)
        row_builder_number(builder, cell_from_change(changes[i]), !isnan(changes[i]));
    row_builder_text(builder, diff_outcome_name(amount->outcome));
    row_builder_text(builder, gate_verdict_name(summary->verdict));
    row_builder_text(builder, total->obstacle);
}

static bool produce(struct execution *execution, struct error *error)
{
    const struct diff_summary *summary = &execution->table->diff;
    struct row_builder builder = row_builder_begin(execution->table);
    struct runs runs;
    struct event_totals totals = {0};
    bool ok = runs_open(&runs, execution, error) && totals_read(&totals, &runs, execution, error);
    VEC_EACH (total, summary->totals) {
        list_amount(&builder, summary, total, &total->cost);
        if (total->operations.unit)
            list_amount(&builder, summary, total, &total->operations);
    }
    totals_free(&totals);
    runs_free(&runs);
    return row_builder_finish(&builder, ok, execution, error);
}

const struct view totals_diff_view = {
    .name = "diff",
    .title = "Diff",
    .help = "the cost of one event, before and after",
    .produce = produce,
    .headings = headings,
    .columns = "event,before_runs,after_runs,before_samples,after_samples,cost_unit,before_cost,after_cost,"
               "cost_change,low,high,outcome,gate,why",
    .screen = "event,before_cost,after_cost,cost_unit,cost_change,low,high,outcome",
    .report = "before_cost,after_cost,cost_unit,cost_change,low,high,outcome,event",
    .empty = "Neither side has samples that this view shows.",
};
