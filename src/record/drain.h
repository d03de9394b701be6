/* Moves what the kernel has put in the rings to the file, or to the flight recorder. */
#pragma once

#include "record/allocations/allocations.h"
#include "record/cache/collector_thread.h"
#include "record/flight/flight.h"
#include "record/flusher.h"
#include "record/synth/cgroup_tracker.h"
#include "record/synth/reconciler.h"
#include "record/trigger/trigger.h"

struct drain {
    const struct events *events;
    struct perf_writer *writer;
    struct collector_thread *worker;
    struct allocations *allocations; /* borrowed, or NULL; set it after drain_begin */
    struct trigger *trigger;         /* likewise */
    struct off_cpu *off_cpu;         /* or NULL */
    struct cgroup_tracker tracker;
    struct reconciler reconciler;
    struct flusher flusher;
    bool in_flight;
    struct flight flight;
    struct drained_ring *rings;
    struct buffer records;
    struct buffer trace_ids; /* the records that announced them, for each new file */
    bool owes_round;         /* a reader trusts a round only once the next has ended */
    uint64_t rotations;
    uint64_t snapshots; /* in the present file */
    uint64_t truncated, collisions, lost;
};

/* The recording's pending records must be its first: the preamble, and what existed. The eventfd `wakeup`
 * asks for a round. Free the drain even if this fails. */
bool drain_begin(struct drain *drain, struct perf_writer *writer, struct collector_thread *worker, int wakeup,
                 struct error *error);
/* A zeroed one may be freed, and so may one that has been. */
void drain_free(struct drain *drain);
/* Enables the events that sample. */
void drain_resume(struct drain *drain);
/* It begins with the snapshots that the trigger has due. */
bool drain_round(struct drain *drain, struct error *error);
/* A copy of the rings for a flight recorder; else the end of an interval. */
bool drain_snapshot(struct drain *drain, struct error *error);
/* To a reader every note ends a round, so this drains the rings before it. */
bool drain_note(struct drain *drain, const void *note, struct error *error);
/* Stops the events, takes what remains, and completes the file. */
bool drain_finish(struct drain *drain, struct error *error);
