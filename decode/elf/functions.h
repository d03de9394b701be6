/* Named ranges of code, found by address. Zeroed, the table is empty: push to `all`, then settle it. */
#pragma once

#include "decode/base/vec.h"
#include "decode/model/function.h"
#include "decode/os/string_heap.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct functions {
    VEC(struct function) all;
    VEC(struct function_span) spans;
    VEC(uint32_t) buckets; /* for equal ranges of addresses: how many functions start before each */
    unsigned bucket_bits;
    VEC(char *) texts;                        /* that names point into, and that are freed with the table */
    VEC(struct string_heap) heaps;            /* likewise */
    VEC(struct shared_functions *) fallbacks; /* tried in turn where the table has nothing */
    bool is_mapped;                           /* `all`, from a temporary file */
    bool conflicts;                           /* some addresses have several names */
};

/* A settled table without fallbacks that many tables use, as forked children do their parent's perf map. */
struct shared_functions {
    atomic_size_t users;
    uint64_t stamp; /* of the file that it was read from */
    struct functions functions;
};

/* How good a name is for a function that has several. */
int functions_rank(const char *name, bool sized, bool weak, bool global);
/* Takes over the heap, whose strings are the names of the functions from `first` on. */
void functions_adopt_names(struct functions *functions, size_t first, struct string_heap heap);
/* The heap that has the name in its file, or NULL. */
const struct string_heap *functions_heap_of(const struct functions *functions, const char *name);
/* Keeps one name for each address. The size of a function that ranks as unsized is only a limit: it runs up
 * to the next, unless it is a label inside one that has a size. Of nested functions the inner counts. */
void functions_settle(struct functions *functions);
/* Keeps all. Where functions of different names overlap, none is found. */
void functions_settle_unranked(struct functions *functions);
/* Moves the functions of a large table to a mapped temporary file, if there is room. The table must be
 * settled for good, with nothing pointing into it. */
void functions_move_to_file(struct functions *functions);
/* Gives back the pages of that file that have been read. Pointers stay valid. */
void functions_drop_pages(const struct functions *functions);
/* Makes the table one more user of `shared`. */
void functions_fall_back(struct functions *functions, struct shared_functions *shared);
/* The last user frees it. */
void functions_release(struct shared_functions *shared);
/* Indexes count through `all`, and on through the fallbacks. */
size_t functions_count(const struct functions *functions);
const struct function *functions_at(const struct functions *functions, size_t index);
/* An index, or SIZE_MAX. */
size_t functions_find(const struct functions *functions, uint64_t address);
void functions_free(struct functions *functions);
