/* Walks the copy of a user stack in a sample, by the call-frame information of the mapped files. One
 * unwinder for each decoding thread. libunwind knows only the host's architecture; libdw serves the rest. */
#pragma once

#include "decode/perf/sample.h"
#include "decode/symbols/search.h"
#include "decode/tasks/locator.h"

/* Innermost first. */
struct call_stack {
    size_t depth;
    struct {
        uint64_t address; /* within the instruction that was running, or that made the call */
        bool kernel;
    } frames[STACK_DEPTH_LIMIT];
};

/* An address that is not `exact` is one to return to, which may already be in the next function. */
static inline void call_stack_add(struct call_stack *stack, uint64_t address, bool exact, bool kernel)
{
    if (stack->depth == STACK_DEPTH_LIMIT)
        return;
    stack->frames[stack->depth].address = address - !exact;
    stack->frames[stack->depth++].kernel = kernel;
}

/* Borrows the locator, and looks addresses up in its current task. */
struct unwinder *unwinder_create(struct locator *locator, struct symbol_search search);
void unwinder_destroy(struct unwinder *unwinder);
/* Appends the user's frames. False if they end early for want of a file, or of support for the architecture.
 */
bool unwinder_walk(struct unwinder *unwinder, uint64_t register_mask, const struct perf_sample *sample,
                   uint64_t time, struct call_stack *stack);
