/* The html format: one page that needs nothing else. Its tables can be read without the script. */
#include "decode/base/text.h"
#include "store/report/rendering.h"

#include <inttypes.h>

/* PAGE_STYLE and PAGE_SCRIPT from page.css and page.js, and PAGE_SCRIPT_HASH. */
#include "page.inc"

enum {
    NARROW_BYTES = 30,
    WORD_BYTES = 12,  /* the style sheet colours some words, such as "slower" */
    FOLDED_ROWS = 15, /* a longer table begins with only these in sight */
};

static void add_bytes(struct buffer *out, const char *text, size_t size)
{
    for (const char *at = text; at < text + size; at++) {
        if (strchr("&<>\"'", *at))
            buffer_format(out, "&#%d;", *at);
        else
            buffer_char(out, *at);
    }
}

/* Only `text` may come from outside. It can be an element's content or a quoted attribute's value. */
static void add_between(struct buffer *out, const char *before, const char *text, const char *after)
{
    buffer_text(out, before);
    add_bytes(out, text, strlen(text));
    buffer_text(out, after);
}

static void add_notes(const report_texts *notes, struct buffer *out)
{
    VEC_EACH (note, *notes)
        add_between(out, "<p class=\"note\">", *note, "</p>\n");
}

static void add_mix(uint64_t mix, struct buffer *out)
{
    static const struct {
        enum distance distance;
        const char *name;
    } parts[] = {{DISTANCE_L1, "l1"},
                 {DISTANCE_L2, "l2"},
                 {DISTANCE_CACHE, "cache"},
                 {DISTANCE_MEMORY, "memory"},
                 {DISTANCE_UNKNOWN, "unknown"}};
    buffer_text(out, "<span class=\"mix\">");
    for (size_t i = 0; i < LENGTH(parts); i++) {
        unsigned share = cell_share(mix, parts[i].distance);
        if (share)
            buffer_format(out, "<i class=\"%s\" style=\"flex:%u\"></i>", parts[i].name, share);
    }
    buffer_text(out, "</span>");
}

static const char *const style_classes[] = {
    [REPORT_NAME] = "name",          [REPORT_PROSE] = "prose",   [REPORT_NUMBER] = "number",
    [REPORT_PERCENT] = "number bar", [REPORT_CHANGE] = "number", [REPORT_MIX] = "sources"};

static void add_cell(const struct report_cell *cell, enum report_style style, struct buffer *out)
{
    if (!cell->text) {
        buffer_text(out, "<td></td>");
        return;
    }
    buffer_format(out, "<td class=\"%s%s%s\"", style_classes[style],
                  strlen(cell->text) > NARROW_BYTES ? " wide" : "",
                  cell->caveats & CAVEAT_THIN ? " thin" : "");
    if (cell->has_word)
        buffer_format(out, " data-key=\"%" PRIx64 "\"", cell->word);
    if (cell->whole)
        add_between(out, " title=\"", cell->whole, "\"");
    if (style == REPORT_PERCENT)
        buffer_format(out, " style=\"--share:%.0f%%\"", MIN(cell_real(cell->word), 100.0));
    if (style == REPORT_PROSE && strlen(cell->text) <= WORD_BYTES)
        add_between(out, " data-outcome=\"", cell->text, "\"");
    if (style == REPORT_MIX) {
        add_between(out, " title=\"", cell->text, "\">");
        add_mix(cell->word, out);
        buffer_text(out, "</td>");
    } else {
        add_between(out, ">", cell->text, "</td>");
    }
}

static void add_table(const struct report_section *section, struct buffer *out)
{
    buffer_format(out, "<div class=\"scroll\"><table class=\"%s\"",
                  section->kind == REPORT_LISTING ? "listing" : "sortable");
    if (section->kind == REPORT_TABLE && section->rows > FOLDED_ROWS + 5)
        buffer_format(out, " data-fold=\"%d\"", FOLDED_ROWS);
    buffer_text(out, ">\n<thead><tr>");
    VEC_EACH (column, section->columns) {
        buffer_format(out, "<th scope=\"col\" class=\"%s\"",
                      report_is_numeric(column->style) ? "number" : style_classes[column->style]);
        if (column->help)
            add_between(out, " title=\"", column->help, "\"");
        add_between(out, ">", column->name, "</th>");
    }
    buffer_text(out, "</tr></thead>\n<tbody>\n");
    for (size_t row = 0; row < section->rows; row++) {
        if (row < section->parts.count)
            buffer_format(out, "<tr class=\"%s\">", section->parts.at[row]);
        else
            buffer_text(out, "<tr>");
        for (size_t i = 0; i < section->columns.count; i++)
            add_cell(&report_row(section, row)[i], section->columns.at[i].style, out);
        buffer_text(out, "</tr>\n");
    }
    buffer_text(out, "</tbody></table></div>\n");
}

static void add_findings(const struct report_section *section, struct buffer *out)
{
    buffer_text(out, "<ol class=\"findings\">\n");
    for (size_t row = 0; row < section->rows; row++) {
        struct report_finding finding = report_finding(section, row);
        add_between(out, "<li><div><b>", finding.share ? finding.share : "", "</b>");
        add_between(out, finding.share ? "<small>of latency</small></div><p><strong>" : "</div><p><strong>",
                    finding.kind, "</strong> ");
        add_between(out, "", finding.detail, "</p></li>\n");
    }
    buffer_text(out, "</ol>\n");
}

/* Sections that follow each other with one title share a heading. */
static bool has_heading(const struct report *report, size_t index)
{
    return !index || strcmp(report->sections.at[index - 1].title, report->sections.at[index].title) != 0;
}

static void add_section(const struct report *report, size_t index, struct buffer *out)
{
    const struct report_section *section = &report->sections.at[index];
    add_between(out, "<section data-title=\"", section->title, "\">\n");
    if (has_heading(report, index))
        buffer_format(out, "<h2 id=\"section-%zu\">%s</h2>\n", index, section->title);
    if (section->subject)
        add_between(out, "<h3>", section->subject, "</h3>\n");
    if (section->rows)
        (section->kind == REPORT_FINDINGS ? add_findings : add_table)(section, out);
    add_notes(&section->notes, out);
    buffer_text(out, "</section>\n");
}

static void add_flames(const struct report *report, struct buffer *out)
{
    buffer_text(out, "<section>\n<h2 id=\"flame-graph\">Flame graph</h2>\n"
                     "<noscript><p class=\"note\">The graph needs JavaScript.</p></noscript>\n"
                     "<div id=\"flame\"></div>\n");
    VEC_EACH (flame, report->flames) {
        add_between(out, "<div class=\"graph\" hidden data-title=\"", flame->title, "\"");
        add_between(out, " data-unit=\"", flame->unit, "\"");
        buffer_format(out, "%s%s><pre hidden>", flame->by_source ? " data-by-source" : "",
                      flame->is_pruned ? " data-pruned" : "");
        add_bytes(out, flame->frames.at, flame->frames.count);
        buffer_text(out, "</pre>\n");
        add_notes(&flame->notes, out);
        buffer_text(out, "</div>\n");
    }
    buffer_text(out, "</section>\n");
}

static void add_amount(const struct headline_row *row, struct buffer *out)
{
    add_between(out, "<div class=\"amount\" data-outcome=\"", row->outcome, "\">");
    add_between(out, "<small>", row->name, "</small>");
    add_between(out, "<b>", row->change, "</b> ");
    add_between(out, "<strong>", row->outcome, "</strong>");
    add_between(out, "<p>", *row->sides[BEFORE] ? row->sides[BEFORE] : "unknown", " → ");
    add_between(out, "", *row->sides[AFTER] ? row->sides[AFTER] : "unknown", "</p>");
    if (*row->range)
        add_between(out, "<small>", row->range, ", allowing for noise</small>");
    buffer_text(out, "</div>\n");
}

static void add_headline(const struct report *report, struct buffer *out)
{
    const struct diff_summary *summary = report->diff;
    if (summary->verdict) {
        buffer_format(out, "<p class=\"verdict %s\"><strong>%s:</strong> ",
                      gate_verdict_name(summary->verdict), rendering_verdict(summary));
        add_bytes(out, summary->reason.at, summary->reason.count);
        buffer_text(out, "</p>\n");
    }
    buffer_text(out, "<div class=\"headline\">\n");
    rendering_headline(summary, add_amount, out);
    buffer_text(out, "</div>\n");
    add_notes(&report->diff_notes, out);
}

static void add_title(const struct report *report, struct buffer *out)
{
    VEC_EACH (capture, report->captures)
        add_between(out, capture == report->captures.at ? "" : " → ", capture->name, "");
    buffer_text(out, report->captures.count ? "" : "SQL");
}

static void add_header(const struct report *report, struct buffer *out)
{
    buffer_text(out, "<header>\n<h1>");
    add_title(report, out);
    buffer_text(out, "</h1>\n");
    VEC_EACH (capture, report->captures) {
        buffer_text(out, "<p>");
        if (capture->side)
            buffer_format(out, "<strong>%s:</strong> ", capture->side);
        add_between(out, "", capture->description, "");
        if (capture->filter) {
            add_between(out, "<br>Filter <code>", capture->filter, "</code>: ");
            add_between(out, "", capture->matches, "");
        }
        buffer_text(out, "</p>\n");
    }
    VEC_EACH (warning, report->warnings)
        add_between(out, "<p class=\"warning\">⚠ ", *warning, "</p>\n");
    if (report->diff)
        add_headline(report, out);
    buffer_text(out, "</header>\n");
}

static bool has_flames_at(const struct report *report, size_t index)
{
    return report->flames.count && index == report->flames_after;
}

static void add_navigation(const struct report *report, struct buffer *out)
{
    buffer_text(out, "<nav><b>spescope</b>");
    for (size_t i = 0; i <= report->sections.count; i++) {
        if (has_flames_at(report, i))
            buffer_text(out, "<a href=\"#flame-graph\">Flame graph</a>");
        if (i < report->sections.count && has_heading(report, i))
            buffer_format(out, "<a href=\"#section-%zu\">%s</a>", i, report->sections.at[i].title);
    }
    buffer_text(out, "</nav>\n");
}

static void render(const struct report *report, struct buffer *out)
{
    buffer_text(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                     "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                     "style-src 'unsafe-inline'; script-src 'sha256-" PAGE_SCRIPT_HASH "'; "
                     "base-uri 'none'; form-action 'none'\">\n"
                     "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>");
    add_title(report, out);
    buffer_text(out, " · spescope</title>\n<style>\n" PAGE_STYLE "</style>\n</head>\n<body>\n");
    add_navigation(report, out);
    buffer_text(out, "<main>\n");
    add_header(report, out);
    for (size_t i = 0; i <= report->sections.count; i++) {
        if (has_flames_at(report, i))
            add_flames(report, out);
        if (i < report->sections.count)
            add_section(report, i, out);
    }
    buffer_text(out, "</main>\n<script>" PAGE_SCRIPT "</script>\n</body>\n</html>\n");
}

static bool write_page(struct document *document, struct error *error)
{
    return rendering_write(document, REPORT_FULL, render, error);
}

static bool end(struct formatter *formatter, struct error *error)
{
    (void)error;
    rendering_end(formatter, render);
    return true;
}

static const struct export_format one_table = {
    .name = "html",
    .ending = ".html",
    .for_people = true,
    .state_size = sizeof(struct rendering),
    .begin = rendering_begin,
    .row = rendering_row,
    .end = end,
    .release = rendering_release,
};

const struct export_format format_html = {
    .name = "html",
    .ending = ".html",
    .help = "one page, with flame graphs, source and layouts",
    .for_people = true,
    .write = write_page,
    .writes_diff = true,
    .of_rows = &one_table,
};
