/* Visits the samples that match a filter, a block at a time, on all of the store's threads. */
#pragma once

#include "decode/os/progress.h"
#include "store/query/filter.h"
#include "store/query/session.h"

/* One column of the samples that are selected. Absent values are 0. */
struct vector {
    const uint64_t *values;
    const uint8_t *present;
};

struct vector_room {
    uint64_t values[BLOCK_ROWS];
    uint8_t present[BLOCK_ROWS];
};

static inline void vector_set(struct vector_room *room, size_t index, uint64_t value, bool present)
{
    room->values[index] = present ? value : 0;
    room->present[index] = present;
}

/* One thread's view of one block. */
struct scan {
    struct session *session;
    size_t job, id;
    size_t count;                   /* samples selected */
    uint16_t selection[BLOCK_ROWS]; /* their rows in the block, unless all are selected */
    uint16_t kept[BLOCK_ROWS];
    const struct predicate *predicate;
    const struct block_cursor *cursor;
    struct block block;
    struct buffer bytes;
    uint32_t unpacked;
    bool damaged;
    uint64_t interval;
    uint64_t selections;        /* counts the changes of block and of selection */
    void *caches[COLUMN_COUNT]; /* for each column's `fill` to use as it likes; freed with the scan */
    struct vector_room fields[FIELD_COUNT], scratch;
    uint8_t keep[BLOCK_ROWS], ones[BLOCK_ROWS];
};

struct scan_plan {
    const struct filter *filter;
    uint64_t interval; /* of COLUMN_TIME_BUCKET */
    /* Optional: the order in which to visit blocks, lowest first. */
    uint64_t (*rank)(void *context, const struct block_info *block);
    /* Called for each block that may match. It calls scan_load if it wants more than the block's totals. */
    bool (*visit)(void *context, struct scan *scan, struct error *error);
    void *context;
    const uint8_t *skipped; /* optional: a flag for each block that is not to be visited */
    bool whole_intervals;   /* a filter on time does not clip them: see intervals.h */
    bool with_running;      /* intervals of running time are visited too, and nothing but intervals */
};

/* Entries of branch stacks are visited, beside the samples, only under a filter that asks for op=branch
 * or events=mispredict.
 * These are the fields that they then have, as 1 << field; 0 if there are none to visit. */
uint32_t scan_branch_fields(const struct session *session, const struct filter *filter);
bool scan_run(struct session *session, const struct scan_plan *plan, struct progress *progress,
              struct error *error);

/* The same on one thread, a block at a time and without the plan's `visit`. The plan must outlive the cursor.
 */
struct block_cursor *scan_begin(struct session *session, const struct scan_plan *plan,
                                struct progress *progress, struct error *error);
/* Loads the next block that has a match. *scan is NULL after the last. */
bool scan_next(struct block_cursor *cursor, uint32_t fields, struct scan **scan, struct error *error);
/* Or turns a job to a block of the caller's choice, which is not yet loaded. */
struct scan *scan_block(struct block_cursor *cursor, size_t job, size_t id);
/* Fails if a column that has been read was damaged. */
bool scan_check(const struct scan *scan, struct error *error);
void scan_end(struct block_cursor *cursor);

/* Reads the block and selects what matches. Only `fields`, as 1 << field, may be asked for afterwards. */
bool scan_load(struct scan *scan, uint32_t fields, struct error *error);
/* Its two steps, for those who narrow the selection in between. */
bool scan_read(struct scan *scan, uint32_t fields, struct error *error);
void scan_select(struct scan *scan);
/* In place of scan_read, for rows that are in no block. The caller has put their values in scan->fields, and
 * for the `sparse` ones among those `fields`, which are present. */
void scan_supply(struct scan *scan, size_t rows, uint32_t fields, uint32_t sparse);
/* Valid until the selection changes. Row numbers are always within the catalog. */
struct vector scan_field(struct scan *scan, enum field field);
/* The same, but it may also use `room`. The column must be ready: see column_prepare. */
struct vector scan_column(struct scan *scan, enum column column, struct vector_room *room);
/* Deselects the samples whose entry in scan->keep is 0; the others' must be 1. */
void scan_narrow(struct scan *scan);
/* Deselects the samples whose catalog row has a 0 in `matches`, a run at a time and without unpacking the
 * field. False, with nothing done, unless the block has it in runs and all is selected. */
bool scan_narrow_by_runs(struct scan *scan, enum field field, const uint8_t *matches);
/* Deselects the samples that lack a field. */
void scan_narrow_to(struct scan *scan, enum field field);

static inline size_t scan_row(const struct scan *scan, size_t index)
{
    return scan->count == scan->block.rows ? index : scan->selection[index];
}
