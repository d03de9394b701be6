/* Adds up blocks into runs: sorted rollups of as many samples as one thread has room for. */
#pragma once

#include "decode/os/progress.h"
#include "store/query/filter.h"
#include "store/query/session.h"
#include "store/rollup/rollups.h"
#include "store/scan/intervals.h"

enum block_selection {
    SELECT_ROWS,           /* the samples of the origins and tasks that have their flags set */
    SELECT_ROWS_AND_TIMES, /* and those outside the `times`; all of the block's samples have a time */
    SELECT_ALL,
};

/* Only some samples of each block. */
struct run_selection {
    const uint8_t *blocks; /* each an enum block_selection */
    const struct time_set *times;
    uint8_t *const *rows;        /* by classed field; either may be NULL */
    const struct filter *filter; /* passes all samples of those rows, and serves to rule out blocks */
    bool
        without_stages; /* they count as having no issue or translation latency, which spares reading those */
};

struct run_setup {
    struct session *session;
    const struct rollups *rollups; /* for its pids */
    unsigned shapes;               /* 1 << shape; at most one is by function */
    size_t jobs, memory;
    const struct run_selection *selection; /* optional */
    struct page_file *file;
    struct progress *progress; /* gets a step for each block */
};

struct run_maker *run_maker_create(const struct run_setup *setup, struct error *error);
/* Appends to runs[shape]. A block whose values do not fit a rollup is left out, and its id set to SIZE_MAX.
 */
bool run_maker_add(struct run_maker *maker, size_t *blocks, size_t count,
                   struct rollup_list runs[ROLLUP_SHAPES], struct error *error);
/* Makes no more of that shape. */
void run_maker_drop(struct run_maker *maker, enum rollup_shape shape);
/* The one weight of all samples so far, or WEIGHTS_VARY. */
uint64_t run_maker_weight(const struct run_maker *maker);
void run_maker_destroy(struct run_maker *maker);
