#include "import/stack_method.h"

struct stack_join *stack_join_create(struct capture *capture, size_t jobs)
{
    if (!capture_has_trace(capture))
        return NULL;
    struct stack_join *join = alloc_copy(&(struct stack_join){capture, .jobs = jobs}, 1, sizeof *join);
    if (capture->format->traces_calls)
        join->traced = traced_stacks_create(join);
    else
        join->sampled = sampled_stacks_create(capture);
    if (join->traced || join->sampled)
        return join;
    free(join);
    return NULL;
}

void stack_join_destroy(struct stack_join *join)
{
    if (!join)
        return;
    if (join->questions)
        sorter_destroy(join->questions);
    answers_destroy(join->answers);
    if (join->traced)
        traced_stacks_destroy(join->traced);
    else
        sampled_stacks_destroy(join->sampled);
    free(join);
}

bool stack_join_begin(struct stack_join *join)
{
    answers_destroy(join->answers);
    (join->traced ? traced_stacks_begin : sampled_stacks_begin)(join);
    return !join->traced;
}

bool stack_join_answer(struct stack_join *join, struct resolver *resolver, struct progress *progress,
                       struct error *error)
{
    bool ok = join->traced ? traced_stacks_answer(join, progress, error)
                           : sampled_stacks_answer(join, resolver, progress, error);
    sorter_destroy(join->questions);
    join->questions = NULL;
    return ok && answers_settle(join->answers, error);
}

struct segment_exchange *stack_join_begin_unit(struct stack_join *join, size_t job, uint64_t unit)
{
    return join && join->traced ? traced_stacks_begin_unit(join, job, unit) : NULL;
}

bool stack_join_fill(const struct stack_join *join, struct batch *batch, uint64_t position,
                     struct error *error)
{
    return !join || join->traced || sampled_stacks_fill(join, batch, position, error);
}

void stack_join_describe(const struct stack_join *join, const struct decode_counts *by_ring)
{
    if (join && join->traced)
        traced_stacks_describe(join, by_ring);
    else if (join)
        sampled_stacks_describe(join);
}
