/* The calls through which an instruction was inlined, by the DWARF of one unit. */
#pragma once

#include "decode/base/buffer.h"
#include "decode/debuginfo/source_lines.h"
#include "decode/elf/split_units.h"

/* `unit` is one of the image's. */
struct inlining *inlining_read(struct image *image, Dwarf_Die *unit);
void inlining_free(struct inlining *inlining);
/* Whether the unit is a skeleton whose .dwo or .dwp file is missing. */
bool inlining_is_missing(const struct inlining *inlining);
/* Appends "f called at a.c:9; g called at b.c:20", innermost first, if the address is in inlined code. */
void inlining_describe(struct inlining *inlining, uint64_t address, struct buffer *out);
/* Names the last of `calls` after each function that the address is inlined from, and adds its caller. Files
 * are as the unit names them. Names last as long as `inlining`. */
void inlining_list(struct inlining *inlining, uint64_t address, struct source_calls *calls);

/* All that DWARF has on an address. */
struct code_entries {
    Dwarf_Die unit;
    Dwarf_Line *row;
    VEC(Dwarf_Die) functions; /* the inlined calls, innermost first, and then the function that holds them */
};

/* False if the address has no row or no function. The caller frees `functions` either way. */
bool inlining_find_entries(struct inlining *inlining, uint64_t address, struct code_entries *entries);
