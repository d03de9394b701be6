#include "decode/jit/jitdump_records.h"

#include "decode/base/alloc.h"
#include "decode/os/file.h"

#include <sys/stat.h>

#define MAGIC 0x4A695444U
#define V8_PADDING 0xDEADBEEFU

enum {
    MOVE_BYTES = 64,
    DEBUG_BYTES = 32,
    LAST_VERSION = 2, /* the specification says 2, and most writers 1, for the same layout */
    FLAG_COUNTER_TIMES = 1,
    KIND_LIMIT = 256, /* below it, a kind may be one that we do not know */
};

bool jitdump_reader_begin(struct jitdump_reader *reader, int fd, struct error *error)
{
    uint8_t bytes[JITDUMP_HEADER_BYTES];
    struct stat status;
    if (fstat(fd, &status) != 0)
        return FAIL_ERRNO(error, "cannot be read");
    if (!file_read_at(fd, bytes, sizeof bytes, 0))
        return FAIL(error, "%s", status.st_size ? "ends within its header" : "is empty");
    struct jitdump_header header = {.swapped = bytes_u32(bytes) != MAGIC};
    header.size = jitdump_u32(&header, bytes + 8);
    if (jitdump_u32(&header, bytes) != MAGIC || header.size < sizeof bytes)
        return FAIL(error, "is not a jitdump file");
    uint64_t flags = jitdump_u64(&header, bytes + 32);
    if (jitdump_u32(&header, bytes + 4) > LAST_VERSION || flags > FLAG_COUNTER_TIMES)
        return FAIL(error, "is of a newer kind of jitdump than this spescope reads");
    header.counter_times = flags;
    header.machine = jitdump_u32(&header, bytes + 12);
    header.by_v8 = jitdump_u32(&header, bytes + 16) == V8_PADDING;
    header.pid = jitdump_u32(&header, bytes + 20);
    header.time = jitdump_u64(&header, bytes + 24);
    *reader = (struct jitdump_reader){fd, (uint64_t)status.st_size, header.size, .header = header};
    return true;
}

/* The longest fixed part of a record. What the file lacks of it reads as zeros. */
static const uint8_t *look(struct jitdump_reader *reader, uint64_t offset)
{
    if (offset < reader->window_start || offset + MOVE_BYTES > reader->window_start + reader->window_size) {
        size_t size = MIN(sizeof reader->window, reader->size - offset);
        if (!file_read_at(reader->fd, reader->window, size, offset))
            size = 0;
        memset(reader->window + size, 0, sizeof reader->window - size);
        reader->window_start = offset;
        reader->window_size = sizeof reader->window;
    }
    return reader->window + (offset - reader->window_start);
}

/* False if no record can start there. */
static bool read_prefix(struct jitdump_reader *reader, uint64_t offset, struct jitdump_record *record)
{
    const struct jitdump_header *header = &reader->header;
    const uint8_t *at = look(reader, offset);
    *record = (struct jitdump_record){jitdump_u32(header, at), jitdump_u32(header, at + 4), offset,
                                      .time = jitdump_u64(header, at + 8)};
    return record->kind < KIND_LIMIT && record->size >= JITDUMP_PREFIX_BYTES &&
           record->size <= reader->size - offset;
}

static bool read_body(struct jitdump_reader *reader, struct jitdump_record *record)
{
    const struct jitdump_header *header = &reader->header;
    const uint8_t *at = look(reader, record->offset);
    if (record->kind == JITDUMP_DEBUG) {
        record->address = jitdump_u64(header, at + 16);
        return record->size >= DEBUG_BYTES;
    }
    bool moves = record->kind == JITDUMP_MOVE;
    at += moves ? 40 : 32;
    record->address = jitdump_u64(header, at);
    record->code_size = jitdump_u64(header, at + 8);
    record->index = jitdump_u64(header, at + 16);
    if (moves)
        return record->size >= MOVE_BYTES;
    return record->size > JITDUMP_LOAD_BYTES && record->code_size < record->size - JITDUMP_LOAD_BYTES &&
           record->code_size <= UINT64_MAX - record->address;
}

/* Nothing marks the start of a record, but a load or a move repeats the header's pid. */
static bool seems_to_start_record(struct jitdump_reader *reader, uint64_t offset)
{
    struct jitdump_record record;
    return jitdump_u32(&reader->header, look(reader, offset) + JITDUMP_PREFIX_BYTES) == reader->header.pid &&
           read_prefix(reader, offset, &record) && record.kind <= JITDUMP_MOVE && read_body(reader, &record);
}

static struct jitdump_record read_cut(struct jitdump_reader *reader, uint64_t offset)
{
    struct jitdump_record record;
    uint64_t left = reader->size - offset;
    bool is_cut = !read_prefix(reader, offset, &record) && record.size > left &&
                  (record.kind == JITDUMP_LOAD ? left >= JITDUMP_LOAD_BYTES
                                               : record.kind == JITDUMP_DEBUG && left >= DEBUG_BYTES);
    return is_cut && read_body(reader, &record) ? record : (struct jitdump_record){0};
}

/* Zeros at the end are room that the writer had set aside. */
static void skip_damage(struct jitdump_reader *reader)
{
    bool all_zeros = true;
    struct jitdump_record cut = read_cut(reader, reader->next);
    do
        all_zeros &= !*look(reader, reader->next++);
    while (reader->next < reader->size && !seems_to_start_record(reader, reader->next));
    reader->damaged += !all_zeros || reader->next < reader->size;
    if (reader->next >= reader->size)
        reader->cut = cut;
}

bool jitdump_reader_next(struct jitdump_reader *reader, struct jitdump_record *record)
{
    while (reader->next < reader->size) {
        if (!read_prefix(reader, reader->next, record) ||
            (record->kind <= JITDUMP_DEBUG && !read_body(reader, record))) {
            skip_damage(reader);
            continue;
        }
        reader->next += record->size;
        if (record->kind <= JITDUMP_DEBUG)
            return true;
    }
    return false;
}
