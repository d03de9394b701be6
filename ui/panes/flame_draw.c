/* Draws the flame graph's frames and their heading. */
#include "ui/panes/flame_pane.h"

#include "decode/base/text.h"
#include "ui/panes/abbreviate.h"
#include "ui/panes/flame_colours.h"
#include "ui/panes/flame_detail.h"

enum {
    NARROWEST_LABEL = 3, /* fewer cells of a name would only be noise */
    CONTEXT_LINES = 2,   /* kept in sight above and below the selected frame */
};

static void draw_label(const struct flame_graph *graph, size_t frame, struct span *span, enum style style)
{
    struct buffer label = {0};
    text_escape(&label, frame ? flame_graph_function(graph, frame)->label : "all");
    abbreviate_function(span, &label);
    const char *text = buffer_string(&label);
    if ((int)text_width(text) > span_room(span))
        text += strspn(text, "_");
    if (span_room(span) >= MIN((int)text_width(text), NARROWEST_LABEL))
        span_text(span, style, text);
    span_fill(span, style, " ");
    buffer_free(&label);
}

/* Its first cell parts it from its neighbour, and says without colour what its style does. */
static void draw_frame(const struct flame_graph *graph, size_t frame, struct span span, bool selected)
{
    enum style colour = flame_colour(graph, frame), style = colour;
    const char *edge =
        graph->frames.at[frame].node->is_inlined ? span_glyph(&span, "┆", ":") : span_glyph(&span, "▏", "|");
    if (selected) {
        style = STYLE_FLAME_SELECTED;
        edge = span_glyph(&span, "▶", ">");
    } else if (flame_graph_depth(graph, frame) < graph->base) {
        style = STYLE_QUIET;
    } else if (flame_graph_matches(graph, frame)) {
        style = STYLE_FLAME_MATCH;
        edge = "*";
    }
    span_text(&span, style, edge);
    const char *letter = flame_colour_letter(graph, span.terminal, colour);
    if (*letter && style == colour && span_room(&span) > 2 * NARROWEST_LABEL) {
        span_text_right(&span, style, letter);
        span_text_right(&span, style, " ");
    }
    draw_label(graph, frame, &span, style);
}

static void draw_heading(const struct flame_pane *pane, const struct terminal *terminal,
                         const struct flame_position *position, int y, size_t below)
{
    const struct flame_graph *graph = &pane->graph;
    struct span span = span_at(terminal, y, 0, COLS), blank = span;
    struct buffer text = {0};
    span_fill(&blank, STYLE_HEADING, " ");
    if (pane->top)
        span_format(&span, STYLE_HEADING, " %s%zu", span_glyph(&span, "▲", "^"), pane->top);
    if (below)
        span_format(&span, STYLE_HEADING, " %s%zu", span_glyph(&span, "▼", "v"), below);
    if (position->search) {
        buffer_text(&text, " *");
        text_escape(&text, position->search);
        buffer_text(&text, ": ");
        flame_detail_share(graph, &graph->tree.found, &text);
        buffer_text(&text, graph->base ? " here " : " ");
        span_text_right(&span, STYLE_FLAME_MATCH, buffer_string(&text));
    }
    text.count = 0;
    flame_detail_metric(graph, &text);
    const char *dot = span_glyph(&span, " · ", ", ");
    span_format(&span, STYLE_HEADING, " %s%s below%swidth: %s",
                graph->tree.coverage.estimated ? "~estimated " : "", graph->inverted ? "callers" : "callees",
                dot, buffer_string(&text));
    span_format(&span, STYLE_HEADING, "%s%s", graph->base ? dot : "", graph->base ? "zoomed" : "");
    buffer_free(&text);
}

/* How many levels have a frame that is wide enough to be seen. */
static size_t visible_levels(const struct flame_graph *graph)
{
    for (size_t frame = graph->frames.count; frame--;) {
        int x, end;
        flame_graph_place(graph, frame, COLS, &x, &end);
        if (x < end)
            return flame_graph_depth(graph, frame) + 1;
    }
    return 0;
}

static size_t first_depth(const struct flame_position *position, size_t lines, size_t levels)
{
    size_t context = MIN(CONTEXT_LINES, (lines - 1) / 2), depth = position->depth;
    size_t top = MIN(position->top, depth - MIN(depth, context));
    top = MAX(top + lines, depth + context + 1) - lines;
    return MIN(top, levels - MIN(levels, lines));
}

void flame_pane_draw(struct flame_pane *pane, const struct terminal *terminal, const struct screen_map *map,
                     struct flame_position *position)
{
    const struct flame_graph *graph = &pane->graph;
    size_t selected = flame_pane_selected(pane, position);
    size_t levels = MAX(visible_levels(graph), position->depth + 1);
    pane->lines = (size_t)map->table_height;
    pane->top = position->top = first_depth(position, pane->lines, levels);
    draw_heading(pane, terminal, position, map->table_top - 1, levels - MIN(levels, pane->top + pane->lines));
    int x, end;
    for (size_t frame = 0; frame < graph->frames.count; frame++) {
        size_t line = flame_graph_depth(graph, frame) - pane->top;
        flame_graph_place(graph, frame, COLS, &x, &end);
        if (line < pane->lines && x < end)
            draw_frame(graph, frame, span_at(terminal, map->table_top + (int)line, x, end - x), false);
    }
    /* The selected frame gets a cell however narrow it is. */
    flame_graph_place(graph, selected, COLS, &x, &end);
    draw_frame(graph, selected,
               span_at(terminal, map->table_top + (int)(position->depth - pane->top), MIN(x, COLS - 1),
                       MAX(end - x, 1)),
               true);
}

size_t flame_pane_frame_at(const struct flame_pane *pane, const struct screen_map *map, struct keypress press)
{
    size_t line = (size_t)(press.y - map->table_top);
    for (size_t frame = 0; line < pane->lines && frame < pane->graph.frames.count; frame++) {
        int x, end;
        flame_graph_place(&pane->graph, frame, COLS, &x, &end);
        if (flame_graph_depth(&pane->graph, frame) == pane->top + line && press.x >= x && press.x < end)
            return frame;
    }
    return SIZE_MAX;
}
