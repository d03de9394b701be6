/* The files in which types were declared. To name one, libdw decodes its unit's whole line table, and keeps
 * that until the handle ends. So this asks a handle of its own, copies the names, and ends it now and then.
 */
#pragma once

#include "decode/base/string_pool.h"
#include "decode/elf/image.h"

#include <elfutils/libdw.h>

/* Start with the image, which it borrows, and the rest zeroed. */
struct unit_files {
    struct image *image;
    Dwarf *scratch;
    size_t rows; /* that `scratch` holds */
    struct hash_index units;
    VEC(size_t) ends;      /* of each unit's files, among `numbers` */
    VEC(uint32_t) numbers; /* in `names` */
    struct string_pool names;
};

/* Where an entry was declared, or NULL. The name lasts until unit_files_free. */
const char *unit_files_find(struct unit_files *files, Dwarf_Die *die);
void unit_files_free(struct unit_files *files);
