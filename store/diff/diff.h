/* The views that compare another view on two sides. A query names one as its `view`, and the other as
 * `compared`. Reading the table also fills in its summary: see store/table/diff_summary.h. */
#pragma once

#include "store/views/views.h"

/* NULL if the view's rows cannot be matched by name. */
const struct view *diff_view_of(const struct view *compared);

/* Beside diff_view, which is for groups of samples. */
extern const struct view findings_diff_view, sharing_diff_view;
/* The summary's totals, as rows. It can compare any view. */
extern const struct view totals_diff_view;
