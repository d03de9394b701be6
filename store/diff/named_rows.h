/* Rows that a view lists rather than groups, such as findings: matched by a name, and then fixed, new or
 * still there. There are few enough to keep in memory. */
#pragma once

#include "store/diff/changes.h"

enum {
    NAMED_CELLS = 8,
    FAMILIES = 16,
};

/* A row as one run lists it. The strings are borrowed, and a cell may be NULL. */
struct listing {
    const char *key;                /* what it is matched by */
    const char *label;              /* what the gate calls it */
    const char *cells[NAMED_CELLS]; /* the view's first headings */
    uint64_t samples, cycles;       /* both 0 if it has no cost */
    unsigned family; /* below FAMILIES: rows that could be each other, were their code not named */
    bool is_unnamed;
    bool is_always_listed; /* so a run that lacks the row had none of it */
    double least_percent;  /* of all latency: a run that lacks the row may have had so much of it */
};

struct named_row {
    struct listing
        listing; /* the costliest in the first run after that has it, or else before; it owns the strings */
    size_t run;  /* which that is */
    struct run_sums *by_run;
    bool is_listed[SIDES];
};

struct named_rows {
    struct execution *execution;
    struct runs runs;
    struct event_totals totals;
    struct string_pool keys;
    VEC(struct named_row) all;
    double
        least_percent[SIDES * DIFF_RUNS_LIMIT]; /* the same for all rows, where a run's list was cut short */
};

typedef bool run_lister(struct named_rows *rows, size_t run, struct error *error);

/* A view's `produce`. Its headings are `cells` of its own, and then NAMED_HEADINGS. */
bool named_rows_produce(struct execution *execution, run_lister *list, size_t cells, struct error *error);
/* For a lister. Listings with one key are added up. */
void named_rows_add(struct named_rows *rows, size_t run, const struct listing *listing);

/* clang-format off */
#define NAMED_HEADINGS \
    {.name = "change", "CHANGE", CELL_TEXT, "fixed, new or still there; unclear if it is on one side, but may be on both"}, \
    {.name = "before_samples", "SAMPLES BEFORE", CELL_COUNT, "the samples that showed it before"}, \
    {.name = "after_samples", "SAMPLES AFTER", CELL_COUNT, "those that show it after"}, \
    {.name = "before_lat_percent", "LATENCY BEFORE", CELL_PERCENT, "its share of all latency, before"}, \
    {.name = "after_lat_percent", "LATENCY", CELL_PERCENT, "its share after"}, \
    COST_HEADINGS
/* clang-format on */
#define NAMED_COLUMNS "change,before_samples,after_samples,before_lat_percent,after_lat_percent," COST_COLUMNS
