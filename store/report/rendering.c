#include "store/report/rendering.h"

#include <math.h>

bool rendering_write(struct document *document, enum report_extent extent, report_renderer *render,
                     struct error *error)
{
    struct report report = {0};
    bool ok = contents_gather(&report, document, extent, error);
    if (ok)
        render(&report, &document->text);
    report_free(&report);
    return ok;
}

bool rendering_begin(struct formatter *formatter, struct error *error)
{
    (void)error;
    struct rendering *rendering = formatter->state;
    const struct table *table = formatter->cursor->table;
    bool is_listing = table && (table->view->lists_code || table_find(table, "part") < table->count);
    struct report_section *section = report_add_section(
        &rendering->report, table ? table->view->title : "Query", is_listing ? REPORT_LISTING : REPORT_TABLE);
    rendering->rows = section_rows_begin(section, formatter->cursor, NULL);
    return true;
}

/* A listing of code has no column for its function. */
static void name_functions(struct report_section *section, const char *symbol)
{
    char *name = report_name(symbol);
    if (!section->subject) {
        section->subject = name;
        return;
    }
    if (strcmp(section->subject, name) != 0 && !section->notes.count)
        report_say(&section->notes, "Other functions follow the first; the column symbol tells them apart.");
    free(name);
}

bool rendering_row(struct formatter *formatter, const uint64_t *row, struct error *error)
{
    (void)error;
    struct rendering *rendering = formatter->state;
    const struct table *table = formatter->cursor->table;
    if (table && table->view->lists_code && table_text(table, row, "symbol"))
        name_functions(rendering->rows.section, table_text(table, row, "symbol"));
    section_rows_add(&rendering->rows, row);
    return true;
}

void rendering_end(struct formatter *formatter, report_renderer *render)
{
    struct rendering *rendering = formatter->state;
    const struct row_cursor *cursor = formatter->cursor;
    section_rows_end(&rendering->rows);
    if (cursor->table)
        contents_describe(&rendering->report, cursor->table, cursor->totals->samples);
    render(&rendering->report, &formatter->text);
}

void rendering_release(void *state)
{
    struct rendering *rendering = state;
    VEC_FREE(rendering->rows.order);
    report_free(&rendering->report);
}

static void give_amount(const char *name, const struct diff_amount *amount, headline_sink *sink,
                        struct buffer *out)
{
    struct buffer sides[SIDES] = {{0}}, change = {0}, range = {0};
    for (size_t side = 0; side < SIDES; side++)
        if (!isnan(amount->sides[side]))
            diff_write_cost(amount->sides[side], amount->unit, &sides[side]);
    if (!isnan(amount->change))
        buffer_format(&change, "%+.1f%%", amount->change);
    if (amount->low < amount->high)
        buffer_format(&range, "%+.1f%% to %+.1f%%", amount->low, amount->high);
    else if (!isnan(amount->low) && isnan(amount->high))
        buffer_format(&range, "%+.1f%% or more", amount->low);
    char *clipped = report_clip(name, REPORT_NAME_BYTES);
    sink(&(struct headline_row){clipped,
                                {buffer_string(&sides[BEFORE]), buffer_string(&sides[AFTER])},
                                buffer_string(&change),
                                buffer_string(&range),
                                amount->outcome ? diff_outcome_name(amount->outcome) : "not comparable"},
         out);
    free(clipped);
    buffer_free(&sides[BEFORE]);
    buffer_free(&sides[AFTER]);
    buffer_free(&change);
    buffer_free(&range);
}

void rendering_headline(const struct diff_summary *summary, headline_sink *sink, struct buffer *out)
{
    for (size_t i = 0; i < MIN(summary->totals.count, REPORT_EVENTS_LIMIT); i++) {
        const struct diff_total *total = &summary->totals.at[i];
        give_amount(total->operations.unit ? "latency" : total->event, &total->cost, sink, out);
        if (total->operations.unit)
            give_amount("operations", &total->operations, sink, out);
    }
}

const char *rendering_verdict(const struct diff_summary *summary)
{
    static const char *const words[] = {
        [GATE_PASSED] = "Gate passed", [GATE_UNDECIDED] = "Gate cannot judge", [GATE_FAILED] = "Gate failed"};
    return words[summary->verdict];
}
