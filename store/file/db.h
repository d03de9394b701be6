/* The little that the store asks of SQLite, with errors in the program's own form. */
#pragma once

#include "decode/base/error.h"

#include <sqlite3.h>
#include <stdint.h>

enum {
    STORE_APPLICATION_ID = 0x53504553, /* "SPES" */
    STORE_VERSION = 1,
    EXPORT_APPLICATION_ID = 0x53504558, /* "SPEX" */
};

/* The header of a database file. Its words are big-endian. */
#define DB_MAGIC "SQLite format 3"
enum {
    DB_HEADER_READ_VERSION = 19, /* a byte: 2 with a write-ahead log */
    DB_HEADER_CHANGE_COUNTER = 24,
    DB_HEADER_USER_VERSION = 60,
    DB_HEADER_APPLICATION_ID = 68,
};

/* Opens an existing file, distrusting its contents; for writing too, if it can be written. `vfs` may be NULL.
 */
sqlite3 *db_open(const char *path, const char *vfs, struct error *error);
/* The same, for reading only. It never plays back a journal, which may be that of a newer file of the name.
 */
sqlite3 *db_open_to_read(const char *path, struct error *error);
/* Describes the connection's last error, and returns false. */
bool db_fail(sqlite3 *db, struct error *error);
bool db_run(sqlite3 *db, const char *sql, struct error *error);
sqlite3_stmt *db_prepare(sqlite3 *db, const char *sql, struct error *error);
/* Runs a statement that returns nothing, and readies it to be bound and run again. */
bool db_insert(sqlite3_stmt *statement, struct error *error);
/* Finalizes a statement after a loop over sqlite3_step, and reports how the loop ended. */
bool db_finish(sqlite3_stmt *statement, struct error *error);
/* The bytes of the database's file. */
uint64_t db_size(sqlite3 *db);
/* Takes the texts and blobs of a row from `room`, which starts as db_size. False once rows hold more than the
 * file does, as they can if they share its pages. */
bool db_row_fits(sqlite3_stmt *statement, uint64_t *room);
/* A copy for the caller to free, or NULL. */
char *db_text(sqlite3_stmt *statement, int column);
/* As text, or as a blob if it is not UTF-8, so that a path keeps its bytes. It must outlast the statement's
 * run. */
void db_bind_name(sqlite3_stmt *statement, int parameter, const char *name);
/* ABSENT, which is -1, is NULL in the database. */
void db_bind_optional(sqlite3_stmt *statement, int parameter, int64_t value);
