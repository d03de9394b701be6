/* What the two report formats share: each only turns a report into text. */
#pragma once

#include "store/report/contents.h"
#include "store/report/section_rows.h"

typedef void report_renderer(const struct report *report, struct buffer *out);

/* A format's `write`. */
bool rendering_write(struct document *document, enum report_extent extent, report_renderer *render,
                     struct error *error);

/* The functions of a format whose report has one section, with the rows of one view or query. */
struct rendering {
    struct report report;
    struct section_rows rows;
};

bool rendering_begin(struct formatter *formatter, struct error *error);
bool rendering_row(struct formatter *formatter, const uint64_t *row, struct error *error);
void rendering_end(struct formatter *formatter, report_renderer *render);
void rendering_release(void *state);

/* One amount of a diff's headline. A text is empty if it is not known. */
struct headline_row {
    const char *name, *sides[SIDES], *change, *range, *outcome;
};

typedef void headline_sink(const struct headline_row *row, struct buffer *out);

void rendering_headline(const struct diff_summary *summary, headline_sink *sink, struct buffer *out);
/* "Gate failed" and the like; NULL if there is no gate. */
const char *rendering_verdict(const struct diff_summary *summary);
