/* Pushes grouping and filters down from SQLite. Each SELECT that aggregates the samples is rewritten to read
 * partial aggregates, if that cannot change its rows; any other has its samples filtered first. SQLite still
 * evaluates every expression. */
#pragma once

#include "store/sql/vtab.h"

/* `sql` has been prepared on the connection, whose samples table has this source. Returns the rewritten
 * statement, or NULL if there is none. Any rows that it gives are the first of those of `sql`, but it may
 * fail where `sql` does not. Its columns have other names. */
sqlite3_stmt *pushdown_prepare(sqlite3 *db, struct vtab_source *source, const char *sql);
