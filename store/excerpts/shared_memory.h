/* The names and addresses of shared memory, as a pack holds them. See store/dimensions/data_address.h. */
#pragma once

#include "decode/base/buffer.h"
#include "decode/base/bytes.h"
#include "decode/base/string_pool.h"

#include <stdbool.h>

struct shared_place {
    uint64_t map;  /* a row of the catalog, or 0 for a physical page that no map covers */
    uint64_t page; /* the number of that */
    const char *name;
    uint64_t shift; /* added to an address in the map, or to the offset in the page */
};

/* Zeroed, it is empty. */
struct shared_memory {
    VEC(struct shared_place) all;
    struct string_pool names;
};

/* Copies the name. */
void shared_memory_add(struct shared_memory *memory, struct shared_place place);
void shared_memory_encode(struct shared_memory *memory, struct buffer *out);
/* Fills a zeroed list, to be freed even on failure. `maps` is how many rows the catalog has. */
bool shared_memory_decode(struct cursor bytes, size_t maps, struct shared_memory *memory);
void shared_memory_free(struct shared_memory *memory);
