#include "store/sql/sql_query.h"

#include "decode/base/text.h"
#include "store/query/filter_names.h"
#include "store/sql/addresses.h"
#include "store/sql/pushdown.h"

#include <math.h>

enum {
    STEPS_BETWEEN_CHECKS = 10000 /* of SQLite's virtual machine, for a request to cancel */
};

/* A row is the one that the statement stands on, so the functions here have no use for the cursor's `row`. */
static sqlite3_stmt *statement_of(const struct row_cursor *cursor)
{
    return ((const struct sql_query *)cursor->source)->statement;
}

static void add_note(struct sql_query *query, const char *sentence)
{
    buffer_text(&query->note, query->note.count ? " " : "");
    text_escape(&query->note, sentence);
}

/* Only a constraint that SQLite hands to the table brings the entries in. */
static void note_branch_entries(struct sql_query *query)
{
    if (query->samples.left_out_branch_entries && !query->samples.read_branch_entries &&
        strcasestr(sqlite3_sql(query->as_typed), op_names[OP_BRANCH]))
        add_note(query, "The entries of branch stacks are left out. They are rows only under "
                        "WHERE op = 'branch' or --filter op=branch.");
}

static int is_cancelled(void *context)
{
    return ((struct progress *)context)->cancelled;
}

/* Groups may turn out not to give an exact answer, as for a sum of fractions. The rows so far are right, and
 * the samples give the rest, or the error that is due. */
static int step(struct sql_query *query, uint64_t rows_read)
{
    int result = sqlite3_step(query->statement);
    if (result == SQLITE_ROW || result == SQLITE_DONE || query->statement == query->plain)
        return result;
    sqlite3_reset(query->statement);
    query->statement = query->plain;
    do
        result = sqlite3_step(query->statement);
    while (result == SQLITE_ROW && rows_read--);
    return result;
}

static bool read_rows(const struct row_cursor *cursor, uint64_t limit, struct sink sink,
                      struct progress *progress, struct error *error)
{
    struct sql_query *query = cursor->source;
    sqlite3 *db = sqlite3_db_handle(query->statement);
    bool ok = true;
    query->samples.progress = progress;
    progress_begin(progress, QUERY_STAGE, 0);
    sqlite3_progress_handler(db, STEPS_BETWEEN_CHECKS, progress ? is_cancelled : NULL, progress);
    for (uint64_t rows = 0; ok && (!limit || rows < limit); rows++) {
        int result = step(query, rows);
        if (result == SQLITE_DONE)
            break;
        ok = result == SQLITE_ROW ? sink.sink(sink.context, NULL, error) : db_fail(db, error);
    }
    sqlite3_progress_handler(db, 0, NULL, NULL);
    note_branch_entries(query);
    return ok;
}

static struct cursor_column describe_column(const struct row_cursor *cursor, size_t column)
{
    const struct sql_query *query = cursor->source;
    const char *type = sqlite3_column_decltype(query->statement, (int)column);
    bool numeric = sqlite3_data_count(query->statement) &&
                   sqlite3_column_type(query->statement, (int)column) != SQLITE_TEXT;
    return (struct cursor_column){sqlite3_column_name(query->as_typed, (int)column), type ? type : "",
                                  numeric};
}

static enum field_kind write_field(const struct row_cursor *cursor, const uint64_t *row, size_t index,
                                   struct buffer *out)
{
    (void)row;
    sqlite3_stmt *statement = statement_of(cursor);
    int column = (int)index, type = sqlite3_column_type(statement, column);
    if (type == SQLITE_INTEGER && text_same(sqlite3_column_decltype(statement, column), ADDRESS_TYPE)) {
        buffer_hex(out, (uint64_t)sqlite3_column_int64(statement, column));
        return WORD_FIELD;
    }
    if (type == SQLITE_NULL || (type == SQLITE_FLOAT && !isfinite(sqlite3_column_double(statement, column))))
        return ABSENT_FIELD;
    if (type == SQLITE_BLOB) {
        const uint8_t *bytes = sqlite3_column_blob(statement, column);
        for (int i = 0; i < sqlite3_column_bytes(statement, column); i++)
            buffer_format(out, "%02x", bytes[i]);
        return WORD_FIELD;
    }
    const char *text = (const char *)sqlite3_column_text(statement, column);
    buffer_text(out, text ? text : "");
    return type == SQLITE_TEXT ? TEXT_FIELD : NUMBER_FIELD;
}

static struct shown_field show_field(const struct row_cursor *cursor, const uint64_t *row, size_t column,
                                     struct buffer *out)
{
    struct buffer raw = {0};
    enum field_kind kind = write_field(cursor, row, column, &raw);
    text_escape(out, kind == ABSENT_FIELD ? "-" : buffer_string(&raw));
    buffer_free(&raw);
    return (struct shown_field){.numeric = kind != TEXT_FIELD};
}

static struct value field_value(const struct row_cursor *cursor, const uint64_t *row, size_t column,
                                struct buffer *scratch)
{
    (void)row, (void)scratch;
    return (struct value){.computed = sqlite3_column_value(statement_of(cursor), (int)column)};
}

static bool prepare(sqlite3 *db, const char *sql, sqlite3_stmt **statement, struct error *error)
{
    const char *rest;
    sqlite3_stmt *second = NULL;
    if (sqlite3_prepare_v2(db, sql, -1, statement, &rest) != SQLITE_OK)
        return db_fail(db, error);
    bool alone = sqlite3_prepare_v2(db, rest, -1, &second, NULL) == SQLITE_OK && !second;
    sqlite3_finalize(second);
    if (!*statement || !alone)
        return FAIL(error, "give exactly one SQL statement");
    return (sqlite3_stmt_readonly(*statement) && sqlite3_column_count(*statement)) ||
           FAIL(error, "the statement must return rows and change nothing; for a database of your own, use "
                       "'spescope export -o FILE.sqlite'");
}

static bool resolve_names(struct sql_query *query, struct session *session, struct error *error)
{
    struct name_notes notes = {0};
    bool ok = true;
    VEC_EACH (term, query->filter.terms)
        ok = ok && term_resolve_names(session, term, &notes, NULL, error);
    VEC_EACH (note, notes.left_out)
        add_note(query, *note);
    VEC_EACH (note, notes.unknown)
        add_note(query, *note);
    name_notes_free(&notes);
    return ok;
}

bool sql_query_open(struct sql_query *query, struct session *session, const char *sql,
                    const struct filter *filter, struct error *error)
{
    sqlite3 *db = store_connection(session->store);
    filter_append(&query->filter, filter);
    query->samples = (struct vtab_source){session, .filter = &query->filter};
    if (vtab_register(db, &query->samples) != SQLITE_OK)
        return db_fail(db, error);
    if (!db_run(db, "PRAGMA query_only = ON; PRAGMA cache_size = -16000", error))
        return false;
    char *rewritten = addresses_rewrite(sql);
    query->is_wrong =
        !prepare(db, sql, &query->as_typed, error) || !prepare(db, rewritten, &query->plain, error);
    query->pushed_down = query->is_wrong ? NULL : pushdown_prepare(db, &query->samples, rewritten);
    query->statement = query->pushed_down ? query->pushed_down : query->plain;
    free(rewritten);
    query->cursor = (struct row_cursor){.name = QUERY_ROWS_NAME,
                                        .columns = (size_t)sqlite3_column_count(query->statement),
                                        .source = query,
                                        .read = read_rows,
                                        .column = describe_column,
                                        .write = write_field,
                                        .show = show_field,
                                        .value = field_value};
    return !query->is_wrong && resolve_names(query, session, error);
}

void sql_query_close(struct sql_query *query)
{
    sqlite3_finalize(query->pushed_down);
    sqlite3_finalize(query->plain);
    sqlite3_finalize(query->as_typed);
    filter_free(&query->filter);
    buffer_free(&query->note);
}
