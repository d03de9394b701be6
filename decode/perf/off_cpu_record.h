/* Samples of time off the CPU, in the forms that perf and spescope's recorder write.
 *
 * The recorder's are samples of context-switches, made when the thread runs again. The time is that moment,
 * the period is the nanoseconds since it left the CPU, and the address and the stack are where its user code
 * stood. The raw data is a u32 enum thread_activity, and a u64 of the nanoseconds for which it had been
 * running before it left. A period of 0 reports running time alone. */
#pragma once

#include "decode/model/sample.h"
#include "decode/perf/sample_record.h"

enum {
    OFF_CPU_RAW_BYTES = 12
};

struct off_cpu_interval {
    enum thread_activity state;
    bool timed;      /* not if it is a sum of intervals */
    bool pid_unsure; /* its pid and tid may be in each other's place */
    uint64_t start, ran_before;
};

/* `ours` says that spescope recorded the file. */
bool off_cpu_is_event(const struct perf_file *file, const struct perf_event_attr *attr, bool ours);
/* Of a sample of such an event: puts the thread that was off the CPU, and where, in the sample's usual
 * fields. False if it is damaged. */
bool off_cpu_read(const struct perf_event_attr *attr, struct perf_sample *sample,
                  struct off_cpu_interval *interval);
