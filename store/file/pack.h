/* The tables that make a store a pack. A pack holds all that its views need, and leads to no other file. */
#pragma once

#include "decode/base/bytes.h"
#include "store/file/store.h"

/* Packs hold these numbers. */
enum part_kind {
    PART_BINARY,        /* the excerpt of one object */
    PART_KERNEL_DATA,   /* an excerpt with the variables that kallsyms names */
    PART_TYPES,         /* as store/types/type_storage.h encodes them */
    PART_SHARED_MEMORY, /* see store/excerpts/shared_memory.h */
    PART_HIT_WINDOWS,   /* see store/dimensions/hit_columns.h */
    PART_LINE_VERDICTS, /* see store/sharing/partial_lines.h */
};

struct pack_part {
    uint64_t key; /* its kind, and below that its object */
    struct buffer bytes;
};

struct pack {
    uint64_t capture_samples; /* of the whole capture, which its health counts are about */
    uint64_t partial_lines;   /* contended cache lines that samples which were left out also use */
    bool is_filtered, is_redacted;
    VEC(struct pack_part) parts; /* by key */
};

/* Sets store->pack if the store is one, and gives it the times that its filter allowed. Its catalog and its
 * blocks must have been loaded. */
bool pack_load(struct store *store, struct sqlite3 *db, struct error *error);
/* Accepts NULL. */
void pack_free(struct pack *pack);
bool pack_has_tables(struct sqlite3 *db);
bool pack_is_at(const char *path);
/* Empty if there is no such part. `object` is 0 for all but PART_BINARY. */
struct cursor pack_part(const struct pack *pack, enum part_kind kind, uint64_t object);

/* For a new store that is to hold samples from between these times. `pack` has no parts. */
bool pack_create(struct sqlite3 *db, const struct pack *pack, uint64_t start_ns, uint64_t end_ns,
                 struct error *error);
bool pack_add_part(struct sqlite3 *db, enum part_kind kind, uint64_t object, const struct buffer *bytes,
                   struct error *error);

/* What a view of sharing must say of a pack that lacks some users of its cache lines; else NULL. */
const char *pack_sharing_caveat(const struct pack *pack);

static inline uint64_t pack_capture_samples(const struct store *store)
{
    return store->pack ? store->pack->capture_samples : store->samples;
}
