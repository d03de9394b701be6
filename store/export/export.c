#include "store/export/export.h"

#include "decode/base/text.h"
#include "store/export/document.h"
#include "store/export/parallel_format.h"

enum {
    FLUSH_BYTES = 256 * 1024
};

struct export_state {
    struct formatter formatter;
    bool begun;
    struct parallel_format *parallel; /* takes over once there are many rows */
};

size_t export_find_column(const struct row_cursor *cursor, const char *choices)
{
    size_t column = NO_COLUMN;
    for (size_t length; column == NO_COLUMN && *choices; choices += length + (choices[length] == '|')) {
        char *name = alloc_substring(choices, length = strcspn(choices, "|"));
        column = row_cursor_find(cursor, name);
        free(name);
    }
    return column;
}

bool export_check_columns(const struct row_cursor *cursor, const struct export_format *format,
                          struct error *error)
{
    if (format->write && !cursor->table)
        return FAIL(error, "the %s format cannot hold the result of a query; use export", format->name);
    if (format->write)
        return !cursor->table->compared || format->writes_diff ||
               FAIL(error, "the %s format cannot hold a diff; export each side", format->name);
    const char *list = format->needs;
    bool ok = true;
    for (char *name; ok && list && (name = text_list_next(&list)); free(name))
        ok = export_find_column(cursor, name) != NO_COLUMN;
    if (!ok && cursor->table && format->default_view)
        return FAIL(error, "the %s format is for the %s view", format->name, format->default_view->name);
    return ok || FAIL(error, "the %s format needs columns named %s", format->name, format->needs);
}

static bool begin(struct export_state *state, struct error *error)
{
    const struct export_format *format = state->formatter.format;
    bool begun = state->begun;
    state->begun = true;
    return begun || !format->begin || format->begin(&state->formatter, error);
}

static bool flush(struct formatter *formatter, struct error *error)
{
    size_t size = formatter->text.count;
    formatter->text.count = 0;
    return output_write(formatter->output, formatter->text.at, size, error);
}

static bool is_parallel(const struct formatter *formatter)
{
    return formatter->format->independent_rows && formatter->cursor->table;
}

static bool take_row(void *context, const uint64_t *row, struct error *error)
{
    struct export_state *state = context;
    struct formatter *formatter = &state->formatter;
    if (state->parallel)
        return parallel_format_add(state->parallel, row, error);
    if (formatter->rows && formatter->format->separator)
        buffer_text(&formatter->text, formatter->format->separator);
    if (!begin(state, error) || !formatter->format->row(formatter, row, error))
        return false;
    formatter->rows++;
    if (formatter->text.count < FLUSH_BYTES)
        return true;
    if (is_parallel(formatter) && formatter->cursor->table->session->store->jobs > 1)
        state->parallel = parallel_format_create(formatter);
    return flush(formatter, error);
}

static bool take_partitions(void *context, const struct partitions *partitions, struct error *error)
{
    struct export_state *state = context;
    return begin(state, error) && flush(&state->formatter, error) &&
           parallel_format_partitions(&state->formatter, partitions, error);
}

bool export_rows(const struct row_cursor *cursor, const struct export_format *format, uint64_t limit,
                 struct output *output, struct progress *progress, struct error *error)
{
    if (format->write) {
        *cursor->totals = (struct totals){0};
        return document_write(format, cursor->source, limit, output, progress, error);
    }
    struct export_state state = {
        .formatter = {format, cursor, output, progress, .state = alloc_zeroed(1, format->state_size)}};
    struct formatter *formatter = &state.formatter;
    struct sink sink = {take_row, &state, is_parallel(formatter) ? take_partitions : NULL};
    bool ok = cursor->read(cursor, limit, sink, progress, error) &&
              (!state.parallel || parallel_format_finish(state.parallel, error)) && begin(&state, error) &&
              (!format->end || format->end(formatter, error)) && flush(formatter, error);
    parallel_format_destroy(state.parallel);
    formatter_free(formatter);
    return ok;
}

bool export_check_format(struct table *table, const struct export_format *format, struct error *error)
{
    struct row_cursor cursor = row_cursor_of_table(table, NULL);
    return export_check_columns(&cursor, format, error);
}

bool export_table(struct table *table, const struct export_format *format, uint64_t limit,
                  struct output *output, struct totals *totals, struct progress *progress,
                  struct error *error)
{
    struct row_cursor cursor = row_cursor_of_table(table, totals);
    return export_rows(&cursor, format, limit, output, progress, error);
}
