#include "decode/debuginfo/type_names.h"

#include "decode/base/search.h"
#include "decode/base/text.h"
#include "decode/debuginfo/entries.h"

enum {
    DEPTH_LIMIT = 64,
    DECLARATOR_STEPS = 64, /* entries that one declared name may take, with those of its parameters */
};

/* Entries are told apart, and ordered, by where libdw holds them. */
struct scope {
    uint64_t start, last; /* itself, and its last descendant that was seen */
    const char *name;
    size_t parent; /* plus one */
};

struct alias {
    uint64_t type;
    Dwarf_Die die;
};

struct unit_scopes {
    VEC(struct scope) scopes;  /* namespaces, and the types that may hold others */
    VEC(struct alias) aliases; /* typedefs of anonymous types */
};

static void note_typedef(struct unit_scopes *unit, Dwarf_Die *die)
{
    Dwarf_Die type;
    if (entry_follow(die, DW_AT_type, &type) && !dwarf_hasattr(&type, DW_AT_name) &&
        (entry_is_aggregate(dwarf_tag(&type)) || dwarf_tag(&type) == DW_TAG_enumeration_type))
        VEC_PUSH(unit->aliases, (struct alias){(uintptr_t)type.addr, *die});
}

/* A type unit's stub for an enclosing class has its name only in the definition. */
static const char *scope_name(Dwarf_Die *die)
{
    Dwarf_Die definition;
    const char *name = dwarf_diename(die);
    return !name && entry_follow(die, DW_AT_signature, &definition) ? dwarf_diename(&definition) : name;
}

/* Returns the last entry that it saw. C has no scopes in its names. */
static uint64_t read_scopes(struct unit_scopes *unit, Dwarf_Die *parent, size_t holder, bool is_c, int depth)
{
    uint64_t last = (uintptr_t)parent->addr;
    Dwarf_Die die;
    EACH_CHILD (die, parent) {
        int tag = dwarf_tag(&die);
        last = (uintptr_t)die.addr;
        if (tag == DW_TAG_typedef)
            note_typedef(unit, &die);
        if (is_c || depth >= DEPTH_LIMIT || (tag != DW_TAG_namespace && !entry_is_aggregate(tag)))
            continue;
        VEC_PUSH(unit->scopes, (struct scope){last, last, scope_name(&die), holder});
        size_t number = unit->scopes.count;
        last = read_scopes(unit, &die, number, is_c, depth + 1);
        unit->scopes.at[number - 1].last = last;
    }
    return last;
}

static int by_type(const void *left, const void *right)
{
    const struct alias *a = left, *b = right;
    return a->type != b->type ? COMPARE(a->type, b->type)
                              : COMPARE((uintptr_t)a->die.addr, (uintptr_t)b->die.addr);
}

static const struct unit_scopes *scopes_of(struct type_names *names, Dwarf_Die *die)
{
    names->units.width = 1;
    uint32_t number = hash_index_add(&names->units, &(uint64_t){(uintptr_t)die->cu});
    if (number == names->scopes.count) {
        struct unit_scopes unit = {0};
        Dwarf_Die root;
        if (dwarf_diecu(die, &root, NULL, NULL))
            read_scopes(&unit, &root, 0, entry_is_c(die), 0);
        VEC_SORT(unit.aliases, by_type);
        VEC_PUSH(names->scopes, unit);
    }
    return &names->scopes.at[number];
}

static void add_scope(const struct unit_scopes *unit, size_t number, struct buffer *out)
{
    if (!number)
        return;
    const struct scope *scope = &unit->scopes.at[number - 1];
    add_scope(unit, scope->parent, out);
    if (scope->name)
        buffer_format(out, "%s::", scope->name);
}

bool type_names_qualified(struct type_names *names, Dwarf_Die *type, struct buffer *out)
{
    const char *name = dwarf_diename(type);
    if (!name)
        return false;
    Dwarf_Die placed;
    if (!entry_follow(type, DW_AT_specification, &placed))
        placed = *type;
    const struct unit_scopes *unit = scopes_of(names, &placed);
    uint64_t at = (uintptr_t)placed.addr;
    size_t number = LOWER_BOUND(unit->scopes.at, unit->scopes.count, start, at);
    while (number && unit->scopes.at[number - 1].last < at)
        number = unit->scopes.at[number - 1].parent;
    add_scope(unit, number, out);
    buffer_text(out, name);
    return true;
}

static bool has_variants(Dwarf_Die *type)
{
    Dwarf_Die die;
    return dwarf_child(type, &die) == 0 && dwarf_tag(&die) == DW_TAG_variant_part;
}

static const char *keyword_of(Dwarf_Die *type)
{
    switch (dwarf_tag(type)) {
    case DW_TAG_class_type: return "class ";
    case DW_TAG_union_type: return "union ";
    case DW_TAG_enumeration_type: return "enum ";
    default: return has_variants(type) ? "enum " : entry_is_fortran(type) ? "type " : "struct ";
    }
}

static bool add_alias(struct type_names *names, Dwarf_Die *type, Dwarf_Die *alias, struct buffer *out)
{
    const struct unit_scopes *unit = scopes_of(names, type);
    size_t at = LOWER_BOUND(unit->aliases.at, unit->aliases.count, type, (uintptr_t)type->addr);
    if (at < unit->aliases.count && unit->aliases.at[at].type == (uintptr_t)type->addr) {
        Dwarf_Die first = unit->aliases.at[at].die;
        return type_names_qualified(names, &first, out);
    }
    return alias && type_names_qualified(names, alias, out);
}

void type_names_tagged(struct type_names *names, Dwarf_Die *type, Dwarf_Die *alias, struct buffer *out)
{
    if (!dwarf_diename(type) && add_alias(names, type, alias, out))
        return;
    buffer_text(out, keyword_of(type));
    if (type_names_qualified(names, type, out))
        return;
    int line;
    const char *file = unit_files_find(&names->files, type);
    if (file && dwarf_decl_line(type, &line) == 0)
        buffer_format(out, "(unnamed at %s:%d)", text_basename(file), line);
    else
        buffer_text(out, "(unnamed)");
}

static void prepend(struct buffer *text, const char *start)
{
    char *rest = buffer_take(text);
    buffer_format(text, "%s%s", start, rest);
    free(rest);
}

static void bind_pointer_first(struct buffer *declarator)
{
    if (declarator->count && strchr("*&", declarator->at[0])) {
        prepend(declarator, "(");
        buffer_char(declarator, ')');
    }
}

static void add_bounds(Dwarf_Die *array, struct buffer *declarator)
{
    Dwarf_Die range;
    Dwarf_Word count, low;
    bind_pointer_first(declarator);
    EACH_CHILD (range, array) {
        if (!entry_number(&range, DW_AT_lower_bound, &low))
            low = entry_is_fortran(array);
        if (entry_number(&range, DW_AT_count, &count))
            buffer_format(declarator, "[%llu]", (unsigned long long)count);
        else if (entry_number(&range, DW_AT_upper_bound, &count))
            buffer_format(declarator, "[%llu]", (unsigned long long)count - low + 1);
        else
            buffer_text(declarator, "[]");
    }
}

static void add_declared(struct type_names *names, Dwarf_Die *holder, int *steps, struct buffer *out);

static void add_parameters(struct type_names *names, Dwarf_Die *function, int *steps,
                           struct buffer *declarator)
{
    Dwarf_Die die;
    const char *separator = "";
    bind_pointer_first(declarator);
    buffer_char(declarator, '(');
    EACH_CHILD (die, function) {
        buffer_text(declarator, separator);
        separator = ", ";
        if (dwarf_tag(&die) != DW_TAG_formal_parameter || *steps <= 0) {
            buffer_text(declarator, "...");
            break;
        }
        add_declared(names, &die, steps, declarator);
    }
    buffer_char(declarator, ')');
}

static const char *qualifier_of(int tag)
{
    return tag == DW_TAG_const_type      ? "const "
           : tag == DW_TAG_volatile_type ? "volatile "
           : tag == DW_TAG_atomic_type   ? "_Atomic "
           : tag == DW_TAG_restrict_type ? ""
                                         : NULL;
}

/* C's declarators grow outwards from the name, while DWARF's chain leads from there to the base type. */
static void add_declared(struct type_names *names, Dwarf_Die *holder, int *steps, struct buffer *out)
{
    struct buffer declarator = {0}, qualifiers = {0}, base = {0};
    Dwarf_Die type = *holder;
    while (!base.count && (*steps)-- > 0 && entry_follow(&type, DW_AT_type, &type)) {
        entry_follow(&type, DW_AT_signature, &type);
        int tag = dwarf_tag(&type);
        if (qualifier_of(tag)) {
            if (!strstr(buffer_string(&qualifiers), qualifier_of(tag)))
                buffer_text(&qualifiers, qualifier_of(tag));
        } else if (entry_is_aggregate(tag) || tag == DW_TAG_enumeration_type) {
            type_names_tagged(names, &type, NULL, &base);
        } else if (type_names_qualified(names, &type, &base)) {
            break;
        } else if (tag == DW_TAG_array_type) {
            add_bounds(&type, &declarator);
        } else if (tag == DW_TAG_subroutine_type) {
            add_parameters(names, &type, steps, &declarator);
        } else {
            qualifiers.count -= qualifiers.count && !declarator.count;
            prepend(&declarator, buffer_string(&qualifiers));
            prepend(&declarator, tag == DW_TAG_reference_type          ? "&"
                                 : tag == DW_TAG_rvalue_reference_type ? "&&"
                                                                       : "*");
            qualifiers.count = 0;
        }
    }
    const char *rest = buffer_string(&declarator);
    buffer_format(out, "%s%s%s%s", buffer_string(&qualifiers), base.count ? buffer_string(&base) : "void",
                  *rest && *rest != '[' ? " " : "", rest);
    buffer_free(&declarator);
    buffer_free(&qualifiers);
    buffer_free(&base);
}

void type_names_declared(struct type_names *names, Dwarf_Die *holder, struct buffer *out)
{
    add_declared(names, holder, &(int){DECLARATOR_STEPS}, out);
}

void type_names_free(struct type_names *names)
{
    unit_files_free(&names->files);
    VEC_EACH (unit, names->scopes) {
        VEC_FREE(unit->scopes);
        VEC_FREE(unit->aliases);
    }
    VEC_FREE(names->scopes);
    hash_index_free(&names->units);
}
