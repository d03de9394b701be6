/* Runs the user's SQL on a store, as rows for the output formats. */
#pragma once

#include "store/export/row_cursor.h"
#include "store/sql/vtab.h"

/* Zero it first. */
struct sql_query {
    struct row_cursor cursor;
    struct buffer note; /* as a table's; whole once the rows are read */
    bool is_wrong;      /* set if opening failed because of the SQL itself */

    struct filter filter;
    struct vtab_source samples;
    sqlite3_stmt *pushed_down; /* may be NULL: see pushdown.h */
    sqlite3_stmt *plain;
    sqlite3_stmt *statement; /* the one of those that is being read */
    sqlite3_stmt *as_typed;  /* it is not run, but names the columns */
};

/* `sql` is one statement, which may only read. `filter` narrows the samples table. Close the query even if
 * this fails. */
bool sql_query_open(struct sql_query *query, struct session *session, const char *sql,
                    const struct filter *filter, struct error *error);
void sql_query_close(struct sql_query *query);
