/* Bytes that are appended, and read back from any offset. They stay in memory while they are few, and
 * otherwise go to a temporary file; where none can be written, a few megabytes still stay in memory. A zeroed
 * one is empty. */
#pragma once

#include "decode/base/buffer.h"
#include "store/cache/cache.h"

struct temp_buffer {
    bool has_file, cannot_write;
    int fd;
    uint64_t written;   /* the first so many bytes are in the file */
    struct buffer rest; /* and these follow */
    struct error why;   /* it cannot write */
};

bool temp_buffer_add(struct temp_buffer *buffer, const void *bytes, size_t size, struct error *error);
/* Gives up spare memory, after a series of additions. */
void temp_buffer_trim(struct temp_buffer *buffer);
bool temp_buffer_read(const struct temp_buffer *buffer, uint64_t offset, size_t size, void *into,
                      struct error *error);
struct cache_cost temp_buffer_cost(const struct temp_buffer *buffer);
void temp_buffer_free(struct temp_buffer *buffer);

static inline uint64_t temp_buffer_size(const struct temp_buffer *buffer)
{
    return buffer->written + buffer->rest.count;
}
