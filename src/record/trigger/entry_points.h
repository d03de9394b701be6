/* Where a function begins in one ELF file, by its symbols or those of its debug file. */
#pragma once

#include "decode/base/error.h"
#include "decode/base/vec.h"
#include "record/trigger/function_name.h"

#include <stdint.h>

enum {
    ENTRY_POINTS_LIMIT = 4 /* x86-64 has no more breakpoints */
};

struct entry_points {
    enum name_match match;
    char *problem; /* why it cannot be the trigger though it matches; or NULL */
    size_t count;  /* several if the compiler cloned it */
    uint64_t offsets[ENTRY_POINTS_LIMIT];
    bool stripped; /* the file has no full table of symbols */
};

/* `wanted` is a name, or a symbol's address in the file. The caller frees `problem`. */
struct entry_points entry_points_find(const char *path, const char *wanted);
/* Whether the file's DWARF shows a call of it that was inlined. */
bool entry_points_is_inlined(const char *path, const char *wanted);
