/* Folded stacks, as flame graph tools read them: a call path, a space and its weight. */
#include "store/format.h"

#include "base/text.h"

static void nothing(struct rendering *rendering)
{
    (void)rendering;
}

/* Several events get a root each, since their weights must not be added. */
static void folded_row(struct rendering *rendering, const uint64_t *row)
{
    const struct table *table = rendering->table;
    const char *event = table_text(table, row, "event"), *stack = table_text(table, row, "stack");
    text_escape(&rendering->text, event ? event : "");
    buffer_text(&rendering->text, event ? ";" : "");
    text_escape(&rendering->text, stack ? stack : UNKNOWN_NAME);
    buffer_char(&rendering->text, ' ');
    buffer_decimal(&rendering->text, table_cell(table, row, table_find(table, "weight")));
    buffer_char(&rendering->text, '\n');
}

const struct format format_folded = {"folded", ".folded", nothing, folded_row, nothing, true};
