/* A store, open for reading. Any number of threads may query it at once. */
#pragma once

#include "base/error.h"
#include "decode/catalog.h"
#include "store/about.h"
#include "store/block.h"

enum store_identity {
    STORE_ABSENT, /* no such file, or an empty one */
    STORE_FOREIGN,
    STORE_UNMARKED, /* a database, but not a finished store */
    STORE_OURS,
    STORE_NEWER,
};

struct block_info {
    uint64_t position;
    uint64_t start_ns, end_ns; /* of the samples that have a time; start is above end if none has */
    uint32_t samples, untimed;
};

struct store {
    char *path;
    struct about about;
    struct catalog catalog;
    VEC(struct block_info) blocks; /* by id */
    uint64_t samples, start_ns, end_ns;
    uint32_t fields; /* that any sample has */
    size_t jobs;     /* threads for one query, each with a connection */
    struct connection *connections;
    struct dictionary *dictionary;
};

/* Goes by the file's first bytes alone. */
enum store_identity store_identify(const char *path);
struct store *store_open(const char *path, size_t jobs, struct error *error);
void store_close(struct store *store);
/* Writes the symbols and `about` back. They may change only before the first query. */
bool store_save_symbols(struct store *store, struct error *error);

/* Reads as much of a block as holds `fields`. `job` is below store->jobs. */
bool store_read_block(struct store *store, size_t job, size_t id, uint32_t fields, struct block *block,
                      struct buffer *bytes, struct error *error);
/* Gives up the file lock that reading holds from one block to the next. */
void store_end_reading(struct store *store, size_t job);
/* See index_mark. */
bool store_mark_blocks(struct store *store, const char *column, uint64_t low, uint64_t high, uint8_t *marks,
                       struct error *error);
/* Makes the cause in `error` a full report of a damaged store, and returns false. */
bool store_fail(const struct store *store, struct error *error);
