/* The names of the catalog's symbols. They are in its string heap, and so last until a symbol is added. */
#pragma once

#include "decode/model/catalog.h"

struct symbol_names {
    const char *name;         /* NULL in row 0 */
    const char *linkage_name; /* only if it differs */
};

/* Copies the names, which must not be this catalog's. Returns the new row. */
uint32_t symbol_add(struct catalog *catalog, uint32_t object, uint64_t address, struct symbol_names names);
/* For a few rows, or for rows in their order. */
struct symbol_names symbol_names(const struct catalog *catalog, size_t row);
/* For rows in any order. The names may be copies in `scratch`. */
struct symbol_names symbol_names_read(const struct catalog *catalog, size_t row, struct buffer *scratch);
/* The lasting form of `name`, which is one of those that were read. */
const char *symbol_names_keep(const struct catalog *catalog, size_t row, struct symbol_names read,
                              const char *name);

static inline const char *symbol_names_choose(struct symbol_names names, bool demangle)
{
    return names.linkage_name && !demangle ? names.linkage_name : names.name;
}
