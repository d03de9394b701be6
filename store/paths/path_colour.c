#include "store/paths/path_colour.h"

#include "decode/base/text.h"

bool path_colour_is_by_source(const struct path_tree *tree)
{
    return path_sums_loads(&tree->all) > tree->all.loads[DISTANCE_UNKNOWN];
}

/* Most loads hit the first cache even in code that spends its time waiting for memory, so the commonest
 * source would say nothing. This is the 90th percentile of distance. */
static enum distance far_source(const struct path_sums *sums)
{
    uint64_t loads = path_sums_loads(sums), beyond = 0;
    for (enum distance distance = DISTANCES; loads && distance-- > 0;) {
        beyond += sums->loads[distance];
        if (10 * beyond >= loads)
            return distance;
    }
    return DISTANCE_UNKNOWN;
}

static enum distance kind_of_code(const struct frame_table *frames, const struct path_function *function)
{
    const struct object *object = &frames->catalog->objects.at[function->object];
    if (catalog_object_is_kernel(object))
        return DISTANCE_CACHE;
    const char *name = catalog_object_name(object);
    if (!function->is_named)
        return DISTANCE_UNKNOWN;
    const char *ending = strstr(name, ".so");
    bool library = (ending && (!ending[3] || ending[3] == '.')) || text_same(name, "[vdso]");
    return library ? DISTANCE_L2 : DISTANCE_L1;
}

enum distance path_colour(const struct path_tree *tree, const struct path_node *node)
{
    if (path_colour_is_by_source(tree))
        return far_source(&node->total);
    return node->depth ? kind_of_code(tree->frames, &tree->frames->functions.at[node->function])
                       : DISTANCE_UNKNOWN;
}

struct path_colour_meaning path_colour_meaning(const struct path_tree *tree, enum distance colour)
{
    static const struct path_colour_meaning sources[DISTANCES] = {
        {"1", "l1"}, {"2", "l2"}, {"?", "unknown"}, {"c", "cache"}, {"m", "memory"}};
    static const struct path_colour_meaning kinds[DISTANCES] = {
        {"p", "program"}, {"l", "library"}, {"?", "no symbol"}, {"k", "kernel"}};
    return (path_colour_is_by_source(tree) ? sources : kinds)[colour];
}
