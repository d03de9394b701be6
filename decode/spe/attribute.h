/* Decides which thread an SPE record belongs to, and at what time to look up its name and maps. In order of
 * trust: its context packet; the thread that owns the ring; the CPU's schedule. Never a guess. */
#pragma once

#include "decode/itrace/runs.h"
#include "decode/spe/packets/operation.h"
#include "decode/spe/trace.h"

#define SPE_CONTEXTS (1U << SPE_CONTEXT_EL1 | 1U << SPE_CONTEXT_EL2)

struct attribution {
    const struct capture *capture;
    const struct ring *ring;
    const struct cpu_schedule *schedule; /* NULL if it cannot speak for this ring */
    int32_t ring_tid;                    /* if all its records are one thread's */
    uint32_t contexts;                   /* the fields that can be trusted to name a thread */
    bool hides_switches;                 /* see runs_hide_switches */
    struct running_thread timeslice;     /* the last answers */
    struct running_thread between;
    const struct aux_span *run;
    int32_t run_owner;
};

struct attributed {
    int32_t tid;
    uint64_t time;
};

void attribution_begin(struct attribution *attribution, const struct capture *capture,
                       const struct ring *ring);
/* For a record whose own time is missing, or on another clock than the capture's. */
struct attributed attribute_untimed(struct attribution *attribution, const struct spe_trace *trace,
                                    size_t index, size_t count);
/* Where the run of records from `first` ends, at `end` at the latest, for which attribute_untimed is sure to
 * give the same. That holds only if no record of the trace has a timestamp on the capture's clock. */
size_t attribute_untimed_run(const struct attribution *attribution, const struct spe_trace *trace,
                             size_t first, size_t end);
/* For a record with a timestamp on the capture's clock, which is `time`. */
int32_t attribute_timed(struct attribution *attribution, const struct spe_records *records, size_t index,
                        uint64_t time);
/* After attribute_timed for the record `first`: where the run of records ends, at `end` at the latest, that
 * are sure to get the same answer and whose `times` lie between `from` and `until`, as its own does. */
size_t attribute_timed_run(const struct attribution *attribution, const struct spe_records *records,
                           const uint64_t *times, size_t first, size_t end, uint64_t from, uint64_t until);
