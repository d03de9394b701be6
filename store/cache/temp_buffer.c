#include "store/cache/temp_buffer.h"

#include "decode/os/file.h"

#include <unistd.h>

enum {
    BUFFER_BYTES = 128 << 10,
    BYTES_WITHOUT_FILE = 10 << 20,
};

static void flush(struct temp_buffer *buffer)
{
    if (buffer->cannot_write)
        return;
    if (!buffer->has_file)
        buffer->fd = file_scratch(NULL, &buffer->why);
    buffer->has_file = buffer->fd >= 0;
    buffer->cannot_write =
        !buffer->has_file ||
        !(file_write(buffer->fd, buffer->rest.at, buffer->rest.count) ||
          FAIL_ERRNO(&buffer->why, "cannot write a temporary file for a large result (TMPDIR says where)"));
    if (!buffer->cannot_write) {
        buffer->written += buffer->rest.count;
        buffer->rest.count = 0;
    }
}

bool temp_buffer_add(struct temp_buffer *buffer, const void *bytes, size_t size, struct error *error)
{
    if (buffer->cannot_write && buffer->rest.count > BYTES_WITHOUT_FILE) {
        *error = buffer->why;
        return false;
    }
    buffer_add(&buffer->rest, bytes, size);
    if (buffer->rest.count >= BUFFER_BYTES)
        flush(buffer);
    return true;
}

void temp_buffer_trim(struct temp_buffer *buffer)
{
    if (buffer->has_file)
        flush(buffer);
    if (!buffer->rest.count)
        buffer_free(&buffer->rest);
}

bool temp_buffer_read(const struct temp_buffer *buffer, uint64_t offset, size_t size, void *into,
                      struct error *error)
{
    size_t from_file = MIN(size, buffer->written - MIN(offset, buffer->written));
    if (size > from_file)
        memcpy((char *)into + from_file, buffer->rest.at + (offset + from_file - buffer->written),
               size - from_file);
    return !from_file || file_read_at(buffer->fd, into, from_file, offset) ||
           FAIL_ERRNO(error, "cannot read a temporary file back");
}

struct cache_cost temp_buffer_cost(const struct temp_buffer *buffer)
{
    return (struct cache_cost){buffer->rest.capacity, buffer->written, buffer->has_file};
}

void temp_buffer_free(struct temp_buffer *buffer)
{
    if (buffer->has_file)
        close(buffer->fd);
    buffer_free(&buffer->rest);
    *buffer = (struct temp_buffer){0};
}
