#include "store/file/code_rows.h"

#include "decode/model/symbol_names.h"
#include "store/file/block.h"

enum {
    OBJECT,
    OFFSET,
    SYMBOL,
    PARTS,
};

/* Distinct locations take room, so beyond this many, a store has at most one for each of its bytes. Otherwise
 * a small file could ask for any amount of memory. */
enum {
    LOCATIONS_ANYWAY = 1 << 20,
    RESERVED_LIMIT = 1 << 24,
};

struct unpacked {
    uint64_t values[PARTS][BLOCK_ROWS];
    uint32_t present[BLOCK_ROWS];
    struct buffer bytes;
};

bool locations_create(sqlite3 *db, struct error *error)
{
    return db_run(db, "CREATE TABLE location_blocks(id INTEGER PRIMARY KEY, data BLOB)", error);
}

static void encode(struct unpacked *room, const struct location *locations, size_t rows)
{
    for (size_t row = 0; row < rows; row++) {
        room->values[OBJECT][row] = locations[row].object;
        room->values[OFFSET][row] = locations[row].offset;
        room->values[SYMBOL][row] = locations[row].symbol;
        room->present[row] = (1 << PARTS) - 1;
    }
    struct block_input input = {rows, room->present, {room->values[0], room->values[1], room->values[2]}};
    block_encode(&input, &room->bytes);
}

bool locations_save(sqlite3 *db, const struct catalog *catalog, struct error *error)
{
    if (!db_run(db, "DELETE FROM location_blocks", error))
        return false;
    struct unpacked *room = alloc_zeroed(1, sizeof *room);
    sqlite3_stmt *insert = db_prepare(db, "INSERT INTO location_blocks(data) VALUES(?)", error);
    bool ok = insert != NULL;
    for (size_t first = 0; ok && first < catalog->locations.count; first += BLOCK_ROWS) {
        encode(room, catalog->locations.at + first, MIN(BLOCK_ROWS, catalog->locations.count - first));
        sqlite3_bind_blob64(insert, 1, room->bytes.at, room->bytes.count, SQLITE_STATIC);
        ok = db_insert(insert, error);
    }
    sqlite3_finalize(insert);
    buffer_free(&room->bytes);
    free(room);
    return ok;
}

static bool decode(struct unpacked *room, struct catalog *catalog, uint64_t most)
{
    struct block block;
    memset(buffer_room(&room->bytes, BLOCK_SLACK), 0, BLOCK_SLACK);
    const uint8_t *bytes = (const uint8_t *)room->bytes.at;
    if (!block_parse(&block, bytes, room->bytes.count) || catalog->locations.count + block.rows > most)
        return false;
    for (unsigned part = 0; part < PARTS; part++)
        if (!block_unpack(&block, bytes, part, room->values[part], (uint8_t *)room->present))
            return false;
    VEC_RESERVE(catalog->locations, block.rows);
    struct location *added = catalog->locations.at + catalog->locations.count;
    catalog->locations.count += block.rows;
    for (size_t row = 0, rows = block.rows; row < rows; row++)
        added[row] = (struct location){room->values[OFFSET][row], (uint32_t)room->values[OBJECT][row],
                                       (uint32_t)room->values[SYMBOL][row]};
    return true;
}

/* At once and in huge pages, since page faults would take longer than decoding. */
static void reserve(sqlite3 *db, struct catalog *catalog, uint64_t most)
{
    sqlite3_stmt *select = db_prepare(db, "SELECT max(id) FROM location_blocks", &(struct error){""});
    uint64_t blocks =
        select && sqlite3_step(select) == SQLITE_ROW ? (uint64_t)sqlite3_column_int64(select, 0) : 0;
    sqlite3_finalize(select);
    if (blocks > MIN(most, RESERVED_LIMIT) / BLOCK_ROWS || catalog->locations.at)
        return;
    catalog->locations.capacity = blocks * BLOCK_ROWS;
    catalog->locations.at = alloc_scattered(catalog->locations.capacity * sizeof *catalog->locations.at);
}

bool locations_load(sqlite3 *db, struct catalog *catalog, struct error *error)
{
    sqlite3_stmt *select = db_prepare(db, "SELECT data FROM location_blocks ORDER BY id", error);
    if (!select)
        return false;
    struct unpacked *room = alloc_zeroed(1, sizeof *room);
    uint64_t most = LOCATIONS_ANYWAY + db_size(db);
    bool sound = true;
    reserve(db, catalog, most);
    while (sound && sqlite3_step(select) == SQLITE_ROW) {
        const void *bytes = sqlite3_column_blob(select, 0);
        room->bytes.count = 0;
        buffer_add(&room->bytes, bytes, (size_t)sqlite3_column_bytes(select, 0));
        sound = decode(room, catalog, most);
    }
    buffer_free(&room->bytes);
    free(room);
    return db_finish(select, error) && (sound || FAIL(error, "a block of code locations fails its checks"));
}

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
