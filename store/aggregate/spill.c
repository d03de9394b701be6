#include "store/aggregate/spill.h"

#include "decode/base/bytes.h"
#include "decode/base/hot.h"
#include "decode/os/file.h"

#include <fcntl.h>
#include <unistd.h>

/* A row is written in parts of up to 64 words. A part is a mask of the words that changed, then for each a
 * length byte and that many bytes of XOR. */
enum {
    PART_WORDS = 64,
    ROW_BYTES_LIMIT = SPILL_ROW_WORDS / 8 + SPILL_ROW_WORDS * 9 + 8
};

bool spill_file_append(struct spill_file *file, const void *bytes, size_t size, uint64_t *offset,
                       struct error *error)
{
    pthread_mutex_lock(&file->lock);
    if (file->fd < 0)
        file->fd = file_scratch(NULL, error);
    bool ok = file->fd >= 0 &&
              (file_write(file->fd, bytes, size) ||
               FAIL_ERRNO(error, "cannot write a temporary file for a large result (TMPDIR says where)"));
    *offset = file->size;
    file->size += size;
    pthread_mutex_unlock(&file->lock);
    return ok;
}

bool spill_file_read(const struct spill_file *file, void *bytes, size_t size, uint64_t offset,
                     struct error *error)
{
    return file_read_at(file->fd, bytes, size, offset) ||
           FAIL_ERRNO(error, "cannot read a temporary file back");
}

void spill_file_close(struct spill_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
}

void spill_init(struct spill *spill, size_t row_words)
{
    *spill = (struct spill){row_words, SPILL_FILE_INITIALIZER, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void spill_free(struct spill *spill)
{
    spill_file_close(&spill->file);
    VEC_FREE(spill->runs);
}

static size_t mask_bytes(size_t words)
{
    return (words + 7) / 8;
}

HOT static void put_part(struct buffer *bytes, uint64_t *restrict last, const uint64_t *row, size_t words)
{
    uint8_t *start = buffer_room(bytes, ROW_BYTES_LIMIT), *at = start + mask_bytes(words);
    uint64_t changed = 0;
    for (size_t i = 0; i < words; i++)
        changed |= (uint64_t)(row[i] != last[i]) << i;
    for (uint64_t left = changed; left; left &= left - 1) {
        unsigned i = (unsigned)__builtin_ctzll(left);
        uint64_t difference = row[i] ^ last[i];
        size_t size = 8 - (size_t)__builtin_clzll(difference) / 8;
        last[i] = row[i];
        at[0] = (uint8_t)size;
        memcpy(at + 1, &difference, 8);
        at += size + 1;
    }
    memcpy(start, &changed, mask_bytes(words));
    bytes->count += (size_t)(at - start);
}

void spill_put(const struct spill *spill, struct spill_writer *writer, const uint64_t *row)
{
    for (size_t first = 0; first < spill->row_words; first += PART_WORDS)
        put_part(&writer->bytes, writer->last + first, row + first,
                 MIN(spill->row_words - first, PART_WORDS));
    writer->run.rows++;
}

bool spill_flush(struct spill *spill, struct spill_writer *writer, struct error *error)
{
    uint64_t offset;
    bool ok = spill_file_append(&spill->file, writer->bytes.at, writer->bytes.count, &offset, error);
    writer->run.offset = offset - writer->run.size;
    writer->run.size += writer->bytes.count;
    writer->bytes.count = 0;
    return ok;
}

bool spill_finish_run(struct spill *spill, struct spill_writer *writer, struct error *error)
{
    bool ok = spill_flush(spill, writer, error);
    pthread_mutex_lock(&spill->lock);
    VEC_PUSH(spill->runs, writer->run);
    pthread_mutex_unlock(&spill->lock);
    *writer = (struct spill_writer){.bytes = writer->bytes};
    return ok;
}

void spill_drop_runs(struct spill *spill, size_t count)
{
    for (const struct spill_run *run = spill->runs.at; run < spill->runs.at + count; run++)
        fallocate(spill->file.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)run->offset,
                  (off_t)run->size);
    spill->runs.count -= count;
    memmove(spill->runs.at, spill->runs.at + count, spill->runs.count * sizeof *spill->runs.at);
}

void spill_read_run(const struct spill *spill, size_t run, size_t buffer_bytes, struct spill_reader *reader)
{
    *reader = (struct spill_reader){.spill = spill, .left = spill->runs.at[run]};
    reader->capacity = MAX(buffer_bytes, (size_t)4 * ROW_BYTES_LIMIT);
    reader->bytes = alloc_zeroed(reader->capacity + 8, 1);
}

static bool refill(struct spill_reader *reader, struct error *error)
{
    size_t kept = reader->size - reader->at, more = MIN(reader->capacity - kept, reader->left.size);
    memmove(reader->bytes, reader->bytes + reader->at, kept);
    if (!spill_file_read(&reader->spill->file, reader->bytes + kept, more, reader->left.offset, error))
        return false;
    reader->left.offset += more;
    reader->left.size -= more;
    reader->size = kept + more;
    reader->at = 0;
    return true;
}

/* Returns where the next part begins. */
static const uint8_t *read_part(const uint8_t *at, uint64_t *row, size_t words)
{
    uint64_t changed = bytes_u64(at) & UINT64_MAX >> (PART_WORDS - words);
    for (at += mask_bytes(words); changed; changed &= changed - 1) {
        row[__builtin_ctzll(changed)] ^= bytes_u64(at + 1) & UINT64_MAX >> (64 - 8 * at[0]);
        at += 1 + at[0];
    }
    return at;
}

bool spill_next(struct spill_reader *reader, struct error *error)
{
    if (reader->size - reader->at < ROW_BYTES_LIMIT && reader->left.size && !refill(reader, error))
        return false;
    const uint8_t *at = reader->bytes + reader->at;
    for (size_t first = 0, words = reader->spill->row_words; first < words; first += PART_WORDS)
        at = read_part(at, reader->row + first, MIN(words - first, PART_WORDS));
    reader->at = (size_t)(at - reader->bytes);
    reader->left.rows--;
    return true;
}
