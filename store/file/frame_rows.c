#include "store/file/frame_rows.h"

bool frame_rows_create(sqlite3 *db, struct error *error)
{
    return db_run(
        db,
        "CREATE TABLE frames(id INTEGER PRIMARY KEY, caller INTEGER, location INTEGER, innermost INTEGER)",
        error);
}

bool frame_rows_save(sqlite3 *db, const struct catalog *catalog, struct error *error)
{
    sqlite3_stmt *insert = db_prepare(db, "INSERT INTO frames VALUES(?, ?, ?, ?)", error);
    bool ok = insert != NULL;
    for (size_t row = 0; ok && row < catalog->frames.count; row++) {
        struct frame frame = frame_list_at(&catalog->frames, row);
        sqlite3_bind_int64(insert, 1, (int64_t)row);
        sqlite3_bind_int64(insert, 2, frame.caller);
        sqlite3_bind_int64(insert, 3, frame.location);
        sqlite3_bind_int64(insert, 4, frame.innermost);
        ok = db_insert(insert, error);
    }
    sqlite3_finalize(insert);
    return ok;
}

static bool add_row(sqlite3_stmt *select, struct catalog *catalog)
{
    size_t row = catalog->frames.count;
    uint64_t caller = (uint64_t)sqlite3_column_int64(select, 1),
             location = (uint64_t)sqlite3_column_int64(select, 2);
    if (sqlite3_column_int64(select, 0) != (int64_t)row || row == UINT32_MAX || caller >= MAX(row, 1) ||
        location >= catalog->locations.count)
        return false;
    frame_list_add(&catalog->frames, (struct frame){(uint32_t)caller, (uint32_t)location,
                                                    sqlite3_column_int64(select, 3) != 0});
    return true;
}

bool frame_rows_load(sqlite3 *db, struct catalog *catalog, struct error *error)
{
    sqlite3_stmt *select =
        db_prepare(db, "SELECT id, caller, location, innermost FROM frames ORDER BY id", error);
    if (!select)
        return false;
    bool sound = true;
    while (sound && sqlite3_step(select) == SQLITE_ROW)
        sound = add_row(select, catalog);
    frame_list_number_paths(&catalog->frames);
    return db_finish(select, error) && (sound || FAIL(error, "its tables contradict each other"));
}
