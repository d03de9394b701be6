/* The fields of an ordinary SAMPLE record. Those that its event does not ask for are 0. */
#pragma once

#include "decode/perf/events.h"
#include "decode/perf/record_parse.h"

struct perf_sample {
    struct perf_task task; /* -1 if not recorded, as is the CPU */
    int32_t cpu;
    uint64_t ip, time, address, physical, period, latency, data_source, cgroup;
    struct cursor counts;    /* see counts.h; empty unless each value comes with its id */
    struct cursor callchain; /* u64 addresses, innermost first, and context marks */
    uint64_t stack_id;       /* what hiperf may have in its place: see stack_table.h */
    struct cursor raw;
    struct cursor branches;  /* newest first */
    struct cursor registers; /* of user code: a u64 for each bit of the attr's sample_regs_user */
    bool registers_64_bit;
    struct cursor stack; /* from the stack pointer up */
};

/* The record must have an attr. The cursors point into it. */
struct perf_sample perf_read_sample(struct perf_record *record);

struct perf_branch {
    uint64_t from, to, flags;
};

static inline struct perf_branch perf_read_branch(struct cursor *branches)
{
    struct perf_branch branch;
    branch.from = cursor_u64(branches);
    branch.to = cursor_u64(branches);
    branch.flags = cursor_u64(branches);
    return branch;
}

/* Whether its branch stack holds the calls in progress, and not the latest branches. */
static inline bool perf_has_lbr_call_stack(const struct perf_event_attr *attr)
{
    return (attr->sample_type & PERF_SAMPLE_BRANCH_STACK) &&
           (attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
}
