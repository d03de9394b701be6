/* Records as our own events lay them out: every trailer is pid, tid, time, cpu and id. */
#pragma once

#include "base/buffer.h"
#include "decode/perf/bodies.h"

enum {
    WIRE_TRAILER_BYTES = 32
};

static inline size_t wire_size(const void *record)
{
    return bytes_u16((const uint8_t *)record + 6);
}

/* For the parsers of decode/perf/bodies.h. A sample's time is given as its trailer's. */
struct perf_record wire_read(const void *record);

void wire_u32(struct buffer *out, uint32_t value);
void wire_u64(struct buffer *out, uint64_t value);
/* With its NUL, and padded to a multiple of 8 bytes or more. */
void wire_text(struct buffer *out, const char *text, size_t multiple);
/* Returns what wire_end needs. */
size_t wire_begin(struct buffer *out, uint32_t type, uint16_t misc);
void wire_trailer(struct buffer *out, struct perf_task task, uint64_t time, uint64_t cpu);
void wire_end(struct buffer *out, size_t start);

/* What the kernel would have written, had we been listening. A fork inherits nothing. */
void wire_fork(struct buffer *out, struct perf_task task, uint64_t time);
void wire_comm(struct buffer *out, struct perf_task task, const char *name, uint64_t time);
void wire_mmap(struct buffer *out, const struct perf_mmap *map, const char *path, uint64_t time);
