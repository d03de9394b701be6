/* The catalog as columns: for a column that is a property of catalog rows, its cell in each row.
 * Each is worked out when first asked for, by any thread, and lives as long as the dictionary. */
#pragma once

#include "decode/catalog.h"
#include "store/about.h"
#include "store/columns.h"

struct property {
    struct heading heading;
    size_t rows;
    uint64_t *cells; /* 0 where absent */
    uint8_t *present;
    bool anywhere; /* some row has a value */
};

struct dictionary *dictionary_create(const struct catalog *catalog, const struct about *about);
void dictionary_destroy(struct dictionary *dictionary);
/* For a column that is `in_catalog`. */
const struct property *dictionary_property(struct dictionary *dictionary, enum column column);
/* How many rows a field can refer to; 0 if it is not a row number. */
size_t dictionary_rows(const struct catalog *catalog, enum field field);
