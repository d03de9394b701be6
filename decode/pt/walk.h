/* Follows x86 code as Intel PT directs. Code becomes a sample only once a packet shows that it ran. Where
 * code is missing the walk stops, and goes on at the next address in the trace; libipt's own decoders would
 * wait for a PSB, and so lose nearly all of a program that keeps calling a missing library. */
#pragma once

#include "decode/pt/blocks.h"

enum {
    PT_RETURNS = 64 /* as deep as the hardware's stack */
};

struct pt_walk {
    struct flow *flow;
    struct pt_blocks *blocks;
    struct flow_context context;
    struct call_track calls;
    bool compresses_returns;
    enum pt_exec_mode mode;
    bool knows_ip;
    uint64_t ip;
    bool astray; /* the trace has contradicted user code, so either is damaged; the caller clears it */

    uint64_t bits; /* outcomes still to be used, the oldest highest */
    unsigned bit_count;
    uint64_t returns[PT_RETURNS];
    unsigned top, depth;
    VEC(struct pt_step) path; /* from `ip` on, and not yet known to have run */
};

/* Each takes a packet. `ip` is NULL where the packet has none. */
void pt_walk_outcomes(struct pt_walk *walk, uint64_t bits, unsigned count);
void pt_walk_target(struct pt_walk *walk, const uint64_t *ip);
void pt_walk_reach(struct pt_walk *walk, uint64_t ip);
void pt_walk_leave(struct pt_walk *walk, const uint64_t *ip);

/* Goes on from an address, or from nowhere, without regard to how it got there. */
void pt_walk_jump(struct pt_walk *walk, const uint64_t *ip);
/* Forgets where it is, and where calls will return to. */
void pt_walk_lose(struct pt_walk *walk, enum discontinuity why);
void pt_walk_free(struct pt_walk *walk);
