/* As much of a breakdown as the explorer's charts show, which is little enough to count for thousands of
 * groups in one scan. */
#pragma once

#include "store/aggregate/group_lookup.h"
#include "store/analysis/breakdown.h"

struct chart_counts {
    uint64_t samples;
    struct sum latency;
    uint64_t issue, translation; /* cycles */
    uint64_t l1d_misses, llc_misses, tlb_misses, mispredicts;
    uint64_t ops[OP_UNKNOWN];
    uint64_t latencies[BREAKDOWN_BINS];
    struct source_counts {
        uint64_t samples, inferred; /* the second is 1 if any is */
        struct sum latency;
    } loads[SOURCE_COUNT];
};

struct chart_counts chart_counts_of(const struct breakdown *breakdown);
/* How many groups are worth counting in one scan, with the memory that is left. */
size_t chart_counts_batch(const struct session *session);
/* One for each of the lookup's groups, for the caller to free; NULL on failure. */
struct chart_counts *chart_counts_read(struct session *session, const struct group_lookup *lookup,
                                       struct progress *progress, struct error *error);
