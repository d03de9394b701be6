/* Taking the excerpt of one binary. It asks the binary only what views would, so the binary may itself be a
 * pack's. Only this folder uses it. */
#pragma once

#include "decode/debuginfo/sources.h"
#include "store/dimensions/binary_cache.h"
#include "store/excerpts/excerpt.h"
#include "store/pack/packing.h"
#include "store/types/type_facts.h"

/* A location that the pack has. */
struct packed_place {
    uint64_t object, offset;
    uint32_t reach; /* as in struct selection */
    bool has_symbol;
};

struct excerpting {
    struct packing *packing;
    struct binary *binary;
    struct sources *sources;
    struct excerpt *excerpt;
    struct type_copier copier;
    struct hash_index functions, calls; /* those that the excerpt has */
    bool lacks_disassembler;
};

/* The excerpt's own copy of a text. NULL for NULL. */
const char *excerpting_text(struct excerpting *excerpting, const char *text);
/* Adds the name of the function that holds an offset. */
void excerpting_add_function(struct excerpting *excerpting, uint64_t offset);
/* Adds the functions that were sampled, whole, and the lines of the other places. They are in order. */
bool excerpting_add_code(struct excerpting *excerpting, const struct packed_place *places, size_t count,
                         struct error *error);
