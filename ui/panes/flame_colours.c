#include "ui/panes/flame_colours.h"

struct meaning {
    const char *letter, *name;
};

static const struct meaning sources[DISTANCES] = {
    {"1", "l1"}, {"2", "l2"}, {"?", "unknown"}, {"c", "cache"}, {"m", "memory"}};

/* Kinds of code borrow the colours of distances. */
static const struct meaning kinds[DISTANCES] = {
    {"p", "program"}, {"l", "library"}, {"?", "no symbol"}, {"k", "kernel"}};

static uint64_t loads_of(const struct path_sums *sums)
{
    uint64_t loads = 0;
    for (enum distance distance = 0; distance < DISTANCES; distance++)
        loads += sums->loads[distance];
    return loads;
}

static bool has_sources(const struct flame_graph *graph)
{
    return loads_of(&graph->tree.all) > graph->tree.all.loads[DISTANCE_UNKNOWN];
}

/* Most loads hit the first cache even in code that spends its time waiting for memory, so the commonest
 * source would say nothing. This is the 90th percentile of distance. */
static enum distance far_source(const struct path_sums *sums)
{
    uint64_t loads = loads_of(sums), beyond = 0;
    for (enum distance distance = DISTANCES; loads && distance-- > 0;) {
        beyond += sums->loads[distance];
        if (10 * beyond >= loads)
            return distance;
    }
    return DISTANCE_UNKNOWN;
}

static enum distance kind_of_code(const struct flame_graph *graph, size_t frame)
{
    if (!frame)
        return DISTANCE_UNKNOWN;
    const struct object *object = flame_graph_object(graph, frame);
    if (catalog_object_is_kernel(object))
        return DISTANCE_CACHE;
    if (!flame_graph_function(graph, frame)->is_named)
        return DISTANCE_UNKNOWN;
    const char *name = catalog_object_name(object), *ending = strstr(name, ".so");
    bool library = (ending && (!ending[3] || ending[3] == '.')) || strcmp(name, "[vdso]") == 0;
    return library ? DISTANCE_L2 : DISTANCE_L1;
}

enum style flame_colour(const struct flame_graph *graph, size_t frame)
{
    return STYLE_FLAME + (has_sources(graph) ? far_source(&graph->frames.at[frame].node->total)
                                             : kind_of_code(graph, frame));
}

const char *flame_colour_letter(const struct flame_graph *graph, const struct terminal *terminal,
                                enum style colour)
{
    const struct style_def *style = &terminal->theme.styles[colour];
    bool plain = !terminal->colours || (style->foreground < 0 && style->background < 0);
    return plain && colour != STYLE_FLAME + DISTANCE_UNKNOWN
               ? (has_sources(graph) ? sources : kinds)[colour - STYLE_FLAME].letter
               : "";
}

void flame_colours_draw_legend(const struct flame_graph *graph, size_t frame, struct span *span)
{
    static const enum distance order[] = {DISTANCE_L1, DISTANCE_L2, DISTANCE_CACHE, DISTANCE_MEMORY,
                                          DISTANCE_UNKNOWN};
    const struct path_sums *sums = &graph->frames.at[frame].node->total;
    const struct meaning *meanings = has_sources(graph) ? sources : kinds;
    uint64_t loads = has_sources(graph) ? loads_of(sums) : 0;
    span_text(span, STYLE_QUIET, !has_sources(graph) ? "Code " : loads ? "Loads " : "No loads ");
    for (const enum distance *distance = order; distance < order + LENGTH(order); distance++) {
        enum style colour = STYLE_FLAME + *distance;
        if (!meanings[*distance].name)
            continue;
        span_text(span, STYLE_TEXT, " ");
        span_format(span, colour, "%1s", flame_colour_letter(graph, span->terminal, colour));
        span_format(span, STYLE_TEXT, " %s ", meanings[*distance].name);
        if (loads)
            span_format(span, STYLE_TEXT, "%.0f%% ", 100.0 * (double)sums->loads[*distance] / (double)loads);
    }
}
