/* The records of a jitdump file, in either byte order, read through a small window. What is damaged is
 * counted and stepped over. */
#pragma once

#include "decode/base/bytes.h"
#include "decode/base/error.h"

enum {
    JITDUMP_HEADER_BYTES = 40,
    JITDUMP_PREFIX_BYTES = 16, /* of each record: its kind, size and time */
    JITDUMP_LOAD_BYTES = 56,   /* up to the name */
};

enum jitdump_kind {
    JITDUMP_LOAD,
    JITDUMP_MOVE,
    JITDUMP_DEBUG,
};

struct jitdump_header {
    bool swapped;
    bool counter_times; /* times are ticks of the CPU's counter, and not CLOCK_MONOTONIC */
    bool by_v8;
    uint32_t size, machine, pid;
    uint64_t time;
};

/* Of a move, `address` is the new one. A debug record has only that. */
struct jitdump_record {
    uint32_t kind, size;
    uint64_t offset, time;
    uint64_t address, code_size, index;
};

struct jitdump_reader {
    int fd;
    uint64_t size, next;
    struct jitdump_header header;
    uint64_t damaged;          /* records, or stretches of them */
    struct jitdump_record cut; /* the load or debug record within which the file ends; or its size is 0 */
    uint64_t window_start, window_size;
    uint8_t window[16 << 10];
};

/* Borrows the descriptor. The error is a clause that follows the file's name. */
bool jitdump_reader_begin(struct jitdump_reader *reader, int fd, struct error *error);
/* Gives loads, moves and debug records, each of which lies whole in the file. */
bool jitdump_reader_next(struct jitdump_reader *reader, struct jitdump_record *record);

static inline uint32_t jitdump_u32(const struct jitdump_header *header, const void *at)
{
    return header->swapped ? __builtin_bswap32(bytes_u32(at)) : bytes_u32(at);
}

static inline uint64_t jitdump_u64(const struct jitdump_header *header, const void *at)
{
    return header->swapped ? __builtin_bswap64(bytes_u64(at)) : bytes_u64(at);
}
