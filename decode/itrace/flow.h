/* What the decoders of instruction trace share: the code at an address, and executed ranges as rows of a
 * batch. One for each decoder, which owns it. */
#pragma once

#include "decode/capture/decoder_state.h"
#include "decode/itrace/context.h"
#include "decode/itrace/segments.h"

/* Where an address is. */
struct site {
    uint32_t map, object;
    uint64_t offset;
    uint64_t more; /* bytes after this one that are sure to be in the same map */
    uint64_t time; /* at which the task had it mapped so */
    uint64_t address;
};

/* Instructions in a row within one function, as a decoder has worked them out. */
struct code_block {
    uint64_t offset;
    uint32_t object, variant; /* what else the decoder went by; never 0 */
    uint32_t location, count;
    uint32_t span, size; /* bytes before its last instruction, and with it */
    int32_t jump;        /* from its end to where a direct branch goes */
    uint32_t function;   /* as in struct code_place */
    uint8_t ending, beginning;
    bool refuted; /* the code cannot be what ran */
};

struct executed_range {
    uint32_t map, location, count, span;
    uint64_t time; /* of its site */
    unsigned ending;
    bool has_target;
    uint64_t target;
    uint64_t address, offset; /* of its first instruction */
    uint32_t size, beginning;
    struct code_place place;
};

enum {
    FLOW_BLOCKS = 1 << 16,
    FLOW_PAGES = 256,
    FLOW_PAGE_BYTES = 4096,
};

struct flow {
    struct decoder *decoder;
    struct decode_counts *counts; /* the decoder's, or while muted, `ignored` */
    struct decode_counts ignored;
    struct error *error;
    bool failed; /* the sink did, and decoding should stop */
    uint32_t kinds[LEVEL_UNKNOWN + 1][END_LIMIT];
    struct frame_cache frames;
    struct code_block blocks[FLOW_BLOCKS];
    struct code_page {
        uint64_t start;
        uint32_t object, size;
        uint8_t bytes[FLOW_PAGE_BYTES];
    } pages[FLOW_PAGES];
};

/* A struct flow, which free() releases. It fits trace_format's create_decoder. */
void *flow_create(struct decoder *decoder);
/* Call before each decode unit. */
void flow_begin(struct flow *flow, struct error *error);
/* While muted, trace that another decode unit accounts for is decoded only for the state that it leaves. */
void flow_mute(struct flow *flow, bool muted);

struct site flow_site(struct flow *flow, const struct flow_context *context, uint64_t address);
/* Returns how many bytes there were; 0 where code is missing. */
size_t flow_read(struct flow *flow, uint32_t object, uint64_t offset, uint8_t *into, size_t size);
/* A number that is the same throughout a function, and differs from its neighbours'. */
size_t flow_function(struct flow *flow, uint32_t object, uint64_t offset);
/* The block as it was remembered; or if *fresh, with only its key and location, for the caller to complete.
 * Valid until the next call. */
struct code_block *flow_block(struct flow *flow, struct site site, uint32_t variant, bool *fresh);

/* `track` is that of the trace unit whose range it is. */
void flow_add(struct flow *flow, struct call_track *track, const struct flow_context *context,
              const struct executed_range *range);
/* The trace unit dropped trace here. */
void flow_overflow(struct flow *flow, const struct flow_context *context, const struct flow_source *source);
/* The trace led to an object whose code is not at hand. */
void flow_miss(struct flow *flow, uint32_t object);

static inline bool flow_is_muted(const struct flow *flow)
{
    return flow->counts == &flow->ignored;
}

static inline struct executed_range flow_range(struct site site, const struct code_block *block)
{
    return (struct executed_range){site.map,
                                   block->location,
                                   block->count,
                                   block->span,
                                   site.time,
                                   .ending = block->ending,
                                   .address = site.address,
                                   .offset = site.offset,
                                   .size = block->size,
                                   .beginning = block->beginning,
                                   .place = {site.object, block->function}};
}
