/* Writes off-CPU samples as decode/perf/off_cpu_record.h describes them. */
#pragma once

#include "decode/model/sample.h"
#include "record/synth/record_builder.h"

/* A thread ran for `ran`, and was then off the CPU for `off`, until `end`. */
struct interval {
    enum thread_activity state;
    uint64_t ran, off, end;
};

/* Where a thread left the CPU, if the kernel gave no sample of that. */
struct departure {
    struct perf_task task;
    int32_t cpu;
    uint64_t id, pc, cgroup; /* the event's id; the other two are 0 if they are not known */
};

/* Appends what the kernel would have written, had it known no more than that. */
void interval_record_make_sample(const struct perf_event_attr *attr, struct departure departure,
                                 struct buffer *out);
/* Appends an off-CPU sample that has the place and the stack of a sample of the event. */
void interval_record_write(const struct perf_event_attr *attr, const void *sample, struct interval interval,
                           struct buffer *out);
/* Appends a copy of an off-CPU sample. If it is shorter than `least_wait`, the copy has no callers. */
void interval_record_copy(const struct perf_event_attr *attr, const void *record, uint64_t least_wait,
                          struct buffer *out);
/* Makes an off-CPU sample begin no earlier than `floor`. It must end after that. */
void interval_record_clip(void *record, uint64_t floor);
