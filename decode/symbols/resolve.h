/* Gives the catalog's locations their symbols. */
#pragma once

#include "decode/os/progress.h"
#include "decode/symbols/search.h"

/* Set `search`, and `keeps_files` if the catalog will grow, and zero the rest. */
struct resolver {
    struct symbol_search search;
    bool keeps_files;
    bool changed;               /* the catalog differs from what it was */
    VEC(struct image *) images; /* by object */
    VEC(uint32_t) slots;        /* a hash table of the first `indexed` symbols, by object and address */
    size_t indexed;
    size_t tried;      /* the first so many locations have met those images */
    VEC(bool) lacking; /* by object: one of those has no name */
    struct search_memory *memory;
};

/* Names the locations that have no name. While recording, that includes those it has tried before if their
 * file has changed: it may be kept, or a perf map written, only after their first samples. Without
 * `keeps_files`, a run that adds symbols renumbers all. Fails only when cancelled. */
bool resolver_run(struct resolver *resolver, struct catalog *catalog, struct progress *progress,
                  struct error *error);
/* Before the first run on a stored catalog: forgets the names that a file which has changed, or has turned
 * up, will give anew. Those whose files are gone stay. */
void resolver_forget_outdated(struct resolver *resolver, struct catalog *catalog, struct progress *progress);
void resolver_free(struct resolver *resolver);
/* Forgets what was resolved of some objects. `chosen` has an entry for each. */
void resolve_forget(struct catalog *catalog, const bool *chosen);
