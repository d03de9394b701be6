/* The places in code that have samples, in the order of the code and in bounded memory. */
#pragma once

#include "store/aggregate/groups.h"
#include "store/aggregate/sorter.h"

enum {
    FUNCTION_KEYS = 4 /* symbol, dso, path and symbol_start */
};

/* A sampled place, as a row for the sorter. Its key is the file, then the place in it. */
struct sorted_point {
    struct {
        uint64_t path, present, start, symbol, object;
    } function;
    uint64_t offset, span;
    uint64_t dso;
    uint64_t percentiles[PERCENTILES];
    uint64_t aggregate[sizeof(struct aggregate) / 8];
};

struct code_points {
    struct sorter *sorter;
    uint64_t count;
    struct aggregate all;
};

/* The caller destroys the sorter, also after a failure. */
bool code_points_collect(struct session *session, const struct filter *filter, unsigned needs,
                         struct code_points *points, struct progress *progress, struct error *error);
