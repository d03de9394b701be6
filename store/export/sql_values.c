#include "store/export/sql_values.h"

#include "decode/base/text.h"

static bool is_real(enum cell_type type)
{
    return type == CELL_MEAN || type == CELL_PERCENT || type == CELL_CHANGE;
}

static bool is_text(enum cell_type type)
{
    return !cell_is_numeric(type) || type == CELL_DATE;
}

const char *value_type(const struct heading *heading)
{
    enum cell_type type = heading->type;
    return is_text(type) ? "TEXT" : is_real(type) ? "REAL" : type == CELL_ADDRESS ? ADDRESS_TYPE : "INTEGER";
}

static struct value text_value(const struct heading *heading, uint64_t cell, struct buffer *scratch)
{
    const char *text = heading_text(heading, cell, scratch);
    if (text_is_utf8(text))
        return (struct value){.text = text, .lasts = heading->texts && text == heading->texts[cell]};
    struct buffer valid = {0};
    text_make_utf8(&valid, text);
    buffer_free(scratch);
    *scratch = valid;
    return (struct value){.text = buffer_string(scratch)};
}

struct value value_of(const struct heading *heading, uint64_t cell, struct buffer *scratch)
{
    if (heading->type == CELL_TEXT)
        return text_value(heading, cell, scratch);
    if (is_real(heading->type))
        return (struct value){.is_real = true,
                              .real = heading->type == CELL_CHANGE ? cell_change(cell) : cell_real(cell)};
    if (!is_text(heading->type))
        return (struct value){.integer = (int64_t)cell};
    scratch->count = 0;
    cell_write(heading, cell, scratch);
    return (struct value){.text = buffer_string(scratch)};
}
