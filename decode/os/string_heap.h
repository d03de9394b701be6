/* Strings one after another, for the names of symbols, which can take more memory than we have. The first few
 * MiB stay in memory. Beyond that all move to a mapped temporary file, of which only a few MiB are resident,
 * provided that whoever looks at many strings goes through string_heap_touch or string_heap_read. Without
 * room for that file they stay in memory.
 *
 * A zeroed heap is empty. Pointers into it last until the next addition, and any thread may read meanwhile.
 */
#pragma once

#include "decode/base/buffer.h"

#include <stdbool.h>

enum {
    STRING_HEAP_IN_MEMORY = 8 << 20
};

struct string_heap {
    struct heap_file *file;
    const char *mapped;
    size_t written;     /* to the file */
    struct buffer tail; /* what follows that */
    bool full;          /* no more can be written */
};

/* Adds whole strings, with their NULs, or bytes for string_heap_get, and returns the offset of the first. */
size_t string_heap_add(struct string_heap *heap, const char *strings, size_t size);
/* Copies out bytes that were added at once. */
void string_heap_get(const struct string_heap *heap, size_t offset, void *into, size_t size);
void string_heap_copy(struct string_heap *copy, const struct string_heap *heap);
void string_heap_free(struct string_heap *heap);

static inline size_t string_heap_size(const struct string_heap *heap)
{
    return heap->written + heap->tail.count;
}

static inline const char *string_heap_at(const struct string_heap *heap, size_t offset)
{
    return offset < heap->written ? heap->mapped + offset : heap->tail.at + (offset - heap->written);
}

/* These three accept NULL for the heap, and a string that is NULL or lies elsewhere. */
static inline bool string_heap_maps(const struct string_heap *heap, const char *text)
{
    return heap && (uintptr_t)text - (uintptr_t)heap->mapped < heap->written;
}
/* Returns the string, which the caller is about to look at. It is quick for strings taken in their order. */
const char *string_heap_touch(const struct string_heap *heap, const char *text);
/* Quicker for any other order: returns the string and the `count` - 1 after it, or a copy in `scratch`. */
const char *string_heap_read(const struct string_heap *heap, const char *text, size_t count,
                             struct buffer *scratch);
