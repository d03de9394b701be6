/* What the samples that match a filter refer to, and so all that a pack of them may hold. */
#pragma once

#include "store/excerpts/shared_memory.h"
#include "store/scan/scan.h"

/* For each row of one of the catalog's tables, its number in the pack, or 0 if it is left out. Rows keep
 * their order, and row 0 stays. */
struct row_numbers {
    uint32_t *of;
    size_t count; /* of rows in the pack */
};

/* The words of the keys below. The first is always an object, or past the last for kallsyms. */
enum {
    SELECTED_OBJECT,
    SELECTED_PLACE,  /* the offset of a target or an access, or the address of a variable */
    SELECTED_DETAIL, /* the form of an access, or the ordinal of a variable */
    SELECTED_WORDS,
};

struct selection {
    struct session *session;
    const struct filter *filter;
    uint64_t samples, rows; /* the second with intervals and the entries of branch stacks */
    struct row_numbers origins, tasks, maps, spaces, objects, symbols, locations, frames, alloc_sites;
    uint32_t stray_location;  /* in the pack: that of all callers outside every map, or 0 */
    bool *snapshots;          /* by number */
    uint32_t *reaches;        /* by location: one more than its longest span; 0 if it is only a caller's */
    bool *is_placed;          /* by object: data lay in its image */
    bool *globals, *inferred; /* as the type facts list them */
    struct hash_index targets, variables, accesses;
    struct shared_memory shared; /* by the store's own rows of maps */
    struct hash_index shared_keys;
};

/* Reads every sample that matches. The selection is to be freed even if this fails. */
bool selection_make(struct selection *selection, struct session *session, const struct filter *filter,
                    struct progress *progress, struct error *error);
/* Visits the same rows again, with all their fields, on one thread and in the order of the blocks. */
bool selection_scan(const struct selection *selection,
                    bool (*visit)(void *context, struct scan *scan, struct error *error), void *context,
                    struct progress *progress, struct error *error);
/* NULL for a field that the pack has as it is. */
const struct row_numbers *selection_numbers(const struct selection *selection, enum field field);
void selection_free(struct selection *selection);
