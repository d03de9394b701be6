/* What samples refer to by row number. Row 0 of every such table is "nothing known". Integers are ABSENT
 * and strings NULL where there is no value. The catalog owns its strings. */
#pragma once

#include "decode/base/vec.h"
#include "decode/model/frame_list.h"
#include "decode/os/string_heap.h"

#include <stdbool.h>
#include <stdint.h>

#define ABSENT INT64_C(-1)
#define UNKNOWN_NAME "[unknown]"

enum {
    RECORDS_USER = 1,
    RECORDS_KERNEL = 2,
};

/* A stream of samples: one event on one CPU, or on one thread wherever it ran. It is named after its SQL
 * table. */
struct origin {
    int64_t cpu, trace_id;
    char *event, *pmu, *model;
    int64_t node;          /* the CPU's NUMA node */
    int64_t latency_limit; /* where its counters stop */
    uint64_t period;       /* of SPE: the operations for each record, or 0 if that is not known */
    uint64_t is_member;    /* 1 if the event takes no samples, but is read with those of its group's leader */
    int64_t precise;       /* the attr's precise_ip; ABSENT for trace */
    uint64_t levels;       /* those that the attr does not exclude, as RECORDS_; 0 if the attr is not known */
    uint64_t config, config1, config2; /* of the attr: they hold the hardware's filters */
    uint64_t every;                    /* as in --every; 0 if that is not known */
};

/* A thread while it has one name and one program. */
struct task {
    int64_t pid, tid;
    uint64_t since;
    char *comm, *cgroup;
    int64_t space; /* its address space, as a row of `address_spaces` */
};

/* An operation class: everything about a sampled operation that takes few values. Few combinations occur, so
 * samples share them. It is named after its SQL table. */
struct kind {
    int64_t op, op_flags, vector_bits, el;
    int64_t has_events, events;
    int64_t source, inferred, source_raw;
    int64_t known_events; /* the bits of `events` that its format can report; ABSENT is all of them */
    int64_t peer;         /* 1 for a load whose line was in another core's cache, or was modified there */
};

#define KIND_UNKNOWN                                                                                         \
    ((struct kind){ABSENT, ABSENT, ABSENT, ABSENT, 0, 0, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT})

struct map {
    int64_t pid; /* ABSENT for the kernel */
    uint64_t time, start, length, file_offset;
    uint64_t object;
    int64_t space;
    int64_t shared;        /* 1 if writes to it reach other processes */
    int64_t executable;    /* 1 or 0 */
    int64_t device, inode; /* of its file */
};

/* An address space. It began as a copy of its parent, which is an earlier row or 0. */
struct address_space {
    uint64_t parent, born;
    uint64_t inherited_code; /* if not 0: its own object for JIT code in maps that it has from its parent */
};

/* A stretch of physical memory, and its NUMA node. */
struct memory_range {
    uint64_t start, size, node;
};

/* A moment at which trace or records were lost. */
struct gap {
    int64_t cpu, tid;
    uint64_t time;
};

enum object_state {
    OBJECT_UNTRIED, /* no sample falls in it */
    OBJECT_RESOLVED,
    OBJECT_MISSING,
    OBJECT_MISMATCHED,
    OBJECT_UNUSABLE,
    OBJECT_STRIPPED,   /* the right file, but with no symbol at all */
    OBJECT_UNVERIFIED, /* a file is at its path, and cannot be shown to be the one that ran */
};

/* It decides where names come from, and what a location's offset is. */
enum object_kind {
    OBJECT_PLAIN,   /* a file, with offsets into it; or a region that has no names */
    OBJECT_KERNEL,  /* offsets are addresses */
    OBJECT_MODULE,  /* offsets count from `base` */
    OBJECT_VDSO,    /* as a file */
    OBJECT_JIT,     /* offsets are addresses, and the path is the process's perf map, [heap] or [stack] */
    OBJECT_KSYMBOL, /* one function that the kernel made, such as a BPF program; the path is its name */
};

/* A mapped file, or a region that has none. */
struct object {
    char *path, *build_id;
    int64_t kind;
    uint64_t base;   /* of a module: where it was loaded */
    char *processes; /* whose perf maps may name it, as decode/symbols/jit_processes.h spells them */

    /* Of a file, from its first map; 0 where the capture does not say. */
    uint64_t device, inode, generation;
    uint64_t mapped_at;                /* in nanoseconds since 1970: exact, or too late */
    uint64_t mapped_by;                /* a pid */
    uint64_t code_offset, code_length; /* of the first executable map that the kernel reported */
    int64_t has_namesake; /* 1 if a program or library in another folder has the same file name */

    int64_t state;
    char *note;            /* the file that gave its symbols, or why none did */
    char *gaps;            /* if some did: why addresses may still have none */
    char *identity;        /* of what gave them: only the same may add to them */
    char *searched;        /* the paths that were tried, one a line */
    char *unanswered;      /* the build ID for which debuginfod could not be reached */
    uint64_t stamp;        /* of what was there, to spare searching again */
    uint64_t code_stamp;   /* search_stamp when instruction trace was decoded with it, or for want of it */
    int64_t lacked_frames; /* 1 if stacks were unwound for want of its .debug_frame */
};

struct symbol {
    uint64_t address;
    uint32_t object;
    uint32_t text; /* where its names are, or 0: see symbol_names.h */
};

/* A place in code. Outside every map the object is 0 and the offset is the address. Row 0 has no PC. */
struct location {
    uint64_t offset;
    uint32_t object, symbol;
};

/* A call that led to the allocator, with the totals of the blocks for which it was the innermost. One in a
 * language's standard library has its caller, which is an earlier row; otherwise that is 0. */
struct alloc_site {
    uint64_t caller, location;
    uint64_t bytes, blocks;
};

/* Row n is snapshot n + 1. Those that the recorder took come first; the rest are filters that were saved. */
struct snapshot {
    char *name;
    char *filter; /* NULL for the recorder's */
};

struct snapshots {
    VEC(struct snapshot) all;
};

/* A call of the trigger function, for which the recorder took a snapshot. */
struct trigger_hit {
    uint64_t snapshot, time, pid, tid;
    uint64_t delay; /* for so many nanoseconds more the recorder let the rings fill */
};

/* Given while recording too, before any diagnostic can be. */
#define ADVICE_TRUNCATED "use a larger -m,SIZE or -c"
#define ADVICE_COLLISIONS "use a larger -c"
#define ADVICE_LOST "use a larger -m"

/* A row of the health view. */
struct diagnostic {
    char *item;
    int64_t count;
    int64_t warning; /* the results are short of something */
    char *detail;
    char *advice; /* in a few words, for the screen's header */
};

struct catalog {
    VEC(struct origin) origins;
    VEC(struct task) tasks;
    VEC(struct kind) kinds;
    VEC(struct map) maps;
    VEC(struct address_space) address_spaces;
    VEC(struct memory_range) memory_ranges; /* in order, and with no row for "nothing known" */
    VEC(struct gap) gaps;                   /* with no such row either */
    VEC(struct object) objects;
    VEC(struct symbol) symbols;
    struct string_heap symbol_names;
    VEC(struct location) locations;
    struct frame_list frames;
    VEC(struct alloc_site) alloc_sites;
    VEC(struct diagnostic) facts;
    VEC(struct trigger_hit) hits; /* by snapshot, and with no row for "nothing known" */
    struct snapshots snapshots;
    size_t recorded_snapshots;
};

/* Adds row 0 to each table. */
void catalog_init(struct catalog *catalog);
void catalog_free(struct catalog *catalog);
void catalog_copy(struct catalog *copy, const struct catalog *catalog);
void catalog_drop_facts(struct catalog *catalog);
struct snapshots snapshots_copy(const struct snapshots *snapshots);
/* Takes over the names of snapshots that both have, and the saved filters. */
void snapshots_inherit(struct snapshots *snapshots, const struct snapshots *earlier);
void snapshots_free(struct snapshots *snapshots);
/* How the object is known to users: its file name, or its whole label if it is no file. Code outside every
 * map has UNKNOWN_NAME. */
const char *catalog_object_name(const struct object *object);
bool catalog_object_is_file(const struct object *object);
/* The kernel itself, or a module. */
bool catalog_object_is_kernel(const struct object *object);
