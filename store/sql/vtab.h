/* The `samples` virtual table: a row for each sample of a store, for SQL. The program and the loadable
 * extension share it. */
#pragma once

#include "store/file/db.h"
#include "store/query/filter.h"
#include "store/query/session.h"

#define QUERY_STAGE "Running the query"

struct vtab_source {
    struct session *session;
    const struct filter *filter; /* narrows the table */
    struct progress *progress;   /* may be NULL */
    /* Set by the table, when a statement that names it is prepared. */
    bool is_used, has_branch_entries;
    /* Set by the table, as its scans begin, if the store has entries of branch stacks. */
    bool read_branch_entries, left_out_branch_entries;
};

/* Gives the connection the table. With `source` NULL it reads the connection's own main database when it is
 * first used. The source must outlive the connection's statements. Returns SQLite's code. */
int vtab_register(sqlite3 *db, struct vtab_source *source);
/* The same under another name, with only the rows that also match a filter. It takes over the filter. */
int vtab_register_filtered(sqlite3 *db, const char *name, struct vtab_source *source, struct filter filter);

/* The rest is for tables that stand in for this one. */
bool vtab_has_column(enum column column);
/* Whether constraints on it reach the store's index. With IN or OR, they then change the order of rows. */
bool vtab_is_indexed(enum column column);
/* A scan_plan's `rank`. */
uint64_t vtab_block_order(void *context, const struct block_info *block);
/* For EXPLAIN QUERY PLAN. */
void vtab_describe_filter(const struct filter *filter, struct buffer *out);
void vtab_note_scan(struct vtab_source *source, const struct filter *filter);
void vtab_give_cell(sqlite3_context *context, const struct heading *heading, uint64_t cell,
                    struct buffer *scratch);
