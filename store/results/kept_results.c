#include "store/results/kept_results.h"

#include "store/file/db.h"
#include "store/file/seal.h"
#include "store/results/program_stamp.h"

#include <inttypes.h>
#include <zstd.h>

enum {
    FEWEST_SAMPLES = 1 << 16, /* fewer are scanned in less time than it takes to write a result */
    SAMPLES_PER_BYTE = 16,
    LEAST_BYTES = 64 << 10,
    MOST_BYTES = 4 << 20,
    MOST_RESULTS = 64,
    WAIT_FOR_READERS_MS = 50, /* a writer that waits keeps new readers out */
};

/* A row. Its name is a signature of the key, so that the name does not tell which filters were tried. */
struct kept_row {
    const struct store *store;
    const struct buffer *key;
    uint8_t name[SEAL_SIGNATURE_BYTES];
    struct buffer compressed;
};

bool kept_results_apply(const struct store *store)
{
    return store->samples >= FEWEST_SAMPLES && !store->borrowed && !store->pack && !store->metadata.temporary;
}

static uint64_t budget_of(const struct store *store)
{
    return MIN(MAX(store->samples / SAMPLES_PER_BYTE, LEAST_BYTES), MOST_BYTES);
}

static bool sign_joined(sqlite3 *db, const void *head, size_t size, const struct buffer *rest,
                        uint8_t *signature)
{
    struct buffer message = {0};
    buffer_varint(&message, size);
    buffer_add(&message, head, size);
    buffer_add(&message, rest->at, rest->count);
    bool ok = seal_sign(db, &message, signature);
    buffer_free(&message);
    return ok;
}

static bool name_row(struct kept_row *row, sqlite3 *db)
{
    uint64_t program = program_stamp();
    char *head = alloc_format("key %" PRIx64 " %s", program, row->store->metadata.id);
    bool ok = program && sign_joined(db, head, strlen(head), row->key, row->name);
    free(head);
    return ok;
}

static bool sign_row(const struct kept_row *row, sqlite3 *db, uint8_t *signature)
{
    return sign_joined(db, row->name, sizeof row->name, &row->compressed, signature);
}

static bool read_row(void *context, sqlite3 *db, struct error *error)
{
    struct kept_row *row = context;
    sqlite3_stmt *select = db_prepare(db,
                                      "SELECT signature, value FROM kept_results "
                                      "WHERE name = ?1 AND typeof(value) = 'blob' AND length(value) BETWEEN "
                                      "1 AND ?2 AND length(signature) = length(?1)",
                                      error);
    bool found = select && name_row(row, db) &&
                 sqlite3_bind_blob(select, 1, row->name, sizeof row->name, SQLITE_STATIC) == SQLITE_OK &&
                 sqlite3_bind_int(select, 2, MOST_BYTES) == SQLITE_OK && sqlite3_step(select) == SQLITE_ROW;
    if (found) {
        uint8_t signature[SEAL_SIGNATURE_BYTES];
        const void *value = sqlite3_column_blob(select, 1), *claimed = sqlite3_column_blob(select, 0);
        buffer_add(&row->compressed, value, (size_t)sqlite3_column_bytes(select, 1));
        found = sqlite3_column_bytes(select, 0) == sizeof signature && sign_row(row, db, signature) &&
                memcmp(signature, claimed, sizeof signature) == 0;
    }
    sqlite3_finalize(select);
    return found;
}

static bool decompress(const struct buffer *compressed, struct buffer *value)
{
    unsigned long long size = ZSTD_getFrameContentSize(compressed->at, compressed->count);
    value->count = 0;
    if (size > KEPT_VALUE_LIMIT ||
        ZSTD_decompress(buffer_room(value, size), size, compressed->at, compressed->count) != size)
        return false;
    value->count = size;
    return true;
}

bool kept_results_load(struct store *store, const struct buffer *key, struct buffer *value)
{
    struct kept_row row = {store, .key = key};
    bool found = store_read(store, read_row, &row, &(struct error){""}) && decompress(&row.compressed, value);
    buffer_free(&row.compressed);
    return found;
}

/* A store that has been rebuilt meanwhile takes no row. */
static bool insert_row(const struct kept_row *row, sqlite3 *db, struct error *error)
{
    uint8_t signature[SEAL_SIGNATURE_BYTES];
    sqlite3_stmt *insert = db_prepare(
        db, "INSERT INTO kept_results(name, signature, value) SELECT ?, ?, ? FROM about WHERE store_id = ?",
        error);
    bool ok = insert && sign_row(row, db, signature);
    if (ok) {
        sqlite3_bind_blob(insert, 1, row->name, sizeof row->name, SQLITE_STATIC);
        sqlite3_bind_blob(insert, 2, signature, sizeof signature, SQLITE_STATIC);
        sqlite3_bind_blob64(insert, 3, row->compressed.at, row->compressed.count, SQLITE_STATIC);
        sqlite3_bind_text(insert, 4, row->store->metadata.id, -1, SQLITE_STATIC);
        ok = db_insert(insert, error) && sqlite3_changes(db);
    }
    sqlite3_finalize(insert);
    return ok;
}

/* Before the row is added, so that it takes the pages of those that go. The smallest, such as findings, go
 * only when they are too many, and so may add half again to the budget. */
static bool make_room(const struct kept_row *row, sqlite3 *db, struct error *error)
{
    sqlite3_stmt *evict =
        db_prepare(db,
                   "DELETE FROM kept_results WHERE name = ?1 OR id IN (SELECT id FROM ("
                   " SELECT id, length(value) AS own, count(*) OVER newer AS results,"
                   " total(length(value)) OVER newer AS bytes"
                   " FROM kept_results WHERE name IS NOT ?1 WINDOW newer AS (ORDER BY id DESC))"
                   " WHERE results >= ?2 OR (bytes > ?3 AND own > ?4))",
                   error);
    if (!evict)
        return false;
    sqlite3_bind_blob(evict, 1, row->name, sizeof row->name, SQLITE_STATIC);
    sqlite3_bind_int(evict, 2, MOST_RESULTS);
    sqlite3_bind_int64(evict, 3, (int64_t)(budget_of(row->store) - row->compressed.count));
    sqlite3_bind_int64(evict, 4, (int64_t)(budget_of(row->store) / 2 / MOST_RESULTS));
    bool ok = db_insert(evict, error);
    sqlite3_finalize(evict);
    return ok;
}

static bool write_row(void *context, sqlite3 *db, struct error *error)
{
    struct kept_row *row = context;
    sqlite3_busy_timeout(db, WAIT_FOR_READERS_MS);
    return name_row(row, db) &&
           db_run(
               db,
               "PRAGMA cache_spill = OFF; PRAGMA secure_delete = ON; CREATE TABLE IF NOT EXISTS kept_results"
               "(id INTEGER PRIMARY KEY, name BLOB, signature BLOB, value BLOB)",
               error) &&
           make_room(row, db, error) && insert_row(row, db, error);
}

void kept_results_save(struct store *store, const struct buffer *key, const struct buffer *value)
{
    if (value->count > KEPT_VALUE_LIMIT || !store_is_writable(store))
        return;
    struct kept_row row = {store, .key = key};
    size_t room = MIN(budget_of(store), ZSTD_compressBound(value->count));
    size_t size = ZSTD_compress(buffer_room(&row.compressed, room), room, value->at, value->count, 1);
    if (!ZSTD_isError(size)) {
        row.compressed.count = size;
        store_change(store, write_row, &row, &(struct error){""});
    }
    buffer_free(&row.compressed);
}
