#include "ui/commands/flame_keys.h"

#include "decode/base/typed.h"
#include "ui/panes/flame_detail.h"

static struct flame_position *position_of(struct explorer *explorer)
{
    return &explorer->navigation.current.flame;
}

static size_t selected(struct explorer *explorer)
{
    return flame_pane_selected(&explorer->flame_pane, position_of(explorer));
}

/* Only a step from the base itself goes above it, and so zooms out. */
static void climb(struct explorer *explorer, size_t levels)
{
    const struct flame_graph *graph = &explorer->flame_pane.graph;
    struct flame_position *position = position_of(explorer);
    if (!flame_pane_has_frames(&explorer->flame_pane) || !position->depth)
        return;
    size_t depth = position->depth - MAX(MIN(levels, position->depth - graph->base), 1);
    flame_graph_select(graph, flame_graph_find(graph, position, depth), position);
}

/* Back the way that the selection came up, and from there along the widest frames. */
static void descend(struct explorer *explorer, size_t levels)
{
    const struct flame_graph *graph = &explorer->flame_pane.graph;
    struct flame_position *position = position_of(explorer);
    if (!flame_pane_has_frames(&explorer->flame_pane))
        return;
    size_t depth = position->depth + levels, frame = flame_graph_find(graph, position, depth);
    while (flame_graph_depth(graph, frame) < depth && graph->frames.at[frame].children)
        frame = graph->frames.at[frame].first_child;
    flame_graph_select(graph, frame, position);
}

static bool is_visible(const struct flame_graph *graph, size_t frame)
{
    int x, end;
    flame_graph_place(graph, frame, COLS, &x, &end);
    return x < end;
}

static bool has_depth(const struct flame_graph *graph, size_t frame, size_t depth)
{
    return frame < graph->frames.count && flame_graph_depth(graph, frame) == depth;
}

/* Frames that are too narrow to be seen are passed over, unless there is no other. */
static void step_aside(struct explorer *explorer, int step)
{
    const struct flame_graph *graph = &explorer->flame_pane.graph;
    if (!flame_pane_has_frames(&explorer->flame_pane))
        return;
    size_t depth = position_of(explorer)->depth, nearest = selected(explorer) + (size_t)step, frame = nearest;
    while (has_depth(graph, frame, depth) && !is_visible(graph, frame))
        frame += (size_t)step;
    if (!has_depth(graph, frame, depth) || !is_visible(graph, selected(explorer)))
        frame = nearest;
    if (has_depth(graph, frame, depth))
        flame_graph_select(graph, frame, position_of(explorer));
}

void flame_up(struct explorer *explorer)
{
    climb(explorer, 1);
}

void flame_down(struct explorer *explorer)
{
    descend(explorer, 1);
}

void flame_left(struct explorer *explorer)
{
    step_aside(explorer, -1);
}

void flame_right(struct explorer *explorer)
{
    step_aside(explorer, 1);
}

void flame_page_up(struct explorer *explorer)
{
    climb(explorer, (size_t)explorer->map.table_height);
}

void flame_page_down(struct explorer *explorer)
{
    descend(explorer, (size_t)explorer->map.table_height);
}

void flame_home(struct explorer *explorer)
{
    if (flame_pane_has_frames(&explorer->flame_pane))
        flame_graph_select(&explorer->flame_pane.graph, 0, position_of(explorer));
}

void flame_end(struct explorer *explorer)
{
    descend(explorer, explorer->flame_pane.graph.frames.count);
}

void flame_zoom(struct explorer *explorer)
{
    struct flame_position *position = position_of(explorer);
    flame_position_zoom(position, position->depth);
    position->top = position->depth;
}

/* The selected function stays selected, where it is widest. */
void flame_invert(struct explorer *explorer)
{
    struct flame_position *position = position_of(explorer);
    size_t frame = flame_pane_has_frames(&explorer->flame_pane) ? selected(explorer) : 0;
    bool is_leaf = frame && (position->inverted ? position->depth == 1
                                                : !explorer->flame_pane.graph.frames.at[frame].children);
    flame_position_reset(position);
    position->inverted = !position->inverted;
    if (is_leaf)
        position->focus = alloc_string(flame_graph_function(&explorer->flame_pane.graph, frame)->name);
}

void flame_next_metric(struct explorer *explorer)
{
    static const enum path_metric order[] = {PATH_BY_LATENCY, PATH_BY_SAMPLES, PATH_BY_WEIGHT};
    const struct path_sums *all = &explorer->flame_pane.graph.tree.all;
    bool differs[] = {all->latency > 0, all->samples != all->weight, true};
    enum path_metric *metric = &position_of(explorer)->metric;
    size_t next = *metric == PATH_BY_WEIGHT ? 0 : *metric == PATH_BY_LATENCY ? 1 : 2;
    while (!differs[next])
        next++;
    if (order[next] == *metric)
        message_set(&explorer->message, STYLE_WARNING, "These samples have no latencies.");
    *metric = order[next];
}

static bool accept_search(void *context, struct error *error)
{
    (void)error;
    struct explorer *explorer = context;
    struct flame_position *position = position_of(explorer);
    char *text = typed_trim(buffer_string(&explorer->dialog.input));
    view_state_set_text(&position->search, *text ? text : NULL);
    if (!flame_pane_is_settled(&explorer->flame_pane, &explorer->navigation.current))
        explorer->flame_pane.finding = true;
    else if (*text)
        flame_find_next(explorer);
    free(text);
    return true;
}

void flame_search(struct explorer *explorer)
{
    dialog_open(&explorer->dialog, DIALOG_PROMPT,
                "Search:", "Part of a function's name. n and N go through its frames, widest first.", NULL,
                accept_search);
}

static void find(struct explorer *explorer, bool backwards)
{
    if (!position_of(explorer)->search)
        flame_search(explorer);
    else if (flame_pane_has_frames(&explorer->flame_pane))
        flame_pane_find(&explorer->flame_pane, position_of(explorer), selected(explorer), backwards,
                        &explorer->message);
}

void flame_find_next(struct explorer *explorer)
{
    find(explorer, false);
}

void flame_find_previous(struct explorer *explorer)
{
    find(explorer, true);
}

void flame_show_frame(struct explorer *explorer)
{
    if (flame_pane_has_frames(&explorer->flame_pane))
        flame_detail_open(&explorer->flame_pane.graph, selected(explorer), &explorer->dialog);
}

void flame_click(struct explorer *explorer, struct keypress press)
{
    const struct flame_pane *pane = &explorer->flame_pane;
    size_t frame = flame_pane_has_frames(pane) ? flame_pane_frame_at(pane, &explorer->map, press) : SIZE_MAX;
    if (frame == SIZE_MAX)
        return;
    if (frame == selected(explorer))
        flame_zoom(explorer);
    else
        flame_graph_select(&pane->graph, frame, position_of(explorer));
}

bool flame_back(struct explorer *explorer)
{
    struct flame_position *position = position_of(explorer);
    if (position->zooms.count)
        position->zooms.count--;
    else if (position->search)
        view_state_set_text(&position->search, NULL);
    else
        return false;
    return true;
}
