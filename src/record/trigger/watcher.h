/* Reads the trigger's rings: sets a breakpoint wherever the function is mapped, and gives the hits. For one
 * thread at a time. */
#pragma once

#include "decode/perf/recorder_records.h"
#include "record/trigger/breakpoints.h"
#include "record/trigger/locator.h"

struct watcher {
    struct locator locator;
    struct breakpoints breakpoints;
    bool was_set;         /* a breakpoint, ever */
    struct error failure; /* why one could not be set; or empty */

    /* What reading has found. The caller resets these. */
    VEC(struct recorder_hit) hits; /* by time */
    bool lost;                     /* a ring overflowed */
    bool loading;                  /* code was mapped */
};

/* Call once the locator and the breakpoints are open. `launched` is the command's pid. */
bool watcher_attach(struct watcher *watcher, int launched, struct error *error);
void watcher_read(struct watcher *watcher);
void watcher_free(struct watcher *watcher);
