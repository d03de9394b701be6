#include "store/file/symbol_rows.h"

#include "decode/model/symbol_names.h"

bool symbol_rows_create(sqlite3 *db, struct error *error)
{
    return db_run(db,
                  "CREATE TABLE symbols(id INTEGER PRIMARY KEY, object INTEGER, address INTEGER, name TEXT,"
                  " linkage_name TEXT)",
                  error);
}

bool symbol_rows_save(sqlite3 *db, const struct catalog *catalog, struct error *error)
{
    sqlite3_stmt *insert = db_prepare(db, "INSERT INTO symbols VALUES(?, ?, ?, ?, ?)", error);
    struct buffer scratch = {0};
    bool ok = insert != NULL;
    for (size_t row = 0; ok && row < catalog->symbols.count; row++) {
        struct symbol_names names = symbol_names_read(catalog, row, &scratch);
        sqlite3_bind_int64(insert, 1, (int64_t)row);
        sqlite3_bind_int64(insert, 2, catalog->symbols.at[row].object);
        sqlite3_bind_int64(insert, 3, (int64_t)catalog->symbols.at[row].address);
        db_bind_name(insert, 4, names.name);
        db_bind_name(insert, 5, names.linkage_name);
        ok = db_insert(insert, error);
    }
    sqlite3_finalize(insert);
    buffer_free(&scratch);
    return ok;
}

/* As bytes, which spares SQLite a copy with a NUL at its end. Like any name, it ends at its first NUL. */
static size_t read_text(sqlite3_stmt *select, int column, struct buffer *out)
{
    sqlite3_value *value = sqlite3_column_value(select, column);
    out->count = 0;
    if (sqlite3_value_type(value) == SQLITE_NULL)
        return 0;
    const void *bytes = sqlite3_value_blob(value);
    buffer_add(out, bytes, (size_t)sqlite3_value_bytes(value));
    buffer_char(out, '\0');
    return out->count;
}

bool symbol_rows_load(sqlite3 *db, struct catalog *catalog, struct error *error)
{
    sqlite3_stmt *select =
        db_prepare(db, "SELECT id, object, address, name, linkage_name FROM symbols ORDER BY id", error);
    struct buffer name = {0}, linkage_name = {0};
    uint64_t room = db_size(db); /* rows of a damaged file can share their pages */
    bool in_order = true;
    while (select && in_order && sqlite3_step(select) == SQLITE_ROW) {
        size_t size = 1 + read_text(select, 3, &name) + read_text(select, 4, &linkage_name);
        uint64_t object = (uint64_t)sqlite3_column_int64(select, 1);
        in_order = sqlite3_column_int64(select, 0) == (int64_t)catalog->symbols.count && size <= room;
        room -= MIN(size, room);
        symbol_add(
            catalog, (uint32_t)MIN(object, UINT32_MAX), (uint64_t)sqlite3_column_int64(select, 2),
            (struct symbol_names){name.count ? name.at : NULL, linkage_name.count ? linkage_name.at : NULL});
    }
    buffer_free(&name);
    buffer_free(&linkage_name);
    return select && db_finish(select, error) && (in_order || FAIL(error, "symbols lacks a row"));
}
