#include "ui/panes/flame_detail.h"

#include "decode/base/text.h"
#include "store/query/event_units.h"
#include "store/table/summary.h"
#include "ui/panes/abbreviate.h"
#include "ui/panes/flame_colours.h"

/* NULL if each sample weighs one. */
static const char *weight_unit(const struct flame_graph *graph)
{
    const struct path_tree *tree = &graph->tree;
    return tree->event && tree->all.weight != tree->all.samples
               ? event_weight_unit(graph->session, tree->event)
               : NULL;
}

void flame_detail_metric(const struct flame_graph *graph, struct buffer *out)
{
    const char *unit = weight_unit(graph), *event = graph->tree.event;
    bool weighed = graph->metric == PATH_BY_WEIGHT && unit;
    bool named = weighed || graph->tree.has_other_events;
    if (named)
        text_escape(out, event);
    if (weighed)
        buffer_text(out, text_same(unit, "ns") ? " time" : "");
    else
        buffer_format(out, "%s%s", named ? " " : "",
                      graph->metric == PATH_BY_LATENCY ? "latency" : "samples");
}

static void add_percent(const struct flame_graph *graph, uint64_t part, uint64_t whole, struct buffer *out)
{
    double percent = 100.0 * (double)part / (double)whole;
    buffer_format(out, "%s%.*f%%", graph->tree.coverage.estimated ? "~" : "", part && percent < 0.1 ? 3 : 1,
                  percent);
}

void flame_detail_share(const struct flame_graph *graph, const struct path_sums *sums, struct buffer *out)
{
    add_percent(graph, path_sums_metric(sums, graph->metric),
                path_sums_metric(&graph->tree.all, graph->metric), out);
}

static void describe(const struct flame_graph *graph, size_t frame, struct buffer *out)
{
    const struct path_node *node = graph->frames.at[frame].node;
    const char *unit = weight_unit(graph);
    flame_detail_share(graph, &node->total, out);
    buffer_text(out, " of all, ");
    if (frame && !graph->inverted) {
        flame_detail_share(graph, &node->self, out);
        buffer_text(out, " in itself, ");
    }
    if (text_same(unit, "ns")) {
        summary_of_duration(node->total.weight, out);
    } else if (unit) {
        buffer_thousands(out, node->total.weight);
        buffer_format(out, " %s", unit);
    }
    buffer_text(out, unit ? ", " : "");
    buffer_thousands(out, node->total.samples);
    buffer_format(out, " sample%s", text_plural(node->total.samples));
    if (node->total.latency) {
        buffer_text(out, ", latency ");
        buffer_thousands(out, node->total.latency);
        buffer_text(out, " cycles");
    }
}

static void draw_rule(const struct flame_graph *graph, size_t frame, struct span span)
{
    const char *line = span_glyph(&span, "─", "-"), *dot = span_glyph(&span, " · ", ", ");
    struct buffer name = {0}, rest = {0};
    text_escape(&name, frame ? flame_graph_function(graph, frame)->label : "all");
    if (frame) {
        buffer_format(&rest, "%s%s", graph->frames.at[frame].node->is_inlined ? " (inlined)" : "", dot);
        text_escape(&rest, catalog_object_name(flame_graph_object(graph, frame)));
    }
    span_text(&span, STYLE_FRAME, line);
    struct span room = span;
    span_split(&room, MIN((int)text_width(buffer_string(&rest)), COLS / 3) + 3);
    abbreviate_function(&room, &name);
    span_format(&span, STYLE_NAME, " %s%s ", buffer_string(&name), buffer_string(&rest));
    span_fill(&span, STYLE_FRAME, line);
    buffer_free(&name);
    buffer_free(&rest);
}

void flame_detail_draw(const struct flame_graph *graph, size_t frame, const struct terminal *terminal, int y,
                       int height)
{
    if (!height)
        return;
    struct buffer text = {0};
    draw_rule(graph, frame, span_at(terminal, y, 0, COLS));
    describe(graph, frame, &text);
    struct span span = span_at(terminal, y + 1, 1, COLS - 2);
    span_text(&span, STYLE_TEXT, buffer_string(&text));
    span = span_at(terminal, y + 2, 1, COLS - 1);
    flame_colours_draw_legend(graph, frame, &span);
    span = span_at(terminal, y + 3, 1, COLS - 2);
    span_text(&span, STYLE_QUIET,
              "Enter zooms, Esc undoes.  c callers  C callees  a annotate  i whole names");
    buffer_free(&text);
}

static void add_line(struct dialog *dialog, const char *label, const char *text)
{
    struct buffer line = {0};
    buffer_format(&line, "%-10s", label);
    text_escape(&line, text);
    dialog_add(dialog, buffer_string(&line), "", false);
    buffer_free(&line);
}

void flame_detail_open(const struct flame_graph *graph, size_t frame, struct dialog *dialog)
{
    struct buffer text = {0};
    dialog_open(dialog, DIALOG_TEXT, "Frame", "Esc closes", NULL, NULL);
    if (frame) {
        const struct object *object = flame_graph_object(graph, frame);
        add_line(dialog, "symbol", flame_graph_function(graph, frame)->name);
        add_line(dialog, "path", object->path ? object->path : UNKNOWN_NAME);
    }
    describe(graph, frame, &text);
    add_line(dialog, "share", buffer_string(&text));
    for (size_t above; (above = graph->frames.at[frame].parent); frame = above) {
        bool inlined = graph->frames.at[frame].node->is_inlined;
        add_line(dialog,
                 graph->inverted ? "calls"
                 : inlined       ? "inside"
                                 : "called by",
                 flame_graph_function(graph, above)->label);
    }
    buffer_free(&text);
}
