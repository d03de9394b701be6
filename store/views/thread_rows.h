/* The rows of thread-timeline: groups of samples, joined with what the thread was doing in each bucket. */
#pragma once

#include "store/table/rows.h"

extern const struct heading thread_rows_headings[];

/* The table's keys must begin with the bucket, the tid and the pid. */
bool thread_rows_produce(struct execution *execution, struct error *error);
