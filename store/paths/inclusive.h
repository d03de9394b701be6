/* Inclusive weights: those of the samples that have some code anywhere on their paths. */
#pragma once

#include "store/frames/frame_table.h"
#include "store/paths/coverage.h"

/* Says which of `count` groups each frame is in. */
struct frame_groups {
    size_t count;
    /* With a table, inlined frames count, and `group_of` goes by its functions; without, by location. */
    const struct frame_table *table;
    const uint32_t *group_of;
};

struct inclusive {
    uint64_t *weights; /* by group. A sample counts once, however often its path passes through the group */
    uint64_t total;
    struct path_coverage coverage;
};

/* The filter must leave one event. The caller frees the weights, even on failure. */
bool inclusive_read(struct session *session, const struct filter *filter, const struct frame_groups *groups,
                    struct inclusive *inclusive, struct progress *progress, struct error *error);
