#include "decode/tasks/call_tree.h"

#include "decode/base/intern.h"

enum {
    FIRST_SLOTS = 4096
};

static uint64_t key_of(uint32_t caller, uint32_t location, bool innermost)
{
    return (uint64_t)caller << 33 | (uint64_t)innermost << 32 | location;
}

/* The key's slot, or the free one that it would take. */
static uint32_t *find_slot(const struct call_tree *tree, uint64_t key)
{
    size_t at = hash_mix(0, key) & tree->mask;
    while (tree->slots[at] && tree->keys.at[tree->slots[at]] != key)
        at = (at + 1) & tree->mask;
    return &tree->slots[at];
}

static void resize(struct call_tree *tree, size_t slots)
{
    free(tree->slots);
    tree->slots = alloc_zeroed(slots, sizeof *tree->slots);
    tree->mask = slots - 1;
    for (uint32_t number = 1; number < tree->keys.count; number++)
        *find_slot(tree, tree->keys.at[number]) = number;
}

/* Readers come so often that a writer would otherwise wait for long. */
void call_tree_init(struct call_tree *tree)
{
    *tree = (struct call_tree){.lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP};
    VEC_PUSH(tree->keys, 0);
    resize(tree, FIRST_SLOTS);
}

void call_tree_free(struct call_tree *tree)
{
    VEC_FREE(tree->keys);
    free(tree->slots);
    tree->slots = NULL;
}

static uint32_t add_frame(struct call_tree *tree, uint64_t key)
{
    if (tree->keys.count > tree->mask / 2)
        resize(tree, 2 * (tree->mask + 1));
    uint32_t *slot = find_slot(tree, key);
    if (!*slot) {
        *slot = (uint32_t)tree->keys.count;
        VEC_PUSH(tree->keys, key);
    }
    return *slot;
}

uint32_t call_tree_add(struct call_tree *tree, const uint32_t *locations, size_t depth)
{
    uint32_t frame = 0;
    pthread_rwlock_rdlock(&tree->lock);
    for (uint32_t known; depth && (known = *find_slot(tree, key_of(frame, locations[depth - 1], depth == 1)));
         depth--)
        frame = known;
    pthread_rwlock_unlock(&tree->lock);
    if (!depth)
        return frame;
    pthread_rwlock_wrlock(&tree->lock);
    bool fits = tree->keys.count + depth <= INTERN_LIMIT;
    for (; fits && depth; depth--)
        frame = add_frame(tree, key_of(frame, locations[depth - 1], depth == 1));
    tree->overflowed |= !fits;
    pthread_rwlock_unlock(&tree->lock);
    return fits ? frame : 0;
}

uint32_t call_tree_derive(struct call_tree *tree, uint32_t caller, uint32_t location, bool innermost)
{
    uint64_t key = key_of(caller, location, innermost);
    pthread_rwlock_rdlock(&tree->lock);
    uint32_t frame = *find_slot(tree, key);
    bool fits = tree->keys.count < CALL_TREE_DERIVED_LIMIT;
    pthread_rwlock_unlock(&tree->lock);
    if (frame || !fits)
        return frame;
    pthread_rwlock_wrlock(&tree->lock);
    frame = add_frame(tree, key);
    pthread_rwlock_unlock(&tree->lock);
    return frame;
}

void call_tree_publish(const struct call_tree *tree, struct catalog *catalog)
{
    for (size_t i = catalog->frames.count; i < tree->keys.count; i++) {
        uint64_t key = tree->keys.at[i];
        VEC_PUSH(catalog->frames, (struct frame){(uint32_t)(key >> 33), (uint32_t)key, key >> 32 & 1});
    }
}
