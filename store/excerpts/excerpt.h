/* What a pack holds in place of one binary: what was derived from it for the samples that the pack has. The
 * receiver parses no ELF and no DWARF of the sender's. */
#pragma once

#include "decode/base/bytes.h"
#include "decode/debuginfo/line_table.h"
#include "decode/debuginfo/type_table.h"
#include "decode/debuginfo/variables.h"
#include "decode/elf/segments.h"
#include "decode/instructions/access_size.h"
#include "decode/types/type_tracker.h"

/* A load or store that has a type, as far as a listing shows it. */
struct excerpt_access {
    uint64_t offset;
    struct type_field field; /* its type has no members, though it may be a struct */
    bool is_exact, is_element;
};

/* How many bytes a sampled load or store touches. */
struct excerpt_width {
    uint64_t offset;
    uint8_t form; /* see store/sharing/access_widths.h */
    struct width width;
};

struct excerpt {
    uint64_t machine;
    bool has_image;           /* if not, the sender had no file either */
    bool is_listed;           /* its names are from a list, in which functions may overlap */
    const char *trouble;      /* as in struct binary */
    VEC(Elf64_Phdr) segments; /* those that are loaded */
    struct offset_ranges addresses;
    VEC(struct function) functions;
    struct offset_ranges contents; /* that lead into `code` */
    struct buffer code;
    struct line_table lines;
    VEC(struct excerpt_access) accesses; /* by offset */
    VEC(struct excerpt_width) widths;    /* likewise */
    VEC(struct variable) variables;
    struct type_table types; /* its names are all the excerpt's texts */
};

void excerpt_encode(struct excerpt *excerpt, struct buffer *out);
/* NULL if the bytes are not an excerpt. Every reference in it is checked. */
struct excerpt *excerpt_decode(struct cursor bytes);
/* Accepts NULL. */
void excerpt_free(struct excerpt *excerpt);

/* It borrows the excerpt's texts. NULL unless `has_image`. */
struct image *excerpt_image(const struct excerpt *excerpt);
/* False if the instruction at the offset has no type. */
bool excerpt_access(const struct excerpt *excerpt, uint64_t offset, struct typed_access *access);
/* Zeroed if it is not known. */
struct width excerpt_width(const struct excerpt *excerpt, uint64_t offset, uint8_t form);
