/* With -gsplit-dwarf, a program keeps only the lines of each unit, in a skeleton. libdw finds the rest in
 * .dwo files, but in the .dwp file that packages them only from version 0.191. For one thread at a time. */
#pragma once

#include "decode/base/bytes.h"
#include "decode/elf/image.h"

#include <elfutils/libdw.h>

/* It lasts as long as the image. */
struct unit_contents {
    Dwarf_Die die; /* the skeleton, if the rest is missing */
    bool is_missing;
    /* For a unit from a package, what libdw would take from the skeleton. */
    bool is_packaged;
    uint64_t base_address, ranges_base, locations_base;
    struct cursor range_lists, location_lists;
};

/* Notes where packages may be: beside the file that ran at `path`, its debug file, and in the folders of
 * `symfs`, which ends with NULL. */
void split_units_locate(struct image *image, const char *path, char *const *symfs);
/* Gives `visit` each path at which the rest of a skeleton is looked for. False if the image's DWARF has not
 * been opened yet. */
bool split_units_list_places(struct image *image, void (*visit)(void *context, const char *path),
                             void *context);
/* Of any unit of image_dwarf. A package is believed only for units whose ID it has. */
struct unit_contents split_units_contents(struct image *image, Dwarf_Die *unit);
/* dwarf_ranges, for an entry of those contents. */
ptrdiff_t split_units_ranges(const struct unit_contents *contents, Dwarf_Die *die, ptrdiff_t next,
                             Dwarf_Addr *base, Dwarf_Addr *start, Dwarf_Addr *end);
/* dwarf_getlocations, likewise. */
ptrdiff_t split_units_locations(const struct unit_contents *contents, Dwarf_Attribute *location,
                                ptrdiff_t next, Dwarf_Addr *base, Dwarf_Addr *start, Dwarf_Addr *end,
                                Dwarf_Op **steps, size_t *count);
void split_units_free(struct image *image);
