/* The direct callers or callees of a function, with the sums of the samples whose paths have each call. A
 * path that has the same call several times counts for it once. */
#pragma once

#include "store/aggregate/measures.h"
#include "store/paths/coverage.h"
#include "store/paths/frame_match.h"
#include "store/paths/path_weights.h"

/* The functions of one name at the other end of the calls. */
struct neighbour {
    uint32_t name_number;
    int64_t object;     /* ABSENT if the capture has such calls in several */
    int64_t is_inlined; /* of the calls: 1, 0, or ABSENT if the capture has both */
};

/* `sums->all` is of the samples that have the function on their paths. */
typedef bool neighbour_sink(void *context, const struct neighbour *neighbour, const struct measured *sums,
                            struct error *error);

struct calls_query {
    const struct filter *filter; /* it must leave one event */
    const struct frame_match *function;
    bool of_callees;
    unsigned needs;
    neighbour_sink *sink; /* called in the order of the names */
    void *context;
    struct path_weights *weights; /* optional; with it, the sums have nothing but their weights */
};

/* Of the samples that have the function on their paths. */
struct calls_totals {
    struct path_coverage coverage;
    uint64_t weight;
    uint64_t weight_at_end; /* of those whose paths end in it, or with `of_callees` false begin there */
};

bool calls_read(struct session *session, const struct calls_query *query, struct calls_totals *totals,
                struct progress *progress, struct error *error);
