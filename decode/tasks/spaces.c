#include "decode/tasks/spaces.h"

void spaces_init(struct spaces *spaces)
{
    *spaces = (struct spaces){0};
    while (spaces->all.count <= SPACE_KERNEL)
        spaces_create(spaces, SPACE_EMPTY, 0);
}

void spaces_free(struct spaces *spaces)
{
    VEC_EACH (space, spaces->all) {
        VEC_FREE(space->mappings);
        VEC_FREE(space->changes);
    }
    VEC_FREE(spaces->all);
}

uint32_t spaces_create(struct spaces *spaces, uint32_t parent, uint64_t time)
{
    VEC_PUSH(spaces->all, (struct space){.parent = parent, .born = time});
    return (uint32_t)spaces->all.count - 1;
}

void spaces_map(struct spaces *spaces, uint32_t space, struct mapping mapping)
{
    VEC_PUSH(spaces->all.at[space].mappings, mapping);
    VEC_PUSH(spaces->all.at[space].changes, mapping.time);
    spaces->all.at[space].unsorted = true;
}

size_t spaces_changes(const struct spaces *spaces, uint32_t space, uint64_t time)
{
    const struct space *in = &spaces->all.at[space];
    size_t low = 0;
    for (size_t high = in->changes.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (in->changes.at[middle] <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct mapping *)a)->start, ((const struct mapping *)b)->start);
}

static uint64_t mark_subtree(struct mapping *mappings, size_t count)
{
    if (!count)
        return 0;
    struct mapping *root = &mappings[count / 2];
    uint64_t below = mark_subtree(mappings, count / 2), above = mark_subtree(root + 1, (count - 1) / 2);
    root->subtree_last = MAX(root->last, MAX(below, above));
    return root->subtree_last;
}

void spaces_index(struct spaces *spaces)
{
    VEC_EACH (space, spaces->all) {
        if (!space->unsorted)
            continue;
        VEC_SORT(space->mappings, by_start);
        mark_subtree(space->mappings.at, space->mappings.count);
        space->unsorted = false;
    }
}

struct search {
    uint64_t address, time;
    struct map_span span;
};

static void consider(struct search *search, const struct mapping *mapping)
{
    struct map_span *span = &search->span;
    span->start = MAX(span->start, mapping->start);
    span->last = MIN(span->last, mapping->last);
    if (mapping->time > search->time) {
        span->until = MIN(span->until, mapping->time - 1);
    } else if (mapping->time > span->from || (mapping->time == span->from && mapping->map > span->map)) {
        span->from = mapping->time;
        span->map = mapping->map;
    }
}

/* Every mapping that is passed over narrows the span to our side of it. */
static void search_subtree(struct search *search, const struct mapping *mappings, size_t count)
{
    struct map_span *span = &search->span;
    for (; count; count /= 2) {
        const struct mapping *root = &mappings[count / 2];
        if (root->subtree_last < search->address) {
            span->start = MAX(span->start, root->subtree_last + 1);
            return;
        }
        if (root->start > search->address) {
            span->last = MIN(span->last, root->start - 1);
            continue;
        }
        if (root->last < search->address)
            span->start = MAX(span->start, root->last + 1);
        else
            consider(search, root);
        search_subtree(search, root + 1, (count - 1) / 2);
    }
}

struct map_span spaces_find(const struct spaces *spaces, uint32_t space, uint64_t address, uint64_t time)
{
    const struct space *in = &spaces->all.at[space];
    struct search search = {address, time, {.last = UINT64_MAX, .until = UINT64_MAX}};
    search_subtree(&search, in->mappings.at, in->mappings.count);
    uint64_t from = search.span.from, until = search.span.until;
    while (!search.span.map && in->parent != SPACE_EMPTY) {
        search.time = in->born;
        in = &spaces->all.at[in->parent];
        search_subtree(&search, in->mappings.at, in->mappings.count);
    }
    /* What a parent did after the fork does not touch the child. */
    search.span.from = from;
    search.span.until = until;
    return search.span;
}
