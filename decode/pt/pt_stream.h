/* The bytes of one decode unit of an Intel PT ring, after a lead-in from the PSB before it. A decode unit can
 * thus begin anywhere, and needs nothing that comes after it, which while recording has yet to be written. */
#pragma once

#include "decode/itrace/context.h"

/* Bytes of one chunk and one AUX span. */
struct pt_span {
    size_t at, size;
    uint64_t file_offset;
    struct flow_source source;
    bool after_gap;
};

/* Zero it once; it can then hold one decode unit after another. */
struct pt_stream {
    VEC(uint8_t) bytes;
    VEC(struct pt_span) spans;
    size_t start; /* where to look for the first PSB */
    size_t own;   /* where the decode unit itself begins */
    bool ends_in_gap;
    uint64_t repeated; /* bytes of the decode unit that an earlier snapshot had, and that are left out */
};

bool pt_stream_read(struct pt_stream *stream, const struct capture *capture, const struct decode_unit *unit,
                    struct error *error);
void pt_stream_free(struct pt_stream *stream);
/* The first PSB that lies between two offsets, or else `to`. */
size_t pt_stream_find_sync(const struct pt_stream *stream, size_t from, size_t to);
