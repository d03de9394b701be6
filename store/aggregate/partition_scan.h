/* The first half of a grouping with too many groups for one table: a scan that hash-partitions the samples by
 * key. A sample's row is its key, a bit for each input that is present, then the inputs that are read.
 *
 * Some samples are added to their groups at once instead: those of a full buffer, while the groups fit in
 * memory, and those of a key so frequent that its partition would keep one thread busy. */
#pragma once

#include "store/aggregate/group_set.h"
#include "store/aggregate/hash_partitions.h"

enum {
    PARTITIONS = 1 << PARTITION_BITS_LIMIT
};

struct partitioned_samples {
    const struct grouping *grouping;
    struct accumulator accumulator;
    struct partitioning plan;
    struct hash_partitions *partitions;
    struct group_set absorbed[PARTITIONS]; /* the samples that are not in those */
    struct aggregate all;
};

/* NULL if it fails. `memory` is for the rows and the absorbed groups together. */
struct partitioned_samples *partition_scan_run(struct session *session, const struct grouping *grouping,
                                               size_t memory, struct progress *progress, struct error *error);
void partitioned_samples_destroy(struct partitioned_samples *samples);
void partitioned_samples_add(const struct partitioned_samples *samples, const struct partition_batch *batch,
                             struct group_set *set);
