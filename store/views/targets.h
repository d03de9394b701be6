/* Where some branches went, as the targets view has it for each. */
#pragma once

#include "store/aggregate/group_lookup.h"

struct branch_target {
    uint64_t samples, of_branch; /* that went here, and anywhere */
    uint64_t address;
    uint16_t has_address, is_thin; /* wide enough to leave no padding, since it may be written to a file */
    uint32_t name;                 /* its number in a list that comes with it */
};

typedef bool target_sink(void *context, uint32_t group, const struct branch_target *target, const char *name,
                         struct error *error);

/* Each of the lookup's groups is a branch, and its filter leaves nothing but branches. The sink gets them in
 * order, and each one's targets in the order in which the view breaks ties. */
bool targets_read(struct session *session, const struct group_lookup *lookup, target_sink *sink,
                  void *context, struct progress *progress, struct error *error);
