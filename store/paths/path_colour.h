/* The colours of a flame graph's frames: by data source, or where samples have none, by the kind of code.
 * Kinds of code borrow the colours of distances. */
#pragma once

#include "store/paths/path_tree.h"

struct path_colour_meaning {
    const char *letter, *name; /* NULL if no frame of the tree can have the colour */
};

static inline uint64_t path_sums_loads(const struct path_sums *sums)
{
    uint64_t loads = 0;
    for (enum distance distance = 0; distance < DISTANCES; distance++)
        loads += sums->loads[distance];
    return loads;
}

bool path_colour_is_by_source(const struct path_tree *tree);
enum distance path_colour(const struct path_tree *tree, const struct path_node *node);
struct path_colour_meaning path_colour_meaning(const struct path_tree *tree, enum distance colour);
