#include "decoders.h"
#ifdef HAVE_LIBIPT

#include "decode/pt/walk.h"

struct pt_step {
    struct executed_range range;
    uint64_t start, after;
};

enum outcome {
    AT_DECISION, /* the path ends in a branch that only the trace can settle */
    AT_GOAL,
    AT_MISSING_CODE,
    CONTRADICTED,
};

/* Direct jumps can go round for ever. */
enum {
    LONGEST_PATH = 1 << 16
};

void pt_walk_jump(struct pt_walk *walk, const uint64_t *ip)
{
    walk->knows_ip = ip != NULL;
    walk->ip = ip ? *ip : 0;
}

void pt_walk_lose(struct pt_walk *walk, enum discontinuity why)
{
    call_track_break(&walk->calls, walk->flow, why);
    walk->knows_ip = false;
    walk->bit_count = walk->depth = 0;
}

void pt_walk_free(struct pt_walk *walk)
{
    pt_blocks_destroy(walk->blocks);
    VEC_FREE(walk->path);
}

/* A kernel patches its own code, so there a contradiction casts no doubt on the packets that follow. */
static void contradict(struct pt_walk *walk)
{
    walk->flow->counts->mismatches++;
    walk->astray = !(walk->ip >> 63);
    pt_walk_lose(walk, walk->astray ? TRACE_LOST : TRACE_SKIPPED);
}

static enum outcome follow(struct pt_walk *walk, const uint64_t *goal)
{
    uint64_t ip = walk->ip, mask = walk->mode == ptem_64bit ? UINT64_MAX : UINT32_MAX;
    for (walk->path.count = 0; !goal || ip != *goal;) {
        struct site site = flow_site(walk->flow, &walk->context, ip);
        const struct code_block *block = pt_blocks_find(walk->blocks, site, walk->mode, 0);
        if (goal && *goal - ip < block->size)
            block = pt_blocks_find(walk->blocks, site, walk->mode, (uint32_t)(*goal - ip));
        if (block->refuted || walk->path.count == LONGEST_PATH || (goal && *goal - ip < block->size))
            return CONTRADICTED;
        if (!block->count) {
            flow_miss(walk->flow, site.object);
            return AT_MISSING_CODE;
        }
        struct pt_step step = {flow_range(site, block), ip, ip + block->size};
        ip = step.range.target = (step.after + (uint64_t)(int64_t)block->jump) & mask;
        step.range.has_target = block->ending != 0;
        VEC_PUSH(walk->path, step);
        if (block->ending & (END_CONDITIONAL | END_INDIRECT))
            return AT_DECISION;
    }
    return AT_GOAL;
}

/* A call to the next instruction only finds out its own address, and the hardware does not stack it. */
static void commit_step(struct pt_walk *walk, const struct pt_step *step)
{
    unsigned ending = step->range.ending;
    if ((ending & END_CALL) && ((ending & END_INDIRECT) || step->range.target != step->after)) {
        walk->returns[++walk->top % PT_RETURNS] = step->after;
        walk->depth = MIN(walk->depth + 1, PT_RETURNS);
    } else if ((ending & END_RETURN) && walk->depth) {
        walk->top--;
        walk->depth--;
    }
    walk->context.level = step->start >> 63 != 0;
    flow_add(walk->flow, &walk->calls, &walk->context, &step->range);
}

static void commit(struct pt_walk *walk, size_t steps)
{
    for (size_t i = 0; i < steps; i++)
        commit_step(walk, &walk->path.at[i]);
}

/* Whether the walk came out as the packet needs. If not, it has been dealt with. */
static bool arrives(struct pt_walk *walk, enum outcome outcome, enum outcome wanted)
{
    if (outcome == AT_MISSING_CODE) {
        commit(walk, walk->path.count);
        pt_walk_lose(walk, TRACE_SKIPPED);
    } else if (outcome != wanted) {
        contradict(walk);
    }
    return outcome == wanted;
}

/* Commits the last step of the path, which went to `ip`, or to somewhere that the trace does not say. */
static void decide(struct pt_walk *walk, bool taken, const uint64_t *ip)
{
    struct pt_step *step = &VEC_LAST(walk->path);
    pt_walk_jump(walk, ip);
    step->range.ending |= taken ? 0 : END_NOT_TAKEN;
    step->range.has_target = taken && ip;
    step->range.target = walk->ip;
    commit_step(walk, step);
}

/* Some CPUs let the outcomes of later branches overtake a target. Those then wait for it. */
static void use_outcomes(struct pt_walk *walk)
{
    while (walk->bit_count && walk->knows_ip && arrives(walk, follow(walk, NULL), AT_DECISION)) {
        const struct pt_step *step = &VEC_LAST(walk->path);
        bool returns = (step->range.ending & END_RETURN) && walk->compresses_returns;
        if (!returns && !(step->range.ending & END_CONDITIONAL))
            return;
        bool taken = walk->bits >> --walk->bit_count & 1;
        if (returns && !taken) {
            contradict(walk);
            return;
        }
        commit(walk, walk->path.count - 1);
        bool blind = returns && !walk->depth;
        walk->flow->counts->blind_returns += blind;
        decide(walk, taken,
               blind     ? NULL
               : returns ? &walk->returns[walk->top % PT_RETURNS]
               : taken   ? &step->range.target
                         : &step->after);
        if (blind)
            call_track_break(&walk->calls, walk->flow, TRACE_SKIPPED);
    }
    walk->bit_count = 0;
}

void pt_walk_outcomes(struct pt_walk *walk, uint64_t bits, unsigned count)
{
    if (walk->bit_count) {
        contradict(walk);
        return;
    }
    walk->bits = bits;
    walk->bit_count = count;
    use_outcomes(walk);
}

void pt_walk_target(struct pt_walk *walk, const uint64_t *ip)
{
    if (walk->knows_ip && arrives(walk, follow(walk, NULL), AT_DECISION)) {
        if (VEC_LAST(walk->path).range.ending & END_INDIRECT) {
            commit(walk, walk->path.count - 1);
            decide(walk, true, ip);
        } else {
            contradict(walk);
        }
    }
    pt_walk_jump(walk, ip);
    use_outcomes(walk);
}

void pt_walk_reach(struct pt_walk *walk, uint64_t ip)
{
    if (walk->bit_count)
        contradict(walk);
    if (walk->knows_ip && arrives(walk, follow(walk, &ip), AT_GOAL))
        commit(walk, walk->path.count);
    pt_walk_jump(walk, &ip);
}

/* Any branch can leave the range of an address filter, and then the packet has its target. */
void pt_walk_leave(struct pt_walk *walk, const uint64_t *ip)
{
    if (walk->bit_count)
        contradict(walk);
    if (!walk->knows_ip) {
        call_track_break(&walk->calls, walk->flow, TRACE_PAUSED);
        return;
    }
    enum outcome outcome = follow(walk, ip);
    if (outcome == AT_GOAL) {
        commit(walk, walk->path.count);
    } else if (arrives(walk, outcome, AT_DECISION)) {
        const struct pt_step *step = &VEC_LAST(walk->path);
        bool taken = (step->range.ending & END_INDIRECT) || (ip && *ip == step->range.target);
        if (taken || (ip && *ip == step->after)) {
            commit(walk, walk->path.count - 1);
            decide(walk, taken, ip);
        } else {
            contradict(walk);
        }
    }
    walk->knows_ip = false;
    call_track_break(&walk->calls, walk->flow, ip ? TRACE_SKIPPED : TRACE_PAUSED);
}

#endif
