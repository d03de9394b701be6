/* Matches the keys of groups across captures, whose stores number their texts differently. Two builds are
 * seldom made in one folder, and compilers number their clones of a function anew in each. */
#pragma once

#include "store/diff/runs.h"

/* Zeroed, it is empty. */
struct matched_names {
    uint32_t *numbers[GROUP_KEYS_LIMIT][SIDES * DIFF_RUNS_LIMIT]; /* of each text among those of all runs */
    const struct stack_texts
        *stacks[SIDES * DIFF_RUNS_LIMIT]; /* the call paths of each run and all before it */
};

/* Adds every run's texts of a column to `texts`, under the names that they are matched by. The caller frees
 * each run's `numbers`. */
bool names_match(const struct runs *runs, enum column column, struct string_pool *texts, uint32_t **numbers,
                 struct progress *progress, struct error *error);
/* Does that for each of the table's keys, and gives the table the texts. Free them even if this fails. */
bool names_match_keys(struct matched_names *names, const struct runs *runs, struct execution *execution,
                      struct error *error);
/* The cell of key `k` that stands for one of a run's own. */
uint64_t names_cell(const struct matched_names *names, const struct grouping *grouping, size_t k, size_t run,
                    uint64_t cell);
void names_free(struct matched_names *names);
