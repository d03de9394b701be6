#include "decode/itrace/shadow_stack.h"

#include <string.h>

enum {
    SYSTEM_CALL_BYTES = 4 /* at most; one that is restarted resumes at itself */
};

static const struct caller *innermost(const struct shadow_stack *stack, enum caller_kind kind)
{
    return stack->callers.count && VEC_LAST(stack->callers).kind == kind ? &VEC_LAST(stack->callers) : NULL;
}

/* The outer half of a stack that is too deep becomes one unknown caller. */
static void push(struct shadow_stack *stack, enum caller_kind kind, const struct departure *at)
{
    if (stack->callers.count == SHADOW_STACK_LIMIT) {
        struct caller *callers = stack->callers.at;
        stack->callers.count /= 2;
        memcpy(callers, callers + stack->callers.count, stack->callers.count * sizeof *callers);
        callers[0] = (struct caller){.kind = CALLER_UNKNOWN};
        VEC_EACH (caller, stack->callers)
            caller->frame = 0;
    }
    VEC_PUSH(stack->callers, (struct caller){*at, kind, 0});
}

static void push_unknown(struct shadow_stack *stack, uint64_t address)
{
    if (!innermost(stack, CALLER_UNKNOWN))
        push(stack, CALLER_UNKNOWN, &(struct departure){.after = address});
}

void shadow_stack_forget(struct shadow_stack *stack)
{
    stack->callers.count = 0;
    push_unknown(stack, 0);
}

static void pop_kernel(struct shadow_stack *stack)
{
    while (stack->callers.count && address_is_kernel(VEC_LAST(stack->callers).at.after))
        stack->callers.count--;
}

/* Whatever happens in the kernel leaves the user's frames as they were. */
static void forget_level(struct shadow_stack *stack, const struct arrival *to)
{
    if (address_is_kernel(to->address))
        pop_kernel(stack);
    else
        stack->callers.count = 0;
    push_unknown(stack, to->address);
}

static bool same_function(struct code_place a, struct code_place b)
{
    return a.function && a.function == b.function && a.object == b.object;
}

static bool leads_to(const struct departure *from, const struct arrival *to)
{
    if (address_is_kernel(from->after) != address_is_kernel(to->address))
        return false;
    return from->ending ? from->target == to->address : from->after - to->address <= SYSTEM_CALL_BYTES;
}

static bool is_ordinary(const struct departure *from, const struct arrival *to)
{
    return MAX(from->discontinuity, to->discontinuity) != TRACE_LOST && leads_to(from, to);
}

/* A call to the next instruction only finds out its own address. */
bool shadow_stack_is_call(const struct departure *from, const struct arrival *to)
{
    return (from->ending & END_CALL) && is_ordinary(from, to) &&
           (to->address != from->after || (to->beginning & BEGINS_FUNCTION));
}

bool shadow_stack_is_return(const struct departure *call, const struct departure *from,
                            const struct arrival *to)
{
    return (from->ending & END_RETURN) && to->address == call->after && is_ordinary(from, to);
}

/* A tail call and a PLT stub are level: as on the real stack, the new function takes the place of the old. In
 * the kernel, an indirect jump can be the return from an interrupt. */
bool shadow_stack_is_level(const struct departure *from, const struct arrival *to)
{
    if ((from->ending & (END_CALL | END_RETURN)) || !is_ordinary(from, to))
        return false;
    if (!(from->ending & END_INDIRECT))
        return true;
    return !address_is_kernel(to->address) &&
           (same_function(from->place, to->place) || to->beginning == BEGINS_FUNCTION);
}

static bool return_to_caller(struct shadow_stack *stack, const struct arrival *to)
{
    for (size_t i = stack->callers.count; i--;) {
        if (stack->callers.at[i].kind == CALLER_CALLED && stack->callers.at[i].at.after == to->address) {
            stack->callers.count = i;
            return true;
        }
    }
    return false;
}

/* longjmp and a thrown exception land in a function that is on the stack, but not where it would return. */
static bool unwind_to_function(struct shadow_stack *stack, const struct arrival *to)
{
    for (size_t i = stack->callers.count; !(to->beginning & BEGINS_FUNCTION) && i--;) {
        if (same_function(stack->callers.at[i].at.place, to->place)) {
            stack->callers.count = i;
            return true;
        }
    }
    return false;
}

/* Takes off the innermost interruption, with all above it, if this is where that one goes on. */
static bool pop_interruption(struct shadow_stack *stack, const struct arrival *to, struct departure *at)
{
    size_t depth = stack->callers.count;
    while (depth && stack->callers.at[depth - 1].kind != CALLER_INTERRUPTED)
        depth--;
    if (!depth || !leads_to(&stack->callers.at[depth - 1].at, to))
        return false;
    stack->callers.count = depth - 1;
    *at = stack->callers.at[depth - 1].at;
    return true;
}

static void jump(struct shadow_stack *stack, const struct departure *from, const struct arrival *to)
{
    bool may_be_own = same_function(from->place, to->place) ||
                      (!from->place.function && from->place.object == to->place.object);
    if (to->beginning & BEGINS_PROGRAM)
        stack->callers.count = 0;
    else if (to->place.function && !to->beginning && !may_be_own && !unwind_to_function(stack, to))
        forget_level(stack, to);
}

/* A retpoline calls into itself, and returns to the real target. A signal handler returns to code that no one
 * called, which ends the signal. */
static void follow_return(struct shadow_stack *stack, const struct departure *from, const struct arrival *to)
{
    const struct caller *call = innermost(stack, CALLER_CALLED);
    if (return_to_caller(stack, to))
        return;
    if (call && same_function(call->at.place, from->place)) {
        stack->callers.count--;
        unwind_to_function(stack, to);
    } else if (!unwind_to_function(stack, to) && !innermost(stack, CALLER_INTERRUPTED)) {
        forget_level(stack, to);
    }
}

static void follow(struct shadow_stack *stack, const struct departure *from, const struct arrival *to)
{
    if (shadow_stack_is_call(from, to))
        push(stack, CALLER_CALLED, from);
    else if (from->ending & END_RETURN)
        follow_return(stack, from, to);
    else if ((from->ending & END_INDIRECT) && !(from->ending & END_CALL))
        jump(stack, from, to);
}

/* Code that was not traced has returned to the last call. */
static bool come_back(struct shadow_stack *stack, const struct departure *from, const struct arrival *to)
{
    const struct caller *call = innermost(stack, CALLER_CALLED);
    if (from->ending & END_CALL)
        return from->after == to->address;
    return call && call->at.after == to->address && return_to_caller(stack, to);
}

/* For a range that is not where the one before it led, at the same level of privilege. */
static void divert(struct shadow_stack *stack, struct departure from, const struct arrival *to, bool skipped)
{
    if (to->beginning & BEGINS_PROGRAM)
        stack->callers.count = 0;
    else if (pop_interruption(stack, to, &from))
        follow(stack, &from, to);
    else if (!skipped && ((to->beginning & BEGINS_FUNCTION) || address_is_kernel(to->address)))
        push(stack, CALLER_INTERRUPTED, &from);
    else if (!come_back(stack, &from, to))
        forget_level(stack, to);
}

static void leave_kernel(struct shadow_stack *stack, const struct arrival *to)
{
    pop_kernel(stack);
    if (!innermost(stack, CALLER_INTERRUPTED)) {
        shadow_stack_forget(stack);
        stack->callers.count -= (to->beginning & BEGINS_PROGRAM) != 0;
        return;
    }
    struct departure from = stack->callers.at[--stack->callers.count].at;
    if (leads_to(&from, to))
        follow(stack, &from, to);
    else
        divert(stack, from, to, MAX(from.discontinuity, to->discontinuity) == TRACE_SKIPPED);
}

/* An interruption is stacked with its branch not yet followed, which is done when the thread goes on. */
void shadow_stack_move(struct shadow_stack *stack, const struct departure *from, const struct arrival *to)
{
    uint32_t between = MAX(from->discontinuity, to->discontinuity);
    bool from_kernel = address_is_kernel(from->after), to_kernel = address_is_kernel(to->address);
    struct departure resumed = *from;
    if (shadow_stack_is_level(from, to))
        return;
    if (between == TRACE_LOST) {
        shadow_stack_forget(stack);
        stack->callers.count -= (to->beginning & BEGINS_PROGRAM) != 0;
    } else if (to_kernel && !from_kernel) {
        push(stack, CALLER_INTERRUPTED, from);
        if (between != TRACE_CONTINUOUS)
            push_unknown(stack, to->address);
    } else if (from_kernel && !to_kernel) {
        leave_kernel(stack, to);
    } else if (leads_to(from, to)) {
        if (to_kernel && !(from->ending & (END_CALL | END_RETURN)))
            pop_interruption(stack, to, &resumed);
        follow(stack, &resumed, to);
    } else {
        divert(stack, *from, to, between == TRACE_SKIPPED || (to_kernel && between == TRACE_PAUSED));
    }
}
