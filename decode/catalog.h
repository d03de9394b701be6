/* What samples refer to by row number. Row 0 of every such table is "nothing known". Integers are ABSENT
 * and strings NULL where there is no value. The catalog owns its strings. */
#pragma once

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

#define ABSENT INT64_C(-1)

/* A stream of samples: one event on one CPU, or on one thread wherever it ran. */
struct origin {
    int64_t cpu, trace_id;
    char *event, *pmu, *model;
};

/* A thread while it has one name and one program. */
struct task {
    int64_t pid, tid;
    uint64_t since;
    char *comm;
};

/* Everything about a sampled operation that takes few values. Few combinations occur, so samples share them.
 */
struct kind {
    int64_t op, op_flags, vector_bits, el;
    int64_t has_events, events;
    int64_t source, inferred, source_raw;
};

struct map {
    int64_t pid; /* ABSENT for the kernel */
    uint64_t time, start, length, file_offset;
    uint64_t object;
};

enum object_state {
    OBJECT_UNTRIED, /* no sample falls in it */
    OBJECT_RESOLVED,
    OBJECT_MISSING,
    OBJECT_MISMATCHED,
    OBJECT_UNUSABLE,
};

/* A mapped file, or a region that has none. */
struct object {
    char *path, *build_id;
    int64_t state;
    char *note; /* the file that gave its symbols, or why none did */
};

struct symbol {
    uint64_t object, address;
    char *name, *linkage_name; /* the second only if it differs */
};

/* A place in code. Outside every map the object is 0 and the offset is the address. Row 0 has no PC. */
struct location {
    uint64_t offset;
    uint32_t object, symbol;
};

/* A row of the health view. */
struct fact {
    char *item;
    int64_t count;
    int64_t warning; /* the results are short of something */
    char *detail;
};

struct catalog {
    VEC(struct origin) origins;
    VEC(struct task) tasks;
    VEC(struct kind) kinds;
    VEC(struct map) maps;
    VEC(struct object) objects;
    VEC(struct symbol) symbols;
    VEC(struct location) locations;
    VEC(struct fact) facts;
};

/* Adds row 0 to each table. */
void catalog_init(struct catalog *catalog);
void catalog_free(struct catalog *catalog);
/* Keeps the first `count`. */
void catalog_drop_symbols(struct catalog *catalog, size_t count);
/* How the object is known to users: its file name, or its whole label if it is no file. */
const char *catalog_object_name(const struct object *object);
bool catalog_object_is_file(const struct object *object);
