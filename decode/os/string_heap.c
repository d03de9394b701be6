#include "decode/os/string_heap.h"

#include "decode/os/file.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    /* What the kernel maps around a fault. It maps a larger folio whole, so no write is larger. */
    SEGMENT_BYTES = 64 << 10,
    RESIDENT_SEGMENTS = 64,
    RECENT_MISSES = 8,
    READ_BYTES = 512,
};

struct heap_file {
    int fd;
    size_t capacity; /* of the mapping */
    atomic_size_t faults;
    /* Segments, each in the slot of its low bits. A race only makes a segment count twice. */
    atomic_uintptr_t resident[RESIDENT_SEGMENTS], missed[RECENT_MISSES];
};

static bool map_up_to(struct string_heap *heap, size_t size)
{
    struct heap_file *file = heap->file;
    if (size <= file->capacity)
        return true;
    size_t capacity = 2 * size;
    void *mapped = mmap(NULL, capacity, PROT_READ, MAP_SHARED, file->fd, 0);
    if (mapped == MAP_FAILED)
        return false;
    madvise(mapped, capacity, MADV_RANDOM);
    if (heap->mapped)
        munmap((void *)heap->mapped, file->capacity);
    heap->mapped = mapped;
    file->capacity = capacity;
    return true;
}

static bool write_tail(struct string_heap *heap)
{
    if (!heap->file) {
        int fd = file_scratch(NULL, &(struct error){""});
        if (fd < 0)
            return false;
        heap->file = alloc_zeroed(1, sizeof *heap->file);
        heap->file->fd = fd;
    }
    struct buffer *tail = &heap->tail;
    if (!map_up_to(heap, string_heap_size(heap)))
        return false;
    for (size_t done = 0; done < tail->count; done += SEGMENT_BYTES)
        if (!file_write(heap->file->fd, tail->at + done, MIN(tail->count - done, SEGMENT_BYTES)))
            return false;
    heap->written += tail->count;
    tail->count = 0;
    if (tail->capacity > STRING_HEAP_IN_MEMORY / 2)
        buffer_free(tail);
    return true;
}

size_t string_heap_add(struct string_heap *heap, const char *strings, size_t size)
{
    if (!heap->full && heap->tail.count &&
        heap->tail.count + size > (heap->file ? SEGMENT_BYTES : STRING_HEAP_IN_MEMORY))
        heap->full = !write_tail(heap);
    if (!heap->file && heap->tail.count > SEGMENT_BYTES && heap->tail.capacity < STRING_HEAP_IN_MEMORY)
        buffer_room(&heap->tail, STRING_HEAP_IN_MEMORY); /* unused pages cost nothing, unlike copies */
    buffer_add(&heap->tail, strings, size);
    return string_heap_size(heap) - size;
}

void string_heap_get(const struct string_heap *heap, size_t offset, void *into, size_t size)
{
    if (offset >= heap->written || !file_read_at(heap->file->fd, into, size, offset))
        memcpy(into, string_heap_at(heap, offset), size);
}

void string_heap_copy(struct string_heap *copy, const struct string_heap *heap)
{
    *copy = (struct string_heap){0};
    for (size_t done = 0, size; done < heap->written; done += size) {
        const char *start = string_heap_touch(heap, heap->mapped + done);
        size = MIN(heap->written - done, SEGMENT_BYTES) - 1;
        size += strlen(start + size) + 1;
        string_heap_add(copy, start, size);
    }
    string_heap_add(copy, heap->tail.at, heap->tail.count);
}

void string_heap_free(struct string_heap *heap)
{
    if (heap->mapped)
        munmap((void *)heap->mapped, heap->file->capacity);
    if (heap->file)
        close(heap->file->fd);
    free(heap->file);
    buffer_free(&heap->tail);
    *heap = (struct string_heap){0};
}

static bool holds(const atomic_uintptr_t *slots, size_t count, uintptr_t segment)
{
    return atomic_load_explicit(&slots[segment % count], memory_order_relaxed) == segment;
}

static void put(atomic_uintptr_t *slots, size_t count, uintptr_t segment)
{
    atomic_store_explicit(&slots[segment % count], segment, memory_order_relaxed);
}

/* Dropping pages is safe while other threads read them, since they come back from the file. */
const char *string_heap_touch(const struct string_heap *heap, const char *text)
{
    uintptr_t segment = (uintptr_t)text / SEGMENT_BYTES;
    if (!string_heap_maps(heap, text) || holds(heap->file->resident, RESIDENT_SEGMENTS, segment))
        return text;
    if (++heap->file->faults % RESIDENT_SEGMENTS == 0) {
        for (uintptr_t slot = 0; slot < RESIDENT_SEGMENTS; slot++)
            put(heap->file->resident, RESIDENT_SEGMENTS, slot);
        madvise((void *)heap->mapped, heap->written, MADV_DONTNEED);
    }
    put(heap->file->resident, RESIDENT_SEGMENTS, segment);
    return text;
}

static bool copy_out(const struct string_heap *heap, size_t offset, size_t count, struct buffer *out)
{
    for (out->count = 0; count;) {
        size_t size = MIN(READ_BYTES + out->count, heap->written - offset - out->count);
        char *at = buffer_room(out, size), *end = at + size;
        if (!size || !file_read_at(heap->file->fd, at, size, offset + out->count))
            return false;
        out->count += size;
        for (; count && (at = memchr(at, 0, (size_t)(end - at))); at++)
            count--;
    }
    return true;
}

/* A fault costs as much as several reads, so only a segment that is wanted twice in a short time gets one. */
const char *string_heap_read(const struct string_heap *heap, const char *text, size_t count,
                             struct buffer *scratch)
{
    uintptr_t segment = (uintptr_t)text / SEGMENT_BYTES;
    if (!string_heap_maps(heap, text) || holds(heap->file->resident, RESIDENT_SEGMENTS, segment))
        return text;
    if (holds(heap->file->missed, RECENT_MISSES, segment) ||
        !copy_out(heap, (size_t)(text - heap->mapped), count, scratch))
        return string_heap_touch(heap, text);
    put(heap->file->missed, RECENT_MISSES, segment);
    return scratch->at;
}
