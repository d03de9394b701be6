#include "store/rollup/storage.h"

#include "decode/base/hash.h"
#include "store/file/codec.h"
#include "store/file/db.h"
#include "store/query/dictionary.h"
#include "store/rollup/classes.h"

#include <sys/statvfs.h>

/* Raise it when keys, rows or the directory change. Rollups of another format are made anew. */
enum {
    FORMAT = 1,
    WAIT_FOR_READERS_MS = 1000,
};

/* Pages are rows of rollup_pages, in the order of the directory. */
static void code_rollup(struct codec *codec, struct rollup *rollup, size_t slabs, uint64_t *pages)
{
    CODE(rollup->shape, ROLLUP_SHAPES - 1);
    CODE(rollup->end_slab, slabs);
    CODE(rollup->first_slab, rollup->end_slab);
    codec->in.overrun |= rollup->first_slab == rollup->end_slab;
    CODE_COUNT(rollup->pages);
    VEC_EACH (page, rollup->pages) {
        CODE(page->first_key, BIT(KEY_END) - 1);
        CODE(page->last_key, BIT(KEY_END) - 1);
        CODE(page->size, UINT32_MAX);
        CODE(page->checksum, UINT32_MAX);
        if (!codec->out) {
            page->place = (*pages)++;
            rollup->bytes += page->size;
        }
    }
    if (!codec->out)
        rollup->fd = ROLLUP_IN_STORE;
}

static bool code_directory(struct codec *codec, struct rollups *rollups, const struct store *store)
{
    CODE(rollups->locations, store->catalog.locations.count);
    CODE(rollups->functions_hash, UINT64_MAX);
    CODE(rollups->weight, UINT64_MAX);
    size_t slabs = codec_number(codec, rollups->slabs.count, SLAB_LIMIT);
    CODE_COUNT(rollups->slab_of);
    VEC_EACH (slab, rollups->slab_of) {
        uint32_t number = *slab + 1; /* so that NO_SLAB is 0 */
        CODE(number, slabs);
        if (!codec->out)
            *slab = number - 1;
    }
    CODE_COUNT(rollups->pids);
    VEC_EACH (pid, rollups->pids)
        CODE(*pid, UINT64_MAX);
    for (enum field field = 0; field < (int)CLASSED_FIELDS; field++) {
        CODE_COUNT(rollups->samples_of[field]);
        VEC_EACH (samples, rollups->samples_of[field])
            CODE(*samples, UINT64_MAX);
        codec->in.overrun |= rollups->samples_of[field].count != dictionary_rows(&store->catalog, field);
    }
    CODE_COUNT(rollups->list.all);
    codec->in.overrun |= rollups->list.all.count > 2 * slabs * ROLLUP_SHAPES;
    uint64_t pages = 0;
    VEC_EACH (rollup, rollups->list.all)
        code_rollup(codec, rollup, slabs, &pages);
    if (codec->out || codec->in.overrun || rollups->slab_of.count != store->blocks.count ||
        rollups->pids.count >= KEY_PROCESSES)
        return false;
    rollups_measure_slabs(rollups, store, slabs);
    return true;
}

static struct rollups *load(const struct store *store, sqlite3 *db)
{
    sqlite3_stmt *select = db_prepare(
        db, "SELECT checksum, directory FROM rollups WHERE store_id = ? AND format = ?", &(struct error){""});
    struct rollups *rollups = rollups_create();
    bool sound = select && sqlite3_bind_text(select, 1, store->metadata.id, -1, SQLITE_STATIC) == SQLITE_OK &&
                 sqlite3_bind_int(select, 2, FORMAT) == SQLITE_OK && sqlite3_step(select) == SQLITE_ROW;
    if (sound) {
        struct cursor bytes = {.at = sqlite3_column_blob(select, 1)};
        bytes.left = (size_t)sqlite3_column_bytes(select, 1);
        sound = bytes.left && hash_bytes(bytes.at, bytes.left) == (uint64_t)sqlite3_column_int64(select, 0) &&
                code_directory(&(struct codec){.in = bytes}, rollups, store) &&
                rollups->functions_hash == classes_hash(&store->catalog, rollups->locations);
    }
    rollups->checksum = sound ? (uint64_t)sqlite3_column_int64(select, 0) : 0;
    sqlite3_finalize(select);
    if (sound)
        return rollups;
    rollups_release(rollups);
    return NULL;
}

struct rollups *rollups_load(struct store *store)
{
    return load(store, store_connection(store));
}

struct saving {
    struct store *store;
    const struct rollups *rollups;
};

static bool write_directory(const struct saving *saving, sqlite3 *db, struct error *error)
{
    sqlite3_stmt *insert =
        db_prepare(db, "INSERT INTO rollups SELECT store_id, ?, ?, ? FROM about WHERE store_id = ?", error);
    if (!insert)
        return false;
    struct buffer bytes = {0};
    code_directory(&(struct codec){.out = &bytes}, (struct rollups *)saving->rollups, saving->store);
    sqlite3_bind_int(insert, 1, FORMAT);
    sqlite3_bind_int64(insert, 2, (int64_t)hash_bytes(bytes.at, bytes.count));
    sqlite3_bind_blob64(insert, 3, bytes.at, bytes.count, SQLITE_STATIC);
    sqlite3_bind_text(insert, 4, saving->store->metadata.id, -1, SQLITE_STATIC);
    bool ok = db_insert(insert, error) && (sqlite3_changes(db) || FAIL(error, "it has been rebuilt"));
    sqlite3_finalize(insert);
    buffer_free(&bytes);
    return ok;
}

static bool write_pages(const struct saving *saving, sqlite3 *db, struct error *error)
{
    sqlite3_stmt *insert = db_prepare(db, "INSERT INTO rollup_pages VALUES(?, ?)", error);
    struct buffer bytes = {0};
    int64_t id = 0;
    bool ok = insert != NULL;
    VEC_EACH (rollup, saving->rollups->list.all) {
        for (size_t page = 0; ok && page < rollup->pages.count; page++) {
            ok = rollup_read_page(saving->store, 0, rollup, page, &bytes, error);
            sqlite3_bind_int64(insert, 1, id++);
            sqlite3_bind_blob64(insert, 2, bytes.at, bytes.count, SQLITE_STATIC);
            ok = ok && db_insert(insert, error);
        }
    }
    sqlite3_finalize(insert);
    buffer_free(&bytes);
    return ok;
}

static bool lock_out_readers(void *context, sqlite3 *db, struct error *error)
{
    (void)context;
    sqlite3_busy_timeout(db, WAIT_FOR_READERS_MS);
    return db_run(db, "COMMIT; BEGIN EXCLUSIVE", error);
}

bool rollups_can_be_saved(struct store *store, uint64_t bytes, struct error *error)
{
    struct statvfs disk;
    if (statvfs(store->path, &disk) == 0 && disk.f_blocks && (uint64_t)disk.f_bavail * disk.f_frsize < bytes)
        return FAIL(error, "the disk of %s is nearly full", store->path);
    return store_change(store, lock_out_readers, NULL, error);
}

static bool write_rollups(void *context, sqlite3 *db, struct error *error)
{
    const struct saving *saving = context;
    if (!lock_out_readers(NULL, db, error))
        return false;
    struct rollups *kept = load(saving->store, db);
    bool is_needed = !kept;
    rollups_release(kept);
    return !is_needed ||
           (db_run(db,
                   "DROP TABLE IF EXISTS rollups; DROP TABLE IF EXISTS rollup_pages;"
                   "CREATE TABLE rollups(store_id TEXT, format INTEGER, checksum INTEGER, directory BLOB);"
                   "CREATE TABLE rollup_pages(id INTEGER PRIMARY KEY, data BLOB)",
                   error) &&
            write_directory(saving, db, error) && write_pages(saving, db, error));
}

bool rollups_save(struct store *store, const struct rollups *rollups, struct error *error)
{
    return store_change(store, write_rollups, &(struct saving){store, rollups}, error);
}

static bool delete_directory(void *context, sqlite3 *db, struct error *error)
{
    sqlite3_busy_timeout(db, 0);
    sqlite3_stmt *delete = db_prepare(db, "DELETE FROM rollups WHERE checksum = ?", error);
    sqlite3_bind_int64(delete, 1, *(const int64_t *)context);
    bool ok = delete &&db_insert(delete, error);
    sqlite3_finalize(delete);
    return ok;
}

void rollups_discard(struct store *store, const struct rollups *rollups)
{
    if (rollups->checksum && store_is_writable(store))
        store_change(store, delete_directory, &(int64_t){(int64_t)rollups->checksum}, &(struct error){""});
}
