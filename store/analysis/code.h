/* The samples that match a filter, instruction by instruction. A traced range counts once for each
 * instruction in it. */
#pragma once

#include "store/analysis/code_points.h"
#include "store/dimensions/binary_cache.h"

struct code_point {
    uint64_t function[1 + FUNCTION_KEYS]; /* as groups_run gives a key */
    uint64_t object, offset, span;
    struct aggregate aggregate;
    uint64_t percentiles[PERCENTILES];
};

/* Called in the order of the code, with the binary cache locked. `text` is NULL if the code is not available.
 */
typedef void code_sink(void *context, const struct code_point *point, const struct aggregate *all,
                       struct binary *binary, const char *text);

struct code_reading {
    const struct filter *filter;
    unsigned needs;
    bool listing; /* whole functions, with the text of each instruction; otherwise only those that ran */
    code_sink *sink;
    void *context;
    struct error trouble; /* set if some code could not be disassembled */
};

bool code_read(struct session *session, struct code_reading *reading, struct progress *progress,
               struct error *error);
/* Appends terms for the group of these keys that has the most samples, if there is any. */
bool code_pick_hottest(struct session *session, struct filter *filter, const enum column *keys, size_t count,
                       struct progress *progress, struct error *error);
