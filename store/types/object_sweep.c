#include "store/types/object_sweep.h"

enum {
    OBJECTS_LIMIT = 1 << 17,
    /* Samples show only some of the times that memory is reused. Where they show it for more of a type's
     * objects than this, its other objects are not trusted either. */
    REUSED_PERCENT_LIMIT = 5,
    /* A type may have both lasting objects and passing ones, so those with this many samples are also counted
     * apart. */
    OFTEN_SEEN = 32,
};

/* Whether it is a struct that was seen at two times, between which it may be taken to have lived. */
static bool could_lend(const struct object_sweep *sweep, const struct typed_object *object)
{
    return type_has_members(type_at(sweep->table, object->type)) && object->first < object->last;
}

static void count_object(struct object_sweep *sweep, const struct open_extent *extent)
{
    while (sweep->reuse.count <= extent->object.type)
        VEC_PUSH(sweep->reuse, (struct type_reuse){{0, 0}, {0, 0}});
    struct type_reuse *reuse = &sweep->reuse.at[extent->object.type];
    bool is_often_seen = extent->object.samples >= OFTEN_SEEN;
    reuse->all.objects++;
    reuse->all.contradicted += extent->is_contradicted;
    reuse->often_seen.objects += is_often_seen;
    reuse->often_seen.contradicted += is_often_seen && extent->is_contradicted;
}

static void keep(struct object_sweep *sweep, const struct typed_object *object)
{
    while (sweep->kept.all.count == OBJECTS_LIMIT) {
        size_t count = 0;
        sweep->fewest_samples += sweep->fewest_samples / 2 + 1;
        VEC_EACH (other, sweep->kept.all)
            if (other->samples >= sweep->fewest_samples)
                sweep->kept.all.at[count++] = *other;
        sweep->kept.all.count = count;
    }
    if (object->samples >= sweep->fewest_samples)
        VEC_PUSH(sweep->kept.all, *object);
}

/* That a stack is reused says nothing of the heap. */
static void close_extent(struct object_sweep *sweep, const struct open_extent *extent)
{
    bool lends = could_lend(sweep, &extent->object) && !extent->is_on_stack;
    if (lends)
        count_object(sweep, extent);
    if (!extent->is_contradicted && extent->object.type &&
        (sweep->of_variables || (lends && extent->object.wanted)))
        keep(sweep, &extent->object);
}

static bool begins_in(const struct typed_object *extent, const struct typed_object *other)
{
    return extent->scope == other->scope && extent->start - other->start < other->size;
}

static void close_before(struct object_sweep *sweep, const struct typed_object *next)
{
    size_t count = 0;
    for (size_t i = 0; i < sweep->open_count; i++) {
        if (!next || !begins_in(next, &sweep->open[i].object))
            close_extent(sweep, &sweep->open[i]);
        else if (count++ != i)
            sweep->open[count - 1] = sweep->open[i];
    }
    sweep->open_count = count;
}

static bool are_concurrent(const struct typed_object *a, const struct typed_object *b)
{
    return a->first <= b->last && b->first <= a->last;
}

/* As if the access's samples were spread evenly over its time. */
static void note_wanted(struct typed_object *object, const struct typed_object *access)
{
    if (!are_concurrent(access, object))
        return;
    double shared = (double)(MIN(access->last, object->last) - MAX(access->first, object->first)) + 1;
    double samples = (double)access->samples * shared / ((double)(access->last - access->first) + 1);
    object->wanted = (uint64_t)((double)object->wanted + MAX(samples, 1));
}

/* Memory may hold one type and later another. Only two at once show that it was reused in between. */
static void compare(const struct object_sweep *sweep, struct open_extent *outer, struct open_extent *extent)
{
    const struct typed_object *a = &outer->object, *b = &extent->object;
    bool are_objects = !sweep->of_variables && a->type && b->type;
    outer->is_on_stack |= !b->type;
    extent->is_on_stack |= !a->type;
    if (are_objects && !are_concurrent(a, b))
        return;
    if (!are_objects || !type_facts_holds(sweep->table, a->type, b->start - a->start, b->type))
        outer->is_contradicted = extent->is_contradicted = true;
    else if (!type_has_members(type_at(sweep->table, b->type)))
        note_wanted(&outer->object, b);
}

/* Too many at one address become one extent of no type, as a stack is. */
static void merge_open(struct object_sweep *sweep)
{
    struct typed_object all = {.scope = sweep->open->object.scope, .start = sweep->open->object.start};
    for (struct open_extent *open = sweep->open; open < sweep->open + sweep->open_count; open++) {
        all.size = MAX(all.size, open->object.start - all.start + open->object.size);
        open->is_contradicted = true;
    }
    close_before(sweep, NULL);
    sweep->open[sweep->open_count++] = (struct open_extent){.object = all};
}

void object_sweep_add(struct object_sweep *sweep, struct typed_object extent)
{
    close_before(sweep, &extent);
    if (sweep->open_count == LENGTH(sweep->open))
        merge_open(sweep);
    struct open_extent next = {.object = extent};
    for (struct open_extent *open = sweep->open; open < sweep->open + sweep->open_count; open++) {
        if (extent.size)
            compare(sweep, open, &next);
        else
            note_wanted(&open->object, &extent);
    }
    if (extent.size)
        sweep->open[sweep->open_count++] = next;
}

static bool is_rarely_reused(struct reuse_count count)
{
    return 100 * count.contradicted <= REUSED_PERCENT_LIMIT * count.objects;
}

static bool is_trusted(const struct object_sweep *sweep, const struct typed_object *object)
{
    if (sweep->of_variables || typed_object_is_block(object))
        return true;
    const struct type_reuse *reuse = &sweep->reuse.at[object->type];
    return is_rarely_reused(reuse->all) ||
           (object->samples >= OFTEN_SEEN && is_rarely_reused(reuse->often_seen));
}

/* A type has a higher number than those in it. */
static int outermost_first(const void *left, const void *right)
{
    const struct typed_object *a = left, *b = right;
    return a->scope != b->scope   ? COMPARE(a->scope, b->scope)
           : a->start != b->start ? COMPARE(a->start, b->start)
                                  : COMPARE(b->type, a->type);
}

/* Of objects that overlap, the outer says more, so it stays unless the other serves far more samples. */
struct typed_objects object_sweep_finish(struct object_sweep *sweep)
{
    close_before(sweep, NULL);
    VEC_SORT(sweep->kept.all, outermost_first);
    struct typed_object *all = sweep->kept.all.at;
    size_t count = 0;
    VEC_EACH (object, sweep->kept.all) {
        if (!is_trusted(sweep, object))
            continue;
        if (!count || !begins_in(object, &all[count - 1]))
            all[count++] = *object;
        else if (object->wanted / 2 >= all[count - 1].wanted)
            all[count - 1] = *object;
    }
    sweep->kept.all.count = count;
    VEC_FREE(sweep->reuse);
    return sweep->kept;
}
