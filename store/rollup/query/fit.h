/* Whether the rollups of one shape can answer a query: whether their keys tell apart all that it does. */
#pragma once

#include "store/rollup/rollups.h"
#include "store/scan/scan.h"

struct rollup_query {
    const struct filter *filter;
    const enum column *keys; /* that are ready: see column_prepare */
    size_t key_count;
    bool needs_stages;
};

struct fit {
    bool answers;
    bool by_latency; /* the query needs a row for each latency */
    /* By classed field, and then by the key's part: a row of that class, which matches if any does. */
    uint32_t *stands_for[CLASSED_FIELDS];
    /* Where the filter cuts through a class: a flag for each row, set if its samples must be subtracted.
     * Otherwise NULL. */
    uint8_t *excluded[CLASSED_FIELDS];
};

/* The query's filter has no terms on time, and the predicate is made of it. */
struct fit fit_of_shape(struct session *session, const struct rollup_query *query,
                        const struct predicate *predicate, enum rollup_shape shape);
void fit_free(struct fit *fit);

static inline bool fit_excludes(const struct fit *fit)
{
    return fit->excluded[FIELD_ORIGIN] || fit->excluded[FIELD_TASK];
}
