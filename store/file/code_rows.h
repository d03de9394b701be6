/* The tables of code: locations, which are in column blocks because there can be millions, and symbols. */
#pragma once

#include "decode/model/catalog.h"
#include "store/file/db.h"

bool locations_create(sqlite3 *db, struct error *error);
/* Replaces those that are there. */
bool locations_save(sqlite3 *db, const struct catalog *catalog, struct error *error);
bool locations_load(sqlite3 *db, struct catalog *catalog, struct error *error);

bool symbol_rows_create(sqlite3 *db, struct error *error);
/* Into an empty table. */
bool symbol_rows_save(sqlite3 *db, const struct catalog *catalog, struct error *error);
bool symbol_rows_load(sqlite3 *db, struct catalog *catalog, struct error *error);
