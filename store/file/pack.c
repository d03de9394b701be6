#include "store/file/pack.h"

#include "decode/base/hash.h"
#include "decode/base/search.h"
#include "store/file/db.h"

/* A pack cannot be made again from its capture, so raise it only together with a reader of the earlier ones.
 */
enum {
    PACK_FORMAT = 1
};

static uint64_t key_of(uint64_t kind, uint64_t object)
{
    return kind << 32 | object;
}

bool pack_has_tables(sqlite3 *db)
{
    return sqlite3_table_column_metadata(db, "main", "pack", NULL, NULL, NULL, NULL, NULL, NULL) == SQLITE_OK;
}

static bool load_summary(struct store *store, sqlite3 *db, struct error *error)
{
    sqlite3_stmt *select = db_prepare(
        db,
        "SELECT format, capture_samples, start_ns, end_ns, filtered, redacted, partial_lines FROM main.pack",
        error);
    int64_t format = select && sqlite3_step(select) == SQLITE_ROW ? sqlite3_column_int64(select, 0) : 0;
    if (format == PACK_FORMAT) {
        store->pack->capture_samples = (uint64_t)sqlite3_column_int64(select, 1);
        store->start_ns = MIN(store->start_ns, (uint64_t)sqlite3_column_int64(select, 2));
        store->end_ns = MAX(store->end_ns, (uint64_t)sqlite3_column_int64(select, 3));
        store->pack->is_filtered = sqlite3_column_int(select, 4);
        store->pack->is_redacted = sqlite3_column_int(select, 5);
        store->pack->partial_lines = (uint64_t)sqlite3_column_int64(select, 6);
    }
    return select && db_finish(select, error) &&
           (format == PACK_FORMAT || FAIL(error, format > PACK_FORMAT ? "a newer version of spescope wrote it"
                                                                      : "its summary is damaged"));
}

static bool add_part(struct pack *pack, sqlite3_stmt *select)
{
    struct pack_part part = {
        .key = key_of((uint64_t)sqlite3_column_int64(select, 0), (uint64_t)sqlite3_column_int64(select, 1))};
    const void *bytes = sqlite3_column_blob(select, 3);
    buffer_add(&part.bytes, bytes, (size_t)sqlite3_column_bytes(select, 3));
    bool in_order = !pack->parts.count || VEC_LAST(pack->parts).key < part.key;
    VEC_PUSH(pack->parts, part);
    return in_order && part.bytes.count &&
           hash_bytes(part.bytes.at, part.bytes.count) == (uint64_t)sqlite3_column_int64(select, 2);
}

/* They are compact, and are decoded only when a view needs them. */
static bool load_parts(struct pack *pack, sqlite3 *db, struct error *error)
{
    uint64_t room = db_size(db);
    sqlite3_stmt *select =
        db_prepare(db, "SELECT kind, object, checksum, data FROM main.pack_parts ORDER BY id", error);
    bool sound = true;
    while (select && sound && sqlite3_step(select) == SQLITE_ROW)
        sound = db_row_fits(select, &room) && add_part(pack, select);
    return select && db_finish(select, error) && (sound || FAIL(error, "one of its parts fails its checks"));
}

bool pack_load(struct store *store, sqlite3 *db, struct error *error)
{
    if (!pack_has_tables(db))
        return true;
    store->pack = alloc_zeroed(1, sizeof *store->pack);
    store->metadata.reach = REACH_NAMED_PLACES;
    return load_summary(store, db, error) && load_parts(store->pack, db, error);
}

void pack_free(struct pack *pack)
{
    if (!pack)
        return;
    VEC_EACH (part, pack->parts)
        buffer_free(&part->bytes);
    VEC_FREE(pack->parts);
    free(pack);
}

bool pack_is_at(const char *path)
{
    sqlite3 *db = store_identify(path) == STORE_OURS ? db_open_to_read(path, &(struct error){""}) : NULL;
    bool is_pack = db && pack_has_tables(db);
    sqlite3_close(db);
    return is_pack;
}

struct cursor pack_part(const struct pack *pack, enum part_kind kind, uint64_t object)
{
    uint64_t key = key_of(kind, object);
    size_t at = LOWER_BOUND(pack->parts.at, pack->parts.count, key, key);
    if (at == pack->parts.count || pack->parts.at[at].key != key)
        return (struct cursor){0};
    const struct buffer *bytes = &pack->parts.at[at].bytes;
    return (struct cursor){.at = (const uint8_t *)bytes->at, .left = bytes->count};
}

const char *pack_sharing_caveat(const struct pack *pack)
{
    return pack && pack->partial_lines
               ? "The pack's filter left out some who use its contended cache lines. Those keep the "
                 "capture's verdict or are unclear, may lack threads and names, and may have no finding."
               : NULL;
}

bool pack_create(sqlite3 *db, const struct pack *pack, uint64_t start_ns, uint64_t end_ns,
                 struct error *error)
{
    const uint64_t values[] = {PACK_FORMAT,       pack->capture_samples, start_ns,           end_ns,
                               pack->is_filtered, pack->is_redacted,     pack->partial_lines};
    if (!db_run(db,
                "CREATE TABLE pack(format INTEGER, capture_samples INTEGER, start_ns INTEGER, end_ns INTEGER,"
                " filtered INTEGER, redacted INTEGER, partial_lines INTEGER);"
                "CREATE TABLE pack_parts(id INTEGER PRIMARY KEY, kind INTEGER, object INTEGER,"
                " checksum INTEGER, data BLOB)",
                error))
        return false;
    sqlite3_stmt *insert = db_prepare(db, "INSERT INTO pack VALUES(?, ?, ?, ?, ?, ?, ?)", error);
    for (size_t i = 0; insert && i < LENGTH(values); i++)
        sqlite3_bind_int64(insert, (int)i + 1, (int64_t)values[i]);
    bool ok = insert && db_insert(insert, error);
    sqlite3_finalize(insert);
    return ok;
}

bool pack_add_part(sqlite3 *db, enum part_kind kind, uint64_t object, const struct buffer *bytes,
                   struct error *error)
{
    sqlite3_stmt *insert = db_prepare(db, "INSERT INTO pack_parts VALUES(?, ?, ?, ?, ?)", error);
    if (!insert)
        return false;
    sqlite3_bind_int64(insert, 1, (int64_t)key_of(kind, object));
    sqlite3_bind_int(insert, 2, (int)kind);
    sqlite3_bind_int64(insert, 3, (int64_t)object);
    sqlite3_bind_int64(insert, 4, (int64_t)hash_bytes(bytes->at, bytes->count));
    sqlite3_bind_blob64(insert, 5, bytes->at, bytes->count, SQLITE_STATIC);
    bool ok = db_insert(insert, error);
    sqlite3_finalize(insert);
    return ok;
}
