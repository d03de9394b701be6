/* The fields of an ordinary SAMPLE record. Those that its event does not ask for are 0. */
#pragma once

#include "decode/perf/bodies.h"
#include "decode/perf/events.h"

struct perf_sample {
    struct perf_task task; /* -1 if not recorded, as is the CPU */
    int32_t cpu;
    uint64_t ip, time, address, physical, period, latency, data_source, cgroup;
    struct cursor callchain; /* u64 addresses, innermost first, and context marks */
    struct cursor registers; /* of user code: a u64 for each bit of the attr's sample_regs_user */
    bool registers_64_bit;
    struct cursor stack; /* from the stack pointer up */
};

/* The record must have an attr. The cursors point into it. */
struct perf_sample perf_read_sample(struct perf_record *record);
