/* Rows of integer columns, partitioned by a hash of their keys, so that equal keys lie in one partition. Rows
 * are packed, and stay in memory until their partition's buffer is full; they then go to a temporary file.
 * Many threads may write at once, and afterwards many may read. */
#pragma once

#include "decode/base/error.h"
#include "store/aggregate/packed_rows.h"

enum {
    PARTITION_BITS_LIMIT = 8,
    PARTITION_BATCH = 512,
};

/* Rows that are read together. Column c is at values[c]. */
struct partition_batch {
    size_t partition, count;
    uint64_t values[PACKED_COLUMNS_LIMIT][PARTITION_BATCH];
};

/* Takes the rows, and returns whether it wants more. */
typedef bool partition_visit(void *context, const struct partition_batch *batch);

struct partitioning {
    size_t columns, keys; /* the keys come first */
    unsigned spent_bits;  /* the top bits of the hash, which an earlier partitioning has used */
    unsigned bits;        /* the next ones choose the partition */
    size_t memory;        /* for all buffers */
    bool is_large;        /* the rows may fill much of that, so it is worth huge pages */
    size_t writers;       /* at once */
    /* Optional. It gets the rows of a full buffer instead of the file, under that partition's lock, until it
     * first wants no more. That buffer then gives up three quarters of its memory. */
    partition_visit *absorb;
    void *context;
};

struct hash_partitions *hash_partitions_create(struct partitioning plan);
void hash_partitions_destroy(struct hash_partitions *partitions);
/* Its top bits choose a key's partition. */
uint64_t hash_partitions_hash(const uint64_t *key, size_t keys);

/* `writer` is below the plan's `writers`, and no two calls with the same one overlap. */
bool hash_partitions_add(struct hash_partitions *partitions, size_t writer, const uint64_t *const *columns,
                         size_t count, struct error *error);
/* Call for each writer before reading. */
bool hash_partitions_finish(struct hash_partitions *partitions, size_t writer, struct error *error);

/* With those that were absorbed. */
uint64_t hash_partitions_rows(const struct hash_partitions *partitions, size_t partition);
bool hash_partitions_read(const struct hash_partitions *partitions, size_t partition, partition_visit *visit,
                          void *context, struct error *error);
