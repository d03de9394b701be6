/* An index of the code in a jitdump file. Names, code and lines stay in the file until they are wanted. Any
 * thread may use one.
 *
 * A runtime reuses addresses, so each load has a version: one more than the highest of the earlier loads that
 * it overlaps. No two loads of one version overlap, and a dump that grows keeps its versions. */
#pragma once

#include "decode/base/hash_index.h"
#include "decode/jit/jitdump_records.h"
#include "decode/model/function.h"

#include <pthread.h>
#include <stdatomic.h>

/* Besides the versions, which count from 1. */
#define JITDUMP_ANY_TIME 0U        /* what holds for an address whenever it ran */
#define JITDUMP_NO_CODE UINT32_MAX /* an address at a time for which the dump has nothing */

/* Code at one address, put there by a load or by a move. */
struct jit_load {
    uint64_t address, time;
    uint64_t record : 40; /* the offset of the record that has its name and code */
    uint64_t version : 22;
    uint64_t moved : 1;
    uint64_t overlapped : 1; /* by an earlier or a later one */
    uint32_t size;
    uint32_t lines; /* how far before that record its debug record is, or 0 */
};

struct jitdump {
    atomic_size_t users;
    int fd;
    struct jitdump_header header;
    uint64_t modified; /* in nanoseconds since 1970 */
    uint64_t damaged;
    uint64_t first_time;        /* of the first load, even if that was too late to count; or 0 */
    VEC(struct jit_load) loads; /* in the file's order */
    uint32_t versions;

    /* The loads that were too many to index, the time of the first, and the addresses that span them. */
    struct jitdump_excess {
        uint64_t count, time, start, end;
    } excess;

    uint32_t *by_address; /* places in `loads` */
    uint32_t *reach;      /* for each of those, the first of them that ends after its start */

    pthread_mutex_t lock; /* over the names that have been read */
    struct hash_index named;
    VEC(struct function *) functions;
};

/* Steps through the loads that hold an address. The same ones hold all from `start` to `last`. */
struct jitdump_cover {
    const struct jitdump *dump;
    uint64_t address, start, last;
    size_t next, end;
    bool in_excess; /* a load that is not indexed may hold it too */
};

/* Takes over the descriptor. Leaves out what has a CLOCK_MONOTONIC time after `until`, unless that is 0. The
 * caller is its one user. The error is a clause that follows the file's name. */
struct jitdump *jitdump_open(int fd, uint64_t until, struct error *error);
/* Adds a user, and returns the dump. */
struct jitdump *jitdump_share(struct jitdump *dump);
/* The last user frees it. Accepts NULL. */
void jitdump_release(struct jitdump *dump);

struct jitdump_cover jitdump_cover(const struct jitdump *dump, uint64_t address);
/* NULL at the end; only then are `start` and `last` complete. */
const struct jit_load *jitdump_cover_next(struct jitdump_cover *cover);

/* The place in `loads` of one that names the address, or SIZE_MAX. */
size_t jitdump_find(struct jitdump *dump, uint32_t version, uint64_t address);
/* It lasts as long as the dump. */
const struct function *jitdump_function(struct jitdump *dump, size_t load);
/* The load whose code and lines an address has, or NULL. It has them up to `*last`. */
const struct jit_load *jitdump_code_at(const struct jitdump *dump, uint32_t version, uint64_t address,
                                       uint64_t *last);
/* Reads the code of a load from an address in it. */
bool jitdump_read(const struct jitdump *dump, const struct jit_load *load, uint64_t address, void *into,
                  size_t size);
/* 0 if the file no longer has it. */
uint32_t jitdump_record_size(const struct jitdump *dump, uint64_t offset);
