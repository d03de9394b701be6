/* What the samples saw of a binary's flow of control, summed by file offset, without reading its code. */
#pragma once

#include "store/aggregate/counters.h"
#include "store/feedback/profiled_binary.h"

/* In place of an offset or an address. */
#define PLACE_OUTSIDE UINT64_MAX /* in another binary */
#define PLACE_UNKNOWN (UINT64_MAX - 1)
#define PLACE_NOT_TAKEN (UINT64_MAX - 2)

enum observed {
    OBSERVED_SAMPLE, /* at `from` */
    OBSERVED_BRANCH,
    OBSERVED_RANGE, /* from one instruction to another, inclusive, with no taken branch before the last */
};

/* A row of the counters. */
struct observation {
    uint64_t from, type, to;
    uint64_t weight, mispredicted; /* both scaled */
};

/* Counters whose rows have that shape. */
struct counters observations_create(const struct session *session);
bool observations_gather(const struct profiled_binary *profiled, struct counters *counters,
                         struct error *error);
