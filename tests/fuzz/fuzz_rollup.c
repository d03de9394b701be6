/* The rollups of a stranger's store, whose checksums are right whatever they hold. The input's first byte
 * picks the query, its second says whether the rest is their directory or the page of each. */
#include "harness.h"

#include "decode/base/hash.h"
#include "store/file/db.h"
#include "store/rollup/build.h"
#include "store/rollup/merge.h"
#include "store/rollup/storage.h"

#include <unistd.h>

static bool replace_directory(void *context, sqlite3 *db, struct error *error)
{
    const struct cursor *bytes = context;
    sqlite3_stmt *update = db_prepare(db, "UPDATE rollups SET directory = ?, checksum = ?", error);
    sqlite3_bind_blob64(update, 1, bytes->at, bytes->left, SQLITE_STATIC);
    sqlite3_bind_int64(update, 2, (int64_t)hash_bytes(bytes->at, bytes->left));
    sqlite3_step(update);
    return db_finish(update, error);
}

/* The true directory, with the input laid over its end, since no fuzzer would find the hash at its start. */
static bool forge_directory(void *context, sqlite3 *db, struct error *error)
{
    const struct cursor *input = context;
    sqlite3_stmt *select = db_prepare(db, "SELECT directory FROM rollups", error);
    REQUIRE(sqlite3_step(select) == SQLITE_ROW);
    size_t size = (size_t)sqlite3_column_bytes(select, 0), count = MIN(size, input->left);
    uint8_t *bytes = alloc_copy(sqlite3_column_blob(select, 0), size, 1);
    for (size_t i = 0; i < count; i++)
        bytes[size - 1 - i] ^= input->at[i];
    bool ok = db_finish(select, error) && replace_directory(&(struct cursor){bytes, size, false}, db, error);
    free(bytes);
    return ok;
}

static bool drop_directory(void *context, sqlite3 *db, struct error *error)
{
    (void)context;
    return db_run(db, "DROP TABLE rollups", error);
}

static void replace_pages(struct store *store, struct rollups *rollups, struct cursor bytes)
{
    uint64_t place = atomic_fetch_add(&rollups->file.size, bytes.left);
    REQUIRE(pwrite(rollups->file.fd, bytes.at, bytes.left, (off_t)place) == (ssize_t)bytes.left);
    VEC_EACH (rollup, rollups->list.all)
        VEC_EACH (page, rollup->pages)
            *page = (struct rollup_page){0, BIT(KEY_END) - 1, place, (uint32_t)bytes.left,
                                         (uint32_t)hash_bytes(bytes.at, bytes.left)};
    struct rollup difference = {0};
    rollup_merge(&(struct merge_setup){store, 1, &rollups->file, DROP_PROCESS, NULL},
                 (struct rollup_span){rollups->list.all.at, 2}, (struct rollup_span){rollups->list.all.at, 1},
                 &difference, &(struct error){""});
    VEC_FREE(difference.pages);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    struct session *session = harness_store();
    struct store *store = session->store;
    struct cursor bytes = {data + 2, size - 2, false};
    struct error error;
    struct rollups *built =
        rollups_build(session, (struct rollup_limits){store->samples / 2, 1, UINT64_MAX, 1, 1}, NULL, &error);
    REQUIRE(built);
    if (data[1] % 2) {
        REQUIRE(rollups_save(store, built, &error) && store_change(store, forge_directory, &bytes, &error));
        session->rollups = rollups_load(store);
        REQUIRE(store_change(store, drop_directory, NULL, &error));
    } else {
        replace_pages(store, built, bytes);
        session->rollups = rollups_hold(built);
    }
    harness_query(session, data[0], export_format_at(0));
    rollups_release(session->rollups);
    rollups_release(built);
    session->rollups = NULL;
    return 0;
}
