/* The explorer: a full-screen view of a store. */
#pragma once

#include "store/table.h"
#include "ui/theme.h"

/* Where the data comes from. `open` runs on another thread; the store that it gives stays the caller's. */
struct feed {
    const char *name; /* of the capture */
    struct store *(*open)(void *context, struct progress *progress, struct error *error);
    void *context;
};

/* `query` is the first screen. Sets *fatal_signal if a signal ended the explorer; the caller then raises it.
 */
bool explorer_run(const struct feed *feed, const struct query *query, const struct theme *theme,
                  int *fatal_signal, struct error *error);
