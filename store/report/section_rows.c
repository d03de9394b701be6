#include "store/report/section_rows.h"

#include "decode/base/short_name.h"
#include "decode/base/text.h"
#include "store/export/report_text.h"
#include "store/table/summary.h"

enum {
    FUNCTION_WIDTH = 64
};

static bool is_among(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(names[i], name) == 0)
            return true;
    return false;
}

static enum report_style style_of(const struct heading *heading)
{
    static const char *const worded[] = {"detail",  "why",     "change", "kind",
                                         "verdict", "outcome", "op",     "source"};
    switch (heading->type) {
    case CELL_TEXT: return is_among(heading->name, worded, LENGTH(worded)) ? REPORT_PROSE : REPORT_NAME;
    case CELL_FLAGS: return REPORT_NAME;
    case CELL_PERCENT: return REPORT_PERCENT;
    case CELL_CHANGE: return REPORT_CHANGE;
    case CELL_MIX: return REPORT_MIX;
    default: return REPORT_NUMBER;
    }
}

static void choose(struct section_rows *rows, size_t column)
{
    const struct table *table = rows->cursor->table;
    VEC_EACH (chosen, rows->order)
        if (*chosen == column)
            return;
    if (column < table->chosen && !table->columns[column].lacking)
        VEC_PUSH(rows->order, column);
}

static void choose_columns(struct section_rows *rows, const char *names)
{
    const struct table *table = rows->cursor->table;
    if (!names) {
        VEC_RESERVE(rows->order, table->count);
        rows->order.count = report_text_columns(table, rows->order.at);
        return;
    }
    for (char *name; (name = text_list_next(&names)); free(name))
        choose(rows, table_find(table, name));
    for (size_t column = 0; column < table->chosen; column++)
        if (table->columns[column].source == FROM_SAMPLE)
            choose(rows, column);
}

static void add_view_column(struct report_section *section, const struct table_column *column)
{
    const struct heading *heading = &column->heading;
    char *name = alloc_string(column->is_of_event ? heading->title : heading->name);
    for (char *at = name; !column->is_of_event && (at = strchr(at, '_'));)
        *at = ' ';
    report_add_column(section, name, heading->help, style_of(heading));
    free(name);
}

struct section_rows section_rows_begin(struct report_section *section, const struct row_cursor *cursor,
                                       const char *names)
{
    struct section_rows rows = {.section = section, .cursor = cursor};
    if (cursor->table) {
        choose_columns(&rows, names);
        VEC_EACH (column, rows.order)
            add_view_column(section, &cursor->table->columns[*column]);
        return rows;
    }
    for (size_t i = 0; i < cursor->columns; i++) {
        VEC_PUSH(rows.order, i);
        report_add_column(section, cursor->column(cursor, i).name, NULL, REPORT_NUMBER);
    }
    return rows;
}

/* A diff's costs are long numbers, and their unit is in a column that is not shown. */
static const char *cost_unit(const struct table *table, const uint64_t *row, size_t column)
{
    static const char *const costs[] = {"before_cost", "after_cost"};
    const char *name = table->columns[column].heading.name;
    bool is_cost = table->view->report && !strstr(table->view->report, "cost_unit") &&
                   is_among(name, costs, LENGTH(costs));
    if (!table->own_columns || !is_cost)
        return NULL;
    /* Findings and contention are measured by their latency. */
    return table_find(table, "cost_unit") < table->count ? table_text(table, row, "cost_unit") : "cycles";
}

/* The template arguments of one C++ function can fill a screen. Returns the whole name if it changed. */
static char *shorten_function(const char *column, struct buffer *text)
{
    static const char *const functions[] = {"symbol", "function", "read_by", "written_by", "alloc_site"};
    if (text->count <= FUNCTION_WIDTH || !is_among(column, functions, LENGTH(functions)))
        return NULL;
    char *name = buffer_take(text);
    short_name_of_function(text, name, FUNCTION_WIDTH, "…");
    char *whole = strcmp(buffer_string(text), name) == 0 ? NULL : report_clip(name, REPORT_PROSE_BYTES);
    free(name);
    return whole;
}

static struct report_cell view_cell(const struct table *table, const uint64_t *row, size_t column,
                                    struct buffer *text)
{
    if (!table_has(table, row, column))
        return (struct report_cell){0};
    enum cell_type type = table->columns[column].heading.type;
    struct report_cell cell = {.word = table_cell(table, row, column), .has_word = type != CELL_TEXT};
    const char *unit = cost_unit(table, row, column);
    if (unit)
        diff_write_cost((double)cell.word, unit, text);
    else
        cell.caveats = table_show(table, row, column, "≥", text);
    if (strcmp(table->columns[column].heading.name, "cost_change") == 0)
        buffer_char(text, '%');
    cell.whole = shorten_function(table->columns[column].heading.name, text);
    return cell;
}

/* SQL's columns have no types: one is of numbers until it has a text. */
static void query_cell(struct section_rows *rows, const uint64_t *row, size_t column, struct buffer *text)
{
    enum field_kind kind = rows->cursor->write(rows->cursor, row, column, text);
    text->count = 0;
    if (kind == ABSENT_FIELD)
        return;
    rows->cursor->show(rows->cursor, row, column, text);
    if (kind != NUMBER_FIELD)
        rows->section->columns.at[column].style = REPORT_NAME;
}

static const char *layout_part(const char *text)
{
    static const char *const parts[] = {"type", "hole", "padding", "boundary"};
    for (size_t i = 0; i < LENGTH(parts); i++)
        if (strcmp(parts[i], text) == 0)
            return parts[i];
    return "member";
}

void section_rows_add(struct section_rows *rows, const uint64_t *row)
{
    if (rows->offered++ >= REPORT_ROWS_LIMIT)
        return;
    const struct table *table = rows->cursor->table;
    struct report_section *section = rows->section;
    struct buffer text = {0};
    for (size_t i = 0; i < rows->order.count; i++, text.count = 0) {
        struct report_cell cell = {0};
        if (table)
            cell = view_cell(table, row, rows->order.at[i], &text);
        else
            query_cell(rows, row, i, &text);
        bool is_prose = section->columns.at[i].style == REPORT_PROSE;
        if (text.count)
            cell.text = report_clip(buffer_string(&text), is_prose ? REPORT_PROSE_BYTES : REPORT_NAME_BYTES);
        rows->caveats |= cell.caveats;
        VEC_PUSH(section->cells, cell);
    }
    const char *part = table ? table_text(table, row, "part") : NULL;
    if (part)
        VEC_PUSH(section->parts, layout_part(part));
    section->rows++;
    buffer_free(&text);
}

static bool shows(const struct section_rows *rows, const char *name)
{
    VEC_EACH (column, rows->order)
        if (*column == table_find(rows->cursor->table, name))
            return true;
    return false;
}

static void add_table_notes(struct section_rows *rows)
{
    const struct table *table = rows->cursor->table;
    report_texts *notes = &rows->section->notes;
    if (!rows->offered)
        report_say(notes, "%s", summary_why_empty(table));
    if (table->note.count)
        report_say(notes, "%.*s", (int)table->note.count, table->note.at);
    if (rows->offered && table->weight_unit.count && shows(rows, "weight"))
        report_say(notes, "Weight is in %.*s.", (int)table->weight_unit.count, table->weight_unit.at);
    if (rows->caveats & CAVEAT_THIN)
        report_say(notes, "A number marked ~ %s.",
                   table->compared ? "is within noise" : "is thin: it rests on under 10 samples");
    if (rows->caveats & CAVEAT_AT_LEAST)
        report_say(notes, "A number marked ≥ is too low: a latency counter was at its limit.");
}

void section_rows_end(struct section_rows *rows)
{
    uint64_t more = (rows->cursor->table ? rows->cursor->totals->rows : rows->offered) - rows->section->rows;
    if (more) {
        struct buffer count = {0};
        buffer_thousands(&count, more);
        report_say(&rows->section->notes, "%s more row%s not shown.", buffer_string(&count),
                   more == 1 ? " is" : "s are");
        buffer_free(&count);
    }
    if (rows->cursor->table)
        add_table_notes(rows);
    VEC_FREE(rows->order);
}
