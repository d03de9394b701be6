/* A thread's call stack, kept by following its calls and returns from one traced range to the next. */
#pragma once

#include "decode/base/vec.h"

#include <stdbool.h>
#include <stdint.h>

/* What a range's last instruction is, and did. 0 is no branch. */
enum ending {
    END_BRANCH = 1,
    END_CONDITIONAL = 2,
    END_INDIRECT = 4,
    END_CALL = 8,
    END_RETURN = 16,
    END_NOT_TAKEN = 32,
    END_LIMIT = 64,
};

/* What a range's first instruction is. */
enum beginning {
    BEGINS_FUNCTION = 1,
    BEGINS_PROGRAM = 2, /* the entry point of its ELF file */
};

/* What lies between two ranges. Each leaves less known than the one before. */
enum discontinuity {
    TRACE_CONTINUOUS,
    TRACE_PAUSED,  /* tracing stopped, as for a kernel that is not traced, and the thread may have moved */
    TRACE_SKIPPED, /* the thread ran code that is missing or filtered out */
    TRACE_LOST,
};

struct code_place {
    uint32_t object;
    uint32_t function; /* a number within the object, or 0 if that is not known */
};

/* How a range begins. */
struct arrival {
    uint64_t address;
    struct code_place place;
    uint32_t beginning, discontinuity; /* the second, of what is before it */
};

/* How a range ends. */
struct departure {
    uint64_t after;  /* the address after its last instruction */
    uint64_t target; /* of a taken branch; 0 if the trace does not say */
    uint64_t offset; /* of its last instruction */
    struct code_place place;
    uint32_t ending;        /* 0 unless it takes a branch */
    uint32_t discontinuity; /* of what is after it */
};

enum caller_kind {
    CALLER_CALLED,
    CALLER_INTERRUPTED, /* by a system call, an interrupt or a signal */
    CALLER_UNKNOWN,     /* stands for any number of frames */
};

struct caller {
    struct departure at;
    uint32_t kind;
    uint32_t frame; /* for the owner to remember a row of the catalog in; 0 in a new caller */
};

enum {
    SHADOW_STACK_LIMIT = 4096
};

/* The callers of the current range, outermost first. */
struct shadow_stack {
    VEC(struct caller) callers;
};

/* Leaves one unknown caller. */
void shadow_stack_forget(struct shadow_stack *stack);
void shadow_stack_move(struct shadow_stack *stack, const struct departure *from, const struct arrival *to);
/* Whether that move is a call and no more, or the return from the call at `call`, whatever the stack holds.
 */
bool shadow_stack_is_call(const struct departure *from, const struct arrival *to);
bool shadow_stack_is_return(const struct departure *call, const struct departure *from,
                            const struct arrival *to);
/* Whether it leaves every stack as it is. */
bool shadow_stack_is_level(const struct departure *from, const struct arrival *to);

static inline bool address_is_kernel(uint64_t address)
{
    return address >> 63;
}
