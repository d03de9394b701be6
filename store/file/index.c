#include "store/file/index.h"

#include "decode/base/bytes.h"

static void list_rows(struct index_rows *list, const struct batch *batch, const struct block *block,
                      enum field field)
{
    const struct block_column *column = &block->columns[field];
    const uint64_t *rows = batch->values[field];
    uint32_t recent[1024];
    memset(recent, 0xFF, sizeof recent);
    size_t listed = 0;
    for (size_t i = 0, count = column->least == column->greatest ? 1 : batch->count; i < count; i++) {
        uint32_t row = (uint32_t)rows[i];
        if (recent[row % LENGTH(recent)] != row)
            list->at[listed++] = recent[row % LENGTH(recent)] = row;
    }
    list->count = listed;
}

void index_entry_make(struct index_entry *entry, const struct batch *batch, const struct block *block)
{
    list_rows(&entry->origins, batch, block, FIELD_ORIGIN);
    list_rows(&entry->tasks, batch, block, FIELD_TASK);
}

static void note_rows(struct postings *postings, const struct index_rows *rows, uint64_t id)
{
    for (size_t i = 0; i < rows->count; i++) {
        while (postings->by_row.count <= rows->at[i])
            VEC_PUSH(postings->by_row, (struct posting){0});
        struct posting *posting = &postings->by_row.at[rows->at[i]];
        if (posting->last <= id) {
            buffer_varint(&posting->gaps, id + 1 - posting->last);
            posting->last = id + 1;
        }
    }
}

void index_note(struct index_builder *index, const struct index_entry *entry, uint64_t id)
{
    note_rows(&index->origins, &entry->origins, id);
    note_rows(&index->tasks, &entry->tasks, id);
}

static bool insert_row(sqlite3_stmt *insert, const int64_t keys[4], const struct posting *posting,
                       struct error *error)
{
    for (int i = 0; i < 4; i++)
        db_bind_optional(insert, i + 1, keys[i]);
    sqlite3_bind_blob64(insert, 5, posting->gaps.at, posting->gaps.count, SQLITE_STATIC);
    return !posting->gaps.count || db_insert(insert, error);
}

bool index_save(const struct index_builder *index, sqlite3 *db, const struct catalog *catalog,
                struct error *error)
{
    if (!db_run(
            db,
            "CREATE TABLE block_index(cpu INTEGER, pid INTEGER, tid INTEGER, trace_id INTEGER, blocks BLOB)",
            error))
        return false;
    sqlite3_stmt *insert = db_prepare(db, "INSERT INTO block_index VALUES(?, ?, ?, ?, ?)", error);
    bool ok = insert != NULL;
    for (size_t i = 0; ok && i < index->origins.by_row.count; i++) {
        const struct origin *origin = &catalog->origins.at[i];
        ok = insert_row(insert, (int64_t[]){origin->cpu, ABSENT, ABSENT, origin->trace_id},
                        &index->origins.by_row.at[i], error);
    }
    for (size_t i = 0; ok && i < index->tasks.by_row.count; i++) {
        const struct task *task = &catalog->tasks.at[i];
        ok = insert_row(insert, (int64_t[]){ABSENT, task->pid, task->tid, ABSENT}, &index->tasks.by_row.at[i],
                        error);
    }
    sqlite3_finalize(insert);
    return ok && db_run(db,
                        "CREATE INDEX blocks_by_cpu ON block_index(cpu) WHERE cpu IS NOT NULL;"
                        "CREATE INDEX blocks_by_pid ON block_index(pid) WHERE pid IS NOT NULL;"
                        "CREATE INDEX blocks_by_tid ON block_index(tid) WHERE tid IS NOT NULL;"
                        "CREATE INDEX blocks_by_trace_id ON block_index(trace_id) WHERE trace_id IS NOT NULL",
                        error);
}

static void free_postings(struct postings *postings)
{
    VEC_EACH (posting, postings->by_row)
        buffer_free(&posting->gaps);
    VEC_FREE(postings->by_row);
}

void index_free(struct index_builder *index)
{
    free_postings(&index->origins);
    free_postings(&index->tasks);
}

bool index_covers(const char *column)
{
    return !strcmp(column, "cpu") || !strcmp(column, "pid") || !strcmp(column, "tid") ||
           !strcmp(column, "trace_id");
}

static bool mark_list(struct cursor gaps, uint8_t *marks, size_t blocks)
{
    for (uint64_t next = 0; gaps.left;) {
        next += cursor_varint(&gaps);
        if (next - 1 >= blocks)
            return false;
        marks[next - 1] = 1;
    }
    return true;
}

bool index_mark(sqlite3 *db, const char *column, uint64_t low, uint64_t high, uint8_t *marks, size_t blocks,
                struct error *error)
{
    char *sql = alloc_format("SELECT blocks FROM block_index WHERE %s BETWEEN ? AND ?", column);
    sqlite3_stmt *select = db_prepare(db, sql, error);
    free(sql);
    if (!select)
        return false;
    sqlite3_bind_int64(select, 1, (int64_t)MIN(low, INT64_MAX));
    sqlite3_bind_int64(select, 2, (int64_t)MIN(high, INT64_MAX));
    bool sound = true;
    while (sound && sqlite3_step(select) == SQLITE_ROW) {
        const uint8_t *list = sqlite3_column_blob(select, 0);
        sound = mark_list((struct cursor){.at = list, .left = (size_t)sqlite3_column_bytes(select, 0)}, marks,
                          blocks);
    }
    return db_finish(select, error) && (sound || FAIL(error, "its index names a block that is not there"));
}
