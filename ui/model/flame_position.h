/* Where the user is in a flame graph. It goes by names, so that it holds in a newer store too. */
#pragma once

#include "store/paths/path_tree.h"

struct frame_name {
    char *label, *path; /* of a function, and of its object */
};

/* Zeroed, it is at the root. Depth 0 is the root, and path.at[0] is at depth 1. */
struct flame_position {
    bool inverted;
    enum path_metric metric;
    VEC(struct frame_name) path; /* through the selected frame, and on to the deepest that was visited */
    size_t depth;                /* of the selected frame */
    VEC(size_t) zooms;           /* the depths that were zoomed in on, rising, and none beyond `depth` */
    size_t top;                  /* the depth on the first line */
    bool placed;                 /* the first frame to look at has been selected */
    char *focus;                 /* the name of the function that should be that frame; or NULL */
    char *search;                /* or NULL */
};

struct flame_position flame_position_copy(const struct flame_position *position);
/* Keeps the inversion, the metric and the search. */
void flame_position_reset(struct flame_position *position);
void flame_position_free(struct flame_position *position);
/* Forgets what is deeper. */
void flame_position_cut(struct flame_position *position, size_t depth);
/* Zooms in or out to a depth of the path. */
void flame_position_zoom(struct flame_position *position, size_t depth);

/* The depth of the frame that is as wide as the screen. */
static inline size_t flame_position_base(const struct flame_position *position)
{
    return position->zooms.count ? VEC_LAST(position->zooms) : 0;
}
