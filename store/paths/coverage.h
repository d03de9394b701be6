/* How far the call paths of some samples can be trusted, which every view of paths must say. */
#pragma once

#include "store/scan/scan.h"

struct path_coverage {
    uint64_t samples;
    uint64_t without_stack; /* their paths are only the function, and what was inlined in it */
    uint64_t estimated;     /* their stacks were taken from other samples */
};

/* The fields that path_coverage_add reads, as 1 << field. */
uint32_t path_coverage_fields(void);
/* Counts the selected samples. */
void path_coverage_add(struct path_coverage *coverage, struct scan *scan);
void path_coverage_merge(struct path_coverage *coverage, const struct path_coverage *more);
bool path_coverage_read(struct session *session, const struct filter *filter, struct path_coverage *coverage,
                        struct progress *progress, struct error *error);
/* Appends a sentence or two; nothing if every sample has a stack of its own. */
void path_coverage_describe(const struct path_coverage *coverage, struct buffer *out);
