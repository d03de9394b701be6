/* Chooses what goes into a report, and runs the queries for it. */
#pragma once

#include "store/export/document.h"
#include "store/report/report.h"
#include "store/table/page.h"

enum report_extent {
    REPORT_SUMMARY, /* findings and top rows */
    REPORT_FULL,    /* also more views, flame graphs, source and layouts */
};

/* Of a capture, or of a diff. The report is to be freed even if this fails. */
bool contents_gather(struct report *report, struct document *document, enum report_extent extent,
                     struct error *error);
/* Adds the capture of a table that has been read, and its warnings. */
void contents_describe(struct report *report, const struct table *table, uint64_t samples);

/* The rest are the parts of that which have files of their own. */

/* Adds a section with the lines of the function that `filter` selects, if it has samples; and with
 * `needs_lines`, line numbers. */
bool hot_source_add(struct report *report, struct document *document, const struct filter *filter,
                    const char *name, bool needs_lines, struct error *error);
/* Adds a graph for each event, and for latency. `filter` is resolved; `side` may be NULL. */
bool flames_add(struct report *report, struct session *session, const struct filter *filter, const char *side,
                struct progress *progress, struct error *error);
/* Adds what the flame view says of stacks that lack callers. */
void flames_note_short_stacks(report_texts *notes, struct session *session);
