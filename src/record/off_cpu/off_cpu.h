/* Makes samples of time off the CPU from the kernel's records of switches, which then go no further. Pairing
 * them here keeps a stack for as long as its thread sleeps, whatever a flight recorder overwrites, and leaves
 * readers nothing to remember. Every function accepts NULL, which stands for a recording without --off-cpu.
 */
#pragma once

#include "record/events/event_fds.h"
#include "record/host/wall_clock.h"
#include "record/synth/record_builder.h"

/* Call once the events that track are enabled. Borrows the events. */
struct off_cpu *off_cpu_begin(const struct events *events, struct wall_clock_moment moment);
void off_cpu_free(struct off_cpu *off_cpu);
/* Sees each record of the rings. True if it is for this module alone. */
bool off_cpu_take(struct off_cpu *off_cpu, size_t ring, const void *record);
/* Has the next round end every open interval at this moment. Call before draining the rings. */
void off_cpu_cut(struct off_cpu *off_cpu);
/* The same, and nothing is written after that round. */
void off_cpu_stop(struct off_cpu *off_cpu);
/* Appends the samples of the intervals that have ended. For a flight recorder it keeps them instead. */
void off_cpu_end_round(struct off_cpu *off_cpu, struct buffer *out);

/* For a flight recorder whose other samples reach back to `horizon`: lets old samples go, and returns the
 * time from which tasks and maps must still be known. */
uint64_t off_cpu_trim(struct off_cpu *off_cpu, uint64_t horizon);
/* About how many bytes off_cpu_write would append. */
size_t off_cpu_bytes(const struct off_cpu *off_cpu);
/* Appends the samples that were kept, without what lies before `floor`, and forgets them. */
void off_cpu_write(struct off_cpu *off_cpu, uint64_t floor, struct buffer *out);
