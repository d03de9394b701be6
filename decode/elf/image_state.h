/* The inside of an image, for the code that puts one together. Start it zeroed. */
#pragma once

#include "decode/elf/image.h"
#include "decode/elf/segments.h"

struct image {
    VEC(struct elf_file *) files; /* all that it owns; one may have several of the roles below */
    struct elf_file *mapped;      /* the one that ran */
    struct elf_file *symbols;     /* with the full table */
    struct elf_file *embedded;    /* in want of that */
    struct elf_file *debug, *shared_debug;
    struct elf_file *frames;        /* with .debug_frame */
    struct elf_file *code;          /* that `contents` lead into */
    struct offset_ranges addresses; /* from locations' offsets */
    struct offset_ranges contents;  /* likewise */
    uint64_t base;                  /* of a kernel module */
    struct functions functions, stubs;
    VEC(struct package *) packages; /* .dwp files that may exist */

    /* JIT code. Its loads count as functions, after the stubs. */
    struct jitdump *jitdump;
    uint32_t jit_version;
    bool only_linked_code; /* the runtime corrects the branches of code that it moves, and does not say how */

    /* Made when first wanted. */
    struct Dwarf *dwarf, *shared_dwarf;
    struct Dwfl *relocator; /* owns `dwarf` */
    VEC(uint8_t *) pages;   /* of `mapped` */
};

/* Takes over the file, and gives it the roles that it can fill and that are still open. */
void image_adopt(struct image *image, struct elf_file *file);
/* Adds the functions that its ELF files name. */
void image_add_symbols(struct image *image);
/* Completes the image of a program or library that has adopted its files. */
void image_assemble(struct image *image, bool with_names);
void image_end_dwarf(struct image *image);
