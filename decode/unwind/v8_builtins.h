/* V8 generates its builtins ahead of time and links them into the program. Like the code that it generates
 * later, they have no rules and keep frame pointers. */
#pragma once

#include "decode/elf/image.h"

/* The file's own addresses. */
struct v8_builtins {
    uint64_t start, end;
};

/* Empty unless the symbol table of the file that ran has some. */
struct v8_builtins v8_builtins_find(struct image *image);
