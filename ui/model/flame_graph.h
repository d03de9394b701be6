/* A tree of call paths laid out as a flame graph: level by level, and the widest of siblings first. */
#pragma once

#include "ui/model/flame_position.h"

struct flame_frame {
    const struct path_node *node;
    uint32_t parent, first_child, children; /* among the graph's frames */
    uint64_t start, width;                  /* in the metric, from the left edge */
};

/* Zeroed, it is empty. Frame 0 is the root. Down to `base` each depth has one frame, as wide as the base. */
struct flame_graph {
    struct session *session; /* held */
    struct path_tree tree;
    bool inverted;
    enum path_metric metric;
    size_t base, tree_base; /* the depths that are zoomed in on, here and in the tree */
    bool *sought;           /* by function; NULL without a search */
    VEC(struct flame_frame) frames;
};

/* Reads the part that the position has zoomed in on, or all if no sample is left there. Free the graph even
 * if this fails. */
bool flame_graph_read(struct flame_graph *graph, struct session *session, const struct filter *filter,
                      const struct flame_position *position, struct progress *progress, struct error *error);
/* Follows the position's zoom without reading anything. False if the tree has too little for that. */
bool flame_graph_zoom(struct flame_graph *graph, const struct flame_position *position);
void flame_graph_free(struct flame_graph *graph);

/* The frame at `depth` of the position's path, or the deepest above it that the graph has. */
size_t flame_graph_find(const struct flame_graph *graph, const struct flame_position *position, size_t depth);
/* Selects a frame. One above the base zooms out to it. */
void flame_graph_select(const struct flame_graph *graph, size_t frame, struct flame_position *position);
/* The widest frame of the function that has this name; 0 if there is none. */
size_t flame_graph_widest(const struct flame_graph *graph, const char *name);
/* The match that comes after `from` in order of width, going round; after 0, the widest. 0 if there is none.
 */
size_t flame_graph_next_match(const struct flame_graph *graph, size_t from, bool backwards);
/* The cells that a frame covers, of so many for the base. They are equal for one that is too narrow. */
void flame_graph_place(const struct flame_graph *graph, size_t frame, int cells, int *x, int *end);

/* These two are not for the root. */
static inline const struct path_function *flame_graph_function(const struct flame_graph *graph, size_t frame)
{
    return &graph->tree.frames->functions.at[graph->frames.at[frame].node->function];
}

static inline const struct object *flame_graph_object(const struct flame_graph *graph, size_t frame)
{
    return &graph->session->store->catalog.objects.at[flame_graph_function(graph, frame)->object];
}

static inline size_t flame_graph_depth(const struct flame_graph *graph, size_t frame)
{
    return graph->frames.at[frame].node->depth;
}

static inline bool flame_graph_matches(const struct flame_graph *graph, size_t frame)
{
    return frame && graph->sought && graph->sought[graph->frames.at[frame].node->function];
}
