/* Some groups that are known beforehand, for picking their samples out of a scan. Threads may share it. */
#pragma once

#include "decode/base/hash_index.h"
#include "store/aggregate/groups.h"
#include "store/scan/scan.h"

struct group_lookup {
    struct grouping grouping; /* its filter is borrowed */
    struct hash_index groups; /* keys as groups_run gives them, with 0 for an absent cell */
    uint32_t *of_catalog_row; /* if every key is a property of one table's rows */
};

/* Call once, after adding the groups. */
bool group_lookup_prepare(struct group_lookup *lookup, struct session *session, struct progress *progress,
                          struct error *error);
void group_lookup_free(struct group_lookup *lookup);
/* Deselects the samples of other groups, and gives the number of the group of each of the rest. The scan must
 * have loaded the grouping_fields. */
void group_lookup_select(const struct group_lookup *lookup, struct scan *scan, uint32_t numbers[BLOCK_ROWS]);
