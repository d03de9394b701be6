/* What in the way that captures were recorded keeps their costs from being compared. */
#pragma once

#include "store/diff/totals.h"

/* The first such thing, as a clause for the caller to free, or NULL. Sets `has_same_kind`, and notes in the
 * table the differences that only call for care. */
char *obstacles_find(const struct runs *runs, struct event_total *total, struct table *table);
/* Whether it was read with --every. */
bool run_is_thinned(const struct run *run);
