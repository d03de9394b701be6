/* Picks instructions at random intervals, and writes what each did to a file that run.py reads.
 *
 * Threads run one after another, but the caches must see them run side by side. So the accesses of a round of
 * turns are kept, and go through the caches in the order of their places within the turns. Time counts
 * instructions in the order that they really ran, which keeps an allocation before the uses of its block.
 * Where stacks are sampled, time depends on the caches, so accesses go through them at once. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum operation {
    OPERATION_OTHER,
    OPERATION_LOAD,
    OPERATION_STORE,
    OPERATION_BRANCH,
    OPERATION_CONDITIONAL,
    OPERATION_ATOMIC,
    OPERATION_STACK,
};

/* With `stack_cycles`, time counts cycles, of which an instruction takes one and a load also those that it
 * waits for its data. A stack is then sampled once in about that many, as an OPERATION_STACK. */
void sampler_start(FILE *out, uint64_t period, uint64_t seed, uint64_t stack_cycles);
uint64_t sampler_time(void);
/* Before an instruction: completes the sample of the one before, and says whether the thread's turn is over.
 */
bool sampler_arrive(uint64_t pc);
void sampler_begin_turn(void);
/* `operation` is OPERATION_OTHER for loads and stores, which show themselves by their accesses. */
void sampler_instruction(unsigned thread, uint64_t pc, enum operation operation);
void sampler_access(unsigned thread, uint64_t address, unsigned size, bool stores);
void sampler_end_round(void);
