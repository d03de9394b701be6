#include "store/feedback/inline_stack.h"

#include "decode/base/text.h"
#include "decode/debuginfo/inlining.h"

#include <dwarf.h>

enum {
    CALL_DISCRIMINATOR = 0x2136, /* DW_AT_GNU_discriminator */
    LINE_MASK = 0xFFFF,
    PSEUDO_PROBE = 7, /* the low bits of a discriminator that is a probe's number instead */
};

/* LLVM packs the base, the duplication factor and a copy's number into one discriminator. Each takes one set
 * bit if it is 0, and otherwise 7 bits, or 14 if the seventh is set. */
static uint32_t take_component(uint32_t *packed)
{
    uint32_t bits = *packed;
    if (bits & 1) {
        *packed >>= 1;
        return 0;
    }
    bool is_long = bits & 0x40;
    *packed >>= is_long ? 14 : 7;
    return (bits >> 1 & 0x1F) | (is_long ? (bits >> 7 & 0x7F) << 5 : 0);
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static uint32_t number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? (uint32_t)value : 0;
}

static const char *mangled_name(Dwarf_Die *function)
{
    const char *name = text_of(function, DW_AT_linkage_name);
    name = name ? name : text_of(function, DW_AT_MIPS_linkage_name);
    return name ? name : text_of(function, DW_AT_name);
}

/* A function that the compiler made, such as an initializer of globals, starts at line 0. */
static bool find_first_line(Dwarf_Die *function, int *line)
{
    *line = 0;
    return dwarf_decl_line(function, line) == 0 || dwarf_hasattr_integrate(function, DW_AT_artificial);
}

static bool add_frames(struct code_entries *entries, struct inline_stack *stack)
{
    int own_line = 0;
    unsigned own_discriminator = 0;
    dwarf_lineno(entries->row, &own_line);
    dwarf_linediscriminator(entries->row, &own_discriminator);
    stack->has_line = own_line > 0;
    for (size_t i = entries->functions.count; i--;) {
        Dwarf_Die *function = &entries->functions.at[i], *call = i ? function - 1 : NULL;
        uint32_t line = call ? number_of(call, DW_AT_call_line) : (uint32_t)own_line;
        uint32_t packed = call ? number_of(call, CALL_DISCRIMINATOR) : own_discriminator;
        if (stack->by_gcc || (packed & PSEUDO_PROBE) == PSEUDO_PROBE)
            packed = 0;
        int first;
        const char *name = mangled_name(function);
        if (!name || !find_first_line(function, &first))
            return false;
        uint32_t base = take_component(&packed), copies = take_component(&packed);
        VEC_PUSH(stack->frames, (struct profile_frame){name, (line - (uint32_t)first) & LINE_MASK, base});
        stack->copies = MAX(copies, 1);
    }
    return true;
}

bool inline_stack_find(struct lines_index *lines, uint64_t address, struct inline_stack *stack)
{
    struct inlining *inlining = source_lines_inlining(lines, address);
    struct code_entries entries = {0};
    stack->frames.count = 0;
    bool found = inlining && inlining_find_entries(inlining, address, &entries);
    if (found) {
        const char *producer = text_of(&entries.unit, DW_AT_producer);
        stack->by_gcc = producer && text_starts_with(producer, "GNU ");
        found = add_frames(&entries, stack);
    }
    VEC_FREE(entries.functions);
    return found;
}
