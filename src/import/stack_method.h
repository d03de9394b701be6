/* What stack_join.c shares with its two methods. */
#pragma once

#include "import/answers.h"
#include "import/stack_join.h"
#include "store/aggregate/sorter.h"

/* It has one of the two methods. */
struct stack_join {
    struct capture *capture;
    size_t jobs;
    struct sorter *questions; /* during the first decoding, and until they are answered */
    struct answers *answers;
    struct sampled_stacks *sampled;
    struct traced_stacks *traced;
};

/* Each `begin` makes the join's questions and answers. */

/* NULL if no event samples stacks. */
struct sampled_stacks *sampled_stacks_create(const struct capture *capture);
void sampled_stacks_destroy(struct sampled_stacks *sampled);
void sampled_stacks_begin(struct stack_join *join);
bool sampled_stacks_answer(struct stack_join *join, struct resolver *resolver, struct progress *progress,
                           struct error *error);
bool sampled_stacks_fill(const struct stack_join *join, struct batch *batch, uint64_t position,
                         struct error *error);
void sampled_stacks_describe(const struct stack_join *join);

struct traced_stacks *traced_stacks_create(struct stack_join *join);
void traced_stacks_destroy(struct traced_stacks *traced);
void traced_stacks_begin(struct stack_join *join);
struct segment_exchange *traced_stacks_begin_unit(struct stack_join *join, size_t job, uint64_t unit);
bool traced_stacks_answer(struct stack_join *join, struct progress *progress, struct error *error);
void traced_stacks_describe(const struct stack_join *join, const struct decode_counts *by_ring);
