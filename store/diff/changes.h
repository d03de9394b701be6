/* The cells of a row of diff_view: how one group of samples changed. */
#pragma once

#include "store/diff/totals.h"
#include "store/table/row_builder.h"

extern const struct heading change_headings[];

/* The numbers of the texts that those cells can have. */
struct change_texts {
    uint32_t *changes, *units;
};

/* A group's sums in each run, beside those of its event. */
struct compared_group {
    const struct runs *runs;
    const struct event_total *total;
    const struct run_sums *by_run;
};

/* Gives the table the texts. `units` is by the place of an event's total. */
struct change_texts changes_adopt_texts(struct table *table, const struct event_totals *totals);
/* Pushes the cells that follow the keys. */
void changes_push(struct row_builder *builder, struct compared_group group, const uint32_t *changes,
                  uint32_t unit);
/* How much the group changed, to order the rows by. Never negative. */
double changes_impact(struct compared_group group);

/* A cost as a count; NAN is absent. */
void changes_push_cost(struct row_builder *builder, double cost);
/* Pushes the cells of COST_HEADINGS, and returns their ROW_ flags. */
uint64_t changes_push_costs(struct row_builder *builder, const struct estimate costs[SIDES],
                            const bool is_known[SIDES], bool is_comparable);

/* clang-format off */
#define COST_HEADINGS \
    {.name = "before_cost", "COST BEFORE", CELL_COUNT, "what it cost before, scaled by the sampling period"}, \
    {.name = "after_cost", "COST", CELL_COUNT, "what it costs after"}, \
    {.name = "cost_change", "+-COST%", CELL_CHANGE, "the change in its cost, in percent; ~ is within noise", .kind = COST_CHANGE}, \
    {.name = "cost_noise", "COST NOISE", CELL_NUMBER, "1 if that change is within noise", .kind = FOOTNOTE}
/* clang-format on */
#define COST_COLUMNS "before_cost,after_cost,cost_change,cost_noise"
