/* An instruction's place in the source, as LLVM's sample profiles name it. */
#pragma once

#include "decode/debuginfo/source_lines.h"

struct profile_frame {
    const char *function;   /* mangled; the image's */
    uint32_t line;          /* counted from the function's first */
    uint32_t discriminator; /* only its base */
};

struct inline_stack {
    VEC(struct profile_frame) frames; /* outermost first */
    uint32_t copies;                  /* iterations of the source's loop that one execution stands for */
    bool has_line;                    /* the innermost frame has; the compiler gives some code none */
    bool by_gcc;
};

/* False if DWARF lacks a function, its name or its first line. The caller frees `frames`, or uses it again.
 */
bool inline_stack_find(struct lines_index *lines, uint64_t address, struct inline_stack *stack);
