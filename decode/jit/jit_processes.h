/* The processes whose jitdumps and perf maps may name an object: the one that ran the code, then those that
 * it was forked from. An object keeps them as text, one a line. */
#pragma once

#include "decode/base/buffer.h"

#include <stdbool.h>
#include <stdint.h>

/* The jitdump that a process mapped. */
struct jit_dump_map {
    const char *path; /* borrowed, and ended by a NUL or a newline; NULL if there was none */
    uint64_t device, inode, generation;
    /* On CLOCK_MONOTONIC, and wide: the start of the process and the end of the recording; 0 if not known. */
    uint64_t from, until;
};

struct jit_process {
    int32_t pid;
    /* In nanoseconds since 1970, and wide enough for what is uncertain; 0 where the capture did not see it.
     */
    uint64_t started, ended;
    bool pid_reused; /* by a later program in the capture that also generated code */
    struct jit_dump_map dump;
};

void jit_process_write(const struct jit_process *process, struct buffer *text);
/* Steps over a line. False at the end. */
bool jit_process_read(const char **text, struct jit_process *process);
/* Reads the first that mapped a dump. The text may be NULL. */
bool jit_process_with_dump(const char *text, struct jit_process *process);
/* For the caller to free. */
char *jit_process_dump_path(const struct jit_process *process);
/* Whether a mapped file is named as a jitdump is. */
bool jit_process_is_dump(const char *path);
