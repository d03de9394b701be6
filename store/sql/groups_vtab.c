#include "store/sql/groups_vtab.h"

#include "store/export/sql_values.h"
#include "store/query/off_cpu.h"

/* Its columns are the keys, the count of samples, and the partials of each input. */
struct groups {
    sqlite3_vtab base;
    const struct groups_table *table;
};

struct groups_cursor {
    sqlite3_vtab_cursor base;
    const struct groups_table *table;
    struct filter filter;
    struct partials *partials;
    struct partial_row row;
    sqlite3_int64 rowid;
    struct heading headings[GROUP_KEYS_LIMIT];
    struct buffer text;
};

void groups_vtab_name(enum column input, enum partial partial, struct buffer *out)
{
    static const char *const names[PARTIALS] = {"count", "sum", "min", "max"};
    buffer_format(out, OWN_PREFIX "%s_%s", names[partial], column_at(input)->heading.name);
}

/* Buckets of time stand in for times where those are only divided. */
static enum column key_column(const struct partial_plan *plan, size_t index)
{
    return plan->grouping.keys[index] == COLUMN_TIME_BUCKET ? COLUMN_TIME : plan->grouping.keys[index];
}

static int connect_table(sqlite3 *db, void *context, int count, const char *const *words, sqlite3_vtab **out,
                         char **message)
{
    (void)count, (void)words, (void)message;
    const struct groups_table *table = context;
    struct buffer sql = {0};
    buffer_text(&sql, "CREATE TABLE x(");
    for (size_t i = 0; i < table->plan.grouping.key_count; i++) {
        const struct heading *heading = &column_at(key_column(&table->plan, i))->heading;
        buffer_format(&sql, "\"%s\" %s, ", heading->name, value_type(heading));
    }
    buffer_text(&sql, SAMPLES_COLUMN);
    for (size_t i = 0; i < table->plan.input_count * PARTIALS; i++) {
        buffer_text(&sql, ", ");
        groups_vtab_name(table->plan.inputs[i / PARTIALS], i % PARTIALS, &sql);
    }
    buffer_char(&sql, ')');
    int result = sqlite3_declare_vtab(db, buffer_string(&sql));
    buffer_free(&sql);
    if (result == SQLITE_OK)
        *out = alloc_copy(&(struct groups){.table = table}, 1, sizeof(struct groups));
    return result;
}

static int disconnect(sqlite3_vtab *base)
{
    free(base);
    return SQLITE_OK;
}

/* The plan's text is only for EXPLAIN QUERY PLAN. The estimates are those of `samples`, so that the rest of
 * the statement keeps its plan. */
static int choose_index(sqlite3_vtab *base, sqlite3_index_info *info)
{
    const struct groups_table *table = ((struct groups *)base)->table;
    struct buffer text = {0};
    buffer_text(&text, "grouped");
    for (size_t i = 0; i < table->plan.grouping.key_count; i++)
        buffer_format(&text, "%s%s", i ? "," : " by ", column_at(table->plan.grouping.keys[i])->heading.name);
    vtab_describe_filter(&table->filter, &text);
    info->estimatedRows = (sqlite3_int64)table->source->session->store->samples + 1;
    info->estimatedCost = (double)table->source->session->store->samples + BLOCK_ROWS;
    info->idxStr = sqlite3_mprintf("%s", buffer_string(&text));
    info->needToFreeIdxStr = 1;
    buffer_free(&text);
    return info->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **out)
{
    struct groups_cursor *cursor = alloc_zeroed(1, sizeof *cursor);
    cursor->table = ((struct groups *)base)->table;
    *out = &cursor->base;
    return SQLITE_OK;
}

static void stop(struct groups_cursor *cursor)
{
    partials_end(cursor->partials);
    filter_free(&cursor->filter);
    cursor->partials = NULL;
    cursor->row = (struct partial_row){0};
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
    struct groups_cursor *cursor = (struct groups_cursor *)base;
    stop(cursor);
    buffer_free(&cursor->text);
    free(cursor);
    return SQLITE_OK;
}

/* Failures here have no message: the statement is run again on the samples, which meets any real fault. */
static int next_row(sqlite3_vtab_cursor *base)
{
    struct groups_cursor *cursor = (struct groups_cursor *)base;
    struct error error;
    cursor->rowid++;
    bool ok = partials_next(cursor->partials, &cursor->row, &error);
    if (!cursor->row.key)
        stop(cursor);
    return ok ? SQLITE_OK : SQLITE_ERROR;
}

static int begin_reading(sqlite3_vtab_cursor *base, int number, const char *plan, int count,
                         sqlite3_value **values)
{
    (void)number, (void)plan, (void)count, (void)values;
    struct groups_cursor *cursor = (struct groups_cursor *)base;
    const struct groups_table *table = cursor->table;
    struct vtab_source *source = table->source;
    struct error error;
    stop(cursor);
    filter_append(&cursor->filter, source->filter);
    filter_append(&cursor->filter, &table->filter);
    vtab_note_scan(source, &cursor->filter);
    off_cpu_settle(source->session, &cursor->filter, true);
    cursor->partials =
        partials_begin(source->session, &table->plan, &cursor->filter, source->progress, &error);
    progress_begin(source->progress, QUERY_STAGE, 0);
    if (!cursor->partials)
        return SQLITE_ERROR;
    for (size_t i = 0; i < table->plan.grouping.key_count; i++)
        cursor->headings[i] = column_heading(source->session, key_column(&table->plan, i));
    return next_row(base);
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
    return !((struct groups_cursor *)base)->row.key;
}

static int read_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int number)
{
    struct groups_cursor *cursor = (struct groups_cursor *)base;
    struct partial_row row = cursor->row;
    size_t index = (size_t)number, keys = cursor->table->plan.grouping.key_count;
    if (index < keys) {
        if (row.key[0] >> index & 1)
            vtab_give_cell(context, &cursor->headings[index], row.key[1 + index], &cursor->text);
    } else if (index == keys) {
        sqlite3_result_int64(context, (sqlite3_int64)row.sums->samples);
    } else {
        const int64_t *input = row.sums->inputs[(index - keys - 1) / PARTIALS];
        enum partial partial = (index - keys - 1) % PARTIALS;
        if (input[PARTIAL_COUNT] && partial == PARTIAL_SUM && !partial_sum_is_exact(input))
            return SQLITE_ERROR;
        if (input[PARTIAL_COUNT])
            sqlite3_result_int64(context, input[partial]);
    }
    return SQLITE_OK;
}

static int read_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    *rowid = ((struct groups_cursor *)base)->rowid;
    return SQLITE_OK;
}

static void destroy_table(void *table)
{
    filter_free(&((struct groups_table *)table)->filter);
    free(table);
}

int groups_vtab_register(sqlite3 *db, const char *name, struct groups_table table)
{
    static const sqlite3_module module = {
        .xConnect = connect_table,
        .xBestIndex = choose_index,
        .xDisconnect = disconnect,
        .xOpen = open_cursor,
        .xClose = close_cursor,
        .xFilter = begin_reading,
        .xNext = next_row,
        .xEof = is_at_end,
        .xColumn = read_column,
        .xRowid = read_rowid,
    };
    return sqlite3_create_module_v2(db, name, &module, alloc_copy(&table, 1, sizeof table), destroy_table);
}
