/* What the threads of the target were doing when recording began. */
#pragma once

#include "record/events/event_fds.h"
#include "record/off_cpu/thread_times.h"

/* Call once their switches are being recorded, which was so at `time`. */
void first_states_read(const struct events *events, uint64_t time, struct thread_times *times);
