/* The calling context tree of the samples that match a filter: a node for each sequence of functions with
 * which a path begins, inlined ones included. A sample without a stack has the frames of its location alone.
 * Light nodes are pruned, so the tree is small whatever the capture; the sums of the rest are exact. */
#pragma once

#include "store/paths/coverage.h"
#include "store/paths/frames.h"

enum {
    PATH_TREE_NODES = 1 << 16
};

enum path_metric {
    PATH_BY_WEIGHT,
    PATH_BY_SAMPLES,
    PATH_BY_LATENCY,
};

struct path_sums {
    uint64_t samples, weight, latency;
    uint64_t loads[DISTANCES]; /* by how far their data came */
};

/* Node 0 is the root, and has no function. Nodes are in preorder, and siblings in the order of their labels.
 * What `total` has beyond `self` and the children's totals is in children that were pruned. */
struct path_node {
    uint32_t parent, first_child, next_sibling; /* the last two are 0 if there is none */
    uint32_t depth;
    uint32_t function; /* in the frame table */
    bool is_inlined;   /* on every path through the node */
    struct path_sums total;
    struct path_sums self; /* of the paths that end here */
};

struct path_tree_query {
    const struct filter *filter; /* may be NULL. If it leaves several events, see path_scan_events */
    enum path_metric metric;     /* by which nodes are pruned */
    bool inverted;               /* paths begin at their innermost frame */
    /* Only the paths that begin with these functions. They are still the first nodes below the root. */
    const uint32_t *zoom;
    size_t zoom_depth;
    /* Prunes the nodes below this share, from 0 to 1, of the root; and more if they would not fit. */
    double least_share;
    /* Optional: a flag for each function of the frame table, to add up the samples that pass through any. */
    const bool *sought;
};

struct path_tree {
    const struct frame_table *frames; /* the session's */
    VEC(struct path_node) nodes;
    struct path_sums all;          /* of the filter, whatever the zoom */
    struct path_sums found;        /* within the zoom, through a function that was sought, pruned or not */
    struct path_coverage coverage; /* of the filter */
    const char *event;             /* the session's text; NULL if there are no samples */
    bool has_other_events;         /* that the filter left, and the tree does not have */
};

/* The tree is to be freed even if this fails. */
bool path_tree_build(struct session *session, const struct path_tree_query *query, struct path_tree *tree,
                     struct progress *progress, struct error *error);
void path_tree_free(struct path_tree *tree);

static inline uint64_t path_sums_metric(const struct path_sums *sums, enum path_metric metric)
{
    return metric == PATH_BY_WEIGHT    ? sums->weight
           : metric == PATH_BY_SAMPLES ? sums->samples
                                       : sums->latency;
}

/* For a node other than the root. It is not escaped. */
static inline const char *path_node_label(const struct path_tree *tree, const struct path_node *node)
{
    return tree->frames->functions.at[node->function].label;
}
