/* The /tmp/perf-PID.map in which a JIT compiler lists its code: lines of "START SIZE NAME". */
#pragma once

#include "decode/base/error.h"
#include "decode/elf/functions.h"

/* Fills an empty table, and settles it. Lines of any other form are skipped. A map has no times, so where
 * code was replaced by other code, no line counts. */
void perf_map_parse(struct functions *functions, const void *bytes, size_t size);
/* Fails if it names nothing. The table is to be freed even then. Errors do not name the file. */
bool perf_map_read(struct functions *functions, const char *path, struct error *error);
