/* Writes rows in one of the output formats. */
#pragma once

#include "store/export/export_format.h"

/* Whether the rows have the columns that the format needs. */
bool export_check_columns(const struct row_cursor *cursor, const struct export_format *format,
                          struct error *error);
/* Reads the rows; `limit` 0 is all. The caller commits the output. */
bool export_rows(const struct row_cursor *cursor, const struct export_format *format, uint64_t limit,
                 struct output *output, struct progress *progress, struct error *error);

/* The same two for a table. */
bool export_check_format(struct table *table, const struct export_format *format, struct error *error);
bool export_table(struct table *table, const struct export_format *format, uint64_t limit,
                  struct output *output, struct totals *totals, struct progress *progress,
                  struct error *error);
/* The first that the rows have of names with '|' between them, as a format may need; or NO_COLUMN. */
size_t export_find_column(const struct row_cursor *cursor, const char *choices);
