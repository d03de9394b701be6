#include "store/export/export_path.h"

#include "decode/base/bytes.h"
#include "decode/base/text.h"
#include "decode/os/file.h"
#include "store/export/export_format.h"
#include "store/file/db.h"
#include "store/views/views.h"

#include <ctype.h>
#include <errno.h>
#include <unistd.h>

enum {
    HEADER_WRITE_VERSION = 18, /* in an SQLite database */
    ROLLBACK_JOURNAL = 1,
};

/* A file's first bytes, and zeros after its end. */
struct head {
    char bytes[4096];
    size_t size;
};

/* What is absent, or is a pipe or a device, reads as empty. */
static bool read_head(const char *path, struct head *head)
{
    *head = (struct head){0};
    int fd = file_open_regular(path);
    if (fd < 0)
        return errno != EACCES;
    ssize_t got = read(fd, head->bytes, sizeof head->bytes);
    close(fd);
    head->size = (size_t)MAX(got, 0);
    return got >= 0;
}

/* In a capture that is a folder, the files data.N have no header to tell them by. */
static bool is_part_of_recording(const char *path)
{
    const char *name = text_basename(path);
    char *data = alloc_format("%.*sdata", (int)(name - path), path);
    struct head head;
    bool is_part = text_starts_with(name, "data.") && isdigit((uint8_t)name[5]) && read_head(data, &head) &&
                   text_starts_with(head.bytes, "PERFILE2");
    free(data);
    return is_part;
}

static bool is_table_of(const char *table, const char *rows_name)
{
    while (*rows_name && *table == (*rows_name == '-' ? '_' : *rows_name))
        table++, rows_name++;
    return !*table && !*rows_name;
}

static bool is_export_name(const char *table)
{
    for (size_t i = 0; view_at(i); i++)
        if (is_table_of(table, view_at(i)->name))
            return true;
    return is_table_of(table, groups_view.name) || is_table_of(table, diff_view.name) ||
           is_table_of(table, QUERY_ROWS_NAME);
}

/* One table, named as an export's is, and a schema that is letter for letter what sqlite_file.c writes. */
static bool has_export_schema(const char *path)
{
    static const char sql[] =
        "SELECT min(tbl_name), min(tbl_name) = max(tbl_name) AND min(sql IS CASE type WHEN 'table'"
        " THEN printf('CREATE TABLE \"%w\"(%s)', name, (SELECT group_concat(printf('\"%w\" %s', c.name, "
        "c.type),"
        " ', ') FROM pragma_table_info(s.name) c))"
        " ELSE (SELECT printf('CREATE INDEX \"%w_by_%w\" ON \"%w\"(%s)', s.tbl_name, lower(c.name), "
        "s.tbl_name,"
        " lower(c.name)) FROM pragma_index_info(s.name) c) END AND sql NOTNULL) FROM sqlite_schema s";
    struct error ignored;
    sqlite3 *db = db_open_to_read(path, &ignored);
    sqlite3_stmt *select = db ? db_prepare(db, sql, &ignored) : NULL;
    bool matches = select && sqlite3_step(select) == SQLITE_ROW && sqlite3_column_int(select, 1) &&
                   is_export_name((const char *)sqlite3_column_text(select, 0));
    sqlite3_finalize(select);
    sqlite3_close(db);
    return matches;
}

/* An export is written in one transaction. SQLite counts transactions in the file's header, except with a
 * write-ahead log. */
static bool is_unchanged_export(const struct head *head, const char *path)
{
    return head->bytes[HEADER_WRITE_VERSION] == ROLLBACK_JOURNAL &&
           __builtin_bswap32(bytes_u32(head->bytes + DB_HEADER_CHANGE_COUNTER)) == 1 &&
           has_export_schema(path);
}

static bool is_text(const struct head *head)
{
    for (size_t i = 0; i < head->size; i++)
        if ((uint8_t)head->bytes[i] < ' ' && !isspace(head->bytes[i]) && head->bytes[i] != '\033')
            return false;
    return true;
}

static bool is_binary_export(const struct head *head)
{
    const struct export_format *format;
    for (size_t i = 0; (format = export_format_at(i)); i++)
        if (format->magic && memcmp(head->bytes, format->magic, format->magic_size) == 0)
            return true;
    return false;
}

/* NULL if the file may be replaced. */
static const char *describe_protected(const char *capture, const char *path)
{
    struct head head;
    if (!read_head(path, &head))
        return "cannot be read";
    if (file_same(path, capture) || text_starts_with(head.bytes, "PERFILE2") || is_part_of_recording(path))
        return "is a recording";
    if (store_identify(path) == STORE_OURS)
        return "is a store";
    if (text_starts_with(head.bytes, DB_MAGIC))
        return is_unchanged_export(&head, path) ? NULL : "is a database that may hold other data";
    if (text_starts_with(head.bytes, "\177ELF") || text_starts_with(head.bytes, "#!"))
        return "is a program";
    return is_text(&head) || is_binary_export(&head) ? NULL : "is a recording or another binary file";
}

bool export_check_path(const struct session *session, const char *capture, const char *path,
                       struct error *error)
{
    if (file_same(path, session->store->path))
        return FAIL(error, "%s is the store that is being read; choose another name", path);
    const char *what = describe_protected(capture, path);
    return !what ||
           FAIL(error, "%s %s, and is not overwritten; choose another name, or remove it", path, what);
}
