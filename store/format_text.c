/* Aligned plain text, under a heading that says what the rows were made from. */
#include "store/format.h"

#include "base/text.h"
#include "store/summary.h"

enum {
    HELD_ROWS = 1000
};

/* Names can be very long, so they go last, where they push nothing aside. */
static void order_columns(struct rendering *rendering)
{
    const struct table *table = rendering->table;
    size_t symbol =
        table->own_columns ? MIN(table_find(table, "symbol"), table_find(table, "stack")) : TABLE_COLUMNS;
    for (size_t column = 0; column < table->chosen; column++) {
        const struct table_column *candidate = &table->columns[column];
        bool unhelpful = table->own_columns && (candidate->lacking || candidate->heading.type == CELL_MIX);
        if (!unhelpful && column != symbol)
            rendering->order[rendering->shown++] = column;
    }
    if (symbol < table->chosen)
        rendering->order[rendering->shown++] = symbol;
}

/* The heading's text if `row` is NULL. */
static void show(const struct table *table, const uint64_t *row, size_t column, struct buffer *text)
{
    text->count = 0;
    if (!row)
        buffer_text(text, table->columns[column].heading.name);
    else if (table_has(table, row, column))
        cell_show(&table->columns[column].heading, table_cell(table, row, column), text);
    if (!text->count)
        buffer_char(text, '-');
}

static void measure_line(struct rendering *rendering, const uint64_t *row)
{
    struct buffer cell = {0};
    for (size_t i = 0; i < rendering->shown; i++) {
        show(rendering->table, row, rendering->order[i], &cell);
        rendering->widths[i] = MAX(rendering->widths[i], text_width(buffer_string(&cell)));
    }
    buffer_free(&cell);
}

static void write_line(struct rendering *rendering, const uint64_t *row)
{
    struct buffer cell = {0};
    for (size_t i = 0; i < rendering->shown; i++) {
        show(rendering->table, row, rendering->order[i], &cell);
        size_t gap = rendering->widths[i] - MIN(rendering->widths[i], text_width(buffer_string(&cell)));
        bool right = cell_is_numeric(rendering->table->columns[rendering->order[i]].heading.type);
        buffer_repeat(&rendering->text, " ", (i ? 2 : 0) + (right ? gap : 0));
        buffer_add(&rendering->text, cell.at, cell.count);
        buffer_repeat(&rendering->text, " ", right || i + 1 == rendering->shown ? 0 : gap);
    }
    buffer_char(&rendering->text, '\n');
    buffer_free(&cell);
}

static void release_held(struct rendering *rendering)
{
    size_t words = rendering->table->row_words;
    measure_line(rendering, NULL);
    for (size_t at = 0; at < rendering->held.count; at += words)
        measure_line(rendering, rendering->held.at + at);
    write_line(rendering, NULL);
    for (size_t at = 0; at < rendering->held.count; at += words)
        write_line(rendering, rendering->held.at + at);
    VEC_FREE(rendering->held);
}

static void text_begin(struct rendering *rendering)
{
    const struct table *table = rendering->table;
    order_columns(rendering);
    buffer_text(&rendering->text, "# ");
    summary_of_capture(table->store, ", ", &rendering->text);
    if (table->filter.terms.count && !view_is_listing(table->view)) {
        buffer_text(&rendering->text, "\n# ");
        filter_write(&table->filter, &rendering->text);
        buffer_text(&rendering->text, ": ");
        summary_of_matches(table->store, rendering->totals->samples, &rendering->text);
    }
    buffer_char(&rendering->text, '\n');
}

static void text_row(struct rendering *rendering, const uint64_t *row)
{
    if (rendering->rows == HELD_ROWS)
        release_held(rendering);
    if (rendering->rows >= HELD_ROWS)
        write_line(rendering, row);
    for (size_t i = 0; rendering->rows < HELD_ROWS && i < rendering->table->row_words; i++)
        VEC_PUSH(rendering->held, row[i]);
}

static void text_end(struct rendering *rendering)
{
    uint64_t more = rendering->totals->rows - rendering->rows;
    if (rendering->rows <= HELD_ROWS)
        release_held(rendering);
    if (!rendering->rows) {
        buffer_format(&rendering->text, "# %s\n", summary_why_empty(rendering->table));
    } else if (more) {
        buffer_text(&rendering->text, "# ");
        buffer_thousands(&rendering->text, more);
        buffer_format(&rendering->text, " more row%s; --limit 0 prints all\n", text_plural(more));
    }
}

const struct format format_text = {"table", ".txt", text_begin, text_row, text_end};
