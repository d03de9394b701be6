/* The catalog's frames in a store. They are packed in memory, so their rows are read and written one by one.
 */
#pragma once

#include "decode/model/catalog.h"
#include "store/file/db.h"

bool frame_rows_create(sqlite3 *db, struct error *error);
bool frame_rows_save(sqlite3 *db, const struct catalog *catalog, struct error *error);
/* After the locations have been loaded. It checks each frame, and numbers the paths. */
bool frame_rows_load(sqlite3 *db, struct catalog *catalog, struct error *error);
