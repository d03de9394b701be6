#include "store/types/code_roles.h"

#include "decode/base/text.h"
#include "decode/model/symbol_names.h"

static bool has_any(const char *name, const char *const *parts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcasestr(name, parts[i]))
            return true;
    return false;
}

/* Too wide a net costs only names, never a wrong one. */
enum code_role code_role_of_name(const char *symbol)
{
    static const char *const allocators[] = {"alloc", "free",  "memalign",     "tcache",
                                             "chunk", "arena", "slab",         "sbrk",
                                             "trim",  "kmem_", "operator new", "operator delete"};
    static const char *const bytes[] = {"mem",   "str",   "wmem", "wcs",       "bcmp",
                                        "bcopy", "bzero", "copy", "rawmemchr", "stp"};
    /* C++'s template arguments are full of allocators. */
    char *name = alloc_substring(symbol, strcspn(symbol, "<("));
    enum code_role role = has_any(name, allocators, LENGTH(allocators)) ? ROLE_ALLOCATOR : ROLE_ORDINARY;
    const char *bare = name + strspn(name, "_");
    bare += text_starts_with(bare, "GI_") ? 2 + strspn(bare + 2, "_") : 0;
    for (size_t i = 0; role == ROLE_ORDINARY && i < LENGTH(bytes); i++)
        role = text_starts_with(bare, bytes[i]) && !strstr(bare, "::") ? ROLE_BYTES : role;
    free(name);
    return role;
}

uint8_t *code_roles_of_symbols(const struct catalog *catalog)
{
    uint8_t *roles = alloc_zeroed(catalog->symbols.count, 1);
    for (size_t row = 0; row < catalog->symbols.count; row++) {
        const char *name = symbol_names(catalog, row).name;
        roles[row] = (uint8_t)(name ? code_role_of_name(name) : ROLE_UNKNOWN);
    }
    return roles;
}

enum code_role code_role_of(const struct catalog *catalog, const uint8_t *of_symbols,
                            const struct location *location)
{
    const struct object *object = &catalog->objects.at[location->object];
    if (object->path && strstr(text_basename(object->path), "alloc"))
        return ROLE_ALLOCATOR;
    return (enum code_role)of_symbols[location->symbol];
}
