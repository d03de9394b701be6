/* How the explorer gets its stores, from a file or from a recording. src/ implements it. */
#pragma once

#include "decode/os/progress.h"
#include "store/query/session.h"

struct recording_state {
    bool recording;
    bool ended;  /* no newer store will come */
    bool flight; /* only snapshots are kept */
    double seconds, seconds_held;
    uint64_t snapshots;
    const char *trigger;         /* its symbol, or NULL */
    uint64_t hits, skipped_hits; /* the first includes the second */
    uint64_t
        losses[3]; /* truncations, collisions and lost records, ahead of the stores that will count them */
    bool failed;
    struct error notice; /* to show whenever it changes */
};

/* The explorer closes each session that it is given. */
struct store_provider {
    const char *name; /* of the capture */
    struct session *(*open)(void *context, struct progress *progress,
                            struct error *error); /* runs on another thread */
    void *context;
    /* Optional. While `open` runs: a newer store of the first `share` of the capture, or NULL. */
    struct session *(*partial)(void *context, double *share);

    /* Only for a recording. None of these waits. */
    struct session *(*newer)(void *context); /* or NULL */
    void (*describe)(void *context, struct recording_state *state);
    void (*snapshot)(void *context);
    bool (*rename)(void *context, uint64_t snapshot, const char *name, struct error *error);
};
