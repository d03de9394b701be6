/* Fills a report's section with the rows of a view or of an SQL query. */
#pragma once

#include "store/report/report.h"

struct section_rows {
    struct report_section *section;
    const struct row_cursor *cursor;
    VEC(size_t) order; /* the cursor's column for each of the section's */
    uint64_t offered;
    unsigned caveats;
};

/* Call once the columns' types are known. Those of `names` that the table has are shown, and then its other
 * keys. Without `names`, the columns are those of the table format. */
struct section_rows section_rows_begin(struct report_section *section, const struct row_cursor *cursor,
                                       const char *names);
/* Rows past REPORT_ROWS_LIMIT are only counted. */
void section_rows_add(struct section_rows *rows, const uint64_t *row);
/* Adds the notes: the table's own, what is left out, and what the marks mean. */
void section_rows_end(struct section_rows *rows);
