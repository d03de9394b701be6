/* Takes a grouping's result as whole sets of groups, on several threads at once. With millions of groups that
 * is quicker than a group_sink, which gets them one at a time, each with all of its sums. */
#pragma once

#include "store/aggregate/group_set.h"

struct set_sink {
    /* Each group is in one set. No two calls with the same `thread` overlap. */
    bool (*take)(void *context, size_t thread, const struct group_set *set, const struct aggregate *all,
                 struct error *error);
    /* Optional. Called while no `take` is, before any thread but 0 comes. Returns how many of them may. */
    size_t (*admit)(void *context, size_t threads);
    void *context;
};

/* As groups_run. */
bool groups_run_sets(struct session *session, const struct grouping *grouping, const struct set_sink *sink,
                     struct progress *progress, struct error *error);
/* What that falls back on, if there are too many groups for one table. */
bool groups_run_partitioned(struct session *session, const struct grouping *grouping, size_t memory,
                            const struct set_sink *sink, struct progress *progress, struct error *error);
