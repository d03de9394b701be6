/* Decides whether one SELECT gives the same rows from partial aggregates as from samples, and which it needs.
 * Its keys are all the columns that it uses, but for those that are only filtered on or aggregated. */
#pragma once

#include "store/sql/conditions.h"
#include "store/sql/groups_vtab.h"
#include "store/sql/select.h"

/* The statement that the SELECT is in. */
struct statement {
    sqlite3 *db;
    struct vtab_source *source;
    struct tokens tokens;
    struct span with; /* its common table expressions, from the word WITH */
    struct span body; /* what follows those */
};

struct aggregate_call {
    size_t name;
    struct span argument; /* after any DISTINCT */
    enum aggregate_function {
        CALL_COUNT,
        CALL_SUM,
        CALL_TOTAL,
        CALL_AVG,
        CALL_MIN,
        CALL_MAX,
        CALL_FUNCTIONS,
    } function;
    bool distinct;
    enum column input; /* if the plan has its argument as one; otherwise COLUMN_COUNT */
};

extern const char *const aggregate_names[CALL_FUNCTIONS];

struct select_plan {
    struct groups_table table;
    struct conjuncts filtered; /* the conditions that the table's filter takes over */
    VEC(struct aggregate_call) calls;
    VEC(struct span) compared; /* expressions of which the first among equal values would be shown */
};

/* Free it whatever the answer. */
bool select_plan_make(const struct statement *statement, const struct select *select,
                      struct select_plan *plan);
void select_plan_free(struct select_plan *plan);
/* For a SELECT that needs samples: terms that every sample that passes its WHERE clause matches. False if
 * there are none. */
bool select_plan_filter(const struct statement *statement, const struct select *select,
                        struct filter *filter);
/* Whether the SELECT is the whole statement. */
bool statement_is_only(const struct statement *statement, const struct select *select);
