/* A store, open for reading. Any number of threads may read its blocks at once. */
#pragma once

#include "decode/base/error.h"
#include "decode/model/catalog.h"
#include "decode/model/sample.h"
#include "decode/model/symbol_names.h"
#include "decode/os/output.h"
#include "store/file/block.h"
#include "store/file/metadata.h"

#include <pthread.h>
#include <stdatomic.h>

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
    uint32_t samples, untimed, fields;
};

struct sqlite3;

/* Whoever lends a store a connection. `release` is called when the store closes. */
struct shared_connection {
    struct sqlite3 *db;
    pthread_mutex_t *lock;
    void (*release)(void *context);
    void *context;
};

struct store {
    char *path;
    struct readers readers; /* of the capture; nobody else may read its exports */
    struct metadata metadata;
    struct catalog catalog;
    struct pack *pack;             /* NULL unless it is one */
    VEC(struct block_info) blocks; /* by id */
    uint64_t samples, start_ns, end_ns;
    uint32_t fields; /* that any sample has */
    size_t jobs;     /* threads for one query; a small store has work for only a few */
    struct connection *connections;
    bool growing;  /* a view of one that is still being written, which has no index yet */
    bool borrowed; /* its connections are not its own to close */
    struct shared_connection shared_connection;
};

/* Goes by the file's first bytes alone. */
enum store_identity store_identify(const char *path);
struct store *store_open(const char *path, size_t jobs, struct error *error);
/* A view through a writer's connection and under its lock. It copies the catalog, and starts with no blocks.
 */
struct store *store_borrow(const char *path, struct shared_connection shared_connection,
                           const struct catalog *catalog, const struct metadata *metadata, size_t jobs);
/* The store that is the main database of someone else's connection, which must outlive it. */
struct store *store_adopt(struct sqlite3 *db, struct error *error);
/* For the caller's own statements, on the thread that queries. */
struct sqlite3 *store_connection(struct store *store);
void store_add_block(struct store *store, struct block_info block);
/* Accepts NULL. */
void store_close(struct store *store);
/* Whether a query may keep in it what it has worked out. */
bool store_is_writable(const struct store *store);
/* Runs `change` as one transaction, while queries wait. If the store has been rebuilt since it was opened,
 * `db` is the new one. */
bool store_change(struct store *store, bool (*change)(void *context, struct sqlite3 *db, struct error *error),
                  void *context, struct error *error);
/* Writes the symbols and `about` back. They may change only before the first query. */
bool store_save_symbols(struct store *store, struct error *error);

/* Reads as much of a block as holds `fields`. `job` is below store->jobs. */
bool store_read_block(struct store *store, size_t job, size_t id, uint32_t fields, struct block *block,
                      struct buffer *bytes, struct error *error);
/* Replaces `bytes` with the column `data` of a row of a table. BLOCK_SLACK zeros follow them. */
bool store_read_blob(struct store *store, size_t job, const char *table, int64_t id, struct buffer *bytes,
                     struct error *error);
/* Runs `read` on the first connection, under its lock. */
bool store_read(struct store *store, bool (*read)(void *context, struct sqlite3 *db, struct error *error),
                void *context, struct error *error);
/* Gives up the file lock that reading holds from one block to the next. */
void store_end_reading(struct store *store, size_t job);
/* See index_mark. */
bool store_mark_blocks(struct store *store, const char *column, uint64_t low, uint64_t high, uint8_t *marks,
                       struct error *error);
/* Makes the cause in `error` a full report of a damaged store, and returns false. */
bool store_fail(const struct store *store, struct error *error);

/* Whether any sample has the field. */
static inline bool store_has(const struct store *store, enum field field)
{
    return store->fields >> field & 1;
}

/* Of a row of the catalog's symbols, demangled or not as the store says; NULL for row 0. */
static inline const char *store_symbol_name(const struct store *store, size_t row)
{
    return symbol_names_choose(symbol_names(&store->catalog, row), store->metadata.demangle);
}
