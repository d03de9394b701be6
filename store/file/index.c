#include "store/file/index.h"

#include "decode/base/bytes.h"
#include "decode/base/hash.h"

enum {
    FEWEST_BLOCKS_FOR_RANGES = 8,
    FEWEST_BLOCKS_FOR_LIST = 1024,
    LIST_ROW = -1, /* of block_summaries; the others are fields */
};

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
    entry->block = block;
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

static void note_range(struct posting *posting, const struct block *block, enum field field, uint64_t id)
{
    const struct block_column *column = &block->columns[field];
    buffer_varint(&posting->gaps, (id + 1 - posting->last) << 1 | block_is_dense(block, field));
    buffer_varint(&posting->gaps, column->least);
    buffer_varint(&posting->gaps, column->greatest - column->least);
    posting->last = id + 1;
}

void index_note(struct index_builder *index, const struct index_entry *entry, uint64_t id)
{
    note_rows(&index->origins, &entry->origins, id);
    note_rows(&index->tasks, &entry->tasks, id);
    for (enum field field = 0; field < FIELD_COUNT; field++)
        if (field != FIELD_TIME && entry->block->fields >> field & 1)
            note_range(&index->ranges[field], entry->block, field, id);
    index->blocks = id + 1;
}

static bool list_from_table(sqlite3 *db, bool (*take)(void *context, const uint64_t *words), void *context,
                            struct error *error)
{
    sqlite3_stmt *select = db_prepare(
        db, "SELECT id, position, samples, fields, start_ns, end_ns, untimed FROM blocks ORDER BY id", error);
    bool sound = true;
    while (select && sound && sqlite3_step(select) == SQLITE_ROW) {
        uint64_t words[LISTED_WORDS];
        bool timed = sqlite3_column_type(select, LISTED_START_NS) != SQLITE_NULL;
        for (int i = 0; i < LISTED_WORDS; i++)
            words[i] = (uint64_t)sqlite3_column_int64(select, i);
        words[LISTED_START_NS] = timed ? words[LISTED_START_NS] : UINT64_MAX;
        words[LISTED_END_NS] = timed ? words[LISTED_END_NS] : 0;
        sound = take(context, words);
    }
    return select && db_finish(select, error) && (sound || FAIL(error, "its list of blocks is damaged"));
}

static bool copy_listed(void *list, const uint64_t *words)
{
    for (size_t i = LISTED_POSITION; i < LISTED_WORDS; i++)
        buffer_varint(list, i == LISTED_END_NS ? words[i] - words[LISTED_START_NS] : words[i]);
    return true;
}

static uint64_t checksum_of(int row, const void *bytes, size_t size)
{
    return hash_mix(hash_bytes(bytes, size), (uint64_t)row);
}

static bool insert_summary(sqlite3_stmt *insert, int row, const struct buffer *bytes, struct error *error)
{
    if (!bytes->count)
        return true;
    sqlite3_bind_int(insert, 1, row);
    sqlite3_bind_int64(insert, 2, (int64_t)checksum_of(row, bytes->at, bytes->count));
    sqlite3_bind_blob64(insert, 3, bytes->at, bytes->count, SQLITE_STATIC);
    return db_insert(insert, error);
}

static bool save_summaries(const struct index_builder *index, sqlite3 *db, struct error *error)
{
    if (index->blocks < FEWEST_BLOCKS_FOR_RANGES)
        return true;
    if (!db_run(db, "CREATE TABLE block_summaries(field INTEGER PRIMARY KEY, checksum INTEGER, data BLOB)",
                error))
        return false;
    sqlite3_stmt *insert = db_prepare(db, "INSERT INTO block_summaries VALUES(?, ?, ?)", error);
    struct buffer list = {0};
    bool ok = insert &&
              (index->blocks < FEWEST_BLOCKS_FOR_LIST || list_from_table(db, copy_listed, &list, error)) &&
              insert_summary(insert, LIST_ROW, &list, error);
    for (int field = 0; ok && field < FIELD_COUNT; field++)
        ok = insert_summary(insert, field, &index->ranges[field].gaps, error);
    sqlite3_finalize(insert);
    buffer_free(&list);
    return ok;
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
    return ok && save_summaries(index, db, error) &&
           db_run(db,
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
    for (size_t field = 0; field < FIELD_COUNT; field++)
        buffer_free(&index->ranges[field].gaps);
    *index = (struct index_builder){0};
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

/* Empty if the row is missing or damaged: the blocks themselves say the same. Finalize *select after reading.
 */
static struct cursor read_summary(sqlite3 *db, int row, sqlite3_stmt **select)
{
    *select = db_prepare(db,
                         "SELECT checksum, data FROM block_summaries WHERE field = ? AND typeof(data) = "
                         "'blob' AND length(data) <= ?",
                         &(struct error){""});
    if (!*select || sqlite3_bind_int(*select, 1, row) != SQLITE_OK ||
        sqlite3_bind_int64(*select, 2, (int64_t)db_size(db)) != SQLITE_OK ||
        sqlite3_step(*select) != SQLITE_ROW)
        return (struct cursor){0};
    struct cursor bytes = {.at = sqlite3_column_blob(*select, 1)};
    bytes.left = (size_t)sqlite3_column_bytes(*select, 1);
    bool sound =
        bytes.left && checksum_of(row, bytes.at, bytes.left) == (uint64_t)sqlite3_column_int64(*select, 0);
    return sound ? bytes : (struct cursor){0};
}

bool index_read_ranges(sqlite3 *db, enum field field, struct block_range *ranges, size_t blocks,
                       struct error *error)
{
    sqlite3_stmt *select;
    struct cursor bytes = read_summary(db, (int)field, &select);
    bool sound = true;
    for (uint64_t next = 0; sound && bytes.left;) {
        uint64_t gap = cursor_varint(&bytes), least = cursor_varint(&bytes), width = cursor_varint(&bytes);
        next += gap >> 1;
        sound = next - 1 < blocks && width <= ~least && !bytes.overrun;
        if (sound)
            ranges[next - 1] = (struct block_range){least, least + width, gap & 1};
    }
    sqlite3_finalize(select);
    return sound || FAIL(error, "its ranges of values are damaged");
}

bool index_list_blocks(sqlite3 *db, bool (*take)(void *context, const uint64_t *words), void *context,
                       struct error *error)
{
    sqlite3_stmt *select;
    struct cursor bytes = read_summary(db, LIST_ROW, &select);
    bool has_copy = bytes.left, sound = true;
    for (uint64_t words[LISTED_WORDS] = {0}; sound && bytes.left; words[LISTED_ID]++) {
        for (size_t i = LISTED_POSITION; i < LISTED_WORDS; i++)
            words[i] = cursor_varint(&bytes);
        words[LISTED_END_NS] += words[LISTED_START_NS];
        sound = !bytes.overrun && take(context, words);
    }
    sqlite3_finalize(select);
    return has_copy ? sound || FAIL(error, "its list of blocks is damaged")
                    : list_from_table(db, take, context, error);
}
