/* Rows that are groups of code, with the shares that no group's own sums can give: the inclusive one, and
 * those in other events. */
#pragma once

#include "store/table/rows.h"

enum {
    SHARES = 8 /* the inclusive one, and then one for each event after the first */
};

/* A view may have only the first. */
extern const struct heading profile_rows_headings[SHARES + 2], profile_rows_inclusive_heading[2];

#define EVENT_SHARE_NAMES "percent_2,percent_3,percent_4,percent_5,percent_6,percent_7,percent_8"

/* In place of GROUPED_ROWS. */
#define PROFILE_ROWS                                                                                         \
    .produce = profile_rows_produce, .has_measures = true, .groups_by_event = true, .shows_off_cpu = true

/* For a view's `attach` and `produce`. */
void profile_rows_attach(struct table *table);
bool profile_rows_produce(struct execution *execution, struct error *error);
/* Of events side by side, the one of which the row has the greatest share; otherwise NULL. */
const char *profile_rows_top_event(const struct table *table, const uint64_t *row);
/* As group_rows_add, with cells for the view's own headings. own[0] has a bit for each that is present, and
 * they follow. */
bool group_rows_add_with(struct execution *execution, const uint64_t *key, const struct measured *group,
                         const uint64_t *own, struct error *error);
