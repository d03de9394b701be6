/* What debug information says of the sampled places in one object, as the bytes that a store keeps. */
#pragma once

#include "decode/base/bytes.h"
#include "store/dimensions/binary_cache.h"

/* Raise it when a release would write other bytes. */
enum {
    INLINING_RECORD_FORMAT = 1
};

/* A row of the catalog's locations. */
struct code_location {
    uint64_t offset;
    uint32_t object, row;
};

/* Texts are numbers in the reader's `texts` plus one, or 0. */
struct recorded_call {
    uint32_t name, file, line;
};

/* Start with `{.in = the bytes}`. After each step it describes one place. */
struct inlining_reader {
    struct cursor in;
    VEC(const char *) texts; /* in the bytes */
    uint64_t offset;
    uint32_t file, line;
    VEC(struct recorded_call) calls; /* outermost first */
    size_t shared;                   /* how many of those the place before had too */
};

/* Places are in rising order. It writes nothing if the binary has no lines, and sets *is_partial if a file of
 * split DWARF is missing. */
bool inlining_record_write(struct binary *binary, const struct code_location *places, size_t count,
                           struct buffer *out, bool *is_partial, struct progress *progress,
                           struct error *error);
/* False at the end, or at damage. */
bool inlining_record_next(struct inlining_reader *reader);
void inlining_reader_free(struct inlining_reader *reader);
/* Whether the bytes are whole, and of just these places. */
bool inlining_record_describes(const struct buffer *record, const struct code_location *places, size_t count);
