/* Folded stacks, as flame graph tools read them: a call path, a space and its weight. */
#include "decode/base/text.h"
#include "store/export/export.h"
#include "store/frames/stack_texts.h"
#include "store/views/views.h"

#define NUMBERS "weight|total_lat|samples"

struct folded_writer {
    bool has_columns;
    size_t event, stack, symbol, weight;
    struct buffer field;
};

/* NULL if the row has none. */
static char *text_of(struct formatter *formatter, const uint64_t *row, size_t column)
{
    const struct row_cursor *cursor = formatter->cursor;
    struct buffer *field = &((struct folded_writer *)formatter->state)->field;
    field->count = 0;
    if (column == NO_COLUMN || cursor->write(cursor, row, column, field) == ABSENT_FIELD)
        return NULL;
    buffer_string(field);
    return field->at;
}

/* Several events get a root each, since their weights must not be added. */
static bool write_row(struct formatter *formatter, const uint64_t *row, struct error *error)
{
    const struct row_cursor *cursor = formatter->cursor;
    struct folded_writer *folded = formatter->state;
    if (!folded->has_columns)
        *folded = (struct folded_writer){true, row_cursor_find(cursor, "event"),
                                         row_cursor_find(cursor, "stack"), row_cursor_find(cursor, "symbol"),
                                         .weight = export_find_column(cursor, NUMBERS)};
    char *event = text_of(formatter, row, folded->event);
    if (event) {
        stack_texts_protect(event);
        text_escape(&formatter->text, event);
        buffer_char(&formatter->text, ';');
    }
    const char *stack = text_of(formatter, row, folded->stack);
    char *symbol = stack ? NULL : text_of(formatter, row, folded->symbol);
    if (symbol)
        stack_texts_protect(symbol);
    text_escape(&formatter->text, symbol ? symbol : stack ? stack : UNKNOWN_NAME);
    buffer_char(&formatter->text, ' ');
    enum field_kind weight = cursor->write(cursor, row, folded->weight, &formatter->text);
    buffer_text(&formatter->text, weight == ABSENT_FIELD ? "0\n" : "\n");
    return weight == NUMBER_FIELD || weight == ABSENT_FIELD ||
           FAIL(error, "the folded format needs a weight that is a number");
}

static void release(void *state)
{
    buffer_free(&((struct folded_writer *)state)->field);
}

const struct export_format format_folded = {
    .name = "folded",
    .ending = ".folded",
    .help = "call paths and weights, for flame graphs",
    .default_view = &stacks_view,
    .needs = "stack," NUMBERS,
    .independent_rows = true,
    .state_size = sizeof(struct folded_writer),
    .row = write_row,
    .release = release,
};
