/* A sample's call stack, from wherever its record keeps the parts. */
#include "decode/samples/sample_rows.h"

#include "decode/os/file.h"

enum {
    AARCH64_LINK_REGISTER = 30
};

/* The rest of a return address may be a signature. */
#define AARCH64_CODE_BITS (UINT64_MAX >> 16)

static bool is_mark(uint64_t word)
{
    return word >= (uint64_t)PERF_CONTEXT_MAX;
}

/* Appends the user's part that a cookie stands for. */
static void add_deferred(struct decoder *decoder, uint64_t cookie, int32_t tid)
{
    const struct capture *capture = decoder->capture;
    const struct deferred_chain *deferred = deferred_find(&capture->deferred, cookie, tid);
    struct chain_words *chain = &decoder->chain;
    VEC_PUSH(chain->all, (uint64_t)PERF_CONTEXT_USER);
    VEC_RESERVE(chain->all, deferred ? deferred->count : 0);
    if (deferred && file_read_at(capture->file.fd, chain->all.at + chain->all.count,
                                 8 * (size_t)deferred->count, deferred->offset))
        chain->all.count += deferred->count;
    else
        decoder->counts.kernel_only_stacks++;
}

/* The record's chain, with the parts that lie elsewhere in the file. Valid until the next call. */
static struct cursor whole_chain(struct decoder *decoder, const struct perf_sample *sample)
{
    struct cursor own = sample->callchain;
    struct chain_words *chain = &decoder->chain;
    chain->all.count = 0;
    if (own.left >= 16 && bytes_u64(own.at + own.left - 16) == CONTEXT_USER_DEFERRED) {
        while (own.left > 16)
            VEC_PUSH(chain->all, cursor_u64(&own));
        add_deferred(decoder, bytes_u64(own.at + 8), sample->task.tid);
    } else if (sample->stack_id) {
        stack_table_expand(&decoder->capture->file.features.stack_table, sample->task.pid, sample->stack_id,
                           chain);
    } else {
        return own;
    }
    return (struct cursor){.at = (const uint8_t *)chain->all.at, .left = 8 * chain->all.count};
}

/* Leaves the chain at its first address in user code. */
static void add_kernel_frames(struct cursor *chain, bool kernel, struct call_stack *stack)
{
    for (bool exact = true; chain->left; cursor_u64(chain)) {
        uint64_t word = bytes_u64(chain->at);
        if (is_mark(word)) {
            kernel = word == (uint64_t)PERF_CONTEXT_KERNEL;
            exact = true;
        } else if (word && !kernel) {
            return;
        } else if (word) {
            call_stack_add(stack, word, exact, true);
            exact = false;
        }
    }
}

static struct unwinder *unwinder_of(struct decoder *decoder)
{
    if (!decoder->unwinder)
        decoder->unwinder =
            unwinder_create(&decoder->locator, &decoder->capture->code, mappings_search(decoder->capture));
    return decoder->unwinder;
}

/* An AArch64 function that has made no frame record leaves its caller out of the chain. In any other function
 * the link register may hold anything. Returns 0 unless the function's own rules say that it holds the
 * caller. */
static uint64_t caller_in_link_register(struct decoder *decoder, const struct perf_event_attr *attr,
                                        const struct perf_sample *sample, uint64_t pc, uint64_t time)
{
    uint64_t bit = BIT(AARCH64_LINK_REGISTER);
    if (!sample->registers_64_bit || !(attr->sample_regs_user & bit) ||
        !unwinder_returns_by_link_register(unwinder_of(decoder), pc, time))
        return 0;
    size_t before = (size_t)__builtin_popcountll(attr->sample_regs_user & (bit - 1));
    return bytes_u64(sample->registers.at + 8 * before) & AARCH64_CODE_BITS;
}

static void add_user_frames(struct decoder *decoder, const struct perf_event_attr *attr,
                            const struct perf_sample *sample, struct cursor chain, uint64_t time,
                            struct call_stack *stack)
{
    uint64_t pc = cursor_u64(&chain), caller = caller_in_link_register(decoder, attr, sample, pc, time);
    call_stack_add(stack, pc, true, false);
    if (caller && !(chain.left && bytes_u64(chain.at) == caller))
        call_stack_add(stack, caller, false, false);
    for (bool exact = false, kernel = false; chain.left;) {
        uint64_t word = cursor_u64(&chain);
        if (is_mark(word)) {
            kernel = word == (uint64_t)PERF_CONTEXT_KERNEL;
            exact = true;
        } else if (word) {
            call_stack_add(stack, word, exact, kernel);
            exact = false;
        }
    }
}

/* With --call-graph lbr the branch stack holds the calls that have not returned, innermost first. `pc` is
 * where the user's code stood, or 0 if the sample does not say. Returns whether there were any. */
static bool add_lbr_frames(struct decoder *decoder, struct cursor entries, uint64_t pc, uint64_t time,
                           struct call_stack *stack)
{
    bool any = false;
    while (entries.left) {
        struct perf_branch call = perf_read_branch(&entries);
        if (!call.from || decoder_is_kernel_address(decoder, call.from, time))
            continue;
        /* A kernel thread has no user code, and would take on the calls that another task left behind. */
        if (!any && !pc && !locator_map(&decoder->locator, call.from, time)->span.map)
            return false;
        if (!any)
            call_stack_add(stack, pc ? pc : call.to, true, false);
        call_stack_add(stack, call.from, true, false);
        any = true;
    }
    return any;
}

/* Where a record has both a short copy of the stack and the chain of frame pointers, the chain goes on from
 * where unwinding ended. Returns whether it did. */
static bool continue_by_chain(struct decoder *decoder, struct cursor chain, uint64_t time,
                              struct call_stack *stack)
{
    size_t unwound = stack->depth;
    cursor_u64(&chain); /* the PC */
    for (size_t i = 1; i < unwound; i++)
        if (chain.left && bytes_u64(chain.at) == stack->frames[i].address + 1)
            cursor_u64(&chain);
    while (chain.left && locator_map(&decoder->locator, bytes_u64(chain.at), time)->span.map)
        call_stack_add(stack, cursor_u64(&chain), false, false);
    return stack->depth > unwound;
}

/* Returns the unwinder, unless the chain gave the outermost frames. */
static const struct unwinder *unwind(struct decoder *decoder, const struct perf_event_attr *attr,
                                     const struct perf_sample *sample, struct cursor chain, uint64_t time,
                                     struct call_stack *stack)
{
    bool whole = unwinder_walk(unwinder_of(decoder), attr->sample_regs_user, sample, time, stack);
    if (attr->exclude_callchain_kernel && stack->depth &&
        (!whole || unwinder_outran_copy(decoder->unwinder)) && continue_by_chain(decoder, chain, time, stack))
        return NULL;
    decoder->counts.short_stacks += !whole;
    return decoder->unwinder;
}

uint32_t callchain_number(struct decoder *decoder, const struct perf_event_attr *attr,
                          const struct perf_sample *sample, bool kernel, uint64_t time)
{
    bool unwinds = sample->registers.left && (attr->sample_type & PERF_SAMPLE_STACK_USER);
    bool lbr = perf_has_lbr_call_stack(attr);
    if (!unwinds && !lbr && !(attr->sample_type & PERF_SAMPLE_CALLCHAIN))
        return 0;
    struct call_stack stack;
    stack.depth = 0;
    struct cursor chain = whole_chain(decoder, sample);
    if (!unwinds && !lbr)
        depths_count_chain(&decoder->counts.depths, attr, chain);
    add_kernel_frames(&chain, kernel, &stack);
    if (kernel && !stack.depth)
        call_stack_add(&stack, sample->ip, true, true);
    uint64_t user_pc = !kernel ? sample->ip : chain.left ? bytes_u64(chain.at) : 0;
    const struct unwinder *unwinder = unwinds ? unwind(decoder, attr, sample, chain, time, &stack) : NULL;
    if (!unwinds && !(lbr && add_lbr_frames(decoder, sample->branches, user_pc, time, &stack)) && chain.left)
        add_user_frames(decoder, attr, sample, chain, time, &stack);
    if (!stack.depth)
        call_stack_add(&stack, sample->ip, true, false);
    depths_count_stack(&decoder->counts.depths, &stack, unwinder, &decoder->locator, time);
    uint32_t locations[CALL_STACK_LIMIT];
    uint64_t map_row;
    for (size_t i = 0; i < stack.depth; i++)
        locations[i] =
            decoder_locate(decoder, stack.frames[i].address, time, stack.frames[i].kernel, &map_row);
    return call_tree_add(&decoder->capture->numbering.frames, locations, stack.depth);
}
