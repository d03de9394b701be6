/* Keeps each object's inlining record in the store, in the table `inlined_frames`. */
#pragma once

#include "decode/base/buffer.h"
#include "store/file/store.h"

struct kept_inlining {
    bool is_known;
    uint64_t identity; /* a hash of the object's */
    uint64_t stamp;    /* of the files that were at hand; 0 to look again each time */
    struct buffer record;
};

/* These take an array with an item for each of the catalog's objects. What is damaged stays unknown. */
void inlining_storage_load(const struct store *store, struct kept_inlining *kept);
/* If the store cannot be written now, the next query does the work again. */
void inlining_storage_save(struct store *store, const struct kept_inlining *kept);
