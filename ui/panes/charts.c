#include "ui/panes/charts.h"

#include "ui/term/span.h"

#include <inttypes.h>

struct area {
    const struct terminal *terminal;
    int y, end, x, width;
};

/* A span without room once the area is full. */
static struct span next_line(struct area *area)
{
    int y = area->y++;
    return span_at(area->terminal, y, area->x, y < area->end ? area->width : 0);
}

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* If the sources do not all fit, those that cost the least time are left out. */
static bool is_listed(const struct chart_counts *counts, enum source source, int lines)
{
    const struct source_counts *loads = counts->loads;
    for (enum source other = 0; other < SOURCE_COUNT; other++)
        lines -= loads[other].samples && loads[other].latency.total > loads[source].latency.total;
    return loads[source].samples && lines > 0;
}

static void draw_sources(struct area *area, const struct chart_counts *counts)
{
    struct span span = next_line(area);
    uint64_t loads = counts->ops[OP_LOAD];
    span_text(&span, STYLE_QUIET, loads ? "Loads came from" : "No loads");
    span_text_right(&span, STYLE_QUIET, loads ? "mean cycles" : "");
    int lines = area->end - area->y;
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        const struct source_counts *from = &counts->loads[source];
        if (!is_listed(counts, source, lines))
            continue;
        span = next_line(area);
        struct span name = span_split(&span, 14), mean = span_split_end(&span, 6);
        enum style style = STYLE_DISTANCE + distance_of_source(source);
        span_format(&name, style, "%s%s", source_names[source], from->inferred ? "~" : "");
        span_format(&span, STYLE_TEXT, "%5.1f%% ", percent(from->samples, loads));
        span_bar(&span, style, percent(from->samples, loads) / 100);
        if (from->latency.count)
            span_format(&mean, STYLE_TEXT, "%6.0f",
                        (double)from->latency.total / (double)from->latency.count);
    }
}

/* Latency doubles every two bins, and every fourth bin has a label. */
static void draw_histogram(struct area *area, const uint64_t *bins, int lines)
{
    static const char *const unicode[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const ascii[] = {" ", "_", ".", ".", ":", ":", "|", "|", "#"};
    uint64_t tallest = 1;
    for (size_t bin = 0; bin < BREAKDOWN_BINS; bin++)
        tallest = MAX(tallest, bins[bin]);
    int cells = area->width >= 2 * BREAKDOWN_BINS ? 2 : 1;
    for (int line = lines - 1; line >= 0; line--) {
        struct span span = next_line(area);
        for (size_t bin = 0; bin < BREAKDOWN_BINS; bin++) {
            int height = (int)((bins[bin] * 8 * (uint64_t)lines + tallest - 1) / tallest);
            int eighths = MIN(MAX(height - 8 * line, 0), 8);
            struct span cell = span_split(&span, cells);
            span_fill(&cell, STYLE_BAR, span_glyph(&span, unicode[eighths], ascii[eighths]));
        }
    }
    struct span span = next_line(area);
    for (size_t bin = 0; bin < BREAKDOWN_BINS; bin += 4) {
        struct span label = span_split(&span, 4 * cells);
        uint64_t start = breakdown_bin_start(bin);
        span_format(&label, STYLE_QUIET, "%" PRIu64 "%s", start < 1024 ? start : start / 1024,
                    start < 1024 ? "" : "k");
    }
}

static void draw_share(struct span *span, const char *name, uint64_t part, uint64_t whole)
{
    double share = percent(part, whole);
    char *text = alloc_format("%.*f%%", share < 10, share);
    if (part && (int)(strlen(name) + 1 + strlen(text)) <= span_room(span)) {
        span_format(span, STYLE_QUIET, "%s ", name);
        span_text(span, STYLE_TEXT, text);
        span_split(span, 2);
    }
    free(text);
}

static void draw_latency(struct area *area, const struct chart_counts *counts)
{
    struct span span = next_line(area);
    span_text(&span, STYLE_QUIET, counts->latency.count ? "Cycles  " : "No latencies");
    draw_share(&span, "issue", counts->issue, counts->latency.total);
    draw_share(&span, "translation", counts->translation, counts->latency.total);
    if (counts->latency.count)
        draw_histogram(area, counts->latencies, MAX(area->end - area->y - 4, 1));
    span = next_line(area);
    for (enum op op = 0; op < OP_UNKNOWN; op++)
        draw_share(&span, op_names[op], counts->ops[op], counts->samples);
    span = next_line(area);
    draw_share(&span, "l1d-miss", counts->l1d_misses, counts->samples);
    draw_share(&span, "llc-miss", counts->llc_misses, counts->samples);
    span = next_line(area);
    draw_share(&span, "tlb-miss", counts->tlb_misses, counts->samples);
    draw_share(&span, "mispredict", counts->mispredicts, counts->samples);
}

void charts_draw(const struct terminal *terminal, const struct chart_counts *counts, int y, int height,
                 int beside)
{
    int width = COLS - beside;
    bool both = !beside || width >= 2 * BREAKDOWN_BINS + 12;
    int left = both ? MIN(MAX(width * 43 / 100, 30), 64) : width - 4;
    draw_sources(&(struct area){terminal, y, y + height, 1, left}, counts);
    if (both)
        draw_latency(&(struct area){terminal, y, y + height, left + 4, width - left - 5}, counts);
}
