/* What the code is in executable memory that has no ordinary file: a program that was loaded from a memfd,
 * text that was moved to huge pages, or the work of a JIT compiler. That depends on what else the process has
 * mapped, so it is settled once the maps are in order. Zeroed, it has seen nothing. */
#pragma once

#include "decode/base/vec.h"
#include "decode/jit/jit_processes.h"

#include <stdbool.h>
#include <stdint.h>

struct capture;

enum {
    JIT_ANCESTORS_LIMIT = 8 /* how many forks back code is traced to its program or its perf map */
};

struct space_code {
    uint64_t program;    /* the object of its executable, or 0 */
    VEC(uint32_t) texts; /* the maps of that, and of libraries that could fill a huge page */
    uint64_t dump;       /* the object of its jitdump, or 0 */
    uint32_t dump_map;   /* the row of the map of that */
    bool generates;      /* it has mapped memory for JIT code itself */
    uint64_t first_code; /* when it first had JIT code, its own or inherited; else UINT64_MAX */
};

struct jit_object {
    uint64_t object;
    uint32_t space;
    bool inherited; /* its memory came from the parent */
};

struct anonymous {
    VEC(struct space_code) spaces;
    VEC(struct jit_object) objects;
};

/* Whether the path stands for memory, and names no file that could be told from another by its inode. */
bool anonymous_is_memory(const char *path);
/* Gives the maps that the history has newly placed their objects, and says which processes those are of. */
void anonymous_settle(struct anonymous *anonymous, struct capture *capture);
void anonymous_free(struct anonymous *anonymous);

/* The jitdumps of those processes. Zeroed, none has been read. */
struct jit_dumps {
    struct jitdump_cache *cache;
    VEC(struct dump_reading) readings; /* as `objects` lists them */
    size_t versions;
};

/* What the capture says of the dump that a process mapped, which is `object`. It borrows the path. */
struct jit_dump_map jit_dumps_describe_map(const struct capture *capture, uint64_t object, uint32_t space);
/* Call once the objects of JIT code list their processes. */
void jit_dumps_settle(struct jit_dumps *dumps, struct capture *capture);
/* Adds rows to the health view. */
void jit_dumps_describe(struct capture *capture);
void jit_dumps_free(struct jit_dumps *dumps);
