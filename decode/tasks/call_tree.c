#include "decode/tasks/call_tree.h"

#include "decode/base/intern.h"

enum {
    FIRST_SLOTS = 4096,
    LOCK_TRIES = 2000, /* a stack holds the lock for far less time than it takes to sleep and be woken */
};

static bool is_at(const struct call_tree *tree, size_t row, struct frame frame)
{
    return frame_list_location(&tree->frames, row) == frame.location &&
           frame_list_caller(&tree->frames, row) == frame.caller &&
           frame_list_is_innermost(&tree->frames, row) == frame.innermost;
}

/* The frame's slot, or the free one that it would take. */
static uint32_t *find_slot(const struct call_tree *tree, struct frame frame)
{
    uint64_t key = (uint64_t)frame.caller << 33 | (uint64_t)frame.innermost << 32 | frame.location;
    size_t at = hash_mix(0, key) & tree->mask;
    while (tree->slots[at] && !is_at(tree, tree->slots[at], frame))
        at = (at + 1) & tree->mask;
    return &tree->slots[at];
}

/* 0 if the tree lacks it. */
static uint32_t find(const struct call_tree *tree, struct frame frame)
{
    uint32_t next = frame.caller + 1;
    return next < tree->frames.count && is_at(tree, next, frame) ? next : *find_slot(tree, frame);
}

static void resize(struct call_tree *tree, size_t slots)
{
    free(tree->slots);
    tree->slots = alloc_zeroed(slots, sizeof *tree->slots);
    tree->mask = slots - 1;
    for (uint32_t row = 1; row < tree->frames.count; row++)
        if (!frame_list_follows_caller(&tree->frames, row))
            *find_slot(tree, frame_list_at(&tree->frames, row)) = row;
}

/* Readers come so often that a writer would otherwise wait for long. */
void call_tree_init(struct call_tree *tree)
{
    *tree = (struct call_tree){.lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP};
    frame_list_add(&tree->frames, (struct frame){0});
    resize(tree, FIRST_SLOTS);
}

void call_tree_free(struct call_tree *tree)
{
    frame_list_free(&tree->frames);
    free(tree->slots);
    tree->slots = NULL;
}

static void lock_to_read(struct call_tree *tree)
{
    for (size_t tries = 0; tries < LOCK_TRIES; tries++)
        if (pthread_rwlock_tryrdlock(&tree->lock) == 0)
            return;
    pthread_rwlock_rdlock(&tree->lock);
}

static void lock_to_write(struct call_tree *tree)
{
    for (size_t tries = 0; tries < LOCK_TRIES; tries++)
        if (pthread_rwlock_trywrlock(&tree->lock) == 0)
            return;
    pthread_rwlock_wrlock(&tree->lock);
}

static uint32_t add_frame(struct call_tree *tree, struct frame frame)
{
    uint32_t row = (uint32_t)tree->frames.count;
    if (frame.caller + 1 != row) {
        if (tree->frames.callers.count > tree->mask / 2)
            resize(tree, 2 * (tree->mask + 1));
        uint32_t known = find(tree, frame);
        if (known)
            return known;
        *find_slot(tree, frame) = row;
    }
    frame_list_add(&tree->frames, frame);
    return row;
}

uint32_t call_tree_add(struct call_tree *tree, const uint32_t *locations, size_t depth)
{
    uint32_t frame = 0;
    lock_to_read(tree);
    for (uint32_t known;
         depth && (known = find(tree, (struct frame){frame, locations[depth - 1], depth == 1})); depth--)
        frame = known;
    pthread_rwlock_unlock(&tree->lock);
    if (!depth)
        return frame;
    lock_to_write(tree);
    bool fits = tree->frames.count + depth <= INTERN_LIMIT;
    for (; fits && depth; depth--)
        frame = add_frame(tree, (struct frame){frame, locations[depth - 1], depth == 1});
    tree->overflowed |= !fits;
    pthread_rwlock_unlock(&tree->lock);
    return fits ? frame : 0;
}

uint32_t call_tree_derive(struct call_tree *tree, uint32_t caller, uint32_t location, bool innermost)
{
    struct frame key = {caller, location, innermost};
    lock_to_read(tree);
    uint32_t frame = find(tree, key);
    bool fits = tree->frames.count < CALL_TREE_DERIVED_LIMIT;
    pthread_rwlock_unlock(&tree->lock);
    if (frame || !fits)
        return frame;
    lock_to_write(tree);
    frame = add_frame(tree, key);
    pthread_rwlock_unlock(&tree->lock);
    return frame;
}

void call_tree_publish(const struct call_tree *tree, struct catalog *catalog)
{
    frame_list_extend(&catalog->frames, &tree->frames);
}
