/* The functions of one ELF file, found by file offset. */
#pragma once

#include "base/error.h"
#include "decode/build_id.h"

struct function {
    uint64_t address, size;
    const char *name; /* the image's */
    int rank;         /* of aliases, the highest names the function */
};

struct image;

/* Fails, without naming the file, on anything but a linked ELF file. */
struct image *image_open(const char *path, struct error *error);
void image_close(struct image *image);
struct build_id image_build_id(const struct image *image);
bool image_is_arm(const struct image *image);
/* Reads the symbol table, and returns how many functions it has. */
size_t image_load(struct image *image);
/* The index of the function that holds a file offset, or SIZE_MAX. */
size_t image_find(const struct image *image, uint64_t offset);
const struct function *image_function(const struct image *image, size_t index);
