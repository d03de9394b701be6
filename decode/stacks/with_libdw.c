/* libdw finds each frame's rules; the few DWARF operations that compilers put in them are applied here. */
#include "decode/stacks/walk.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

static bool read_register(const struct walk *walk, uint64_t number, uint64_t *value)
{
    bool known = number < WALK_REGISTERS && (walk->known >> number & 1);
    *value = known ? walk->registers[number] : 0;
    return known;
}

/* Leaves *is_value false if the result is the address of the value. */
static bool evaluate(const struct walk *walk, const Dwarf_Op *operations, size_t count, uint64_t frame_base,
                     uint64_t *result, bool *is_value)
{
    bool ok = count > 0;
    *result = 0;
    *is_value = false;
    for (const Dwarf_Op *op = operations; ok && op < operations + count; op++) {
        bool short_form = op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31;
        if (op == operations && (short_form || op->atom == DW_OP_bregx || op->atom == DW_OP_regx)) {
            ok = read_register(walk, short_form ? op->atom - (uint64_t)DW_OP_breg0 : op->number, result);
            *result += short_form ? op->number : op->atom == DW_OP_bregx ? op->number2 : 0;
            *is_value = op->atom == DW_OP_regx;
        } else if (op == operations && op->atom == DW_OP_call_frame_cfa) {
            *result = frame_base;
        } else if (op->atom == DW_OP_plus_uconst) {
            *result += op->number;
        } else if (op->atom == DW_OP_deref) {
            ok = walk_read(walk, *result, result);
        } else {
            ok = *is_value = op->atom == DW_OP_stack_value;
        }
    }
    return ok;
}

static bool recover(const struct walk *walk, Dwarf_Frame *frame, unsigned number, uint64_t frame_base,
                    uint64_t *value)
{
    Dwarf_Op room[3], *operations;
    size_t count;
    bool is_value;
    if (dwarf_frame_register(frame, (int)number, room, &operations, &count) != 0)
        return false;
    if (!count) /* no operations at all mean "unchanged"; an empty list means "lost" */
        return !operations && read_register(walk, number, value);
    return evaluate(walk, operations, count, frame_base, value, &is_value) &&
           (is_value || walk_read(walk, *value, value));
}

/* Replaces the registers with the caller's. */
static bool apply_rules(struct walk *walk, Dwarf_Frame *frame, bool *interrupted)
{
    const struct walk_machine *machine = walk->machine;
    Dwarf_Op *operations;
    size_t count;
    uint64_t base, caller[WALK_REGISTERS] = {0}, known = 0;
    bool is_value;
    int link = dwarf_frame_info(frame, NULL, NULL, interrupted);
    if (link < 0 || link >= WALK_REGISTERS || dwarf_frame_cfa(frame, &operations, &count) != 0 ||
        !evaluate(walk, operations, count, 0, &base, &is_value))
        return false;
    for (unsigned number = 0; number < WALK_REGISTERS; number++)
        known |= (uint64_t)recover(walk, frame, number, base, &caller[number]) << number;
    uint64_t pc = caller[link] & machine->code_bits;
    bool moved =
        pc != walk->registers[machine->program_counter] || base != walk->registers[machine->stack_pointer];
    memcpy(walk->registers, caller, sizeof caller);
    walk->registers[machine->program_counter] = pc;
    walk->registers[machine->stack_pointer] = base;
    walk->known = known | UINT64_C(1) << machine->stack_pointer;
    return (known >> link & 1) && pc && moved;
}

void walk_with_libdw(struct walk *walk, struct call_stack *stack)
{
    for (bool more = true; more && stack->depth < STACK_DEPTH_LIMIT;) {
        uint64_t address = stack->frames[stack->depth - 1].address;
        Dwarf_CFI *rules = walk_enter(walk, address) ? image_frame_rules(walk->module.image) : NULL;
        Dwarf_Frame *frame = NULL;
        bool interrupted = false;
        more = rules && dwarf_cfi_addrframe(rules, address - walk->module.bias, &frame) == 0 &&
               apply_rules(walk, frame, &interrupted);
        free(frame);
        if (more)
            call_stack_add(stack, walk->registers[walk->machine->program_counter], interrupted, false);
    }
}
