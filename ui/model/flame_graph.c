#include "ui/model/flame_graph.h"

#include "decode/base/text.h"

/* Far below a cell's width, so that searches and the arrows reach frames that a zoom would show. */
#define LEAST_SHARE 1e-4

enum {
    MOST_ENLARGED = 20 /* beyond this, what the tree has left out could be seen to be missing */
};

static const char *path_of(const struct frame_table *table, uint32_t function)
{
    const char *path = table->catalog->objects.at[table->functions.at[function].object].path;
    return path ? path : "";
}

static bool has_name(const struct frame_table *table, uint32_t function, const struct frame_name *name)
{
    return text_same(table->functions.at[function].label, name->label) &&
           text_same(path_of(table, function), name->path);
}

static bool find_function(const struct frame_table *table, const struct frame_name *name, uint32_t *function)
{
    size_t low = 0;
    for (size_t high = table->functions.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(table->functions.at[middle].label, name->label) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (*function = (uint32_t)low; *function < table->functions.count; ++*function)
        if (has_name(table, *function, name))
            return true;
    return false;
}

static bool *seek(const struct frame_table *table, const char *text)
{
    bool *sought = alloc_zeroed(table->functions.count + 1, sizeof *sought);
    for (size_t i = 0; i < table->functions.count; i++)
        sought[i] = strcasestr(table->functions.at[i].label, text) != NULL;
    return sought;
}

/* The tree has siblings in the order of their labels, which settles ties. */
static int widest_first(const void *one, const void *other)
{
    const struct flame_frame *a = one, *b = other;
    return a->width != b->width ? COMPARE(b->width, a->width) : COMPARE(a->node, b->node);
}

static void add_frame(struct flame_graph *graph, uint32_t node, size_t parent)
{
    struct flame_frame frame = {.node = &graph->tree.nodes.at[node], .parent = (uint32_t)parent};
    frame.width = path_sums_metric(&frame.node->total, graph->metric);
    if (frame.width)
        VEC_PUSH(graph->frames, frame);
}

/* `top` is the node at the base, or the root if the tree has no other path. */
static void lay_out(struct flame_graph *graph, uint32_t top)
{
    graph->frames.count = 0;
    if (graph->tree.nodes.count)
        add_frame(graph, top, 0);
    if (!graph->frames.count)
        return;
    size_t depth = graph->tree.nodes.at[top].depth;
    uint64_t width = graph->frames.at[0].width;
    VEC_RESERVE(graph->frames, depth);
    graph->frames.count += depth;
    for (uint32_t node = top, at = (uint32_t)depth + 1; at--; node = graph->tree.nodes.at[node].parent)
        graph->frames.at[at] =
            (struct flame_frame){&graph->tree.nodes.at[node], at - (at > 0), at + 1, 1, 0, width};
    for (size_t parent = depth; parent < graph->frames.count; parent++) {
        size_t first = graph->frames.count;
        for (uint32_t node = graph->frames.at[parent].node->first_child; node;
             node = graph->tree.nodes.at[node].next_sibling)
            add_frame(graph, node, parent);
        struct flame_frame *frames = graph->frames.at;
        frames[parent].first_child = (uint32_t)first;
        frames[parent].children = (uint32_t)(graph->frames.count - first);
        qsort(frames + first, frames[parent].children, sizeof *frames, widest_first);
        for (size_t i = first; i < graph->frames.count; i++)
            frames[i].start = i == first ? frames[parent].start : frames[i - 1].start + frames[i - 1].width;
    }
}

bool flame_graph_read(struct flame_graph *graph, struct session *session, const struct filter *filter,
                      const struct flame_position *position, struct progress *progress, struct error *error)
{
    *graph = (struct flame_graph){
        .session = session_hold(session), .inverted = position->inverted, .metric = position->metric};
    const struct frame_table *table = frames_prepare(session, progress, error);
    if (!table)
        return false;
    graph->sought = position->search ? seek(table, position->search) : NULL;
    uint32_t *zoom = alloc_zeroed(flame_position_base(position) + 1, sizeof *zoom);
    while (graph->base < flame_position_base(position) &&
           find_function(table, &position->path.at[graph->base], &zoom[graph->base]))
        graph->base++;
    struct path_tree_query query = {.filter = filter,
                                    .metric = graph->metric,
                                    .inverted = graph->inverted,
                                    .zoom = zoom,
                                    .zoom_depth = graph->base,
                                    .least_share = LEAST_SHARE,
                                    .sought = graph->sought};
    bool ok = path_tree_build(session, &query, &graph->tree, progress, error);
    if (ok)
        lay_out(graph, 0);
    if (ok && graph->base && graph->frames.count <= graph->base) {
        graph->frames.count = graph->base = query.zoom_depth = 0;
        path_tree_free(&graph->tree);
        ok = path_tree_build(session, &query, &graph->tree, progress, error);
        if (ok)
            lay_out(graph, 0);
    }
    graph->tree_base = graph->base;
    free(zoom);
    return ok;
}

/* With a search it cannot, since only the tree knows the share of the matches. */
bool flame_graph_zoom(struct flame_graph *graph, const struct flame_position *position)
{
    const struct path_node *nodes = graph->tree.nodes.at;
    size_t base = flame_position_base(position);
    if (!graph->frames.count || graph->sought || base < graph->tree_base)
        return false;
    uint32_t top = 0;
    for (size_t depth = 0; depth < base; depth++) {
        top = nodes[top].first_child;
        while (top && !has_name(graph->tree.frames, nodes[top].function, &position->path.at[depth]))
            top = nodes[top].next_sibling;
        if (!top)
            return false;
    }
    if (path_sums_metric(&nodes[top].total, graph->metric) <=
        path_sums_metric(&nodes[0].total, graph->metric) / MOST_ENLARGED)
        return false;
    graph->base = base;
    lay_out(graph, top);
    return true;
}

void flame_graph_free(struct flame_graph *graph)
{
    VEC_FREE(graph->frames);
    path_tree_free(&graph->tree);
    free(graph->sought);
    session_close(graph->session);
    *graph = (struct flame_graph){0};
}

static size_t find_child(const struct flame_graph *graph, size_t parent, const struct frame_name *name)
{
    const struct flame_frame *frame = &graph->frames.at[parent];
    for (size_t child = frame->first_child; child < frame->first_child + frame->children; child++)
        if (has_name(graph->tree.frames, graph->frames.at[child].node->function, name))
            return child;
    return 0;
}

size_t flame_graph_find(const struct flame_graph *graph, const struct flame_position *position, size_t depth)
{
    size_t frame = 0;
    for (size_t i = 0, child; i < MIN(depth, position->path.count); i++, frame = child)
        if (!(child = find_child(graph, frame, &position->path.at[i])))
            break;
    return frame;
}

void flame_graph_select(const struct flame_graph *graph, size_t frame, struct flame_position *position)
{
    size_t depth = flame_graph_depth(graph, frame);
    if (flame_graph_find(graph, position, depth) != frame) {
        size_t kept = MIN(graph->base, depth);
        flame_position_cut(position, kept);
        VEC_RESERVE(position->path, depth - kept);
        for (size_t at = frame; flame_graph_depth(graph, at) > kept; at = graph->frames.at[at].parent)
            position->path.at[flame_graph_depth(graph, at) - 1] = (struct frame_name){
                alloc_string(flame_graph_function(graph, at)->label),
                alloc_string(path_of(graph->tree.frames, graph->frames.at[at].node->function))};
        position->path.count = depth;
    }
    if (depth < flame_position_base(position))
        flame_position_zoom(position, depth);
    position->depth = depth;
}

size_t flame_graph_widest(const struct flame_graph *graph, const char *name)
{
    size_t best = 0;
    for (size_t frame = MAX(graph->base, 1); frame < graph->frames.count; frame++)
        if (text_same(flame_graph_function(graph, frame)->name, name) &&
            (!best || graph->frames.at[frame].width > graph->frames.at[best].width))
            best = frame;
    return best;
}

size_t flame_graph_next_match(const struct flame_graph *graph, size_t from, bool backwards)
{
    const struct flame_frame *frames = graph->frames.at;
    size_t first = 0, next = 0;
    int sign = backwards ? -1 : 1;
    for (size_t frame = graph->base; frame < graph->frames.count; frame++) {
        if (!flame_graph_matches(graph, frame))
            continue;
        if (!first || sign * widest_first(&frames[frame], &frames[first]) < 0)
            first = frame;
        if (flame_graph_matches(graph, from) && sign * widest_first(&frames[frame], &frames[from]) > 0 &&
            (!next || sign * widest_first(&frames[frame], &frames[next]) < 0))
            next = frame;
    }
    return next ? next : first;
}

void flame_graph_place(const struct flame_graph *graph, size_t frame, int cells, int *x, int *end)
{
    const struct flame_frame *placed = &graph->frames.at[frame];
    double scale = cells / (double)graph->frames.at[0].width;
    *x = (int)((double)placed->start * scale + 0.5);
    *end = (int)((double)(placed->start + placed->width) * scale + 0.5);
}
