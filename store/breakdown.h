/* What lies behind one row of a grouped table: the filter that selects its samples, and where their time
 * went. */
#pragma once

#include "store/table.h"

enum {
    BREAKDOWN_BINS = 32
}; /* two for each power of two */

struct breakdown {
    struct tally all;
    struct tally loads[SOURCE_COUNT];
    bool inferred[SOURCE_COUNT];
    uint64_t ops[OP_UNKNOWN];
    uint64_t latencies[BREAKDOWN_BINS];
};

/* Appends the fewest terms that tell the row from the others. The table must have all its columns. */
void breakdown_filter(const struct table *table, const uint64_t *row, struct filter *filter);
bool breakdown_read(struct store *store, const struct filter *filter, struct breakdown *breakdown,
                    struct progress *progress, struct error *error);
/* The lowest latency of a bin. */
uint64_t breakdown_bin_start(size_t bin);
