/* The programs and libraries behind a store's objects, opened when a view first needs more of them than
 * names. One thread at a time may use them, between binary_cache_enter and binary_cache_leave. */
#pragma once

#include "decode/base/bytes.h"
#include "decode/debuginfo/source_lines.h"
#include "decode/debuginfo/variables.h"
#include "decode/instructions/disassembler.h"
#include "decode/model/catalog.h"
#include "decode/types/type_tracker.h"
#include "store/file/store.h"

struct binary {
    struct image *image;     /* NULL if there is no usable file */
    char *trouble;           /* if that or its code is lacking: why, and what to do */
    struct excerpt *excerpt; /* in a pack: all that is known of it, from which the rest is made */
    unsigned machine;
    bool demangle;
    struct lines_index *lines;
    struct variables *variables;
    struct disassembler *disassembler;
    struct type_tracker *types;
};

/* It borrows the store. */
struct binary_cache *binary_cache_create(const struct store *store);
void binary_cache_destroy(struct binary_cache *binary_cache);
/* Waits for any other thread to leave. Fails only when cancelled. */
bool binary_cache_enter(struct binary_cache *binary_cache, struct progress *progress, struct error *error);
void binary_cache_leave(struct binary_cache *binary_cache);

struct binary *binary_cache_binary(struct binary_cache *binary_cache, uint64_t object);
/* The variables of the kernel and its modules as kallsyms has them, at the capture's addresses. Never NULL.
 */
const struct variables *binary_cache_kernel_data(struct binary_cache *binary_cache);
/* Appends where it has looked for files so far, and what was there. False if that is too much to list. */
bool binary_cache_list_places(struct binary_cache *binary_cache, struct buffer *out);
/* Reads such a list, and says whether all in it is still so. Not between binary_cache_enter and
 * binary_cache_leave. */
bool binary_cache_places_hold(struct binary_cache *binary_cache, struct cursor *in,
                              struct progress *progress);
/* As the file's symbols have it. Without the file, the offset has to do. */
uint64_t binary_address(const struct binary *binary, uint64_t offset);
struct source_line binary_line(struct binary *binary, uint64_t offset);
/* Appends "f" or "f+0x10", if a function holds the offset. */
void binary_name_code(const struct binary *binary, uint64_t offset, struct buffer *out);
/* Never NULL. */
struct lines_index *binary_lines(struct binary *binary);
/* Of a binary that has an image. NULL only when cancelled. */
const struct variables *binary_variables(struct binary *binary, struct progress *progress,
                                         struct error *error);
/* NULL without a file. */
struct type_tracker *binary_types(struct binary *binary);
/* What an instruction loads or stores, and the table that its type is in. False if that has no type. */
bool binary_access(struct binary *binary, uint64_t offset, struct typed_access *access,
                   const struct type_table **types);
/* The text of an instruction's source line, or NULL. `sources` reads the files, which a pack does without. */
struct sources;
const char *binary_source_text(struct binary *binary, uint64_t offset, struct sources *sources);
/* Frees what has been worked out for binary_access and binary_disassembler. */
void binary_trim(struct binary *binary);
/* NULL, with the reason, if its code cannot be disassembled. */
struct disassembler *binary_disassembler(struct binary *binary, struct error *error);
