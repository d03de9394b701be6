#include "store/file/locations.h"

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
