/* Whose memory a data address is. Private memory is its process's. Shared memory has a name instead, and one
 * address in all processes: the one that it has in the first to map it. Once made, threads share it. */
#pragma once

#include "decode/base/string_pool.h"
#include "store/dimensions/map_cache.h"

enum {
    DATA_SPACES_FIELDS = MAP_CACHE_FIELDS | 1U << FIELD_VADDR | 1U << FIELD_PADDR,
};

/* One thread's answers for the selected samples of a block. */
struct resolved_addresses {
    uint64_t selection; /* scan->selections when they were found */
    bool has_maps;
    struct map_cache map_cache;
    uint32_t maps[BLOCK_ROWS];
    uint32_t shared[BLOCK_ROWS]; /* the number of its name plus one, or 0 */
    uint64_t addresses[BLOCK_ROWS];
    struct map_cache in_images; /* these two are data_names.c's */
    uint32_t images[BLOCK_ROWS];
};

/* Fills `names` with those of shared memory, sorted. */
struct data_spaces *data_spaces_create(struct session *session, struct string_pool *names,
                                       struct progress *progress, struct error *error);
void data_spaces_destroy(struct data_spaces *data_spaces);
const struct spaces *data_spaces_spaces(const struct data_spaces *data_spaces);
/* Valid until the selection changes. */
struct resolved_addresses *data_spaces_locate(const struct data_spaces *data_spaces, struct scan *scan);
/* The same, for those who need only `shared` and `addresses`. */
const struct resolved_addresses *data_spaces_identify(const struct data_spaces *data_spaces,
                                                      struct scan *scan);

/* COLUMN_MAPPING must be ready, as it is once any column that needs it is. */
static inline const struct data_spaces *data_spaces_of(const struct session *session)
{
    return column_state(session, COLUMN_MAPPING);
}
