/* The unusual stretch of a thread around each of a trigger's hits. docs/triggers.md has the rules. */
#pragma once

#include "store/dimensions/hit_contrast.h"
#include "store/query/session.h"

/* With the time, these tell a sample's window. */
#define WINDOW_FIELDS (1U << FIELD_TASK | 1U << FIELD_SNAPSHOT)

struct window {
    struct trigger_hit hit;
    size_t number;             /* among the catalog's hits */
    uint64_t reach[HIT_SIDES]; /* of the unusual stretch */
    bool stands_out;           /* something before the hit does */
    bool overlaps;             /* its time before the hit begins within the delay of the thread's last */
    uint64_t lead;             /* how much of that time it takes from that one; at first all */
};

struct windows {
    VEC(struct window) all; /* by thread, then time */
    size_t snapshots;
    bool *by_others; /* by snapshot: its hit's thread has no ordinary time of its own */
};

/* Their stretches are empty. */
struct windows *windows_create(const struct catalog *catalog);
/* Finds the stretches in the samples. */
bool windows_measure(struct session *session, struct windows *windows, struct progress *progress,
                     struct error *error);
void windows_destroy(struct windows *windows);
/* A sample goes with its thread's last hit until the delay is over, unless it leads up to the next. NULL if
 * it is far from any. */
const struct window *window_of(const struct windows *windows, int64_t tid, uint64_t time, uint64_t snapshot);

static inline enum hit_side side_of(const struct window *window, uint64_t time)
{
    return time > window->hit.time ? AFTER_HIT : BEFORE_HIT;
}

static inline uint64_t distance_of(const struct window *window, uint64_t time)
{
    return MAX(time, window->hit.time) - MIN(time, window->hit.time);
}
