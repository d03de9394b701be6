#include "store/file/db.h"

#include "decode/base/text.h"
#include "decode/os/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool db_fail(sqlite3 *db, struct error *error)
{
    int code = sqlite3_errcode(db);
    errno = code == SQLITE_FULL ? ENOSPC : sqlite3_system_errno(db);
    if (code == SQLITE_IOERR && !errno)
        sqlite3_file_control(db, "main", SQLITE_FCNTL_LAST_ERRNO, &errno);
    if (errno && (code == SQLITE_FULL || code == SQLITE_IOERR || code == SQLITE_CANTOPEN))
        return FAIL_ERRNO(error, "%s", sqlite3_errstr(code));
    return FAIL(error, "%s", sqlite3_errmsg(db));
}

/* Whether it has only bare words, commas and parentheses, and neither of the words that give a column a
 * value. */
static bool is_plain_table(const char *sql)
{
    if (!text_starts_with(sql, "CREATE TABLE "))
        return false;
    while (*(sql += strspn(sql, " ,()"))) {
        size_t length = strspn(sql, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
        if (!length || (*sql >= '0' && *sql <= '9') || (length == 2 && sqlite3_strnicmp(sql, "AS", 2) == 0) ||
            (length == 7 && sqlite3_strnicmp(sql, "DEFAULT", 7) == 0))
            return false;
        sql += length;
    }
    return true;
}

#define BLOCKS_BY(column)                                                                                    \
    "CREATE INDEX blocks_by_" column " ON block_index(" column ") WHERE " column " IS NOT NULL"

static bool is_block_index(const char *sql)
{
    return !strcmp(sql, BLOCKS_BY("cpu")) || !strcmp(sql, BLOCKS_BY("pid")) ||
           !strcmp(sql, BLOCKS_BY("tid")) || !strcmp(sql, BLOCKS_BY("trace_id"));
}

/* True of the schemas that we write, and far quicker than the pragmas of check_schema. */
static bool is_plain_schema(sqlite3 *db)
{
    struct error ignored;
    sqlite3_stmt *select = db_prepare(db, "SELECT type, sql, rootpage FROM sqlite_schema", &ignored);
    bool plain = select != NULL;
    while (plain && sqlite3_step(select) == SQLITE_ROW) {
        const char *type = (const char *)sqlite3_column_text(select, 0),
                   *sql = (const char *)sqlite3_column_text(select, 1);
        plain = sql && sqlite3_column_int64(select, 2) > 0 &&
                (text_same(type, "table") ? is_plain_table(sql)
                                          : text_same(type, "index") && is_block_index(sql));
    }
    return select && db_finish(select, &ignored) && plain;
}

/* With these, a few bytes of schema could make each row as large or as slow as their author liked. SQLite
 * goes by an entry's SQL, and compares its type loosely, so whatever is not plainly something else is a
 * table. */
static bool check_schema(sqlite3 *db, struct error *error)
{
    if (is_plain_schema(db))
        return true;
    sqlite3_stmt *select = db_prepare(
        db,
        "SELECT 1 FROM sqlite_schema s WHERE CASE WHEN type IN ('view', 'trigger') THEN 0"
        " WHEN type = 'index' THEN EXISTS (SELECT 1 FROM pragma_index_xinfo(s.name) WHERE cid = -2)"
        " WHEN type IS NOT 'table' OR rootpage < 1 THEN 1"
        " ELSE EXISTS (SELECT 1 FROM pragma_table_xinfo(s.name) WHERE hidden OR dflt_value NOTNULL)"
        " OR EXISTS (SELECT 1 FROM pragma_index_list(s.name) WHERE partial AND s.name != 'block_index') END",
        error);
    bool computes = select && sqlite3_step(select) == SQLITE_ROW;
    return select && db_finish(select, error) &&
           (!computes ||
            FAIL(error,
                 "it has a virtual table, or a column with a computed or default value, or an index of "
                 "expressions"));
}

static bool has_bytes(int fd, off_t offset, const void *bytes, size_t size)
{
    uint8_t found[8];
    return offset >= 0 && file_read_at(fd, found, size, (uint64_t)offset) && memcmp(found, bytes, size) == 0;
}

/* A journal that ends with its magic number names a super-journal, at any path. Having played the journal
 * back, SQLite would read that file and delete it. We never write such a journal. */
static bool check_journal(const char *path, struct error *error)
{
    static const uint8_t magic[] = {0xD9, 0xD5, 0x05, 0xF9, 0x20, 0xA1, 0x63, 0xD7};
    int fd = file_open_regular(path);
    if (fd < 0)
        return errno != EINVAL || FAIL(error, "%s is not a regular file; remove it", path);
    bool names_another = has_bytes(fd, lseek(fd, 0, SEEK_END) - (off_t)sizeof magic, magic, sizeof magic);
    close(fd);
    return !names_another || FAIL(error, "%s is not a journal that spescope wrote; remove it", path);
}

/* With a write-ahead log, even reading creates files. The header is read through SQLite's own descriptor,
 * since closing another would drop the locks of this process. */
static bool check_files(sqlite3 *db, struct error *error)
{
    const char *path = sqlite3_db_filename(db, "main");
    sqlite3_file *file = NULL;
    uint8_t version = 0;
    if (sqlite3_file_control(db, "main", SQLITE_FCNTL_FILE_POINTER, &file) == SQLITE_OK && file->pMethods)
        file->pMethods->xRead(file, &version, 1, DB_HEADER_READ_VERSION);
    char *journal = alloc_format("%s-journal", path), *log = alloc_format("%s-wal", path);
    bool ok =
        check_journal(journal, error) &&
        ((version != 2 && access(log, F_OK) != 0) ||
         FAIL(error, "it has a write-ahead log; 'PRAGMA journal_mode = DELETE' in sqlite3 undoes that"));
    free(journal);
    free(log);
    return ok;
}

/* The modules that are left are those that users' SQL may want, and that keep nothing in the database. */
static void distrust(sqlite3 *db)
{
    static const char *kept[] = {"json_each", "json_tree", "dbstat", NULL};
    sqlite3_drop_modules(db, kept);
    sqlite3_db_config(db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_FKEY, 0, NULL);
}

static sqlite3 *open_as(int mode, const char *path, const char *vfs, struct error *error)
{
    /* The prefix keeps a name like "file:x" or ":memory:" a file's name. */
    char *plain = alloc_format("%s%s", path[0] == '/' ? "" : "./", path);
    sqlite3 *db = NULL;
    int result = sqlite3_open_v2(plain, &db, mode | SQLITE_OPEN_NOMUTEX, vfs);
    free(plain);
    if (result != SQLITE_OK) {
        db_fail(db, error);
        sqlite3_close(db);
        return NULL;
    }
    sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, vfs == NULL, NULL); /* only the writer names a VFS */
    distrust(db);
    sqlite3_busy_timeout(db, 5000);
    if (vfs || (check_files(db, error) && check_schema(db, error) &&
                db_run(db, "PRAGMA ignore_check_constraints = ON", error)))
        return db;
    sqlite3_close(db);
    return NULL;
}

sqlite3 *db_open(const char *path, const char *vfs, struct error *error)
{
    return open_as(SQLITE_OPEN_READWRITE, path, vfs, error);
}

sqlite3 *db_open_to_read(const char *path, struct error *error)
{
    return open_as(SQLITE_OPEN_READONLY, path, NULL, error);
}

bool db_run(sqlite3 *db, const char *sql, struct error *error)
{
    return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK || db_fail(db, error);
}

sqlite3_stmt *db_prepare(sqlite3 *db, const char *sql, struct error *error)
{
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(db, sql, -1, &statement, NULL) != SQLITE_OK)
        db_fail(db, error);
    return statement;
}

bool db_insert(sqlite3_stmt *statement, struct error *error)
{
    bool ok = sqlite3_step(statement) == SQLITE_DONE || db_fail(sqlite3_db_handle(statement), error);
    sqlite3_reset(statement);
    return ok;
}

bool db_finish(sqlite3_stmt *statement, struct error *error)
{
    sqlite3 *db = sqlite3_db_handle(statement);
    return sqlite3_finalize(statement) == SQLITE_OK || db_fail(db, error);
}

static uint64_t pragma_value(sqlite3 *db, const char *sql)
{
    sqlite3_stmt *select = db_prepare(db, sql, &(struct error){""});
    int64_t value = select && sqlite3_step(select) == SQLITE_ROW ? sqlite3_column_int64(select, 0) : 0;
    sqlite3_finalize(select);
    return (uint64_t)value;
}

uint64_t db_size(sqlite3 *db)
{
    return pragma_value(db, "PRAGMA main.page_count") * pragma_value(db, "PRAGMA main.page_size");
}

bool db_row_fits(sqlite3_stmt *statement, uint64_t *room)
{
    uint64_t size = 1;
    for (int i = 0, count = sqlite3_column_count(statement); i < count; i++) {
        int type = sqlite3_column_type(statement, i);
        size += type == SQLITE_TEXT || type == SQLITE_BLOB ? (uint64_t)sqlite3_column_bytes(statement, i) : 0;
    }
    bool fits = size <= *room;
    *room -= MIN(size, *room);
    return fits;
}

char *db_text(sqlite3_stmt *statement, int column)
{
    const char *text = (const char *)sqlite3_column_text(statement, column);
    return text ? alloc_string(text) : NULL;
}

void db_bind_name(sqlite3_stmt *statement, int parameter, const char *name)
{
    if (name && !text_is_utf8(name))
        sqlite3_bind_blob64(statement, parameter, name, strlen(name), SQLITE_STATIC);
    else
        sqlite3_bind_text(statement, parameter, name, -1, SQLITE_STATIC);
}

void db_bind_optional(sqlite3_stmt *statement, int parameter, int64_t value)
{
    if (value == -1)
        sqlite3_bind_null(statement, parameter);
    else
        sqlite3_bind_int64(statement, parameter, value);
}
