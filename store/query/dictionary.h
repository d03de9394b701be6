/* The catalog as columns: for a column that is a property of catalog rows, its cell in each row.
 * Each is worked out when first asked for, by any thread, and lives as long as the dictionary. */
#pragma once

#include "decode/base/string_pool.h"
#include "store/file/store.h"
#include "store/query/columns.h"

struct property {
    struct heading heading;
    const uint32_t *through; /* if not NULL: each catalog row's place among the far fewer rows here */
    size_t rows;
    uint64_t *cells; /* 0 where absent */
    uint8_t *present;
    bool anywhere; /* some row has a value */
};

static inline size_t property_row(const struct property *property, size_t catalog_row)
{
    return property->through ? property->through[catalog_row] : catalog_row;
}

/* Gives it rows, which are all absent. */
void property_allocate(struct property *property, size_t rows);
/* Sorts the texts that its cells are the numbers of, and renumbers the cells. */
void property_sort_texts(struct property *property, struct string_pool *texts);

struct dictionary *dictionary_create(const struct store *store);
void dictionary_destroy(struct dictionary *dictionary);
/* For a column that is `in_catalog`; of one that has `prepare`, whatever was adopted. */
const struct property *dictionary_property(struct dictionary *dictionary, enum column column);
/* Takes over the cells and the sorted texts that `prepare` made. A property that has its heading already
 * goes on borrowing that one's texts. No query may be using it yet. */
void dictionary_adopt(struct dictionary *dictionary, enum column column, struct property property,
                      struct string_pool texts);
/* See store_symbol_name. */
const char *dictionary_symbol_name(const struct dictionary *dictionary, size_t row);
/* About what the symbols and locations take with their columns, beyond what queries leave for any catalog. */
size_t dictionary_excess_bytes(const struct catalog *catalog);
/* How many rows a field can refer to; 0 if it is not a row number. */
size_t dictionary_rows(const struct catalog *catalog, enum field field);
