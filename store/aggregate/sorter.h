/* External merge sort. A row is words, of which the first few are its key. Rows with one key come together in
 * no set order, so a window needs keys that are unique. Asked for a few rows it keeps only the best so far;
 * asked for all it spills sorted runs and merges them. */
#pragma once

#include "decode/os/progress.h"

/* Which rows of a result are wanted. Zeroed: all of them. */
struct window {
    const uint64_t *from; /* a key to start at, instead of the first row */
    bool exclusive;       /* start just past it */
    bool backwards;       /* go towards the first row, starting at the last if there is no `from` */
    uint64_t limit;       /* 0 for no limit */
    const char *search;   /* only rows that contain this */
};

/* The row is valid during the call. */
typedef bool row_sink(void *context, const uint64_t *row, struct error *error);

struct sorter_setup {
    size_t key_words, row_words;
    size_t lanes; /* one for each thread that adds rows */
    struct window window;
    bool (*keep)(void *context, const uint64_t *row); /* optional */
    void *context;
    size_t taken; /* memory that is in use beyond the usual: the buffers give way to it */
};

/* As `taken`, for a sorter that works beside others. */
#define SORTER_LEAST_MEMORY SIZE_MAX

enum {
    SORTER_BATCH = 8192
};

enum placing {
    PLACED_BEFORE, /* the window starts after it */
    PLACED_WITHIN, /* it may be in the window */
    PLACED_BEYOND,
};

/* The rows that a lane holds before it is trimmed or spilled. */
size_t sorter_capacity(struct sorter_setup setup);
struct sorter *sorter_create(struct sorter_setup setup);
/* Returns how many of `lanes` it has memory for, and now has. No thread may be using it. */
size_t sorter_add_lanes(struct sorter *sorter, size_t lanes);
void sorter_destroy(struct sorter *sorter);
/* Only rows that are PLACED_WITHIN may be added. */
enum placing sorter_place(const struct sorter *sorter, size_t lane, const uint64_t *key);
/* The same for all keys whose first word lies between two values, given in either order. */
enum placing sorter_place_range(const struct sorter *sorter, size_t lane, uint64_t one, uint64_t other);
/* Room for SORTER_BATCH rows; say with sorter_add how many were written. */
uint64_t *sorter_room(struct sorter *sorter, size_t lane);
bool sorter_add(struct sorter *sorter, size_t lane, size_t count, struct error *error);
/* Forgets the rows, and gives up their memory. */
void sorter_clear(struct sorter *sorter);
/* Gives the window's rows to the sink, in its direction. They can be read again. */
bool sorter_read(struct sorter *sorter, row_sink *sink, void *context, struct progress *progress,
                 struct error *error);
/* The same, but forgets them. A sorter that has no limit can then take new rows. */
bool sorter_drain(struct sorter *sorter, row_sink *sink, void *context, struct progress *progress,
                  struct error *error);
