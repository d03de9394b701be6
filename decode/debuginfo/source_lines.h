/* Which source line an instruction was compiled from, by DWARF. For one thread at a time. */
#pragma once

#include "decode/base/buffer.h"
#include "decode/elf/image.h"

struct source_line {
    const char *file; /* NULL if the line is not known; else it lasts as long as the lines do */
    uint64_t line;
};

/* A function, and the line that it is at. The names last as long as the image, and may be NULL. */
struct source_call {
    const char *name, *linkage_name;
    struct source_line line;
};

struct source_calls {
    VEC(struct source_call) all;
};

/* The image is borrowed, and may be NULL. Addresses are the file's own. */
struct lines_index *source_lines_of_image(struct image *image);
/* The same answers, from what was worked out before. The table is borrowed. */
struct line_table;
struct lines_index *source_lines_of_table(const struct line_table *table);
void source_lines_close(struct lines_index *index);
bool source_lines_are_known(const struct lines_index *index);
/* Of inlined code, the line in the function that was inlined. */
struct source_line source_lines_find(struct lines_index *index, uint64_t address);
/* The MD5 checksum that the compiler noted for that line's file, or NULL. */
const uint8_t *source_lines_checksum(struct lines_index *index, uint64_t address);
/* Appends "f called at a.c:9; g called at b.c:20", innermost first, if the address is in inlined code. False
 * if that cannot be told, for want of a .dwo or .dwp file. */
bool source_lines_describe_inlining(struct lines_index *index, uint64_t address, struct buffer *out);
/* Fills an empty list with the functions that were inlined at the address, innermost first, and then one
 * without names for the function that they were inlined into. */
void source_lines_list_calls(struct lines_index *index, uint64_t address, struct source_calls *calls);
/* Of the unit that holds the address; it stays the index's. NULL if the image's DWARF has no such unit. */
struct inlining *source_lines_inlining(struct lines_index *index, uint64_t address);
