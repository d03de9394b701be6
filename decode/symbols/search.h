/* Finds the file that an object of the capture was mapped from, and refuses look-alikes. */
#pragma once

#include "decode/catalog.h"
#include "decode/symbols/image.h"

/* Borrows its strings; either may be NULL. */
struct symbol_search {
    const char *symfs;
    const char *arch; /* of the recording machine, as uname gives it */
};

/* Changes when a file appears, goes or changes in any place that would be searched. Never 0. */
uint64_t search_stamp(const struct object *object, const struct symbol_search *search);
/* Sets the object's state and note. Returns its image, loaded, or NULL. An image may lack symbols. */
struct image *search_object(struct object *object, const struct symbol_search *search);
