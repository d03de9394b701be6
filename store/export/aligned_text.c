/* The table format: plain text in aligned columns, which are sized by the first rows. */
#include "decode/base/text.h"
#include "store/export/export_format.h"
#include "store/export/report_text.h"

enum {
    HELD_ROWS = 1000
};

struct held_cell {
    size_t start, size, width;
    bool right;
};

struct aligned_text {
    size_t *order, *widths, shown;
    /* Of the lines that are not yet written: a cell for the comment above each, and then its own. */
    VEC(struct held_cell) cells;
    struct buffer texts;
    unsigned caveats;     /* that any cell had */
    const char *function; /* of the last row of a listing */
};

/* Its text has been added since `start`. */
static void hold_cell(struct aligned_text *aligned, size_t start, bool right)
{
    size_t width = text_width(buffer_string(&aligned->texts) + start);
    VEC_PUSH(aligned->cells, (struct held_cell){start, aligned->texts.count - start, width, right});
}

static void write_held(struct aligned_text *aligned, bool measure, struct buffer *out)
{
    size_t shown = aligned->shown;
    for (size_t line = 0; measure && line < aligned->cells.count; line += shown + 1)
        for (size_t i = 0; i < shown; i++)
            aligned->widths[i] = MAX(aligned->widths[i], aligned->cells.at[line + 1 + i].width);
    for (size_t line = 0; line < aligned->cells.count; line += shown + 1) {
        const struct held_cell *comment = &aligned->cells.at[line], *cell = comment + 1;
        buffer_add(out, aligned->texts.at + comment->start, comment->size);
        for (size_t i = 0; i < shown; i++, cell++) {
            size_t gap = aligned->widths[i] - MIN(aligned->widths[i], cell->width);
            buffer_repeat(out, " ", (i ? 2 : 0) + (cell->right ? gap : 0));
            buffer_add(out, aligned->texts.at + cell->start, cell->size);
            buffer_repeat(out, " ", cell->right || i + 1 == shown ? 0 : gap);
        }
        buffer_char(out, '\n');
    }
    aligned->cells.count = aligned->texts.count = 0;
}

/* The shares of several events go next to the first. */
static void gather_events(const struct table *table, size_t *order, size_t shown)
{
    for (size_t i = 0, next = 0; i < shown; i++) {
        size_t column = order[i];
        if (!table->columns[column].is_of_event)
            continue;
        next = next ? next : i;
        memmove(&order[next + 1], &order[next], (i - next) * sizeof *order);
        order[next++] = column;
    }
}

static bool begin(struct formatter *formatter, struct error *error)
{
    (void)error;
    const struct row_cursor *cursor = formatter->cursor;
    struct aligned_text *aligned = formatter->state;
    size_t room = cursor->table ? cursor->table->count : cursor->columns;
    aligned->order = alloc_zeroed(room, sizeof *aligned->order);
    aligned->widths = alloc_zeroed(room, sizeof *aligned->widths);
    for (size_t i = 0; i < cursor->columns; i++)
        aligned->order[i] = i;
    aligned->shown = cursor->table ? report_text_columns(cursor->table, aligned->order) : cursor->columns;
    if (cursor->table && cursor->table->own_columns)
        gather_events(cursor->table, aligned->order, aligned->shown);
    bool shows_weight = false;
    hold_cell(aligned, 0, false);
    for (size_t i = 0; i < aligned->shown; i++) {
        struct cursor_column column = cursor->column(cursor, aligned->order[i]);
        size_t start = aligned->texts.count;
        if (cursor->table && cursor->table->columns[aligned->order[i]].is_of_event)
            buffer_text(&aligned->texts, cursor->table->columns[aligned->order[i]].heading.title);
        else
            text_escape(&aligned->texts, column.name);
        hold_cell(aligned, start, column.numeric);
        shows_weight |= strcmp(column.name, "weight") == 0;
    }
    if (cursor->table)
        report_text_heading(cursor, shows_weight, &formatter->text);
    return true;
}

static bool write_row(struct formatter *formatter, const uint64_t *row, struct error *error)
{
    (void)error;
    const struct row_cursor *cursor = formatter->cursor;
    struct aligned_text *aligned = formatter->state;
    size_t start = aligned->texts.count;
    if (cursor->table)
        report_text_function(cursor->table, row, &aligned->function, &aligned->texts);
    hold_cell(aligned, start, false);
    for (size_t i = 0; i < aligned->shown; i++) {
        start = aligned->texts.count;
        struct shown_field field = cursor->show(cursor, row, aligned->order[i], &aligned->texts);
        hold_cell(aligned, start, field.numeric);
        aligned->caveats |= field.caveats;
    }
    if (formatter->rows + 1 >= HELD_ROWS)
        write_held(aligned, formatter->rows < HELD_ROWS, &formatter->text);
    return true;
}

static bool end(struct formatter *formatter, struct error *error)
{
    (void)error;
    struct aligned_text *aligned = formatter->state;
    write_held(aligned, true, &formatter->text);
    if (formatter->cursor->table)
        report_text_footing(formatter->cursor, formatter->rows, aligned->caveats, &formatter->text);
    return true;
}

static void release(void *state)
{
    struct aligned_text *aligned = state;
    free(aligned->order);
    free(aligned->widths);
    VEC_FREE(aligned->cells);
    buffer_free(&aligned->texts);
}

const struct export_format format_table = {
    .name = "table",
    .ending = ".txt",
    .help = "aligned text, for people",
    .for_people = true,
    .state_size = sizeof(struct aligned_text),
    .begin = begin,
    .row = write_row,
    .end = end,
    .release = release,
};
