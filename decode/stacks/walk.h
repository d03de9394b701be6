/* What the two unwinding libraries are given to work on. */
#pragma once

#include "decode/stacks/unwind.h"

enum {
    WALK_REGISTERS = 33
};

/* Registers go by their DWARF numbers, which libunwind uses too. */
struct walk_machine {
    unsigned elf_machine;
    unsigned stack_pointer, program_counter;
    uint64_t code_bits; /* of a return address; the rest may be a signature */
    int perf_numbers[WALK_REGISTERS];
};

struct walk {
    struct unwinder *unwinder;
    const struct walk_machine *machine;
    uint64_t time;
    uint64_t registers[WALK_REGISTERS], known; /* a bit for each */
    uint64_t stack_start;
    struct cursor stack;
    struct module {
        struct image *image;
        uint64_t bias; /* an address less the same in the file's own terms */
    } module;          /* that was entered last */
    bool lacked_file;
};

/* Makes walk->module the file that holds this code. */
bool walk_enter(struct walk *walk, uint64_t address);
/* From the stack's copy, or from the module. */
bool walk_read(const struct walk *walk, uint64_t address, uint64_t *word);

/* Each appends the callers of the frame that the registers describe. The first keeps its state in *cache,
 * and leaves the registers alone. */
void walk_with_libunwind(struct walk *walk, void **cache, bool cache_is_stale, struct call_stack *stack);
void walk_free_cache(void *cache);
void walk_with_libdw(struct walk *walk, struct call_stack *stack);
