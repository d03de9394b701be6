/* The flight recorder. Nothing reaches the file until a snapshot. Records that may explain what the rings
 * hold wait in a backlog of bounded size, and older ones are compacted into state. Ordinary samples wait in
 * the backlog too, since they have no AUX ring. */
#pragma once

#include "record/flight/backlog.h"
#include "record/flight/flight_ring.h"
#include "record/off_cpu/off_cpu.h"

struct flight {
    const struct events *events;
    struct flight_ring *rings;
    struct off_cpu *off_cpu; /* borrowed, or NULL; set it after flight_begin */
    /* Apart, so that a storm of switches costs no task its name and its maps. */
    struct backlog tasks, passing; /* the second has switches, or else ordinary samples */
    struct backlog stacks;         /* the samples beside trace, which must not push out its switches */
    size_t limit;                  /* for each */
    struct sideband_state state;
    uint64_t latest, latest_before; /* times seen, now and at the end of the last round */
    uint64_t left_out;              /* pieces of trace that were older than the tasks' backlog */
};

/* `written` are the records that the file begins with. */
void flight_begin(struct flight *flight, const struct events *events, const struct buffer *written);
void flight_free(struct flight *flight);
void flight_take(struct flight *flight, size_t ring, const void *record);
void flight_end_round(struct flight *flight);
/* How far back a snapshot would reach on the busiest ring; negative while nothing has been overwritten. */
double flight_seconds_held(const struct flight *flight);
/* About how many bytes a snapshot would add to the file. */
uint64_t flight_bytes(const struct flight *flight);
/* Call with the events disabled and their records taken. It only copies, so that they can soon run again. */
void flight_copy_rings(struct flight *flight);
/* Writes the copies, less what earlier snapshots had, with the records that explain them. */
bool flight_write(struct flight *flight, struct perf_writer *writer, struct error *error);
