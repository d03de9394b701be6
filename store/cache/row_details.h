/* What lies behind the rows of one grouping under one filter: for each, the counts of its charts, its
 * branch's targets or its cache line's accesses. One scan reads them for thousands of rows. For one thread at
 * a time. */
#pragma once

#include "store/cache/chart_counts.h"
#include "store/cache/keyed_records.h"
#include "store/sharing/contention.h"
#include "store/table/table.h"
#include "store/views/targets.h"

enum {
    TARGETS_LISTED = 16
};

/* The part that goes with the view's pane is filled. Zeroed, it is empty. */
struct row_detail {
    struct chart_counts charts;
    VEC(struct branch_target) targets; /* the commonest first */
    struct string_pool target_names;   /* that those refer to */
    struct contention contention;      /* of the one line */
};

struct row_details {
    struct session *session; /* held */
    enum view_pane pane;
    struct filter filter;
    struct grouping grouping;
    struct keyed_records known; /* by the keys of rows */
    struct hash_index wanted;   /* by the next reading */
    size_t batch;               /* the most rows to ask for at once */
};

/* Whether a row's samples, as drill_select finds them under the filter, are a group. The table must be read.
 */
bool row_details_suit(const struct table *table, const struct filter *filter);
/* For a table that they suit, which is of this filter. */
struct row_details *row_details_create(const struct table *table, const struct filter *filter);
/* For cache_put. Accepts NULL. */
struct cache_item row_details_item(struct row_details *details);
/* Appends what tells them from those of the same view and filter with other columns. */
void row_details_name(const struct table *table, struct buffer *out);

void row_details_key(const struct row_details *details, const struct table *table, const uint64_t *row,
                     uint64_t key[1 + GROUP_KEYS_LIMIT]);
void row_details_want(struct row_details *details, const uint64_t *key);
/* Reads the rows that were asked for, or if they are too many the first ones. */
bool row_details_read(struct row_details *details, struct progress *progress, struct error *error);
/* For a row that is known. Free the detail even if this fails. */
bool row_details_copy(const struct row_details *details, const uint64_t *key, struct row_detail *detail,
                      struct error *error);
void row_detail_free(struct row_detail *detail);

static inline bool row_details_know(const struct row_details *details, const uint64_t *key)
{
    return keyed_records_find(&details->known, key, &(struct record_place){0}, &(struct error){""});
}
