/* Reading the members of a struct, class or union. */
#include "decode/debuginfo/type_reader_state.h"

#include "decode/base/text.h"
#include "decode/debuginfo/entries.h"

struct numbered_member {
    struct type_member member;
    size_t number;
};

struct member_list {
    VEC(struct numbered_member) all;
    uint64_t alignment;
    bool is_packed, has_variants;
};

static const char *keep(struct type_reader *reader, const char *text)
{
    struct buffer copy = {0};
    buffer_text(&copy, text);
    return type_reader_keep(reader, &copy);
}

/* Before DWARF 3 it was an expression. A virtual base's still is, and depends on the object. */
static bool read_offset(Dwarf_Die *die, Dwarf_Word *offset)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *steps;
    size_t count;
    *offset = 0;
    if (!dwarf_attr(die, DW_AT_data_member_location, &attribute) || dwarf_formudata(&attribute, offset) == 0)
        return true;
    if (dwarf_getlocation(&attribute, &steps, &count) != 0 || count != 1 || steps->atom != DW_OP_plus_uconst)
        return false;
    *offset = steps->number;
    return true;
}

/* The older attribute counts from the highest bit of a unit of storage. */
static void read_bits(Dwarf_Die *die, struct type_member *member)
{
    Dwarf_Word bits, first = 8 * member->offset, unit = member->size, from_top;
    if (!entry_number(die, DW_AT_bit_size, &bits) || bits > UINT16_MAX)
        return;
    entry_number(die, DW_AT_byte_size, &unit);
    if (!entry_number(die, DW_AT_data_bit_offset, &first) && entry_number(die, DW_AT_bit_offset, &from_top))
        first += 8 * unit - from_top - bits;
    member->offset = first / 8;
    member->bit_offset = first % 8;
    member->bit_size = (uint16_t)bits;
    member->size = (first % 8 + bits + 7) / 8;
}

/* A type that is not complete by now holds itself, or is defined nowhere. */
static uint32_t held_type(struct type_reader *reader, Dwarf_Die *die)
{
    uint32_t type = type_reader_complete(reader, type_reader_type_of(reader, die));
    return type_at(reader->table, type)->is_complete ? type : 0;
}

static void add_member(struct type_reader *reader, Dwarf_Die *die, const char *name, struct member_list *list)
{
    struct type_member member = {.is_base = dwarf_tag(die) == DW_TAG_inheritance};
    if (dwarf_hasattr(die, DW_AT_declaration) || !read_offset(die, &member.offset))
        return;
    member.type = held_type(reader, die);
    member.size = type_at(reader->table, member.type)->size;
    read_bits(die, &member);
    if (member.offset >= TYPE_SIZE_LIMIT)
        return;
    member.name = name && !member.is_base ? keep(reader, name) : NULL;
    struct buffer declared = {0};
    if (reader->descriptive)
        type_names_declared(&reader->names, die, &declared);
    member.type_name = type_reader_keep(reader, &declared);
    Dwarf_Word alignment = type_at(reader->table, member.type)->alignment;
    entry_number(die, DW_AT_alignment, &alignment);
    list->alignment = MAX(list->alignment, alignment);
    list->is_packed |= !member.bit_size && alignment && member.offset % alignment;
    VEC_PUSH(list->all, (struct numbered_member){member, list->all.count});
}

/* Rust's enums: a discriminant without a name, and a member for each variant. */
static void add_variants(struct type_reader *reader, Dwarf_Die *part, struct member_list *list)
{
    Dwarf_Die die, inner;
    list->has_variants = true;
    EACH_CHILD (die, part) {
        if (dwarf_tag(&die) == DW_TAG_member)
            add_member(reader, &die, dwarf_diename(&die) ? dwarf_diename(&die) : "discriminant", list);
        else if (dwarf_tag(&die) == DW_TAG_variant && dwarf_child(&die, &inner) == 0)
            add_member(reader, &inner, dwarf_diename(&inner), list);
    }
}

/* libstdc++'s containers keep each element in a buffer of bytes, whose template parameter says what it holds.
 */
static void type_buffer(struct type_reader *reader, Dwarf_Die *buffer, struct member_list *list)
{
    const char *name = dwarf_diename(buffer);
    Dwarf_Die die;
    if (!reader->descriptive || !name || list->all.count == 0 ||
        (!text_starts_with(name, "__aligned_membuf<") && !text_starts_with(name, "__aligned_buffer<")))
        return;
    EACH_CHILD (die, buffer) {
        uint32_t type = dwarf_tag(&die) == DW_TAG_template_type_parameter ? held_type(reader, &die) : 0;
        struct type_member *storage = &VEC_LAST(list->all).member;
        if (type && type_at(reader->table, type)->size == storage->size)
            storage->stored = type;
    }
}

static int by_offset(const void *left, const void *right)
{
    const struct numbered_member *a = left, *b = right;
    return a->member.offset != b->member.offset ? COMPARE(a->member.offset, b->member.offset)
                                                : COMPARE(a->number, b->number);
}

static void describe(struct type_reader *reader, Dwarf_Die *die, struct type *type)
{
    Dwarf_Word line;
    const char *file = unit_files_find(&reader->names.files, die);
    type->file = file ? keep(reader, file) : NULL;
    type->line = entry_number(die, DW_AT_decl_line, &line) ? (uint32_t)line : 0;
}

void type_members_read(struct type_reader *reader, uint32_t number)
{
    struct member_list list = {.alignment = 1};
    Dwarf_Die die = reader->origins.at[number].die, child;
    EACH_CHILD (child, &die) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_member || tag == DW_TAG_inheritance)
            add_member(reader, &child, dwarf_diename(&child), &list);
        else if (tag == DW_TAG_variant_part)
            add_variants(reader, &child, &list);
    }
    type_buffer(reader, &die, &list);
    VEC_SORT(list.all, by_offset);
    struct type_table *table = reader->table;
    struct type *type = &table->types.at[number];
    type->kind = list.has_variants ? TYPE_UNION : type->kind;
    type->first_member = (uint32_t)table->members.count;
    type->members = (uint32_t)list.all.count;
    VEC_EACH (each, list.all) {
        VEC_PUSH(table->members, each->member);
        bool is_flexible = type_at(table, each->member.type)->is_flexible;
        type->is_flexible = is_flexible || (type->kind == TYPE_UNION && type->is_flexible);
    }
    Dwarf_Word alignment = list.is_packed || type->size % list.alignment ? 1 : list.alignment;
    entry_number(&die, DW_AT_alignment, &alignment);
    type->alignment = (uint32_t)MAX(1, MIN(alignment, UINT32_MAX));
    type->is_complete = true;
    if (reader->descriptive)
        describe(reader, &die, type);
    VEC_FREE(list.all);
}
