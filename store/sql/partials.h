/* Partial aggregation: rows that each stand for samples with the same keys. Several rows may have the same
 * keys, so that memory is bounded, and SQLite finishes the grouping. */
#pragma once

#include "store/aggregate/groups.h"

enum {
    PARTIAL_INPUTS_LIMIT = 12
};

/* What a row has for each input. Cells count as signed, as in SQL. */
enum partial {
    PARTIAL_COUNT, /* of the samples that have a value */
    PARTIAL_SUM,
    PARTIAL_MIN,
    PARTIAL_MAX,
    PARTIALS,
};

struct partial_plan {
    struct grouping grouping; /* without its filter or needs */
    size_t input_count;
    enum column inputs[PARTIAL_INPUTS_LIMIT];
    bool needs_extremes;
    bool in_order;       /* rows must come in the order of their first samples */
    bool may_stop_early; /* the reader may want only the first few */
};

struct partial_sums {
    uint64_t first; /* the place of its first sample */
    uint64_t samples;
    int64_t inputs[][PARTIALS];
};

static inline size_t partial_sums_words(const struct partial_plan *plan)
{
    return sizeof(struct partial_sums) / sizeof(uint64_t) + plan->input_count * PARTIALS;
}

struct partial_row {
    const uint64_t *key; /* as for a group_sink; NULL after the last row */
    const struct partial_sums *sums;
};

/* The plan and the filter must outlive it. Intervals are whole, as in the samples table. */
struct partials *partials_begin(struct session *session, const struct partial_plan *plan,
                                const struct filter *filter, struct progress *progress, struct error *error);
/* The row is valid until the next call. */
bool partials_next(struct partials *partials, struct partial_row *row, struct error *error);
/* Whether PARTIAL_SUM is the true sum, of values none of which is negative. */
bool partial_sum_is_exact(const int64_t input[PARTIALS]);
/* Accepts NULL. */
void partials_end(struct partials *partials);
/* Whether every time is positive to SQL. */
bool partials_times_fit(const struct store *store);
