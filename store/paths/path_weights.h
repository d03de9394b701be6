/* The weight of each call path, kept from one query to the next. Callers and callees that need no other
 * measure then take one scan in all, however many functions they are asked of. They say nothing of coverage.
 * For one thread at a time. */
#pragma once

#include "decode/os/progress.h"
#include "store/query/filter.h"
#include "store/query/session.h"

/* Of the samples that match a filter, less its terms on paths. Only paths that have a sample are listed. */
struct weighed_paths {
    char *filter;
    size_t count;
    uint32_t *paths;
    uint64_t *weights;
};

/* Of one session. Zeroed, it is empty. */
struct path_weights {
    VEC(struct weighed_paths) lists;
};

typedef void path_weight_sink(void *context, uint32_t path, uint64_t weight);

/* Gives the sink each path that has a sample that matches. The filter's names must have been resolved. */
bool path_weights_read(struct path_weights *weights, struct session *session, const struct filter *filter,
                       path_weight_sink *sink, void *context, struct progress *progress, struct error *error);
size_t path_weights_bytes(const struct path_weights *weights);
void path_weights_free(struct path_weights *weights);
