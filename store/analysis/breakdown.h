/* Where the time of the samples that match a filter went. */
#pragma once

#include "store/aggregate/groups.h"

enum {
    BREAKDOWN_BINS = 32
}; /* two for each power of two */

struct breakdown {
    struct aggregate all;
    struct aggregate loads[SOURCE_COUNT];
    bool inferred[SOURCE_COUNT];
    uint64_t ops[OP_UNKNOWN];
    uint64_t latencies[BREAKDOWN_BINS];
};

bool breakdown_read(struct session *session, const struct filter *filter, struct breakdown *breakdown,
                    struct progress *progress, struct error *error);
/* Whether that would scan, as opposed to reading rollups. */
bool breakdown_needs_scan(struct session *session, const struct filter *filter);
/* The lowest latency of a bin. */
uint64_t breakdown_bin_start(size_t bin);
