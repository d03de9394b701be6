/* How often each branch and each straight run of a binary's code was executed, by the file's own addresses.
 * Counts are in samples, so only those of instruction trace are absolute. */
#pragma once

#include "store/feedback/observations.h"

enum counted {
    COUNTED_FROM_OUTSIDE, /* a branch to `address` from another binary, or from code that is filtered out */
    COUNTED_ENTRY,        /* into the function that starts at `address`, from anywhere */
    COUNTED_RETURN,       /* to `address`, from anywhere */
    COUNTED_RANGE,        /* `other` is its last instruction */
    COUNTED_BRANCH,       /* to `other`, which is the next instruction if not taken, or PLACE_OUTSIDE */
    COUNTED_CALL,         /* one of those branches that enters a function */
    COUNTED_SAMPLE,
};

struct execution_count {
    const struct function *function; /* that holds `address` */
    uint64_t address, other;
    enum counted type;
    uint64_t count, mispredicted;
};

struct count_reader {
    bool (*take)(void *context, const struct execution_count *count, struct error *error);
    bool (*finish)(void *context, struct error *error); /* optional */
    void *context;
};

/* Gives the counts in order of address, from inside the binary cache. Fails if there are none. */
bool execution_counts_read(struct profiled_binary *profiled, struct count_reader reader, struct error *error);
/* NULL if no function holds the address. */
const struct function *profiled_function_at(const struct profiled_binary *profiled, uint64_t address);
/* False where the file has no code. */
bool profiled_instruction_at(const struct profiled_binary *profiled, uint64_t address,
                             struct effects *effects);
/* Whether a name can stand in a profile. Those are split at spaces and lines, and quote nothing. */
bool profile_can_name(const char *name);

static inline bool profile_is_stub(const struct function *function)
{
    return strstr(function->name, "@plt");
}
