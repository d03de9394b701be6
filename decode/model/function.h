/* A named range of code. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct function {
    uint64_t address, size;
    const char *name; /* the image's */
    int rank;         /* of aliases, the highest names the function */
    bool verbatim;    /* no linker made the name, so it is neither mangled nor versioned */
};
