#include "decode/os/resident.h"

#include "decode/base/alloc.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    USUAL_BYTES = 32 << 20,
    /* With gigabytes of DWARF, or as an extension in a large program, small buffers would only be slow. */
    HOPELESS_BYTES = 192 << 20,
};

/* 0 without /proc. */
static size_t resident_bytes(void)
{
    char line[128];
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file)
        return 0;
    const char *second = fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;
    fclose(file);
    return second ? strtoull(second, NULL, 10) * (size_t)sysconf(_SC_PAGESIZE) : 0;
}

size_t resident_excess_bytes(void)
{
    size_t bytes = resident_bytes();
    if (bytes <= USUAL_BYTES || bytes > HOPELESS_BYTES)
        return 0;
    malloc_trim(0);
    return MAX(resident_bytes(), (size_t)USUAL_BYTES) - USUAL_BYTES;
}
