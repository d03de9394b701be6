/* The names of DWARF's types as their users write them. */
#pragma once

#include "decode/base/buffer.h"
#include "decode/debuginfo/unit_files.h"

#include <elfutils/libdw.h>
#include <stdbool.h>

/* What has been learnt of units, since an entry does not know its parent. Zeroed but for the image
 * of `files`, it is empty. */
struct type_names {
    struct hash_index units;
    VEC(struct unit_scopes) scopes;
    struct unit_files files;
};

/* Appends "ns::Foo<int>". False, and nothing, if the type has no name. */
bool type_names_qualified(struct type_names *names, Dwarf_Die *type, struct buffer *out);
/* Of a struct, class, union or enum: appends "class ns::Foo<int>". An anonymous one is called by a typedef of
 * its unit, else by `alias` unless that is NULL, else by where it is defined. */
void type_names_tagged(struct type_names *names, Dwarf_Die *type, Dwarf_Die *alias, struct buffer *out);
/* Appends the type of a member or variable as it was declared: "const u8 *", "int (*)(void *)". */
void type_names_declared(struct type_names *names, Dwarf_Die *holder, struct buffer *out);
void type_names_free(struct type_names *names);
