/* Samples that stand for an interval of a thread's time: they have FIELD_STATE, and their weight is their
 * length. A filter on time keeps the part of each that it covers. */
#pragma once

#include "store/scan/scan.h"

#define INTERVAL_FIELDS (1U << FIELD_STATE | 1U << FIELD_TIME | 1U << FIELD_WEIGHT)

/* The times that a filter's terms on time allow. */
struct time_set {
    VEC(struct range) ranges; /* in order and apart */
};

/* The filter's times must be resolved: see times_resolve. The caller frees the ranges. */
struct time_set time_set_of(const struct filter *filter);
/* Makes the time and the weight of each interval of a block that has just been read those of its part in
 * `allowed`, if it has one; NULL leaves them whole. Deselects running time, unless `with_running`. */
void intervals_clip(struct scan *scan, const struct time_set *allowed, bool with_running);

struct interval {
    uint64_t start, length;
};

/* Where `allowed` has gaps, a clipped interval has the start of its first piece and the length of all. This
 * takes the next piece off `rest`; false when none is left. */
bool intervals_next_piece(const struct time_set *allowed, struct interval *rest, struct interval *piece);
/* What the scan's intervals were clipped to. */
const struct time_set *scan_allowed_times(const struct scan *scan);
