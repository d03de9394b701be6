/* What a stream of task, map and switch records adds up to: the processes that are alive, and who last came
 * to each CPU. Its size follows the machine's state, however long the stream. Zeroed, it is empty. */
#pragma once

#include "record/flight/sideband_names.h"

struct sideband_state {
    VEC(struct sideband_process) processes; /* by pid */
    VEC(struct sideband_turns) turns;       /* by CPU */
    struct sideband_names names;
};

/* Whether records of this type say who is running on a CPU. */
static inline bool sideband_state_is_switch(uint32_t type)
{
    return type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE ||
           type == PERF_RECORD_ITRACE_START;
}

/* `written` says that the record is in the file already. */
void sideband_state_take(struct sideband_state *state, const void *record, bool written);
/* Adds records, at this time, for all that the file does not know yet. */
void sideband_state_write(struct sideband_state *state, uint64_t time, struct buffer *out);
/* For a new file, which knows nothing. */
void sideband_state_forget_written(struct sideband_state *state);
void sideband_state_free(struct sideband_state *state);
