/* Where each AUX ring's trace lies in the file, and how it is cut into pieces that threads decode alone. */
#pragma once

#include "base/keymap.h"

#include <stdbool.h>

struct chunk {
    uint64_t file_offset, size;
    uint64_t position; /* of its first byte in the ring */
};

/* What the hardware wrote between being started and being stopped. */
struct run {
    uint64_t start, end; /* in the ring */
    uint64_t time;       /* when it ended */
    int32_t cpu, tid;    /* of the record that describes it */
    bool ends_damaged;
};

struct ring {
    int32_t cpu; /* -1: it follows one thread */
    int32_t tid; /* that thread; else the recording's first target, or -1 */
    uint32_t origin;
    VEC(struct chunk) chunks;
    VEC(struct run) runs; /* by position */
};

/* Consecutive chunks of one ring. */
struct piece {
    size_t ring, first, count;
    uint64_t file_offset, bytes;
};

struct rings {
    struct keymap keys;
    VEC(struct ring) all;
    VEC(struct run) unassigned;
    VEC(struct piece) pieces; /* in file order */
    uint64_t bytes;
};

void rings_init(struct rings *rings);
void rings_free(struct rings *rings);
void rings_add_chunk(struct rings *rings, uint32_t index, int32_t cpu, int32_t tid, struct chunk chunk);
void rings_add_run(struct rings *rings, struct run run);
/* Gives the runs to their rings, and makes `pieces` of the chunks. */
void rings_plan(struct rings *rings);
/* The first run that ends after `position`; `runs.count` if none does. */
size_t ring_run_after(const struct ring *ring, uint64_t position);
