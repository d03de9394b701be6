/* What the two unwinding libraries are given to work on. */
#pragma once

#include "decode/unwind/frame_rules.h"
#include "decode/unwind/unwind.h"

enum {
    WALK_REGISTERS = 33,
    AARCH64_LINK_REGISTER = 30,
};

/* Registers go by their DWARF numbers, which libunwind uses too. */
struct walk_machine {
    unsigned elf_machine;
    unsigned frame_pointer, stack_pointer, program_counter;
    uint64_t code_bits; /* of a return address; the rest may be a signature */
    int perf_numbers[WALK_REGISTERS];
};

struct stack_walk {
    struct unwinder *unwinder;
    const struct walk_machine *machine;
    uint64_t time;
    uint64_t registers[WALK_REGISTERS], known; /* a bit for each */
    uint64_t stack_start;
    struct cursor stack;
    struct module {
        struct image *image;
        uint32_t object;
        uint64_t bias; /* an address less the same in the file's own terms */
    } module;          /* that was entered last */
    bool lacked_file;
    bool lacked_stack; /* something lay beyond the end of the copy */
    bool lacked_rules; /* it ended in code for which this library has none, and the other might */
};

/* Makes walk->module the file that holds this code. */
bool walk_enter(struct stack_walk *walk, uint64_t address);
/* Enters it, and returns the rules for the caller to free; or NULL. */
Dwarf_Frame *walk_rules(struct stack_walk *walk, uint64_t address);
bool walk_is_code(const struct stack_walk *walk, uint64_t address);
/* By a JIT compiler, whether or not perf inject has put it in a file; or by V8 ahead of time. */
bool walk_is_generated(const struct stack_walk *walk, uint64_t address);
bool walk_read_stack(struct stack_walk *walk, uint64_t address, uint64_t *word);
/* From the stack's copy, or from the module. */
bool walk_read(struct stack_walk *walk, uint64_t address, uint64_t *word);

/* Each appends the callers of the frame that the registers describe. The first keeps its state in *cache,
 * and leaves the registers alone. */
void walk_with_libunwind(struct stack_walk *walk, void **cache, bool cache_is_stale,
                         struct call_stack *stack);
void walk_free_cache(void *cache);
void walk_with_libdw(struct stack_walk *walk, struct call_stack *stack);
/* Whether the rules at this AArch64 instruction say that the return address is still in x30. */
bool walk_keeps_link_register(struct stack_walk *walk, uint64_t address);
