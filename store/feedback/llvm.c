/* LLVM's sample profile, as text. It is written a function at a time. */
#include "store/feedback/execution_counts.h"
#include "store/feedback/function_profile.h"
#include "store/table/notes.h"

#define BUILD_ADVICE "build it with clang -g -fdebug-info-for-profiling, and record again"

struct llvm {
    struct profiled_binary profiled;
    const struct function *function;
    VEC(struct execution_count) counts; /* of that function, by address */
    struct function_profile profile;
    struct inline_stack stack;
    uint64_t executed, unplaced; /* instructions, and those of them that DWARF has no function for */
    bool written;
};

/* Where a range stops counting. */
struct range_end {
    uint64_t last, count;
};

/* A walk through a function's instructions. */
struct walk {
    const struct execution_count *next, *end;
    VEC(struct range_end) ends; /* by address */
    size_t ended;
    uint64_t running; /* the sum of the ranges that hold the instruction */
    uint64_t entries;
    bool past_first_block;
};

static int by_last(const void *left, const void *right)
{
    return COMPARE(((const struct range_end *)left)->last, ((const struct range_end *)right)->last);
}

static bool find_stack(struct llvm *llvm, uint64_t address, struct inline_stack *stack)
{
    if (!inline_stack_find(binary_lines(llvm->profiled.binary), address, stack))
        return false;
    VEC_EACH (frame, stack->frames)
        if (!profile_can_name(frame->function))
            return false;
    return true;
}

/* Of a function's aliases, the compiler knows it by the one in DWARF. A stub stands for its function. */
static void add_call(struct llvm *llvm, const struct execution_count *call)
{
    struct inline_stack callee = {0};
    const struct function *function = profiled_function_at(&llvm->profiled, call->other);
    const char *name = find_stack(llvm, call->other, &callee) ? callee.frames.at[0].function
                       : function                             ? function->name
                                                              : "";
    char *plain = alloc_substring(name, strcspn(name, "@"));
    if (profile_can_name(plain))
        function_profile_add_call(&llvm->profile, &llvm->stack, plain, call->count);
    free(plain);
    VEC_FREE(callee.frames);
}

static void add_instruction(struct llvm *llvm, struct walk *walk, uint64_t address,
                            const struct effects *effects)
{
    bool placed = find_stack(llvm, address, &llvm->stack);
    uint64_t samples = 0, calls = 0;
    for (; walk->next < walk->end && walk->next->address < address + effects->size; walk->next++) {
        const struct execution_count *count = walk->next;
        walk->running += count->type == COUNTED_RANGE ? count->count : 0;
        walk->entries += count->type == COUNTED_ENTRY ? count->count : 0;
        samples += count->type == COUNTED_SAMPLE ? count->count : 0;
        calls += count->type == COUNTED_CALL ? count->count : 0;
        if (count->type == COUNTED_CALL && placed)
            add_call(llvm, count);
    }
    for (; walk->ended < walk->ends.count && walk->ends.at[walk->ended].last < address; walk->ended++)
        walk->running -= walk->ends.at[walk->ended].count;
    /* Plain samples show no calls, and a function that is never entered would be optimized for size. */
    if (!walk->past_first_block)
        walk->entries = MAX(walk->entries, samples);
    walk->past_first_block |= effects->control != CONTROL_NEXT;

    uint64_t count = walk->running + samples;
    llvm->executed += count;
    llvm->unplaced += placed || profile_is_stub(llvm->function) ? 0 : count;
    if (placed)
        function_profile_add_instruction(&llvm->profile, &llvm->stack, count, effects->size);
    if (placed && calls > count) /* they are sampled apart, but a line cannot run less often than it calls */
        function_profile_add_instruction(&llvm->profile, &llvm->stack, calls, 0);
    if (placed && count && llvm->stack.by_gcc)
        notes_say(llvm->profiled.document->table,
                  "Code that GCC compiled has no discriminators that clang knows. For a better profile, %s.",
                  BUILD_ADVICE);
}

/* Lines that never ran are listed too: that is how the compiler learns that they are cold. */
static bool write_function(struct llvm *llvm, struct error *error)
{
    if (!llvm->counts.count)
        return true;
    struct document *document = llvm->profiled.document;
    struct walk walk = {llvm->counts.at, .end = llvm->counts.at + llvm->counts.count};
    VEC_EACH (count, llvm->counts)
        if (count->type == COUNTED_RANGE)
            VEC_PUSH(walk.ends, (struct range_end){count->other, count->count});
    VEC_SORT(walk.ends, by_last);
    struct effects effects;
    for (uint64_t address = llvm->function->address;
         address - llvm->function->address < llvm->function->size &&
         profiled_instruction_at(&llvm->profiled, address, &effects);
         address += effects.size)
        add_instruction(llvm, &walk, address, &effects);
    llvm->written |= function_profile_write(&llvm->profile, walk.entries, &document->text);
    llvm->counts.count = 0;
    VEC_FREE(walk.ends);
    return progress_step(document->progress, 0, error) && document_flush(document, error);
}

static bool take_count(void *context, const struct execution_count *count, struct error *error)
{
    struct llvm *llvm = context;
    if (count->function != llvm->function && !write_function(llvm, error))
        return false;
    llvm->function = count->function;
    if (count->type !=
        COUNTED_BRANCH) /* a jump through a table has many, and ranges say all that is needed */
        VEC_PUSH(llvm->counts, *count);
    return true;
}

static bool finish(void *context, struct error *error)
{
    struct llvm *llvm = context;
    if (!write_function(llvm, error))
        return false;
    if (!llvm->written)
        return FAIL(error, "the debugging information of %s describes no function that ran; " BUILD_ADVICE,
                    llvm->profiled.name);
    if (llvm->unplaced > llvm->executed / 20)
        notes_say(llvm->profiled.document->table,
                  "%.0f%% of what ran in %s is left out, as its debugging information does not describe it.",
                  100.0 * (double)llvm->unplaced / (double)llvm->executed, llvm->profiled.name);
    return true;
}

static bool write_llvm(struct document *document, struct error *error)
{
    struct llvm llvm = {0};
    bool ok = profiled_binary_choose(&llvm.profiled, document, true, error) &&
              execution_counts_read(&llvm.profiled, (struct count_reader){take_count, finish, &llvm}, error);
    profiled_binary_close(&llvm.profiled);
    function_profile_free(&llvm.profile);
    VEC_FREE(llvm.counts);
    VEC_FREE(llvm.stack.frames);
    return ok;
}

const struct export_format format_llvm = {.name = "llvm",
                                          .ending = ".prof",
                                          .help = "a sample profile, for clang -fprofile-sample-use",
                                          .write = write_llvm};
