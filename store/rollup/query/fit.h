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
    bool by_latency;               /* the query needs a row for each latency */
    uint32_t tasks[KEY_PROCESSES]; /* one of each KEY_PROCESS, that matches if any does */
    /* If the filter cuts through a KEY_PROCESS: a flag for each of its tasks that do not match, whose samples
     * must be subtracted. The caller frees them. Otherwise NULL. */
    uint8_t *excluded;
};

/* The query's filter has no terms on time, and the predicate is made of it. */
struct fit fit_of_shape(struct session *session, const struct rollup_query *query,
                        const struct predicate *predicate, enum rollup_shape shape);
