/* Gives trace its call stacks: estimates for SPE, from the stacks that another event sampled, and exact ones
 * for instruction trace, from its calls and returns. Both need each thread's events in order of time, so the
 * capture is decoded twice, as for alloc_join.h. */
#pragma once

#include "decode/capture/decoder_state.h"
#include "decode/symbols/resolve.h"

/* NULL if the capture can give its trace no stacks. */
struct stack_join *stack_join_create(struct capture *capture, size_t jobs);

/* For each plan of decode units. The first returns whether the first decoding is to give batches to the
 * second, which is for any thread. */
bool stack_join_begin(struct stack_join *join);
bool stack_join_ask(struct stack_join *join, size_t job, const struct batch *batch, uint64_t position,
                    struct error *error);
bool stack_join_answer(struct stack_join *join, struct resolver *resolver, struct progress *progress,
                       struct error *error);

/* The rest accept NULL. */

/* Before each decoding of a decode unit: what its decoder's `segments` must be. */
struct segment_exchange *stack_join_begin_unit(struct stack_join *join, size_t job, uint64_t unit);
bool stack_join_fill(const struct stack_join *join, struct batch *batch, uint64_t position,
                     struct error *error);
/* Adds its rows to the capture's health. */
void stack_join_describe(const struct stack_join *join, const struct decode_counts *by_ring);
void stack_join_destroy(struct stack_join *join);
