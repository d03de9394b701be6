/* Keeps costly results in the store, in the table `kept_results`, as bytes under a key. They can always be
 * worked out again, so a store that lacks one, or cannot take one, is no error. A result is believed only by
 * the user and the build of the program that wrote it; what else it depends on is for its key to say. */
#pragma once

#include "store/file/store.h"

enum {
    KEPT_VALUE_LIMIT = 16 << 20
};

/* False for a store that is small, growing or temporary, for a pack, and within the SQLite extension. The
 * others below are only for a store that does. */
bool kept_results_apply(const struct store *store);
/* Replaces `value`. False if there is no sound one. */
bool kept_results_load(struct store *store, const struct buffer *key, struct buffer *value);
/* The oldest results make room for it. */
void kept_results_save(struct store *store, const struct buffer *key, const struct buffer *value);
