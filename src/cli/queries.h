/* The commands that print or write a table. Each returns its exit status. */
#pragma once

#include "cli/options.h"

int queries_report(struct options *options);
int queries_export(struct options *options);
int queries_diff(struct options *options);
int queries_sql(struct options *options);
