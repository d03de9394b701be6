/* CSV (RFC 4180) and JSON. Both are valid UTF-8 and free of control characters, whatever a name holds. */
#include "store/format.h"

#include "base/text.h"

typedef void quoter(const char *text, struct buffer *out);

void format_quote_csv(const char *text, struct buffer *out)
{
    bool quoted = strpbrk(text, ",\"\n") != NULL;
    buffer_text(out, quoted ? "\"" : "");
    if (*text && strchr("=+-@", *text))
        buffer_char(out, '\''); /* or a spreadsheet would run it as a formula */
    while (*text) {
        size_t plain = strcspn(text, "\"\n");
        char *piece = alloc_substring(text, plain);
        text_escape(out, piece);
        free(piece);
        text += plain;
        if (*text)
            buffer_text(out, *text++ == '"' ? "\"\"" : "\n");
    }
    buffer_text(out, quoted ? "\"" : "");
}

void format_quote_json(const char *text, struct buffer *out)
{
    buffer_char(out, '"');
    while (*text) {
        const char *start = text;
        uint32_t character = text_next(&text);
        if (character == TEXT_INVALID)
            buffer_format(out, "\\\\x%02x", (uint8_t)*start);
        else if (!text_is_printable(character))
            buffer_format(out, "\\u%04x", character);
        else if (character == '"' || character == '\\')
            buffer_add(out, (char[]){'\\', *start}, 2);
        else
            buffer_add(out, start, (size_t)(text - start));
    }
    buffer_char(out, '"');
}

static void add_text(struct rendering *rendering, size_t column, uint64_t cell, quoter *quote)
{
    const struct heading *heading = &rendering->table->columns[column].heading;
    while (rendering->spellings[column].count <= cell)
        VEC_PUSH(rendering->spellings[column], (struct spelling){0});
    struct spelling *spelling = &rendering->spellings[column].at[cell];
    if (!spelling->size) {
        spelling->start = rendering->spelled.count;
        quote(heading->texts[cell], &rendering->spelled);
        spelling->size = rendering->spelled.count - spelling->start;
    }
    if (spelling->size)
        buffer_add(&rendering->text, rendering->spelled.at + spelling->start, spelling->size);
}

static void csv_begin(struct rendering *rendering)
{
    for (size_t column = 0; column < rendering->table->chosen; column++)
        buffer_join(&rendering->text, ",", rendering->table->columns[column].heading.name);
    buffer_text(&rendering->text, "\r\n");
}

static void csv_row(struct rendering *rendering, const uint64_t *row)
{
    const struct table *table = rendering->table;
    size_t start = rendering->text.count;
    for (size_t column = 0; column < table->chosen; column++) {
        const struct heading *heading = &table->columns[column].heading;
        if (column)
            buffer_char(&rendering->text, ',');
        if (!table_has(table, row, column))
            continue;
        if (heading->type == CELL_TEXT)
            add_text(rendering, column, table_cell(table, row, column), format_quote_csv);
        else
            cell_write(heading, table_cell(table, row, column), &rendering->text);
    }
    /* Readers skip a blank line. */
    buffer_text(&rendering->text, rendering->text.count == start ? "\"\"\r\n" : "\r\n");
}

static void csv_end(struct rendering *rendering)
{
    (void)rendering;
}

static void json_begin(struct rendering *rendering)
{
    buffer_char(&rendering->text, '[');
}

static void json_cell(struct rendering *rendering, size_t column, uint64_t cell)
{
    const struct heading *heading = &rendering->table->columns[column].heading;
    const char *quote =
        cell_is_numeric(heading->type) && heading->type != CELL_ADDRESS && heading->type != CELL_DATE ? ""
                                                                                                      : "\"";
    if (heading->type == CELL_TEXT) {
        add_text(rendering, column, cell, format_quote_json);
        return;
    }
    buffer_text(&rendering->text, quote);
    cell_write(heading, cell, &rendering->text);
    buffer_text(&rendering->text, quote);
}

static void json_row(struct rendering *rendering, const uint64_t *row)
{
    const struct table *table = rendering->table;
    buffer_text(&rendering->text, rendering->rows ? ",\n{" : "\n{");
    for (size_t column = 0; column < table->chosen; column++) {
        buffer_text(&rendering->text, column ? ",\"" : "\"");
        buffer_text(&rendering->text, table->columns[column].heading.name);
        buffer_text(&rendering->text, "\":");
        if (table_has(table, row, column))
            json_cell(rendering, column, table_cell(table, row, column));
        else
            buffer_text(&rendering->text, "null");
    }
    buffer_char(&rendering->text, '}');
}

static void json_end(struct rendering *rendering)
{
    buffer_text(&rendering->text, rendering->rows ? "\n]\n" : "]\n");
}

const struct format format_csv = {"csv", ".csv", csv_begin, csv_row, csv_end};
const struct format format_json = {"json", ".json", json_begin, json_row, json_end};
