#include "ui/model/flame_position.h"

struct flame_position flame_position_copy(const struct flame_position *position)
{
    struct flame_position copy = {.inverted = position->inverted,
                                  .metric = position->metric,
                                  .depth = position->depth,
                                  .top = position->top,
                                  .placed = position->placed,
                                  .focus = position->focus ? alloc_string(position->focus) : NULL,
                                  .search = position->search ? alloc_string(position->search) : NULL};
    VEC_EACH (name, position->path)
        VEC_PUSH(copy.path, (struct frame_name){alloc_string(name->label), alloc_string(name->path)});
    VEC_EACH (zoom, position->zooms)
        VEC_PUSH(copy.zooms, *zoom);
    return copy;
}

static void drop_zooms(struct flame_position *position, size_t deepest)
{
    while (flame_position_base(position) > deepest)
        position->zooms.count--;
}

void flame_position_cut(struct flame_position *position, size_t depth)
{
    for (; position->path.count > depth; position->path.count--) {
        free(VEC_LAST(position->path).label);
        free(VEC_LAST(position->path).path);
    }
    position->depth = MIN(position->depth, depth);
    drop_zooms(position, depth);
}

void flame_position_zoom(struct flame_position *position, size_t depth)
{
    drop_zooms(position, depth);
    if (flame_position_base(position) < depth)
        VEC_PUSH(position->zooms, depth);
}

void flame_position_reset(struct flame_position *position)
{
    flame_position_cut(position, 0);
    free(position->focus);
    position->focus = NULL;
    position->top = 0;
    position->placed = false;
}

void flame_position_free(struct flame_position *position)
{
    flame_position_reset(position);
    VEC_FREE(position->path);
    VEC_FREE(position->zooms);
    free(position->search);
    *position = (struct flame_position){0};
}
