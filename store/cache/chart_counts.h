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
/* How many groups are worth counting in one scan, and for how many of those there is memory left. */
size_t chart_counts_batch(const struct session *session);
size_t chart_counts_room(const struct session *session);

typedef bool chart_counts_sink(void *context, uint32_t group, const struct chart_counts *counts,
                               struct error *error);

/* Gives the sink the lookup's first `room` groups. The others, whose samples wait in a temporary file, follow
 * unless those are too many. */
bool chart_counts_read(struct session *session, const struct group_lookup *lookup, size_t room,
                       chart_counts_sink *sink, void *context, struct progress *progress,
                       struct error *error);
