/* The commands that print or write a table. Each returns its exit status. */
#pragma once

#include "cli/options.h"

int queries_report(struct options *options);
int queries_export(struct options *options);
int queries_sql(struct options *options);

/* For other commands that print a table. The first settles the output, its format and the limit, or says what
 * is wrong. */
bool queries_choose_report(struct options *options);
bool queries_write_table(const struct options *options, struct table *table, struct error *error);
