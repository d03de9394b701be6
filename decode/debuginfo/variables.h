/* The global and static variables of one file, from its symbols and its DWARF. Once read, any thread may use
 * them. They borrow from the image. Addresses are the file's own. */
#pragma once

#include "decode/base/buffer.h"
#include "decode/elf/image.h"
#include "decode/os/progress.h"

enum naming {
    NAME_VARIABLE, /* slots */
    NAME_PART,     /* slots[3].lock, or table[].key in a very large array */
    NAME_EXACTLY,  /* table[70000].key, or counters+0x10 without DWARF */
};

struct variable {
    uint64_t address, size;
    const char *name;
    uint32_t type;    /* in variables_types, or 0 */
    uint32_t ordinal; /* among its namesakes, from 1, if that was settled before; else 0 */
};

struct type_table;

/* Fails only when cancelled. */
struct variables *variables_read(struct image *image, struct progress *progress, struct error *error);
/* Those of a list that has no types. They borrow from it. */
struct variables *variables_of_list(const struct functions *list);
/* Those that were read before. They borrow the names and the types. */
struct variables *variables_of_table(const struct variable *all, size_t count,
                                     const struct type_table *types);
void variables_free(struct variables *variables);
/* The one that holds an address, or NULL. */
const struct variable *variables_find(const struct variables *variables, uint64_t address);
const struct type_table *variables_types(const struct variables *variables);
/* Moves an address down to the lowest that NAME_PART names alike. False if it is in no variable. */
bool variables_settle(const struct variables *variables, uint64_t *address);
/* Of the variable that holds an address, which there must be. */
uint64_t variables_start(const struct variables *variables, uint64_t address);
/* Appends the name. False if the address is in no variable. */
bool variables_name(const struct variables *variables, uint64_t address, enum naming naming, bool demangle,
                    struct buffer *out);
