/* Finds the file that an object of the capture was mapped from, and refuses look-alikes. */
#pragma once

#include "decode/catalog.h"
#include "decode/symbols/image.h"

/* Sets the object's state and note. Returns its image with the symbols loaded, or NULL. */
struct image *search_object(struct object *object, const char *symfs);
