#include "store/file/store.h"

#include "decode/base/bytes.h"
#include "decode/os/file.h"
#include "store/file/index.h"
#include "store/file/pack.h"
#include "store/file/schema.h"
#include "store/file/siblings.h"

#include <errno.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FEW_JOBS = 8,
    /* A thread's connection, scan and tables cost as much as reading some blocks, so each one beyond those
     * few needs its share. */
    BLOCKS_PER_JOB = 256,
    FILES_PER_CONNECTION = 4, /* of those that the process may open: binaries and spills need the others */
};

struct connection {
    pthread_mutex_t own_lock, *lock;
    sqlite3 *db;
    sqlite3_blob *blob;
    bool is_unavailable; /* so its job uses the first */
};

enum store_identity store_identify(const char *path)
{
    int fd = file_open_regular(path);
    if (fd < 0)
        return errno == ENOENT || errno == ENOTDIR ? STORE_ABSENT : STORE_FOREIGN;
    uint8_t header[72] = {0};
    ssize_t got = pread(fd, header, sizeof header, 0);
    close(fd);
    if (got == 0)
        return STORE_ABSENT;
    if (memcmp(header, DB_MAGIC, sizeof DB_MAGIC) != 0)
        return STORE_FOREIGN;
    if (__builtin_bswap32(bytes_u32(header + DB_HEADER_APPLICATION_ID)) != STORE_APPLICATION_ID)
        return STORE_UNMARKED;
    return __builtin_bswap32(bytes_u32(header + DB_HEADER_USER_VERSION)) > STORE_VERSION ? STORE_NEWER
                                                                                         : STORE_OURS;
}

bool store_fail(const struct store *store, struct error *error)
{
    if (store->pack)
        return FAIL(error, "%s: cannot read the pack (%s)", store->path, error->text);
    return FAIL(error, "%s: cannot read the store (%s); 'spescope import --rebuild CAPTURE' makes it anew",
                store->path, error->text);
}

void store_add_block(struct store *store, struct block_info block)
{
    if (!(block.fields >> FIELD_BRANCH_INDEX & 1)) { /* entries of branch stacks are no samples */
        store->fields |= block.fields;
        store->samples += block.fields >> FIELD_STATE & 1 ? 0 : block.samples; /* nor is time off the CPU */
    }
    store->start_ns = MIN(store->start_ns, block.start_ns);
    store->end_ns = MAX(store->end_ns, block.end_ns);
    VEC_PUSH(store->blocks, block);
}

static bool add_block(void *context, const uint64_t *words)
{
    struct store *store = context;
    store_add_block(store, (struct block_info){
                               .position = words[LISTED_POSITION],
                               .start_ns = words[LISTED_START_NS],
                               .end_ns = words[LISTED_END_NS],
                               .samples = (uint32_t)words[LISTED_SAMPLES],
                               .fields = (uint32_t)words[LISTED_FIELDS],
                               .untimed = (uint32_t)words[LISTED_UNTIMED],
                           });
    return words[LISTED_ID] == store->blocks.count - 1 && words[LISTED_SAMPLES] - 1 < BLOCK_ROWS;
}

static bool load_blocks(struct store *store, sqlite3 *db, struct error *error)
{
    return index_list_blocks(db, add_block, store, error) && pack_load(store, db, error);
}

static bool is_same_store(const struct store *store, sqlite3 *db)
{
    struct error ignored;
    sqlite3_stmt *select = db_prepare(db, "SELECT 1 FROM about WHERE store_id = ?", &ignored);
    bool same = select && sqlite3_bind_text(select, 1, store->metadata.id, -1, SQLITE_STATIC) == SQLITE_OK &&
                sqlite3_step(select) == SQLITE_ROW;
    sqlite3_finalize(select);
    return same;
}

static sqlite3 *open_to_scan(const char *path, struct error *error)
{
    sqlite3 *db = db_open_to_read(path, error);
    if (db && db_run(db, "PRAGMA cache_size = 16; PRAGMA cell_size_check = ON", error))
        return db;
    sqlite3_close(db);
    return NULL;
}

static void create_connections(struct store *store, sqlite3 *first, size_t jobs)
{
    struct rlimit files = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &files);
    store->jobs = MIN(jobs, MAX(store->blocks.count / BLOCKS_PER_JOB, FEW_JOBS));
    store->connections = alloc_zeroed(store->jobs, sizeof *store->connections);
    for (size_t job = 0; job < store->jobs; job++)
        store->connections[job] =
            (struct connection){PTHREAD_MUTEX_INITIALIZER, &store->connections[job].own_lock,
                                .is_unavailable = job >= files.rlim_cur / FILES_PER_CONNECTION};
    store->connections[0].db = first;
}

static void roll_back_killed_change(const char *path)
{
    char *real = realpath(path, NULL), *journal = alloc_format("%s-journal", real ? real : path);
    if (access(journal, F_OK) == 0)
        sqlite3_close(db_open(path, NULL, &(struct error){""}));
    free(journal);
    free(real);
}

static bool connect(struct store *store, size_t jobs, struct error *error)
{
    roll_back_killed_change(store->path);
    sqlite3 *db = open_to_scan(store->path, error);
    bool ok = db && db_run(db, "BEGIN", error) && schema_load(db, &store->catalog, &store->metadata, error) &&
              load_blocks(store, db, error) && db_run(db, "COMMIT", error);
    create_connections(store, db, jobs);
    return ok;
}

/* A job opens its own connection when it first reads. By then the name may lead to a newer store, or to none;
 * the first connection still has the file. */
static struct connection *lock_connection(struct store *store, size_t job)
{
    struct connection *own = &store->connections[job];
    pthread_mutex_lock(own->lock);
    if (!own->db && !own->is_unavailable) {
        sqlite3 *db = open_to_scan(store->path, &(struct error){""});
        own->is_unavailable = !db || !is_same_store(store, db);
        if (own->is_unavailable)
            sqlite3_close(db);
        else
            own->db = db;
    }
    if (own->db)
        return own;
    pthread_mutex_unlock(own->lock);
    pthread_mutex_lock(store->connections->lock);
    return store->connections;
}

static struct store *create(const char *path)
{
    struct store *store = alloc_zeroed(1, sizeof *store);
    *store = (struct store){.path = alloc_string(path), .start_ns = UINT64_MAX};
    return store;
}

struct store *store_borrow(const char *path, struct shared_connection shared_connection,
                           const struct catalog *catalog, const struct metadata *metadata, size_t jobs)
{
    struct store *store = create(path);
    store->growing = store->borrowed = true;
    store->shared_connection = shared_connection;
    store->metadata = metadata_copy(metadata);
    catalog_copy(&store->catalog, catalog);
    store->connections = alloc_zeroed(FEW_JOBS, sizeof *store->connections);
    for (; store->jobs < MIN(jobs, FEW_JOBS); store->jobs++) /* more would only wait for the lock */
        store->connections[store->jobs] =
            (struct connection){.lock = shared_connection.lock, .db = shared_connection.db};
    return store;
}

struct store *store_open(const char *path, size_t jobs, struct error *error)
{
    enum store_identity identity = store_identify(path);
    if (identity != STORE_OURS) {
        error_format(error, "%s: %s", path,
                     identity == STORE_NEWER      ? "this store was written by a newer version of spescope"
                     : identity == STORE_UNMARKED ? "an SQLite database, but not a finished spescope store"
                                                  : "not a spescope store");
        return NULL;
    }
    struct store *store = create(path);
    if (connect(store, jobs, error))
        return store;
    store_fail(store, error);
    store_close(store);
    return NULL;
}

static int64_t read_pragma(sqlite3 *db, const char *sql)
{
    sqlite3_stmt *select = db_prepare(db, sql, &(struct error){""});
    int64_t value = select && sqlite3_step(select) == SQLITE_ROW ? sqlite3_column_int64(select, 0) : -1;
    sqlite3_finalize(select);
    return value;
}

struct store *store_adopt(sqlite3 *db, struct error *error)
{
    bool ours = read_pragma(db, "PRAGMA main.application_id") == STORE_APPLICATION_ID;
    if (!ours || read_pragma(db, "PRAGMA main.user_version") > STORE_VERSION) {
        error_format(error, ours ? "this store was written by a newer version of spescope"
                                 : "the main database is not a spescope store; 'spescope import' makes one");
        return NULL;
    }
    const char *path = sqlite3_db_filename(db, "main");
    struct store *store = create(path ? path : "");
    store->borrowed = true;
    create_connections(store, db, 1);
    if (schema_load(db, &store->catalog, &store->metadata, error) && load_blocks(store, db, error))
        return store;
    store_fail(store, error);
    store_close(store);
    return NULL;
}

sqlite3 *store_connection(struct store *store)
{
    return store->connections[0].db;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    for (size_t job = 0; !store->borrowed && job < store->jobs; job++) {
        sqlite3_blob_close(store->connections[job].blob);
        sqlite3_close(store->connections[job].db);
    }
    if (store->shared_connection.release)
        store->shared_connection.release(store->shared_connection.context);
    catalog_free(&store->catalog);
    metadata_free(&store->metadata);
    pack_free(store->pack);
    VEC_FREE(store->blocks);
    free(store->connections);
    free(store->path);
    free(store);
}

static void close_blob(struct connection *connection)
{
    sqlite3_blob_close(connection->blob);
    connection->blob = NULL;
}

/* A borrowed store is a recording's, or that of a program that expects a query to change nothing. Root may
 * write anywhere, but should respect a file that was made read-only. */
bool store_is_writable(const struct store *store)
{
    struct stat status;
    return !store->borrowed && access(store->path, W_OK) == 0 && stat(store->path, &status) == 0 &&
           status.st_mode & 0222;
}

bool store_change(struct store *store, bool (*change)(void *context, sqlite3 *db, struct error *error),
                  void *context, struct error *error)
{
    if (store->growing)
        return FAIL(error, "the recording has no finished store yet to keep it in");
    for (size_t job = 0; job < store->jobs; job++) {
        pthread_mutex_lock(store->connections[job].lock);
        close_blob(&store->connections[job]); /* or our own readers would keep us from committing */
    }
    struct store_file file;
    bool ok = siblings_lock_successor(&file, store->path, &store->metadata, error) &&
              change(context, file.db, error) && db_run(file.db, "COMMIT", error);
    store_file_close(&file);
    for (size_t job = 0; job < store->jobs; job++)
        pthread_mutex_unlock(store->connections[job].lock);
    return ok || FAIL(error, "cannot change %s: %s", store->path, error->text);
}

static bool write_symbols(void *context, sqlite3 *db, struct error *error)
{
    const struct store *store = context;
    return !is_same_store(store, db) || schema_save_symbols(db, &store->catalog, &store->metadata, error);
}

bool store_save_symbols(struct store *store, struct error *error)
{
    return store_change(store, write_symbols, store, error);
}

/* Extends `bytes` to the block's first `size`. */
static bool read_up_to(struct connection *connection, struct buffer *bytes, size_t size, struct error *error)
{
    size_t held = bytes->count, more = size > held ? size - held : 0;
    char *room = buffer_room(bytes, more + BLOCK_SLACK);
    memset(room + more, 0, BLOCK_SLACK);
    bytes->count += more;
    return sqlite3_blob_read(connection->blob, room, (int)more, (int)held) == SQLITE_OK ||
           db_fail(connection->db, error);
}

static bool read_block(struct connection *connection, size_t id, uint32_t fields, struct block *block,
                       struct buffer *bytes, struct error *error)
{
    int result = connection->blob ? sqlite3_blob_reopen(connection->blob, (int64_t)id)
                                  : sqlite3_blob_open(connection->db, "main", "block_data", "data",
                                                      (int64_t)id, 0, &connection->blob);
    if (result != SQLITE_OK)
        return db_fail(connection->db, error);
    size_t size = (size_t)sqlite3_blob_bytes(connection->blob);
    bytes->count = 0;
    if (!read_up_to(connection, bytes, MIN(size, BLOCK_DIRECTORY_LIMIT), error))
        return false;
    if (!block_parse(block, (const uint8_t *)bytes->at, size))
        return FAIL(error, "block %zu fails its checks", id);
    return read_up_to(connection, bytes, block_extent(block, fields), error);
}

bool store_read_block(struct store *store, size_t job, size_t id, uint32_t fields, struct block *block,
                      struct buffer *bytes, struct error *error)
{
    struct connection *connection = lock_connection(store, job);
    bool ok =
        read_block(connection, id, fields, block, bytes, error) &&
        (block->rows == store->blocks.at[id].samples || FAIL(error, "block %zu is not the one listed", id));
    if (!ok || store->growing)
        close_blob(connection);
    pthread_mutex_unlock(connection->lock);
    return ok || store_fail(store, error);
}

/* Unlike a statement, opening a blob does not notice a table that is newer than the connection. */
static bool open_blob(sqlite3 *db, const char *table, int64_t id, sqlite3_blob **blob, struct error *error)
{
    return sqlite3_blob_open(db, "main", table, "data", id, 0, blob) == SQLITE_OK ||
           (db_run(db, "SELECT count(*) FROM sqlite_master", error) &&
            (sqlite3_blob_open(db, "main", table, "data", id, 0, blob) == SQLITE_OK || db_fail(db, error)));
}

static bool read_blob(sqlite3 *db, const char *table, int64_t id, struct buffer *bytes, struct error *error)
{
    sqlite3_blob *blob = NULL;
    bool ok = open_blob(db, table, id, &blob, error);
    size_t size = ok ? (size_t)sqlite3_blob_bytes(blob) : 0;
    bytes->count = 0;
    ok = ok && (size <= BLOCK_SIZE_LIMIT || size <= db_size(db) ||
                FAIL(error, "a row of %s is larger than the file", table));
    ok = ok && read_up_to(&(struct connection){.db = db, .blob = blob}, bytes, size, error);
    sqlite3_blob_close(blob);
    return ok;
}

bool store_read_blob(struct store *store, size_t job, const char *table, int64_t id, struct buffer *bytes,
                     struct error *error)
{
    struct connection *connection = lock_connection(store, job);
    bool ok = read_blob(connection->db, table, id, bytes, error);
    pthread_mutex_unlock(connection->lock);
    return ok || store_fail(store, error);
}

bool store_read(struct store *store, bool (*read)(void *context, sqlite3 *db, struct error *error),
                void *context, struct error *error)
{
    struct connection *connection = lock_connection(store, 0);
    bool ok = read(context, connection->db, error);
    pthread_mutex_unlock(connection->lock);
    return ok;
}

void store_end_reading(struct store *store, size_t job)
{
    struct connection *connection = &store->connections[job];
    pthread_mutex_lock(connection->lock);
    close_blob(connection);
    bool has_borrowed = job && connection->is_unavailable;
    pthread_mutex_unlock(connection->lock);
    if (has_borrowed)
        store_end_reading(store, 0);
}

bool store_mark_blocks(struct store *store, const char *column, uint64_t low, uint64_t high, uint8_t *marks,
                       struct error *error)
{
    struct connection *connection = &store->connections[0];
    pthread_mutex_lock(connection->lock);
    bool ok = index_mark(connection->db, column, low, high, marks, store->blocks.count, error);
    pthread_mutex_unlock(connection->lock);
    return ok || store_fail(store, error);
}
