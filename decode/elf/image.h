/* The functions and the code of one object, found by the offsets that locations have. They may come from
 * several files: the one that ran, its debug file, a list of names in text, a jitdump. */
#pragma once

#include "decode/base/error.h"
#include "decode/elf/functions.h"
#include "decode/model/build_id.h"

struct image;

/* Only to learn its build ID and machine: a search gives images with names and code. Fails, without naming
 * the file, on anything but a linked ELF file. */
struct image *image_open(const char *path, struct error *error);
void image_close(struct image *image);
struct build_id image_build_id(const struct image *image);
/* The ELF machine for an architecture as uname names it; EM_NONE for NULL and for one that we do not know. */
unsigned image_machine_of_arch(const char *arch);
/* EM_NONE for an image that was made from text alone. */
unsigned image_machine(const struct image *image);
size_t image_function_count(const struct image *image);
/* The index of the function that holds an offset, or SIZE_MAX. Any thread may call these two. */
size_t image_find(const struct image *image, uint64_t offset);
const struct function *image_function(const struct image *image, size_t index);
/* Quicker for the names of many. The name may be a copy in `scratch`. */
struct function image_read_function(const struct image *image, size_t index, struct buffer *scratch);
/* Names are quickest to read in the order of this. */
uint32_t image_name_place(const struct image *image, size_t index);

/* For an image that is kept long: see functions_move_to_file and functions_drop_pages. */
void image_move_to_file(struct image *image);
void image_drop_pages(const struct image *image);

/* Adds the variables of whichever file has its full symbol table, unsettled. */
void image_add_variables(const struct image *image, struct functions *variables);

/* Whether it is one of the files in which perf inject puts the code of a JIT compiler. */
bool image_is_generated(const struct image *image);
/* Its jitdump and the version of the code in that, or NULL. */
struct jitdump *image_jitdump(const struct image *image, uint32_t *version);
/* When the oldest of its files was written, in nanoseconds since 1970: a copy is never older than the build.
 * 0 if it has no file. */
uint64_t image_modified(const struct image *image);
bool image_has_debug_frame(const struct image *image);
/* False if it has only names. */
bool image_has_code(const struct image *image);
/* Reads code or data at an offset as locations have them, and returns how many bytes there were. Any thread
 * may call it. */
size_t image_read(const struct image *image, uint64_t offset, void *into, size_t size);
/* libelf's and libdw's handles, which stay the image's: of the file that was mapped (failing that, of its
 * debug file), of whichever file has its full symbol table, and of its debugging information. Any may be
 * NULL. */
struct Elf *image_elf(struct image *image);
struct Elf *image_symbols_elf(struct image *image);
struct Dwarf *image_dwarf(struct image *image);
/* The entries that dwz has moved to a file which several binaries share, or NULL. */
struct Dwarf *image_shared_dwarf(struct image *image);

/* For unwinding. Addresses are the file's own. */

/* The sorted table of .eh_frame_hdr: pairs of 32-bit offsets from `base`. */
struct unwind_index {
    uint64_t base, entries, count;
};

bool image_address_of(const struct image *image, uint64_t offset, uint64_t *address);
bool image_offset_of(const struct image *image, uint64_t address, uint64_t *offset);
bool image_read_word(struct image *image, uint64_t address, uint64_t *word);
bool image_unwind_index(struct image *image, struct unwind_index *index);
