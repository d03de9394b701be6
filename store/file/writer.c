#include "store/file/writer.h"

#include "decode/os/file.h"
#include "store/file/index.h"
#include "store/file/schema.h"
#include "store/file/write_behind.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert((int)BATCH_ROWS <= BLOCK_ROWS && (int)FIELD_COUNT <= BLOCK_FIELDS, "a batch makes one block");

struct writer {
    char *path, *temporary;
    int fd; /* holds the lock */
    struct write_behind *file;
    bool committed;
    atomic_size_t peeks;  /* that are open; they share the connection */
    pthread_mutex_t lock; /* over all that follows */
    sqlite3 *db;
    sqlite3_stmt *insert_block, *insert_data;
    struct index_builder index;
    VEC(struct block_info) blocks;
    bool failed;
    struct error failure;
};

static bool fail(const struct writer *writer, struct error *error)
{
    return FAIL(error, "cannot write the store %s: %s", writer->path, error->text);
}

static bool wait_for_lock(int fd, struct progress *progress, struct error *error)
{
    while (flock(fd, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK && errno != EINTR)
            return true; /* a file system without locks */
        progress_begin(progress, "Waiting for another spescope to finish this import", 0);
        if (!progress_step(progress, 0, error))
            return false;
        usleep(20000);
    }
    return true;
}

/* What a killed import left behind is taken over. */
static bool claim_temporary(struct writer *writer, struct progress *progress, struct error *error)
{
    for (;;) {
        struct stat status;
        int fd = open(writer->temporary, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK, 0600);
        if (fd < 0)
            return FAIL_ERRNO(error, "%s", writer->temporary);
        bool ok = wait_for_lock(fd, progress, error);
        /* Whoever held the lock before us may have renamed or removed the file. */
        if (ok && file_is_named(fd, writer->temporary)) {
            /* ext4 writes a file that was ever truncated to disk when it is closed, which takes a while. */
            if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 1 &&
                (!status.st_size || ftruncate(fd, 0) == 0)) {
                writer->fd = fd;
                fchmod(fd, 0600);
                return true;
            }
            ok = FAIL(error, "%s is in the way", writer->temporary);
        }
        close(fd);
        if (!ok)
            return false;
    }
}

static bool create_schema(struct writer *writer, bool is_small, struct error *error)
{
    /* The lock is ours already, and the rename does a journal's job. */
    writer->file = write_behind_create(writer->fd);
    sqlite3 *db = writer->db = db_open(writer->temporary, write_behind_vfs(writer->file), error);
    return db && db_run(db, is_small ? "PRAGMA page_size = 2048" : "PRAGMA page_size = 16384", error) &&
           db_run(db,
                  "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                  "PRAGMA cache_size = 64; PRAGMA secure_delete = OFF; BEGIN;"
                  "CREATE TABLE blocks(id INTEGER PRIMARY KEY, position INTEGER, samples INTEGER, fields "
                  "INTEGER,"
                  " start_ns INTEGER, end_ns INTEGER, untimed INTEGER);"
                  "CREATE TABLE block_data(id INTEGER PRIMARY KEY, data BLOB)",
                  error) &&
           schema_create(db, error) &&
           (writer->insert_block = db_prepare(db, "INSERT INTO blocks VALUES(?, ?, ?, ?, ?, ?, ?)", error)) &&
           (writer->insert_data = db_prepare(db, "INSERT INTO block_data VALUES(?, ?)", error));
}

static struct writer *open_with(const char *path, bool is_small, struct progress *progress,
                                struct error *error)
{
    struct writer *writer = alloc_zeroed(1, sizeof *writer);
    *writer = (struct writer){
        .path = alloc_string(path),
        .temporary = alloc_format("%s.importing", path),
        .fd = -1,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    if (claim_temporary(writer, progress, error) && create_schema(writer, is_small, error))
        return writer;
    fail(writer, error);
    writer_close(writer);
    return NULL;
}

struct writer *writer_open(const char *path, struct progress *progress, struct error *error)
{
    return open_with(path, false, progress, error);
}

struct writer *writer_open_small(const char *path, struct progress *progress, struct error *error)
{
    return open_with(path, true, progress, error);
}

struct writer *writer_open_scratch(struct error *error)
{
    char *path = NULL;
    int fd = file_scratch(&path, error);
    if (fd < 0)
        return NULL;
    struct writer *writer = writer_open(path, NULL, error);
    if (writer)
        unlink(writer->temporary);
    unlink(path);
    close(fd);
    free(path);
    return writer;
}

static void drop_contents(struct writer *writer)
{
    sqlite3_finalize(writer->insert_block);
    sqlite3_finalize(writer->insert_data);
    sqlite3_close(writer->db);
    write_behind_destroy(writer->file);
    index_free(&writer->index);
    VEC_FREE(writer->blocks);
    writer->insert_block = writer->insert_data = NULL;
    writer->db = NULL;
    writer->file = NULL;
    writer->failed = false;
}

bool writer_restart(struct writer *writer, struct error *error)
{
    drop_contents(writer);
    bool emptied = ftruncate(writer->fd, 0) == 0 || FAIL_ERRNO(error, "emptying it");
    return (emptied && create_schema(writer, false, error)) || fail(writer, error);
}

static void release(void *context)
{
    struct writer *writer = context;
    if (writer->peeks--)
        return;
    drop_contents(writer);
    if (writer->fd >= 0)
        close(writer->fd);
    free(writer->path);
    free(writer->temporary);
    free(writer);
}

struct store *writer_read_view(struct writer *writer, const struct catalog *catalog,
                               const struct metadata *metadata, size_t jobs)
{
    writer->peeks++;
    struct store *store =
        store_borrow(writer->path, (struct shared_connection){writer->db, &writer->lock, release, writer},
                     catalog, metadata, jobs);
    pthread_mutex_lock(&writer->lock);
    VEC_EACH (block, writer->blocks)
        store_add_block(store, *block);
    pthread_mutex_unlock(&writer->lock);
    return store;
}

/* An interval counts until its last nanosecond. */
static uint64_t latest_time(const struct batch *batch, const struct block *block)
{
    uint64_t latest = block->columns[FIELD_TIME].greatest;
    for (size_t i = 0; block->fields >> FIELD_STATE & 1 && i < batch->count; i++)
        if (batch->present[i] >> FIELD_TIME & 1)
            latest = MAX(latest, batch->values[FIELD_TIME][i] + MAX(batch->values[FIELD_WEIGHT][i], 1) - 1);
    return latest;
}

static bool insert_block(struct writer *writer, const struct block *block, uint64_t position, uint64_t end_ns,
                         const struct buffer *bytes, struct error *error)
{
    const struct block_column *time = &block->columns[FIELD_TIME];
    sqlite3_stmt *row = writer->insert_block, *data = writer->insert_data;
    sqlite3_clear_bindings(row);
    sqlite3_bind_int64(row, 1, (int64_t)writer->blocks.count);
    sqlite3_bind_int64(row, 2, (int64_t)position);
    sqlite3_bind_int64(row, 3, (int64_t)block->rows);
    sqlite3_bind_int64(row, 4, block->fields);
    if (time->count) {
        sqlite3_bind_int64(row, 5, (int64_t)time->least);
        sqlite3_bind_int64(row, 6, (int64_t)end_ns);
    }
    sqlite3_bind_int64(row, 7, (int64_t)(block->rows - time->count));
    sqlite3_bind_int64(data, 1, (int64_t)writer->blocks.count);
    VEC_PUSH(writer->blocks, (struct block_info){position, time->count ? time->least : UINT64_MAX, end_ns,
                                                 (uint32_t)block->rows, (uint32_t)(block->rows - time->count),
                                                 block->fields});
    sqlite3_bind_blob64(data, 2, bytes->at, bytes->count, SQLITE_STATIC);
    return db_insert(row, error) && db_insert(data, error);
}

bool writer_add(struct writer *writer, const struct batch *batch, uint64_t position, struct buffer *scratch,
                struct error *error)
{
    struct block_input input = {.rows = batch->count, .present = batch->present};
    for (size_t field = 0; field < FIELD_COUNT; field++)
        input.values[field] = batch->values[field];
    block_encode(&input, scratch);
    struct block block;
    block_parse(&block, (const uint8_t *)scratch->at, scratch->count);
    struct index_entry entry;
    index_entry_make(&entry, batch, &block);
    uint64_t end_ns = latest_time(batch, &block);

    pthread_mutex_lock(&writer->lock);
    /* After one failure SQLite has dropped the transaction, and would report that instead of the cause. */
    if (!writer->failed) {
        index_note(&writer->index, &entry, writer->blocks.count);
        writer->failed = !insert_block(writer, &block, position, end_ns, scratch, &writer->failure);
    }
    bool failed = writer->failed;
    if (failed)
        *error = writer->failure;
    pthread_mutex_unlock(&writer->lock);
    write_behind_drain(writer->file);
    return !failed || fail(writer, error);
}

sqlite3 *writer_connection(struct writer *writer)
{
    return writer->db;
}

/* The mark that says "a store" is written last and alone, so that a temporary file never passes for one. */
static bool seal(struct writer *writer, struct error *error)
{
    char *mark = alloc_format("BEGIN; PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
                              STORE_APPLICATION_ID, STORE_VERSION);
    bool ok = db_run(writer->db, "COMMIT", error) && write_behind_finish(writer->file, error) &&
              db_run(writer->db, mark, error);
    free(mark);
    /* A network file system reports a full disk when a descriptor is closed. There is no fsync: what a power
     * cut loses fails its checks, and can be made again. */
    int copy = ok ? dup(writer->fd) : -1;
    return ok && (copy < 0 || close(copy) == 0 || FAIL_ERRNO(error, "closing"));
}

static bool put_in_place(struct writer *writer, struct error *error)
{
    /* A journal of the store that we replace would be played back into ours. */
    char *journal = alloc_format("%s-journal", writer->path);
    unlink(journal);
    free(journal);
    /* ext4 does this itself when a file replaces another, but not for space that was allocated ahead. */
    struct stat replaced;
    if (stat(writer->path, &replaced) == 0 && replaced.st_size)
        sync_file_range(writer->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    writer->committed = rename(writer->temporary, writer->path) == 0;
    return writer->committed || FAIL_ERRNO(error, "renaming");
}

bool writer_commit(struct writer *writer, const struct catalog *catalog, const struct metadata *metadata,
                   struct error *error)
{
    pthread_mutex_lock(&writer->lock);
    bool ok = index_save(&writer->index, writer->db, catalog, error) &&
              schema_save(writer->db, catalog, metadata, error) && seal(writer, error);
    pthread_mutex_unlock(&writer->lock);
    return (ok && put_in_place(writer, error)) || fail(writer, error);
}

void writer_close(struct writer *writer)
{
    if (!writer)
        return;
    if (writer->fd >= 0 && !writer->committed)
        unlink(writer->temporary);
    release(writer);
}
