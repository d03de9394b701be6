#include "store/export/report_text.h"

#include "decode/base/text.h"
#include "store/table/summary.h"

/* Those of the chosen columns that are keys, with the long ones last. */
static size_t add_keys(const struct table *table, size_t *order, size_t shown)
{
    for (int is_long = 0; is_long < 2; is_long++) {
        for (size_t column = 0; column < table->chosen; column++) {
            const struct table_column *key = &table->columns[column];
            if (key->source == FROM_SAMPLE && !key->lacking &&
                (key->id == COLUMN_SYMBOL || key->id == COLUMN_STACK) == is_long)
                order[shown++] = column;
        }
    }
    return shown;
}

/* Long texts go last, where they push nothing aside. */
size_t report_text_columns(const struct table *table, size_t *order)
{
    const char *list = table->own_columns ? table->view->report : NULL;
    size_t last = TABLE_COLUMNS, shown = 0;
    for (char *name; list && (name = text_list_next(&list)); free(name)) {
        if (strcmp(name, "*") == 0)
            shown = add_keys(table, order, shown);
        else if (!table->columns[table_find(table, name)].lacking)
            order[shown++] = table_find(table, name);
    }
    if (shown)
        return shown;
    if (table->own_columns)
        last = MIN(table_find(table, "symbol"), MIN(table_find(table, "stack"), table_find(table, "why")));
    for (size_t column = 0; column < table->chosen; column++) {
        const struct table_column *candidate = &table->columns[column];
        bool unhelpful =
            candidate->lacking || candidate->heading.type == CELL_MIX || candidate->heading.kind == FOOTNOTE;
        if (!(table->own_columns && unhelpful) && column != last)
            order[shown++] = column;
    }
    if (last < table->chosen)
        order[shown++] = last;
    return shown;
}

static void describe_side(struct buffer *text, const char *label, const struct session *session,
                          const struct filter *filter, uint64_t samples, size_t runs)
{
    buffer_format(text, "# %s", label);
    summary_of_capture(session, ", ", text);
    if (runs > 1)
        buffer_format(text, "; and %zu more run%s", runs - 1, text_plural(runs - 1));
    if (filter->terms.count) {
        buffer_text(text, "\n# ");
        filter_write(filter, text);
        buffer_text(text, ": ");
        summary_of_filtered(session, filter, samples, text);
    }
    buffer_char(text, '\n');
}

static void describe_totals(const struct diff_summary *summary, struct buffer *text)
{
    for (size_t at = 0; at < summary->headline.count; at++) {
        buffer_text(text, !at || summary->headline.at[at - 1] == '\n' ? "# total " : "");
        buffer_char(text, summary->headline.at[at]);
    }
}

void report_text_heading(const struct row_cursor *cursor, bool shows_weight, struct buffer *text)
{
    const struct table *table = cursor->table;
    if (table->compared)
        describe_side(text, "before: ", table->before.session, &table->before.filter, table->before.samples,
                      table->diff.runs[BEFORE]);
    describe_side(text, table->compared ? "after: " : "", table->session,
                  table->view->ignores_filter ? &(struct filter){0} : &table->filter, cursor->totals->samples,
                  table->diff.runs[AFTER]);
    if (shows_weight && table->weight_unit.count) {
        text->count--; /* the same line goes on */
        buffer_format(text, "; weight in %.*s\n", (int)table->weight_unit.count, table->weight_unit.at);
    }
    describe_totals(&table->diff, text);
    if (table->note.count)
        buffer_format(text, "# %.*s\n", (int)table->note.count, table->note.at);
}

void report_text_function(const struct table *table, const uint64_t *row, const char **last,
                          struct buffer *text)
{
    const char *symbol = table_text(table, row, "symbol");
    if (!table->view->lists_code || !symbol || symbol == *last)
        return;
    const char *file = table_text(table, row, "file");
    buffer_text(text, "# ");
    text_escape(text, *last = symbol);
    buffer_text(text, file ? " in " : "");
    text_escape(text, file ? file : "");
    buffer_char(text, '\n');
}

void report_text_footing(const struct row_cursor *cursor, uint64_t rows, unsigned caveats,
                         struct buffer *text)
{
    uint64_t more = cursor->totals->rows - rows;
    if (!rows) {
        buffer_format(text, "# %s\n", summary_why_empty(cursor->table));
    } else if (more) {
        buffer_text(text, "# ");
        buffer_thousands(text, more);
        buffer_format(text, " more row%s; --limit 0 prints all\n", text_plural(more));
    }
    const struct diff_summary *summary = &cursor->table->diff;
    bool has_reruns = summary->runs[BEFORE] + summary->runs[AFTER] > SIDES;
    if (caveats & CAVEAT_THIN)
        buffer_text(text, has_reruns                ? "# ~ is within noise\n"
                          : cursor->table->compared ? "# ~ is within sampling noise\n"
                                                    : "# ~ is thin: it rests on under 10 samples\n");
    if (summary->totals.count && cursor->table->before.session != cursor->table->session)
        buffer_format(text, "# %s\n", diff_noise_caveat(summary));
    if (caveats & CAVEAT_AT_LEAST)
        buffer_text(text, "# >= is \"at least\": a latency counter was at its limit\n");
}
