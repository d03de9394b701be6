/* The tables of a stranger's store or pack. The input's first byte picks a query, and each 11 after it change
 * one cell: which column of all the tables, which row, the type of value, and a number. If a byte is left
 * over, the store is a pack, and a change may also be to one of its parts: which part, and which bytes of it.
 */
#include "harness.h"

#include "decode/base/bytes.h"
#include "decode/base/hash.h"
#include "decode/os/file.h"
#include "store/file/db.h"
#include "store/pack/pack_listing.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
    CHANGE_BYTES = 11,
    CHANGE_LIMIT = 8,
};

struct original {
    struct buffer bytes;
    VEC(char *) updates; /* a statement for each column */
};

static void read_original(struct original *original, const char *path)
{
    struct error error;
    struct stat status;
    int fd = file_open_regular(path);
    REQUIRE(fd >= 0 && fstat(fd, &status) == 0);
    REQUIRE(
        file_read_at(fd, buffer_room(&original->bytes, (size_t)status.st_size), (size_t)status.st_size, 0));
    original->bytes.count = (size_t)status.st_size;
    close(fd);
    sqlite3 *db = db_open(path, NULL, &error);
    sqlite3_stmt *select =
        db_prepare(db,
                   "SELECT format('UPDATE %s SET %s = ? WHERE rowid = ?', s.name, c.name)"
                   " FROM sqlite_schema s, pragma_table_info(s.name) c WHERE s.type = 'table' AND NOT c.pk",
                   &error);
    while (sqlite3_step(select) == SQLITE_ROW)
        VEC_PUSH(original->updates, db_text(select, 0));
    REQUIRE(db_finish(select, &error) && original->updates.count && original->updates.count <= 256);
    sqlite3_close(db);
}

static void change_cell(sqlite3 *db, const struct original *original, const uint8_t *change)
{
    struct error error;
    sqlite3_stmt *update =
        db_prepare(db, original->updates.at[change[0] % MAX(original->updates.count, 1)], &error);
    if (change[2] % 4 == 0)
        sqlite3_bind_int64(update, 1, (int64_t)bytes_u64(change + 3));
    else if (change[2] % 4 == 1)
        sqlite3_bind_int64(update, 1, (int8_t)change[3]);
    else if (change[2] % 4 == 2)
        sqlite3_bind_text(update, 1, change[3] % 2 ? "" : "[=\x1b\xff", -1, SQLITE_STATIC);
    sqlite3_bind_int64(update, 2, change[1] % 4);
    REQUIRE(db_insert(update, &error));
    sqlite3_finalize(update);
}

/* The checksum is made to fit, as a stranger would make it. */
static void change_part(sqlite3 *db, const uint8_t *change)
{
    struct error error;
    struct buffer bytes = {0};
    sqlite3_stmt *select = db_prepare(
        db, "SELECT id, data FROM pack_parts LIMIT 1 OFFSET ? % (SELECT count(*) FROM pack_parts)", &error);
    sqlite3_bind_int(select, 1, change[0]);
    REQUIRE(sqlite3_step(select) == SQLITE_ROW);
    int64_t id = sqlite3_column_int64(select, 0);
    const uint8_t *old = sqlite3_column_blob(select, 1);
    size_t size = (size_t)sqlite3_column_bytes(select, 1), at = bytes_u16(change + 3) % (size + 1);
    buffer_add(&bytes, old, at);
    buffer_repeat(&bytes, "\xff", change[1] % 10); /* makes a varint large */
    buffer_add(&bytes, change + 6, 1 + change[5] % 5U);
    if (at < size)
        buffer_add(&bytes, old + at + 1, size - at - 1);
    sqlite3_finalize(select);
    sqlite3_stmt *update =
        db_prepare(db, "UPDATE pack_parts SET data = ?, checksum = ? WHERE id = ?", &error);
    sqlite3_bind_blob64(update, 1, bytes.at, bytes.count, SQLITE_STATIC);
    sqlite3_bind_int64(update, 2, (int64_t)hash_bytes(bytes.at, bytes.count));
    sqlite3_bind_int64(update, 3, id);
    REQUIRE(db_insert(update, &error));
    sqlite3_finalize(update);
    buffer_free(&bytes);
}

/* Returns the path of the changed copy. */
static char *change_store(const uint8_t *changes, size_t count, bool is_pack)
{
    static struct original originals[2];
    struct original *original = &originals[is_pack];
    struct error error;
    char *path = NULL;
    if (!original->bytes.count)
        read_original(original, is_pack ? harness_pack() : harness_store()->store->path);
    int fd = file_scratch(&path, &error);
    REQUIRE(fd >= 0 && file_write(fd, original->bytes.at, original->bytes.count) && close(fd) == 0);
    sqlite3 *db = db_open(path, "unix-none", &error);
    REQUIRE(db && db_run(db, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF", &error));
    for (const uint8_t *change = changes; change < changes + count * CHANGE_BYTES; change += CHANGE_BYTES) {
        if (is_pack && change[2] & 4)
            change_part(db, change);
        else
            change_cell(db, original, change);
    }
    sqlite3_close(db);
    return path;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    if (!size || size > 2 + CHANGE_LIMIT * CHANGE_BYTES)
        return 0;
    char *path = change_store(data + 1, (size - 1) / CHANGE_BYTES, (size - 1) % CHANGE_BYTES);
    struct session *session = session_open(store_open(path, 1, &error));
    struct buffer listing = {0};
    if (session && session->store->pack && pack_list(session->store, &listing, &error)) {
        REQUIRE(!strchr(buffer_string(&listing), '\033'));
        char *again = data[0] % 8 ? NULL : harness_write_pack(session, data[0] & 8);
        if (again)
            unlink(again);
        free(again);
    }
    buffer_free(&listing);
    unlink(path);
    free(path);
    if (session)
        harness_query(session, data[0], export_format_at(size % 3));
    session_close(session);
    return 0;
}
