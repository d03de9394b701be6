/* What source_lines.h answers about some stretches of code, worked out beforehand. It needs no DWARF. */
#pragma once

#include "decode/debuginfo/source_lines.h"

enum {
    LINE_TABLE_DEPTH_LIMIT = 128 /* of inlining */
};

struct line_call {
    struct source_call call;
    uint32_t caller; /* an earlier row, or 0 */
};

/* Instructions that have all of this in common. */
struct line_row {
    uint64_t address, size;
    uint32_t call;       /* the innermost */
    const char *inlined; /* as source_lines_describe_inlining has it, or NULL */
    const char *text;    /* of the source line, or NULL */
};

/* It borrows its texts. */
struct line_table {
    bool is_known;               /* the binary has lines at all */
    VEC(struct line_row) rows;   /* by address */
    VEC(struct line_call) calls; /* row 0 is none, and has no line */
};

/* NULL if no row holds the address. */
const struct line_row *line_table_find(const struct line_table *table, uint64_t address);
struct source_line line_table_line(const struct line_table *table, uint64_t address);
/* As source_lines_list_calls. */
void line_table_list_calls(const struct line_table *table, uint64_t address, struct source_calls *calls);
