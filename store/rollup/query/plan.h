/* Chooses the rollups that answer a query, and so the blocks that it need not scan. */
#pragma once

#include "store/rollup/query/fit.h"
#include "store/rollup/runs.h"

struct rollup_plan {
    struct session *session;
    struct filter filter; /* the query's, less its terms on time */
    struct scan_plan scan;
    struct block_cursor *cursor; /* for that filter's predicate, and each job's scan */
    struct fit fits[ROLLUP_SHAPES];
    VEC(struct rollup) chosen; /* with their pages borrowed */
    uint8_t *covered;          /* a flag for each block */
    uint8_t *subtracted;       /* an enum block_selection for each */
    struct time_set times;     /* that the filter allows */
    bool covers_all, subtracts, needs_stages;
    struct page_file file; /* these two hold what is left after a subtraction */
    struct rollup difference;
};

/* NULL if scanning is the only way, or the quicker; also on a failure, which the scan will meet or avoid. */
struct rollup_plan *rollup_plan_create(struct session *session, const struct rollup_query *query,
                                       struct progress *progress);
/* Whether rollups answer with no subtraction, and leave only a few samples to scan. */
bool rollup_plan_is_direct(struct session *session, const struct rollup_query *query);
/* Accepts NULL. */
void rollup_plan_destroy(struct rollup_plan *plan);
