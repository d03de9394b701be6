/* OpenCSD's ranges of instructions: checked against the code, and split where functions end. */
#include "decoders.h"
#ifdef HAVE_OPENCSD

#include "decode/coresight/etm_stream.h"

enum {
    LONGEST_RANGE = 1 << 24
};

static bool is_a64_branch(uint32_t word)
{
    uint32_t group = word & 0x7C000000;
    return group == 0x14000000 || group == 0x34000000 || word >> 24 == 0x54 || word >> 25 == 0xD6 >> 1;
}

/* Of `size` bytes, those in the first function. On its way to the address of an exception, OpenCSD walks
 * through any branch; a true trace never asks that of it. */
static void measure(struct flow *flow, struct code_block *block, ocsd_isa isa, uint32_t size)
{
    size_t function = flow_function(flow, block->object, block->offset);
    do {
        uint8_t bytes[4] = {0};
        flow_read(flow, block->object, block->offset + block->size, bytes, sizeof bytes);
        block->count++;
        block->span = block->size;
        block->size += isa == ocsd_isa_thumb2 && bytes[1] < 0xE8 ? 2 : 4;
        block->refuted |= block->size > size ||
                          (isa == ocsd_isa_aarch64 && block->size < size && is_a64_branch(bytes_u32(bytes)));
    } while (block->size < size &&
             flow_function(flow, block->object, block->offset + block->size) == function);
}

static const struct code_block *find_block(struct flow *flow, struct site site, ocsd_isa isa, uint64_t size)
{
    bool fresh;
    struct code_block *block = flow_block(flow, site, (uint32_t)size << 3 | isa, &fresh);
    block->refuted |= !block->location;
    if (fresh && block->location)
        measure(flow, block, isa, (uint32_t)size);
    return block;
}

static unsigned ending_of(const ocsd_generic_trace_elem *element)
{
    bool indirect = element->last_i_type == OCSD_INSTR_BR_INDIRECT;
    if (!indirect && element->last_i_type != OCSD_INSTR_BR)
        return 0;
    ocsd_instr_subtype role = element->last_i_subtype;
    /* A Thumb branch can owe its condition to an IT instruction, which OpenCSD does not always know. */
    bool conditional =
        element->last_instr_cond || (!element->last_instr_exec && element->isa != ocsd_isa_aarch64);
    return END_BRANCH | (indirect ? END_INDIRECT : 0) | (conditional ? END_CONDITIONAL : 0) |
           (role == OCSD_S_INSTR_BR_LINK ? END_CALL : 0) |
           (role == OCSD_S_INSTR_V8_RET || role == OCSD_S_INSTR_V7_IMPLIED_RET ? END_RETURN : 0) |
           (element->last_instr_exec ? 0 : END_NOT_TAKEN);
}

void etm_release(struct etm_stream *stream, const uint64_t *target)
{
    struct etm_progress *now = &stream->now;
    if (!now->holding)
        return;
    now->holding = false;
    now->held.has_target = target != NULL;
    now->held.target = target ? *target : 0;
    flow_add(stream->flow, &stream->calls, &now->held_context, &now->held);
}

/* Calls in a gap never reached OpenCSD's return stack, so what it pops after one may be stale. */
static bool is_blind(struct etm_stream *stream, unsigned ending)
{
    struct etm_progress *now = &stream->now;
    if (now->has_address) {
        now->blind = false;
    } else if (now->needs_address && now->known_returns) {
        now->known_returns--;
    } else if (now->needs_address && !now->blind) {
        now->blind = true;
        stream->flow->counts->blind_returns++;
    }
    bool taken = !(ending & END_NOT_TAKEN);
    now->has_address = false;
    now->needs_address = taken && (ending & END_INDIRECT);
    now->known_returns += taken && (ending & END_CALL) && !now->blind;
    return now->blind;
}

/* Fills `parts`. False if the code refutes any of them. */
static bool split(struct etm_stream *stream, const ocsd_generic_trace_elem *element)
{
    stream->parts.count = 0;
    for (uint64_t at = element->st_addr; at < element->en_addr;) {
        struct site site = flow_site(stream->flow, &stream->now.context, at);
        const struct code_block *block = find_block(stream->flow, site, element->isa, element->en_addr - at);
        if (block->refuted)
            return false;
        VEC_PUSH(stream->parts, flow_range(site, block));
        at += block->size;
    }
    return true;
}

static void add_parts(struct etm_stream *stream, unsigned ending)
{
    struct etm_progress *now = &stream->now;
    if (!stream->parts.count || flow_is_muted(stream->flow))
        return;
    VEC_LAST(stream->parts).ending = ending;
    now->holding = ending && !(ending & END_NOT_TAKEN);
    now->held = VEC_LAST(stream->parts);
    now->held_context = now->context;
    for (size_t i = 0; i + now->holding < stream->parts.count; i++)
        flow_add(stream->flow, &stream->calls, &now->context, &stream->parts.at[i]);
}

void etm_take_range(struct etm_stream *stream, const ocsd_generic_trace_elem *element)
{
    unsigned ending = ending_of(element);
    bool blind = etm_has_return_stack(stream) && is_blind(stream, ending);
    etm_release(stream, blind ? NULL : &element->st_addr);
    bool possible = (ending & (END_NOT_TAKEN | END_CONDITIONAL)) != END_NOT_TAKEN &&
                    element->en_addr - element->st_addr < LONGEST_RANGE;
    stream->now.in_exception = false;
    if (blind) {
        call_track_break(&stream->calls, stream->flow, TRACE_SKIPPED);
        return;
    }
    if (possible && split(stream, element)) {
        add_parts(stream, ending);
    } else {
        stream->flow->counts->mismatches++;
        stream->now.broken = true;
    }
}

#endif
