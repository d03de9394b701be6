#include "ui/panes/flame_colours.h"

#include "store/paths/path_colour.h"

enum style flame_colour(const struct flame_graph *graph, size_t frame)
{
    return STYLE_FLAME + path_colour(&graph->tree, graph->frames.at[frame].node);
}

const char *flame_colour_letter(const struct flame_graph *graph, const struct terminal *terminal,
                                enum style colour)
{
    const struct style_def *style = &terminal->theme.styles[colour];
    bool plain = !terminal->colours || (style->foreground < 0 && style->background < 0);
    return plain && colour != STYLE_FLAME + DISTANCE_UNKNOWN
               ? path_colour_meaning(&graph->tree, (enum distance)(colour - STYLE_FLAME)).letter
               : "";
}

void flame_colours_draw_legend(const struct flame_graph *graph, size_t frame, struct span *span)
{
    static const enum distance order[] = {DISTANCE_L1, DISTANCE_L2, DISTANCE_CACHE, DISTANCE_MEMORY,
                                          DISTANCE_UNKNOWN};
    const struct path_sums *sums = &graph->frames.at[frame].node->total;
    bool by_source = path_colour_is_by_source(&graph->tree);
    uint64_t loads = by_source ? path_sums_loads(sums) : 0;
    span_text(span, STYLE_QUIET, !by_source ? "Code " : loads ? "Loads " : "No loads ");
    for (const enum distance *distance = order; distance < order + LENGTH(order); distance++) {
        enum style colour = STYLE_FLAME + *distance;
        const char *name = path_colour_meaning(&graph->tree, *distance).name;
        if (!name)
            continue;
        span_text(span, STYLE_TEXT, " ");
        span_format(span, colour, "%1s", flame_colour_letter(graph, span->terminal, colour));
        span_format(span, STYLE_TEXT, " %s ", name);
        if (loads)
            span_format(span, STYLE_TEXT, "%.0f%% ", 100.0 * (double)sums->loads[*distance] / (double)loads);
    }
}
