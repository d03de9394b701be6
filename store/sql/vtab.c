#include "store/sql/vtab.h"

#include "decode/base/text.h"
#include "store/export/sql_values.h"
#include "store/query/off_cpu.h"
#include "store/scan/scan.h"
#include "store/views/views.h"

#include <inttypes.h>

struct registration {
    struct vtab_source *source;
    struct filter filter; /* beside the source's */
};

struct samples {
    sqlite3_vtab base;
    struct session *session;
    struct vtab_source *source; /* NULL if the session is its own to close */
    const struct filter *filter;
    bool has_branch_entries;
    size_t count;
    enum column columns[COLUMN_COUNT];
};

struct samples_cursor {
    sqlite3_vtab_cursor base;
    struct filter filter;
    struct scan_plan plan;
    struct block_cursor *blocks;
    struct scan *scan; /* NULL at the end */
    size_t row;
    uint32_t fields;
    struct heading headings[COLUMN_COUNT];
    struct vector cells[COLUMN_COUNT]; /* of this block, once asked for */
    struct vector_room *rooms[COLUMN_COUNT];
    struct buffer text;
};

static const enum column indexed[] = {COLUMN_TID, COLUMN_PID, COLUMN_CPU, COLUMN_TRACE_ID, COLUMN_TIME};

bool vtab_has_column(enum column column)
{
    return column != COLUMN_TIME_BUCKET && !column_at(column)->only_filters;
}

bool vtab_is_indexed(enum column column)
{
    for (size_t i = 0; i < LENGTH(indexed); i++)
        if (column == indexed[i])
            return true;
    return false;
}

static void declare(struct samples *table, enum column column, bool hidden, struct buffer *sql)
{
    for (size_t i = 0; i < table->count; i++)
        if (table->columns[i] == column)
            return;
    buffer_format(sql, "%s\"%s\" %s%s", table->count ? ", " : "CREATE TABLE x(",
                  column_at(column)->heading.name, value_type(&column_at(column)->heading),
                  hidden ? " HIDDEN" : "");
    table->columns[table->count++] = column;
}

/* SELECT * gives the samples view's columns; every other can be named. */
static int declare_columns(sqlite3 *db, struct samples *table)
{
    struct buffer sql = {0};
    const char *list = samples_view.columns;
    for (char *name; (name = text_list_next(&list)); free(name))
        declare(table, column_find(name), false, &sql);
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        if (vtab_has_column(column))
            declare(table, column, true, &sql);
    buffer_char(&sql, ')');
    int result = sqlite3_declare_vtab(db, buffer_string(&sql));
    buffer_free(&sql);
    return result;
}

static int disconnect(sqlite3_vtab *base)
{
    const struct samples *table = (struct samples *)base;
    if (!table->source)
        session_close(table->session);
    free(base);
    return SQLITE_OK;
}

static int connect_table(sqlite3 *db, void *context, int count, const char *const *words, sqlite3_vtab **out,
                         char **message)
{
    (void)count, (void)words;
    const struct registration *registration = context;
    struct vtab_source *source = registration->source;
    struct error error;
    struct session *session = source ? source->session : session_open(store_adopt(db, &error));
    if (!session) {
        *message = sqlite3_mprintf("%s", error.text);
        return SQLITE_ERROR;
    }
    struct samples *table = alloc_zeroed(1, sizeof *table);
    *table = (struct samples){.session = session, .source = source, .filter = &registration->filter};
    VEC_EACH (block, session->store->blocks)
        table->has_branch_entries |= block->fields >> FIELD_BRANCH_INDEX & 1;
    if (source) {
        source->is_used = true;
        source->has_branch_entries = table->has_branch_entries;
    }
    int result = declare_columns(db, table);
    if (result == SQLITE_OK)
        *out = &table->base;
    else
        disconnect(&table->base);
    return result;
}

static bool comparison_of(unsigned char op, enum comparison *comparison)
{
    switch (op) {
    case SQLITE_INDEX_CONSTRAINT_EQ: *comparison = IS; return true;
    case SQLITE_INDEX_CONSTRAINT_GT: *comparison = ABOVE; return true;
    case SQLITE_INDEX_CONSTRAINT_GE: *comparison = AT_LEAST; return true;
    case SQLITE_INDEX_CONSTRAINT_LT: *comparison = BELOW; return true;
    case SQLITE_INDEX_CONSTRAINT_LE: *comparison = AT_MOST; return true;
    default: return false;
    }
}

/* Whether a constraint becomes a term of the scan's filter. As in any filter, op=branch brings in the entries
 * of branch stacks. */
static bool is_taken(const struct samples *table, enum column column, enum comparison comparison)
{
    return vtab_is_indexed(column) || (column == COLUMN_OP && comparison == IS && table->has_branch_entries);
}

void vtab_describe_filter(const struct filter *filter, struct buffer *out)
{
    for (size_t i = 0; i < filter->terms.count; i++)
        buffer_format(out, "%s%s", i ? "," : " filtered on ",
                      column_at(filter->terms.at[i].column)->heading.name);
}

/* The plan is the columns that are used, in hex, then a column and a comparison for each argument, and then
 * words for people. */
static int choose_index(sqlite3_vtab *base, sqlite3_index_info *info)
{
    const struct samples *table = (struct samples *)base;
    struct buffer plan = {0};
    double rows = (double)table->session->store->samples;
    buffer_format(&plan, "%" PRIx64, (uint64_t)info->colUsed);
    for (int i = 0; i < info->nConstraint; i++) {
        const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
        enum comparison comparison;
        if (!constraint->usable || constraint->iColumn < 0 || !comparison_of(constraint->op, &comparison) ||
            !is_taken(table, table->columns[constraint->iColumn], comparison))
            continue;
        buffer_format(&plan, " %u %u", table->columns[constraint->iColumn], comparison);
        info->aConstraintUsage[i].argvIndex = ++info->idxNum;
        rows /= comparison == IS ? 20 : 3;
    }
    vtab_describe_filter(table->filter, &plan);
    info->estimatedRows = (sqlite3_int64)rows + 1;
    info->estimatedCost = rows + BLOCK_ROWS;
    info->idxStr = sqlite3_mprintf("%s", buffer_string(&plan));
    info->needToFreeIdxStr = 1;
    buffer_free(&plan);
    return info->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **out)
{
    (void)base;
    struct samples_cursor *cursor = alloc_zeroed(1, sizeof *cursor);
    *out = &cursor->base;
    return SQLITE_OK;
}

static void stop(struct samples_cursor *cursor)
{
    scan_end(cursor->blocks);
    filter_free(&cursor->filter);
    cursor->blocks = NULL;
    cursor->scan = NULL;
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
    struct samples_cursor *cursor = (struct samples_cursor *)base;
    stop(cursor);
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        free(cursor->rooms[i]);
    buffer_free(&cursor->text);
    free(cursor);
    return SQLITE_OK;
}

static int fail(struct samples_cursor *cursor, const struct error *error)
{
    sqlite3_free(cursor->base.pVtab->zErrMsg);
    cursor->base.pVtab->zErrMsg = sqlite3_mprintf("%s", error->text);
    cursor->scan = NULL;
    return SQLITE_ERROR;
}

static int next_row(sqlite3_vtab_cursor *base)
{
    struct samples_cursor *cursor = (struct samples_cursor *)base;
    struct error error;
    if (cursor->scan && ++cursor->row < cursor->scan->count)
        return SQLITE_OK;
    cursor->row = 0;
    memset(cursor->cells, 0, sizeof cursor->cells);
    return scan_next(cursor->blocks, cursor->fields, &cursor->scan, &error) ? SQLITE_OK
                                                                            : fail(cursor, &error);
}

/* SQLite tests every constraint again, so one whose value is no plain number is simply left to it.
 * To SQLite, a cell with the top bit set is negative, and so below any number that is taken here. */
static void add_terms(struct filter *filter, char *terms, int count, sqlite3_value **values)
{
    for (; count--; values++) {
        enum column column = (enum column)strtoul(terms, &terms, 10);
        enum comparison comparison = (enum comparison)strtoul(terms, &terms, 10);
        int type = sqlite3_value_type(*values);
        if (column == COLUMN_OP) {
            if (type == SQLITE_TEXT &&
                text_same((const char *)sqlite3_value_text(*values), op_names[OP_BRANCH]))
                filter_add_name(filter, column, op_names[OP_BRANCH], false);
        } else if (type == SQLITE_INTEGER && sqlite3_value_int64(*values) >= 0) {
            uint64_t number = (uint64_t)sqlite3_value_int64(*values);
            filter_add_range(filter, column, comparison, number, number, false);
            if (comparison == BELOW || comparison == AT_MOST)
                VEC_PUSH(VEC_LAST(filter->terms).ranges, (struct range){UINT64_MAX, BIT(63), UINT64_MAX});
        }
    }
}

void vtab_note_scan(struct vtab_source *source, const struct filter *filter)
{
    bool reads_entries = scan_branch_fields(source->session, filter);
    source->read_branch_entries |= reads_entries;
    source->left_out_branch_entries |= source->has_branch_entries && !reads_entries;
}

uint64_t vtab_block_order(void *context, const struct block_info *block)
{
    (void)context;
    return block->position;
}

static int begin_reading(sqlite3_vtab_cursor *base, int number, const char *plan, int count,
                         sqlite3_value **values)
{
    (void)number;
    struct samples_cursor *cursor = (struct samples_cursor *)base;
    const struct samples *table = (struct samples *)base->pVtab;
    struct error error;
    char *terms;
    uint64_t used = strtoull(plan, &terms, 16);
    stop(cursor);
    /* SQLite has one bit for all the columns from the 64th on, so each is prepared only when it is read. */
    for (size_t i = 0; i < table->count; i++)
        if (used >> MIN(i, 63) & 1)
            cursor->fields |= column_fields(table->columns[i]);
    if (table->source)
        filter_append(&cursor->filter, table->source->filter);
    filter_append(&cursor->filter, table->filter);
    add_terms(&cursor->filter, terms, count, values);
    if (table->source)
        vtab_note_scan(table->source, &cursor->filter);
    off_cpu_settle(table->session, &cursor->filter, true);
    cursor->plan =
        (struct scan_plan){.filter = &cursor->filter, .rank = vtab_block_order, .whole_intervals = true};
    cursor->blocks = scan_begin(table->session, &cursor->plan, NULL, &error);
    return cursor->blocks ? next_row(base) : fail(cursor, &error);
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
    return !((struct samples_cursor *)base)->scan;
}

void vtab_give_cell(sqlite3_context *context, const struct heading *heading, uint64_t cell,
                    struct buffer *scratch)
{
    struct value value = value_of(heading, cell, scratch);
    if (value.text)
        sqlite3_result_text(context, value.text, -1, value.lasts ? SQLITE_STATIC : SQLITE_TRANSIENT);
    else
        sqlite3_result_int64(context, value.integer);
}

static int read_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int index)
{
    struct samples_cursor *cursor = (struct samples_cursor *)base;
    struct vector *cells = &cursor->cells[index];
    const struct samples *table = (struct samples *)base->pVtab;
    struct error error;
    if (!cells->values) {
        if (!cursor->rooms[index]) {
            if (!column_prepare(table->session, table->columns[index], NULL, &error))
                return fail(cursor, &error);
            cursor->headings[index] = column_heading(table->session, table->columns[index]);
            cursor->rooms[index] = alloc_resize(NULL, 1, sizeof(struct vector_room));
        }
        *cells = scan_column(cursor->scan, table->columns[index], cursor->rooms[index]);
        if (!scan_check(cursor->scan, &error))
            return fail(cursor, &error);
    }
    if (cells->present[cursor->row])
        vtab_give_cell(context, &cursor->headings[index], cells->values[cursor->row], &cursor->text);
    return SQLITE_OK;
}

static int read_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    const struct samples_cursor *cursor = (struct samples_cursor *)base;
    uint64_t position = cursor->scan->session->store->blocks.at[cursor->scan->id].position;
    uint64_t place = position * BLOCK_ROWS + scan_row(cursor->scan, cursor->row);
    *rowid = (sqlite3_int64)place;
    return SQLITE_OK;
}

static void unregister(void *registration)
{
    filter_free(&((struct registration *)registration)->filter);
    free(registration);
}

int vtab_register_filtered(sqlite3 *db, const char *name, struct vtab_source *source, struct filter filter)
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
    struct registration registration = {source, filter};
    return sqlite3_create_module_v2(db, name, &module, alloc_copy(&registration, 1, sizeof registration),
                                    unregister);
}

int vtab_register(sqlite3 *db, struct vtab_source *source)
{
    return vtab_register_filtered(db, "samples", source, (struct filter){0});
}
