/* Records of any length in a temp_buffer, found by keys of a few words. Their index lies there too, as a
 * sorted run for each commit, so they take next to no memory. Start with `{.key_words = N}`. */
#pragma once

#include "store/cache/temp_buffer.h"

struct record_place {
    uint64_t offset, size; /* in `bytes` */
};

struct keyed_records {
    size_t key_words;
    struct temp_buffer bytes;
    uint64_t start;                /* of the record that is being written */
    VEC(uint64_t) entries;         /* since the last commit: each a key and a place */
    VEC(struct record_place) runs; /* of entries */
};

/* Adds to the next record, which keyed_records_end completes. It can be found after keyed_records_commit,
 * which a long series of records calls by itself too. */
bool keyed_records_write(struct keyed_records *records, const void *bytes, size_t size, struct error *error);
bool keyed_records_end(struct keyed_records *records, const uint64_t *key, struct error *error);
bool keyed_records_commit(struct keyed_records *records, struct error *error);
/* Forgets what came after the last commit. */
void keyed_records_abandon(struct keyed_records *records);
/* Fails if there is no such record. */
bool keyed_records_find(const struct keyed_records *records, const uint64_t *key, struct record_place *place,
                        struct error *error);
/* Frees all, and leaves them usable. */
void keyed_records_clear(struct keyed_records *records);
