/* Adds rollups together, and subtracts them. Latencies are counted exactly, so either loses nothing. */
#pragma once

#include "store/rollup/rollup.h"

struct merge_setup {
    struct store *store;
    size_t jobs;
    struct page_file *file; /* for the result */
    bool drops_process;     /* from the keys */
};

/* Sets the result's pages, which the caller frees even on failure. `less` may be NULL; its samples must be
 * among the inputs'. */
bool rollup_merge(const struct merge_setup *setup, const struct rollup *inputs, size_t count,
                  const struct rollup *less, struct rollup *result, struct error *error);
