/* The table of the catalog's symbols. */
#pragma once

#include "decode/model/catalog.h"
#include "store/file/db.h"

bool symbol_rows_create(sqlite3 *db, struct error *error);
/* Into an empty table. */
bool symbol_rows_save(sqlite3 *db, const struct catalog *catalog, struct error *error);
bool symbol_rows_load(sqlite3 *db, struct catalog *catalog, struct error *error);
