#include "store/aggregate/hash_partitions.h"

#include "decode/base/hash.h"
#include "decode/base/hot.h"
#include "decode/base/vec.h"
#include "store/aggregate/spill.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PARTITIONS_LIMIT = 1 << PARTITION_BITS_LIMIT,
    PENDING_WORDS = 1 << 15, /* that a writer gathers, so as to take each lock for many rows */
    FILES_LIMIT = 16,        /* Linux lets one thread at a time write to a file */
    LEAST_BUFFER = 1024,
    SLACK = 8, /* after a buffer, since words are stored and loaded whole */
};

/* A buffer is a series of segments: this, then each row's first word, then each row's second, and so on. */
struct segment {
    const struct row_format *format;
    size_t rows;
};

struct extent {
    uint64_t offset, size;
};

struct partition {
    pthread_mutex_t lock;
    uint8_t *buffer;
    size_t used, capacity;
    uint64_t rows;
    VEC(struct extent) extents; /* in its file */
};

struct partition_writer {
    const struct row_format *format;
    size_t count, capacity;        /* of rows that are pending */
    uint64_t words[PENDING_WORDS]; /* with `capacity` for their stride */
    uint8_t partitions[PENDING_WORDS];
    uint16_t order[PENDING_WORDS];
};

struct hash_partitions {
    struct partitioning plan;
    size_t count, buffer_bytes, file_count;
    uint8_t *buffers;
    atomic_bool absorbing;
    pthread_mutex_t lock;             /* over the formats */
    VEC(struct row_format *) formats; /* each holds more than the one before */
    const struct row_format *_Atomic format;
    struct partition_writer **writers;
    struct spill_file files[FILES_LIMIT];
    struct partition all[PARTITIONS_LIMIT];
};

/* For the whole pages within a buffer. */
static void advise(uint8_t *start, size_t size, int advice)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), before = -(uintptr_t)start % page;
    if (size >= before + page)
        madvise(start + before, (size - before) / page * page, advice);
}

static void add_format(struct hash_partitions *partitions, struct row_format format)
{
    VEC_PUSH(partitions->formats, alloc_copy(&format, 1, sizeof format));
    partitions->format = VEC_LAST(partitions->formats);
}

struct hash_partitions *hash_partitions_create(struct partitioning plan)
{
    struct hash_partitions *partitions = alloc_zeroed(1, sizeof *partitions);
    partitions->plan = plan;
    partitions->count = (size_t)1 << plan.bits;
    partitions->buffer_bytes = MAX(plan.memory / partitions->count, LEAST_BUFFER);
    partitions->file_count = MIN(plan.writers, FILES_LIMIT);
    partitions->buffers = alloc_resize(NULL, partitions->count, partitions->buffer_bytes);
    if (plan.is_large)
        advise(partitions->buffers, plan.memory, MADV_HUGEPAGE);
    partitions->absorbing = plan.absorb != NULL;
    partitions->writers = alloc_zeroed(plan.writers, sizeof(struct partition_writer *));
    pthread_mutex_init(&partitions->lock, NULL);
    add_format(partitions, (struct row_format){.columns = plan.columns});
    for (size_t i = 0; i < partitions->file_count; i++)
        partitions->files[i] = SPILL_FILE_INITIALIZER;
    for (size_t i = 0; i < partitions->count; i++)
        partitions->all[i] =
            (struct partition){PTHREAD_MUTEX_INITIALIZER, partitions->buffers + i * partitions->buffer_bytes,
                               .capacity = partitions->buffer_bytes - SLACK};
    return partitions;
}

void hash_partitions_destroy(struct hash_partitions *partitions)
{
    for (size_t i = 0; i < partitions->file_count; i++)
        spill_file_close(&partitions->files[i]);
    for (size_t i = 0; i < partitions->count; i++)
        VEC_FREE(partitions->all[i].extents);
    for (size_t i = 0; i < partitions->plan.writers; i++)
        free(partitions->writers[i]);
    VEC_EACH (format, partitions->formats)
        free(*format);
    VEC_FREE(partitions->formats);
    free(partitions->writers);
    free(partitions->buffers);
    free(partitions);
}

static inline uint64_t finish_hash(uint64_t hash)
{
    return hash * HASH_MULTIPLIER;
}

uint64_t hash_partitions_hash(const uint64_t *key, size_t keys)
{
    uint64_t hash = 0;
    for (size_t k = 0; k < keys; k++)
        hash = hash_mix(hash, key[k]);
    return finish_hash(hash);
}

HOT static void mix_column(uint64_t *restrict hashes, const uint64_t *restrict values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hashes[i] = hash_mix(hashes[i], values[i]);
}

/* The same hash, a column at a time. Leading columns that never vary are hashed once. */
static void choose_partitions(const struct partitioning *plan, const struct row_format *format,
                              const uint64_t *const *columns, size_t count, uint8_t *restrict chosen)
{
    uint64_t hashes[PARTITION_BATCH], start = 0;
    size_t k = 0, spent = plan->spent_bits, dropped = 64 - plan->bits;
    for (; k < plan->keys && !format->column[k].varying; k++)
        start = hash_mix(start, format->column[k].fixed);
    for (size_t i = 0; i < count; i++)
        hashes[i] = start;
    for (; k < plan->keys; k++)
        mix_column(hashes, columns[k], count);
    for (size_t i = 0; i < count; i++)
        chosen[i] = (uint8_t)(finish_hash(hashes[i]) << spent >> dropped);
}

/* Gathers the words of segments that have one format, and unpacks them together. */
struct partition_reader {
    partition_visit *visit;
    void *context;
    bool stopped;
    const struct row_format *format;
    uint64_t words[PACKED_COLUMNS_LIMIT][PARTITION_BATCH];
    struct partition_batch batch;
};

static struct partition_reader *reader_create(const struct hash_partitions *partitions, size_t partition,
                                              partition_visit *visit, void *context)
{
    struct partition_reader *reader = alloc_resize(NULL, 1, sizeof *reader);
    reader->visit = visit;
    reader->context = context;
    reader->stopped = false;
    reader->format = partitions->format;
    reader->batch.partition = partition;
    reader->batch.count = 0;
    return reader;
}

static void visit_batch(struct partition_reader *reader)
{
    if (!reader->batch.count)
        return;
    row_format_unpack(reader->format, (const uint64_t *)reader->words, reader->batch.count,
                      (uint64_t *)reader->batch.values, PARTITION_BATCH);
    reader->stopped = !reader->visit(reader->context, &reader->batch);
    reader->batch.count = 0;
}

/* Returns how many bytes the visitor took. */
static size_t read_segments(struct partition_reader *reader, const uint8_t *bytes, size_t size)
{
    const uint8_t *at = bytes;
    while (at < bytes + size) {
        struct segment segment;
        memcpy(&segment, at, sizeof segment);
        if (segment.format != reader->format || reader->batch.count + segment.rows > PARTITION_BATCH)
            visit_batch(reader);
        if (reader->stopped)
            break;
        reader->format = segment.format;
        at += sizeof segment;
        for (size_t word = 0; word < segment.format->words; word++) {
            uint64_t *words = reader->words[word] + reader->batch.count;
            for (size_t i = 0, step = segment.format->word_bytes[word]; i < segment.rows; i++, at += step)
                words[i] = bytes_u64(at);
        }
        reader->batch.count += segment.rows;
    }
    visit_batch(reader);
    return (size_t)(at - bytes);
}

static void shrink_buffer(struct hash_partitions *partitions, struct partition *partition)
{
    size_t kept = MAX(partitions->buffer_bytes / 4, LEAST_BUFFER);
    if (partition->capacity + SLACK == kept)
        return;
    partition->capacity = kept - SLACK;
    advise(partitions->buffers, partitions->plan.memory, MADV_NOHUGEPAGE); /* or the kernel refills it */
    advise(partition->buffer + kept, partitions->buffer_bytes - kept, MADV_DONTNEED);
}

static bool empty_buffer(struct hash_partitions *partitions, size_t number, struct error *error)
{
    struct partition *partition = &partitions->all[number];
    size_t taken = 0;
    if (partitions->absorbing) {
        struct partition_reader *reader =
            reader_create(partitions, number, partitions->plan.absorb, partitions->plan.context);
        taken = read_segments(reader, partition->buffer, partition->used);
        if (reader->stopped)
            partitions->absorbing = false;
        free(reader);
    }
    struct extent extent = {.size = partition->used - taken};
    if (extent.size && !spill_file_append(&partitions->files[number % partitions->file_count],
                                          partition->buffer + taken, extent.size, &extent.offset, error))
        return false;
    if (extent.size)
        VEC_PUSH(partition->extents, extent);
    if (taken)
        shrink_buffer(partitions, partition);
    partition->used = 0;
    return true;
}

static void append_segment(struct partition *partition, const struct partition_writer *writer,
                           const uint16_t *order, size_t rows)
{
    uint8_t *at = partition->buffer + partition->used;
    memcpy(at, &(struct segment){writer->format, rows}, sizeof(struct segment));
    at += sizeof(struct segment);
    for (size_t word = 0; word < writer->format->words; word++) {
        const uint64_t *words = writer->words + word * writer->capacity;
        for (size_t i = 0, step = writer->format->word_bytes[word]; i < rows; i++, at += step)
            memcpy(at, &words[order[i]], sizeof *words);
    }
    partition->used = (size_t)(at - partition->buffer);
}

static bool append_rows(struct hash_partitions *partitions, size_t number,
                        const struct partition_writer *writer, const uint16_t *order, size_t count,
                        struct error *error)
{
    struct partition *partition = &partitions->all[number];
    partition->rows += count;
    for (size_t rows; count; count -= rows, order += rows) {
        size_t room =
            partition->capacity - MIN(partition->used + sizeof(struct segment), partition->capacity);
        rows = MIN(MIN(count, PARTITION_BATCH), room / writer->format->row_bytes);
        if (rows)
            append_segment(partition, writer, order, rows);
        else if (!empty_buffer(partitions, number, error))
            return false;
    }
    return true;
}

/* A counting sort. Partition p then has order[starts[p]] up to order[starts[p + 1]]. */
static void sort_pending(struct partition_writer *writer, uint32_t starts[PARTITIONS_LIMIT + 1])
{
    size_t count = writer->count;
    for (size_t i = 0; i < count; i++)
        starts[writer->partitions[i]]++;
    for (size_t p = 0; p < PARTITIONS_LIMIT; p++)
        starts[p + 1] += starts[p];
    for (size_t i = count; i--;)
        writer->order[--starts[writer->partitions[i]]] = (uint16_t)i;
}

/* A partition that another thread holds is left for a second round, so that threads do not queue up. */
static bool flush(struct hash_partitions *partitions, struct partition_writer *writer, struct error *error)
{
    uint32_t starts[PARTITIONS_LIMIT + 1] = {0};
    bool done[PARTITIONS_LIMIT] = {0}, ok = true;
    sort_pending(writer, starts);
    for (size_t round = 0; round < 2; round++) {
        for (size_t p = 0; ok && p < partitions->count; p++) {
            if (done[p] || starts[p] == starts[p + 1] ||
                (round ? pthread_mutex_lock : pthread_mutex_trylock)(&partitions->all[p].lock) != 0)
                continue;
            ok = append_rows(partitions, p, writer, writer->order + starts[p], starts[p + 1] - starts[p],
                             error);
            done[p] = true;
            pthread_mutex_unlock(&partitions->all[p].lock);
        }
    }
    writer->count = 0;
    return ok;
}

static const struct row_format *format_for(struct hash_partitions *partitions, const uint64_t *const *columns,
                                           size_t count)
{
    const struct row_format *format = partitions->format;
    if (row_format_holds(format, columns, count))
        return format;
    pthread_mutex_lock(&partitions->lock);
    add_format(partitions, row_format_widen(partitions->format, columns, count));
    format = partitions->format;
    pthread_mutex_unlock(&partitions->lock);
    return format;
}

static bool add_batch(struct hash_partitions *partitions, struct partition_writer *writer,
                      const uint64_t *const *columns, size_t count, struct error *error)
{
    const struct row_format *format = format_for(partitions, columns, count);
    if (format != writer->format || writer->count + count > writer->capacity) {
        if (!flush(partitions, writer, error))
            return false;
        writer->format = format;
        writer->capacity = PENDING_WORDS / format->words;
    }
    row_format_pack(format, columns, count, writer->words + writer->count, writer->capacity);
    choose_partitions(&partitions->plan, format, columns, count, writer->partitions + writer->count);
    writer->count += count;
    return true;
}

bool hash_partitions_add(struct hash_partitions *partitions, size_t writer, const uint64_t *const *columns,
                         size_t count, struct error *error)
{
    if (!partitions->writers[writer])
        partitions->writers[writer] = alloc_zeroed(1, sizeof(struct partition_writer));
    for (size_t first = 0; first < count; first += PARTITION_BATCH) {
        const uint64_t *rest[PACKED_COLUMNS_LIMIT];
        for (size_t c = 0; c < partitions->plan.columns; c++)
            rest[c] = columns[c] + first;
        if (!add_batch(partitions, partitions->writers[writer], rest, MIN(count - first, PARTITION_BATCH),
                       error))
            return false;
    }
    return true;
}

bool hash_partitions_finish(struct hash_partitions *partitions, size_t writer, struct error *error)
{
    bool ok = !partitions->writers[writer] || flush(partitions, partitions->writers[writer], error);
    free(partitions->writers[writer]);
    partitions->writers[writer] = NULL;
    return ok;
}

uint64_t hash_partitions_rows(const struct hash_partitions *partitions, size_t partition)
{
    return partitions->all[partition].rows;
}

bool hash_partitions_read(const struct hash_partitions *partitions, size_t number, partition_visit *visit,
                          void *context, struct error *error)
{
    const struct partition *partition = &partitions->all[number];
    struct partition_reader *reader = reader_create(partitions, number, visit, context);
    uint8_t *bytes = partition->extents.count ? alloc_zeroed(partitions->buffer_bytes, 1) : NULL;
    bool ok = true;
    read_segments(reader, partition->buffer, partition->used);
    for (size_t i = 0; ok && !reader->stopped && i < partition->extents.count; i++) {
        struct extent extent = partition->extents.at[i];
        ok = spill_file_read(&partitions->files[number % partitions->file_count], bytes, extent.size,
                             extent.offset, error);
        read_segments(reader, bytes, ok ? extent.size : 0);
    }
    free(bytes);
    free(reader);
    return ok;
}
