/* Adds rollups together, and subtracts them. Latencies are counted exactly, so either loses nothing. */
#pragma once

#include "decode/os/progress.h"
#include "store/rollup/rollup.h"

/* What the result's keys lack. Each is the unit of the lowest part that they keep. */
enum merge_drops {
    DROP_NOTHING = 1,
    DROP_PROCESS = KEY_PROCESSES,
    DROP_PROCESS_AND_STAGES = KEY_HAS_LATENCY,
};

struct merge_setup {
    struct store *store;
    size_t jobs;
    struct page_file *file; /* for the result */
    enum merge_drops drops;
    struct progress *progress; /* only to be cancelled */
};

struct rollup_span {
    const struct rollup *at;
    size_t count;
};

/* Sets the result's pages, which the caller frees even on failure. The samples of `less` must be among those
 * of `more`. */
bool rollup_merge(const struct merge_setup *setup, struct rollup_span more, struct rollup_span less,
                  struct rollup *result, struct error *error);
