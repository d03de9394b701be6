/* Records into a perf.data on a thread of its own, which waits for nothing but the kernel and the disk. */
#pragma once

#include "decode/base/error.h"
#include "record/host/request.h"

struct recorder_status {
    bool finished;
    bool failed;
    struct error outcome;  /* why it finished, in words */
    bool command_ended;    /* before anything of ours told it to */
    int command_status;    /* then, as wait gives it */
    uint64_t cached_bytes; /* added to the build-ID cache; known once it has finished */
    double seconds;
    double seconds_held; /* by a flight recorder */
    uint64_t bytes;      /* of the file that can be read */
    uint64_t snapshots, truncated, collisions, lost;
    uint64_t hits, skipped_hits; /* of the trigger; the first includes the second */
    uint64_t rotations;          /* new files; `snapshots` are those of the last */
    bool full;                   /* it goes on, but takes no more snapshots */
};

/* Call while the program has one thread. Borrows the request. */
struct recorder *recorder_start(const struct request *request, struct error *error);
/* What the user should know about the choices that were made; may be empty. */
const char *recorder_remarks(const struct recorder *recorder);
/* The file, for reading with pread, whatever happens to its name. */
int recorder_file(const struct recorder *recorder);

/* Any thread may call these. None waits for the disk. */
void recorder_snapshot(struct recorder *recorder);
/* Notes the name in the file, unless recording has ended. An empty one takes the name away. */
void recorder_name_snapshot(struct recorder *recorder, uint64_t number, const char *name);
void recorder_stop(struct recorder *recorder);
/* Returns once the recording has finished. */
void recorder_wait(struct recorder *recorder);
/* Returns when the status changes, or after the time of one round. */
void recorder_wait_round(struct recorder *recorder);
struct recorder_status recorder_status(struct recorder *recorder);

/* Stops, waits until the file is whole, and gives the last status. */
struct recorder_status recorder_close(struct recorder *recorder);
