/* The markdown format: a summary to paste into a pull request. */
#include "store/report/markdown_text.h"
#include "store/report/rendering.h"

static void add_captures(const struct report *report, struct buffer *out)
{
    VEC_EACH (capture, report->captures) {
        buffer_format(out, "- **%s:** ", capture->side ? capture->side : "Capture");
        markdown_code(out, capture->name, false);
        buffer_text(out, ", ");
        markdown_prose(out, capture->description, false);
        if (capture->filter) {
            buffer_text(out, capture->side ? "\n  - **Filter:** " : "\n- **Filter:** ");
            markdown_code(out, capture->filter, false);
            buffer_format(out, ", %s", capture->matches);
        }
        buffer_char(out, '\n');
    }
    if (report->captures.count)
        buffer_text(out, report->warnings.count ? "- **Health:**\n" : "- **Health:** no warnings\n");
    VEC_EACH (warning, report->warnings) {
        buffer_text(out, "  - ⚠ ");
        markdown_prose(out, *warning, false);
        buffer_char(out, '\n');
    }
}

static void add_notes(const report_texts *notes, struct buffer *out)
{
    VEC_EACH (note, *notes) {
        buffer_text(out, note == notes->at ? "\n" : "");
        markdown_prose(out, *note, false);
        buffer_char(out, '\n');
    }
}

static void add_amount(const struct headline_row *row, struct buffer *out)
{
    const char *cells[] = {row->name, row->sides[BEFORE], row->sides[AFTER], row->change, row->range};
    for (size_t i = 0; i < LENGTH(cells); i++) {
        buffer_text(out, "| ");
        markdown_prose(out, cells[i], true);
        buffer_char(out, ' ');
    }
    buffer_format(out, "| **%s** |\n", row->outcome);
}

static void add_headline(const struct report *report, struct buffer *out)
{
    const struct diff_summary *summary = report->diff;
    if (summary->verdict) {
        char *reason = alloc_substring(summary->reason.at, summary->reason.count);
        char *clipped = report_clip(reason, REPORT_PROSE_BYTES);
        buffer_format(out, "**%s:** ", rendering_verdict(summary));
        markdown_prose(out, clipped, false);
        buffer_text(out, "\n\n");
        free(clipped);
        free(reason);
    }
    if (summary->totals.count) {
        buffer_text(out, "| total | before | after | change | allowing for noise | outcome |\n"
                         "|:--|--:|--:|--:|--:|:--|\n");
        rendering_headline(summary, add_amount, out);
    }
    add_notes(&report->diff_notes, out);
    buffer_char(out, '\n');
}

static void add_cell(const struct report_cell *cell, enum report_style style, struct buffer *out)
{
    if (!cell->text)
        return;
    if (style == REPORT_NAME) {
        markdown_code(out, cell->text, true);
    } else if (style == REPORT_PROSE) {
        markdown_prose(out, cell->text, true);
    } else if (style == REPORT_MIX) {
        for (const char *at = cell->text; *at; at++)
            buffer_text(out, *at == '|' ? "%, " : *at == ':' ? " " : (char[]){*at, 0});
        buffer_char(out, '%');
    } else {
        buffer_text(out, cell->text);
    }
}

static void add_table(const struct report_section *section, struct buffer *out)
{
    buffer_char(out, '\n');
    VEC_EACH (column, section->columns) {
        buffer_text(out, "| ");
        markdown_prose(out, column->name, true);
        buffer_char(out, ' ');
    }
    buffer_text(out, "|\n");
    VEC_EACH (column, section->columns)
        buffer_text(out, report_is_numeric(column->style) ? "|--:" : "|:--");
    buffer_text(out, "|\n");
    for (size_t row = 0; row < section->rows; row++) {
        for (size_t i = 0; i < section->columns.count; i++) {
            buffer_text(out, "| ");
            add_cell(&report_row(section, row)[i], section->columns.at[i].style, out);
            buffer_char(out, ' ');
        }
        buffer_text(out, "|\n");
    }
}

static void add_findings(const struct report_section *section, struct buffer *out)
{
    buffer_char(out, '\n');
    for (size_t row = 0; row < section->rows; row++) {
        struct report_finding finding = report_finding(section, row);
        buffer_format(out, "%zu. **%s**", row + 1, finding.kind);
        if (finding.share)
            buffer_format(out, ", %s of latency", finding.share);
        buffer_text(out, ". ");
        markdown_prose(out, finding.detail, false);
        buffer_char(out, '\n');
    }
}

static void render(const struct report *report, struct buffer *out)
{
    buffer_text(out, report->diff ? "## spescope diff\n\n" : "## spescope report\n");
    if (report->diff)
        add_headline(report, out);
    else if (report->captures.count)
        buffer_char(out, '\n');
    add_captures(report, out);
    VEC_EACH (section, report->sections) {
        buffer_format(out, "\n### %s%s", section->title, section->subject ? ": " : "");
        markdown_code(out, section->subject ? section->subject : "", false);
        buffer_char(out, '\n');
        if (section->rows)
            (section->kind == REPORT_FINDINGS ? add_findings : add_table)(section, out);
        add_notes(&section->notes, out);
    }
}

static bool write_summary(struct document *document, struct error *error)
{
    return rendering_write(document, REPORT_SUMMARY, render, error);
}

static bool end(struct formatter *formatter, struct error *error)
{
    (void)error;
    rendering_end(formatter, render);
    return true;
}

static const struct export_format one_table = {
    .name = "markdown",
    .ending = ".md",
    .for_people = true,
    .state_size = sizeof(struct rendering),
    .begin = rendering_begin,
    .row = rendering_row,
    .end = end,
    .release = rendering_release,
};

const struct export_format format_markdown = {
    .name = "markdown",
    .ending = ".md",
    .help = "a summary to paste into a pull request",
    .for_people = true,
    .write = write_summary,
    .writes_diff = true,
    .of_rows = &one_table,
};
