/* What data addresses are called: a variable or a part of one, else the region. Once made, threads share it.
 */
#pragma once

#include "decode/debuginfo/variables.h"
#include "store/dimensions/data_address.h"

/* COLUMN_OBJECT must be ready. */
static inline const struct data_names *data_names_of(const struct session *session)
{
    return column_state(session, COLUMN_OBJECT);
}

/* Where a sample's data lies in a program or library. */
struct image_place {
    uint64_t object;  /* 0 if in none */
    uint64_t address; /* as that file has it */
};

void data_names_place(const struct data_names *names, struct scan *scan, struct image_place *places);
/* Not NULL for an object that data_names_place has given. */
const struct variables *data_names_variables(const struct data_names *names, uint64_t object);
/* For each selected sample, a word that data_names_exact turns into a name. */
void data_names_refer(const struct data_names *names, struct scan *scan, uint64_t *references);
/* Appends a name that tells all elements of an array apart. */
bool data_names_exact(const struct data_names *names, uint64_t reference, struct buffer *out);

/* What the name of a sample's data rests on. */
struct data_naming {
    uint32_t code_map; /* by which its program or library was placed, or 0 */
    uint64_t object;   /* for data_names_variables; past the catalog's last, for those from kallsyms */
    const struct variable *variable; /* or NULL */
    uint32_t ordinal;                /* of that among its namesakes, from 1 */
};

void data_names_trace(const struct data_names *names, struct scan *scan, struct data_naming *namings);
