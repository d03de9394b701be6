#include "store/paths/inlining_storage.h"

#include "decode/base/hash.h"
#include "store/file/db.h"
#include "store/paths/inlining_record.h"

enum {
    WAIT_FOR_READERS_MS = 50 /* a writer that waits keeps new readers out */
};

static uint64_t checksum_of(const struct buffer *record)
{
    return record->count ? hash_bytes(record->at, record->count) : 0;
}

static void load_row(sqlite3_stmt *select, struct kept_inlining *kept)
{
    const void *bytes = sqlite3_column_blob(select, 4);
    kept->record.count = 0;
    if (bytes)
        buffer_add(&kept->record, bytes, (size_t)sqlite3_column_bytes(select, 4));
    kept->identity = (uint64_t)sqlite3_column_int64(select, 1);
    kept->stamp = (uint64_t)sqlite3_column_int64(select, 2);
    kept->is_known = checksum_of(&kept->record) == (uint64_t)sqlite3_column_int64(select, 3);
}

/* On a connection of its own, as other threads may be using the store's. */
void inlining_storage_load(const struct store *store, struct kept_inlining *kept)
{
    struct error ignored;
    sqlite3 *db = store->growing ? NULL : db_open_to_read(store->path, &ignored);
    sqlite3_stmt *select =
        db ? db_prepare(db,
                        "SELECT object, identity, stamp, checksum, record FROM inlined_frames "
                        "WHERE store_id = ? AND format = ?",
                        &ignored)
           : NULL;
    if (select) {
        sqlite3_bind_text(select, 1, store->metadata.id, -1, SQLITE_STATIC);
        sqlite3_bind_int(select, 2, INLINING_RECORD_FORMAT);
    }
    while (select && sqlite3_step(select) == SQLITE_ROW)
        if ((uint64_t)sqlite3_column_int64(select, 0) < store->catalog.objects.count)
            load_row(select, &kept[sqlite3_column_int64(select, 0)]);
    sqlite3_finalize(select);
    sqlite3_close(db);
}

static bool write_rows(const struct store *store, const struct kept_inlining *kept, sqlite3 *db,
                       struct error *error)
{
    if (!db_run(
            db,
            "DROP TABLE IF EXISTS inlined_frames; CREATE TABLE inlined_frames(store_id TEXT, format INTEGER, "
            "object INTEGER, identity INTEGER, stamp INTEGER, checksum INTEGER, record BLOB)",
            error))
        return false;
    sqlite3_stmt *insert =
        db_prepare(db, "INSERT INTO inlined_frames SELECT store_id, ?, ?, ?, ?, ?, ? FROM about", error);
    bool ok = insert != NULL;
    for (size_t object = 0; ok && object < store->catalog.objects.count; object++) {
        const struct kept_inlining *own = &kept[object];
        if (!own->is_known)
            continue;
        uint64_t numbers[] = {INLINING_RECORD_FORMAT, object, own->identity, own->stamp,
                              checksum_of(&own->record)};
        for (size_t i = 0; i < LENGTH(numbers); i++)
            sqlite3_bind_int64(insert, (int)i + 1, (int64_t)numbers[i]);
        sqlite3_bind_blob64(insert, LENGTH(numbers) + 1, own->record.at, own->record.count, SQLITE_STATIC);
        ok = db_insert(insert, error);
    }
    sqlite3_finalize(insert);
    return ok;
}

struct saving {
    const struct store *store;
    const struct kept_inlining *kept;
};

/* A store that has been rebuilt meanwhile numbers its objects anew. */
static bool write_to_own(void *context, sqlite3 *db, struct error *error)
{
    const struct saving *saving = context;
    sqlite3_busy_timeout(db, WAIT_FOR_READERS_MS);
    sqlite3_stmt *select = db_prepare(db, "SELECT 1 FROM about WHERE store_id = ?", error);
    bool same = select &&
                sqlite3_bind_text(select, 1, saving->store->metadata.id, -1, SQLITE_STATIC) == SQLITE_OK &&
                sqlite3_step(select) == SQLITE_ROW;
    sqlite3_finalize(select);
    return same && db_run(db, "PRAGMA cache_spill = OFF", error) &&
           write_rows(saving->store, saving->kept, db, error);
}

void inlining_storage_save(struct store *store, const struct kept_inlining *kept)
{
    if (store_is_writable(store))
        store_change(store, write_to_own, &(struct saving){store, kept}, &(struct error){""});
}
