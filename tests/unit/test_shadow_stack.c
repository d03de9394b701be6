/* What the synthetic traces cannot show, since they have only user code. */
#include "check.h"

#include "decode/base/buffer.h"
#include "decode/itrace/shadow_stack.h"

#define KERNEL UINT64_C(0xFFFF000000000000)

enum {
    CALL = END_BRANCH | END_CALL,
    JUMP = END_BRANCH | END_INDIRECT,
    RETURN = JUMP | END_RETURN,
};

/* Function N has the 256 bytes from 0xN00. */
static struct code_place place_of(uint64_t address)
{
    return (struct code_place){1, (uint8_t)(address >> 8)};
}

/* From a range that ends before `after`, and with no branch if `ending` is 0. */
static void move(struct shadow_stack *stack, uint64_t after, unsigned ending, uint64_t to,
                 enum discontinuity between)
{
    shadow_stack_move(stack, &(struct departure){after, ending ? to : 0, 0, place_of(after), ending, between},
                      &(struct arrival){to, place_of(to), (uint8_t)to ? 0 : BEGINS_FUNCTION, between});
}

static void check_callers(const struct shadow_stack *stack, const char *expected)
{
    struct buffer text = {0};
    VEC_EACH (caller, stack->callers)
        buffer_char(&text, "?123456789"[caller->kind == CALLER_UNKNOWN ? 0 : caller->at.place.function]);
    CHECK_TEXT(buffer_string(&text), expected);
    buffer_free(&text);
}

/* 1 calls 2, which enters the kernel at 5, which calls 6. */
static struct shadow_stack in_system_call(void)
{
    struct shadow_stack stack = {0};
    move(&stack, 0x110, CALL, 0x200, TRACE_CONTINUOUS);
    move(&stack, 0x210, 0, KERNEL + 0x500, TRACE_CONTINUOUS);
    move(&stack, KERNEL + 0x510, CALL, KERNEL + 0x600, TRACE_CONTINUOUS);
    check_callers(&stack, "125");
    return stack;
}

TEST(shadow_stack_follows_an_interrupt_within_a_system_call)
{
    struct shadow_stack stack = in_system_call();
    move(&stack, KERNEL + 0x610, 0, KERNEL + 0x740, TRACE_CONTINUOUS);
    check_callers(&stack, "1256");
    move(&stack, KERNEL + 0x750, JUMP, KERNEL + 0x610, TRACE_CONTINUOUS);
    check_callers(&stack, "125");
    move(&stack, KERNEL + 0x620, RETURN, KERNEL + 0x510, TRACE_CONTINUOUS);
    move(&stack, KERNEL + 0x520, JUMP, 0x210, TRACE_CONTINUOUS);
    check_callers(&stack, "1");
    VEC_FREE(stack.callers);
}

TEST(shadow_stack_keeps_the_users_frames_when_the_kernels_are_skipped)
{
    struct shadow_stack stack = in_system_call();
    move(&stack, KERNEL + 0x610, 0, KERNEL + 0x740, TRACE_SKIPPED);
    check_callers(&stack, "12?");
    move(&stack, KERNEL + 0x750, JUMP, 0x20C, TRACE_CONTINUOUS); /* it is restarted */
    check_callers(&stack, "1");
    VEC_FREE(stack.callers);
}

TEST(shadow_stack_follows_a_signal_through_the_kernel)
{
    struct shadow_stack stack = in_system_call();
    move(&stack, KERNEL + 0x620, JUMP, 0x300, TRACE_CONTINUOUS);
    check_callers(&stack, "12");
    move(&stack, 0x310, RETURN, 0x400, TRACE_CONTINUOUS);
    move(&stack, 0x410, 0, KERNEL + 0x500, TRACE_CONTINUOUS);
    check_callers(&stack, "124");
    move(&stack, KERNEL + 0x520, JUMP, 0x210, TRACE_CONTINUOUS);
    check_callers(&stack, "1");
    VEC_FREE(stack.callers);
}

TEST(shadow_stack_takes_a_retpoline_for_a_jump)
{
    struct shadow_stack stack = {0};
    move(&stack, 0x110, CALL, 0x200, TRACE_CONTINUOUS);
    move(&stack, 0x205, CALL, 0x210, TRACE_CONTINUOUS);
    move(&stack, 0x215, RETURN, 0x300, TRACE_CONTINUOUS);
    check_callers(&stack, "1");
    move(&stack, 0x310, RETURN, 0x940, TRACE_CONTINUOUS); /* to another coroutine */
    check_callers(&stack, "?");
    VEC_FREE(stack.callers);
}

TEST(shadow_stack_is_bounded_and_says_so)
{
    struct shadow_stack stack = {0};
    for (size_t i = 0; i < (size_t)3 * SHADOW_STACK_LIMIT; i++)
        move(&stack, 0x110, CALL, 0x100, TRACE_CONTINUOUS);
    CHECK(stack.callers.count <= SHADOW_STACK_LIMIT && stack.callers.at[0].kind == CALLER_UNKNOWN);
    VEC_FREE(stack.callers);
}
