/* Visits the rows of a plan's rollups that match its filter, as a scan visits samples. */
#pragma once

#include "store/rollup/query/plan.h"

/* The scan has the fields that the query's columns need, and its sample i stands for rows[scan_row(scan, i)].
 */
typedef bool rollup_visit(void *context, struct scan *scan, const struct rollup_row *rows,
                          struct error *error);

bool rollup_scan_run(struct rollup_plan *plan, rollup_visit *visit, void *context, struct progress *progress,
                     struct error *error);
