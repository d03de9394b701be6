/* The part of an LLVM sample profile that describes one function, with what was inlined into it. */
#pragma once

#include "decode/base/string_pool.h"
#include "store/feedback/inline_stack.h"

/* Zeroed, it is empty. */
struct function_profile {
    struct string_pool names;
    struct hash_index keys;
    VEC(struct profile_node) nodes;
};

/* `size` is the instruction's, in bytes. */
void function_profile_add_instruction(struct function_profile *profile, const struct inline_stack *stack,
                                      uint64_t count, uint64_t size);
void function_profile_add_call(struct function_profile *profile, const struct inline_stack *stack,
                               const char *callee, uint64_t count);
/* Appends it as text, unless nothing in it ran, and empties it. Returns whether it wrote. */
bool function_profile_write(struct function_profile *profile, uint64_t entries, struct buffer *out);
void function_profile_free(struct function_profile *profile);
