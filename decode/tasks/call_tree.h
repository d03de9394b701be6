/* Numbers the frames of call paths for many threads at once; a frame's caller always has a lower number. A
 * large program has millions, so this takes far less memory than base/intern.h, and a lock for each path. */
#pragma once

#include "decode/model/catalog.h"

#include <pthread.h>

enum {
    CALL_TREE_DERIVED_LIMIT = 2000000
};

struct call_tree {
    pthread_rwlock_t lock;
    struct frame_list frames;
    uint32_t *slots; /* a hash table of the frames that do not follow their callers; 0 is a free slot */
    size_t mask;
    bool overflowed; /* some paths were given the number 0 */
};

void call_tree_init(struct call_tree *tree);
void call_tree_free(struct call_tree *tree);
/* Takes rows of locations, innermost first, and returns the number of the innermost frame. */
uint32_t call_tree_add(struct call_tree *tree, const uint32_t *locations, size_t depth);
/* One frame, for paths that are derived and not sampled. Those can be as many as the samples, so this gives 0
 * for a new frame once the tree has CALL_TREE_DERIVED_LIMIT. */
uint32_t call_tree_derive(struct call_tree *tree, uint32_t caller, uint32_t location, bool innermost);
/* Appends the frames that the catalog lacks. No thread may be adding. */
void call_tree_publish(const struct call_tree *tree, struct catalog *catalog);
