/* All that is known of the types of a capture's data: what each sampled instruction touches, where typed
 * objects lay, and the layouts. It needs no binary, and the store keeps it. */
#pragma once

#include "decode/types/type_tracker.h"
#include "store/types/code_roles.h"

/* A member of a type in the table below. */
struct named_field {
    uint32_t type; /* 0 if there is none */
    uint32_t path; /* among the table's names; "" if the type has no members */
    uint64_t offset;
};

/* As struct field_choice. The low bits of an address tell the two fields apart, if all the objects have the
 * same. */
struct instruction_choice {
    uint32_t first;   /* of two instructions that stand for the fields; 0 if there is no choice */
    uint32_t witness; /* not stored */
    uint16_t mask;    /* up to the lowest bit in which the fields' addresses differ */
    uint16_t residue; /* those bits of the first field's; until the witness is heard, its displacement */
};

/* As struct typed_access. */
struct typed_instruction {
    uint32_t location; /* 0 for the call of a helper, and for a field of a choice */
    uint32_t helper;   /* 0 unless it is the access of one: see outline_atomics.h */
    uint32_t width;
    struct instruction_choice choice;
    struct named_field field;
    struct named_field source;
    /* Bytes, since there may be a million instructions. */
    uint8_t outcome; /* enum access_outcome */
    uint8_t base;    /* enum access_base */
    uint8_t role;    /* enum code_role */
    bool is_exact, is_element, is_chased;
    bool is_inferred; /* the field is from its addresses */
    bool is_refuted;  /* too many of its addresses are misaligned for its type */
};

struct helper_call {
    uint64_t key; /* the helper, and below it a task that made the call, or 0 for any other task */
    uint32_t instruction;
};

/* Memory that held one type, from one time to another. */
struct typed_object {
    uint64_t scope; /* see sampled_access.h */
    uint32_t type;
    uint64_t start, size;
    uint64_t first, last;
    /* Not stored: the samples that showed it to be so, and about how many it would give a field. */
    uint64_t samples, wanted;
};

/* Whether it is all of a heap block, and so has the type for as long as that lives. */
static inline bool typed_object_is_block(const struct typed_object *object)
{
    return object->last == UINT64_MAX;
}

/* By scope and start. None overlaps another. */
struct typed_objects {
    VEC(struct typed_object) all;
};

/* What the facts about one of the catalog's objects were read from. */
struct type_source {
    uint64_t identity, stamp;
    bool has_dwarf;
};

struct type_facts {
    uint64_t version; /* of the analysis */
    VEC(struct type_source) sources;
    /* A type follows those of its members and elements. What pointers point to is left out. */
    struct type_table table;
    VEC(struct typed_instruction) instructions; /* the first stands for all that are not listed */
    VEC(struct helper_call) calls;              /* by key */
    struct typed_objects globals;
    struct typed_objects inferred; /* from the addresses of typed instructions */
};

/* Copies types into a table, each once however many tables have it. */
struct type_copier {
    struct type_table *table;
    struct hash_index copied, layouts;
    VEC(uint32_t) copies;
};

/* The table must be empty. It gets type 0, and "" as name 0. */
struct type_copier type_copier_begin(struct type_table *table);
/* The number of a type's copy. `from` is known by its address until type_copier_forget. */
uint32_t type_copier_copy(struct type_copier *copier, const struct type_table *from, uint32_t type);
void type_copier_forget(struct type_copier *copier);
void type_copier_free(struct type_copier *copier);

/* The type of the innermost elements of an array; any other type itself. */
uint32_t type_facts_element(const struct type_table *table, uint32_t type);
/* Whether an object of one type lies at an offset in another. Scalars of one size count as the same. */
bool type_facts_holds(const struct type_table *table, uint32_t outer, uint64_t offset, uint32_t inner);
/* The struct that a container keeps at an offset in its node, and the offset in that; else the type itself.
 */
uint32_t type_facts_constructed(const struct type_table *table, uint32_t type, uint64_t *offset);
/* For each of a catalog's locations, its place among the instructions. The caller frees it. */
uint32_t *type_facts_index(const struct type_facts *facts, size_t locations);
bool type_facts_have_dwarf(const struct type_facts *facts);
void type_facts_free(struct type_facts *facts);
