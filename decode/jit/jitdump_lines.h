/* The source lines of a jitdump's code. Zero the struct to begin; it is for one dump and one thread. */
#pragma once

#include "decode/base/string_pool.h"
#include "decode/jit/jitdump.h"

/* A row holds from its offset in the code up to the next row's. */
struct jit_line {
    uint64_t offset;
    const char *file; /* NULL if the line is not known; else it lasts as long as the lines do */
    uint32_t line, order;
};

struct jitdump_lines {
    struct string_pool files;
    struct hash_index loads; /* those that have been read */
    VEC(size_t) ends;        /* of each one's rows */
    VEC(struct jit_line) rows;
};

struct jit_line jitdump_lines_find(struct jitdump_lines *lines, struct jitdump *dump, uint32_t version,
                                   uint64_t address);
void jitdump_lines_free(struct jitdump_lines *lines);
