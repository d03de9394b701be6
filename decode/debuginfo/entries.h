/* Short ways to read DWARF's entries. Attributes are also sought in an entry's abstract origin and its
 * specification. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): `child` is a variable */
#define EACH_CHILD(child, parent)                                                                            \
    for (int child##_end = dwarf_child(parent, &child); !child##_end;                                        \
         child##_end = dwarf_siblingof(&child, &child))
/* NOLINTEND(bugprone-macro-parentheses) */

static inline bool entry_number(Dwarf_Die *die, unsigned name, Dwarf_Word *number)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), number) == 0;
}

static inline bool entry_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), target);
}

static inline bool entry_is_aggregate(int tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

/* -1 if its unit does not say. */
static inline int entry_language(Dwarf_Die *die)
{
    Dwarf_Die unit;
    return dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
}

static inline bool entry_is_c(Dwarf_Die *die)
{
    int language = entry_language(die);
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

static inline bool entry_is_fortran(Dwarf_Die *die)
{
    int language = entry_language(die);
    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 || language == DW_LANG_Fortran95 ||
           language == DW_LANG_Fortran03 || language == DW_LANG_Fortran08;
}

/* The operand of DW_OP_addr and of its indexed forms. */
static inline bool entry_address_operand(Dwarf_Attribute *location, Dwarf_Op *step, Dwarf_Addr *address)
{
    Dwarf_Attribute indexed;
    *address = step->number;
    if (step->atom == DW_OP_addrx || step->atom == DW_OP_GNU_addr_index)
        return dwarf_getlocation_attr(location, step, &indexed) == 0 &&
               dwarf_formaddr(&indexed, address) == 0;
    return step->atom == DW_OP_addr;
}

/* Of a global or static variable. Clang adds an offset to the address of those that it has merged. */
static inline bool entry_fixed_address(Dwarf_Die *die, Dwarf_Addr *address)
{
    Dwarf_Attribute location;
    Dwarf_Op *steps;
    size_t count;
    if (!dwarf_attr(die, DW_AT_location, &location) || dwarf_getlocation(&location, &steps, &count) != 0 ||
        !count || !entry_address_operand(&location, steps, address) || !*address)
        return false;
    if (count == 2 && steps[1].atom == DW_OP_plus_uconst)
        *address += steps[1].number;
    return count == 1 || (count == 2 && steps[1].atom == DW_OP_plus_uconst);
}

/* Whether an entry is the site of a call to a known function. The address is that of some byte of the
 * instruction. */
static inline bool entry_call_site(Dwarf_Die *die, Dwarf_Addr *address, Dwarf_Die *callee)
{
    Dwarf_Attribute attribute;
    bool is_standard = dwarf_tag(die) == DW_TAG_call_site;
    if (!is_standard && dwarf_tag(die) != DW_TAG_GNU_call_site)
        return false;
    if (dwarf_formaddr(dwarf_attr(die, is_standard ? DW_AT_call_return_pc : DW_AT_low_pc, &attribute),
                       address) == 0)
        --*address;
    else if (dwarf_formaddr(dwarf_attr(die, DW_AT_call_pc, &attribute), address) != 0)
        return false;
    return entry_follow(die, is_standard ? DW_AT_call_origin : DW_AT_abstract_origin, callee) &&
           dwarf_tag(callee) == DW_TAG_subprogram;
}
