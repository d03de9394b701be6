#include "decode/debuginfo/type_reader_state.h"

#include "decode/base/hash.h"
#include "decode/debuginfo/entries.h"

#include <inttypes.h>

enum {
    DIMENSIONS_LIMIT = 8,
    DESCRIPTOR_LIMIT = 1024, /* bytes */
    POINTER_BYTES = 8,
    ALIGNMENT_LIMIT = 16, /* of a scalar that does not ask for more */
};

const char *type_reader_keep(struct type_reader *reader, struct buffer *text)
{
    uint32_t number = string_pool_add(&reader->table->names, buffer_string(text));
    buffer_free(text);
    return string_pool_text(&reader->table->names, number);
}

/* Types are the same if their names, sizes and `contents` are. */
static uint32_t intern(struct type_reader *reader, struct type type, struct buffer *name, uint64_t contents,
                       Dwarf_Die *die)
{
    type.name = type_reader_keep(reader, name);
    const char *bare = type_name_without_key(type.name);
    uint64_t words[] = {type.kind,       hash_bytes(bare, strlen(bare)),
                        type.size,       type.target,
                        type.elements,   type.first_index,
                        type.goes_first, contents};
    uint32_t number = hash_index_add(&reader->identities, &(uint64_t){hash_words(words, LENGTH(words))});
    if (number == reader->table->types.count) {
        VEC_PUSH(reader->table->types, type);
        VEC_PUSH(reader->origins, (struct type_origin){.die = die ? *die : (Dwarf_Die){0}});
    }
    return number;
}

static uint64_t size_of(Dwarf_Die *die)
{
    Dwarf_Word size;
    return entry_number(die, DW_AT_byte_size, &size) && size < TYPE_SIZE_LIMIT ? size : 0;
}

static uint32_t add_scalar(struct type_reader *reader, Dwarf_Die *die, Dwarf_Die *alias)
{
    struct buffer name = {0};
    Dwarf_Word encoding = 0, size;
    entry_number(die, DW_AT_encoding, &encoding);
    if (dwarf_aggregate_size(die, &size) != 0 || size >= TYPE_SIZE_LIMIT)
        size = dwarf_tag(die) == DW_TAG_unspecified_type ? POINTER_BYTES : 0;
    if (reader->descriptive && dwarf_tag(die) == DW_TAG_enumeration_type)
        type_names_tagged(&reader->names, die, alias, &name);
    else
        buffer_text(&name, dwarf_diename(die) ? dwarf_diename(die) : "(unnamed)");
    bool is_complex = encoding == DW_ATE_complex_float, is_text = dwarf_tag(die) == DW_TAG_string_type;
    struct type type = {.kind = is_complex || encoding == DW_ATE_float ? TYPE_FLOAT : TYPE_INTEGER,
                        .size = size,
                        .alignment = is_text ? 1 : (uint32_t)MAX(1, MIN(size >> is_complex, ALIGNMENT_LIMIT)),
                        .is_complete = true};
    return intern(reader, type, &name, 0, NULL);
}

static uint32_t add_pointer(struct type_reader *reader, uint32_t target, uint64_t size)
{
    struct buffer name = {0};
    const struct type *to = type_at(reader->table, target);
    buffer_format(&name, to->kind == TYPE_POINTER ? "%s*" : "%s *", to->name);
    struct type type = {.kind = TYPE_POINTER,
                        .size = size ? size : POINTER_BYTES,
                        .alignment = POINTER_BYTES,
                        .target = target,
                        .is_complete = true};
    return intern(reader, type, &name, 0, NULL);
}

static uint32_t add_function(struct type_reader *reader, Dwarf_Die *die)
{
    VEC(struct type_member) parameters = {0};
    uint64_t contents = 0;
    Dwarf_Die child;
    EACH_CHILD (child, die) {
        if (dwarf_tag(&child) != DW_TAG_formal_parameter)
            continue;
        uint32_t type = type_reader_type_of(reader, &child);
        VEC_PUSH(parameters,
                 (struct type_member){.type = type, .type_name = type_at(reader->table, type)->name});
        contents = hash_mix(contents, type + 1);
    }
    struct type type = {.kind = TYPE_FUNCTION,
                        .target = type_reader_type_of(reader, die),
                        .alignment = 1,
                        .is_complete = true};
    type.first_member = (uint32_t)reader->table->members.count;
    type.members = (uint32_t)parameters.count;
    struct buffer name = {0};
    buffer_text(&name, "function");
    size_t known = reader->table->types.count;
    uint32_t number = intern(reader, type, &name, contents, NULL);
    for (size_t i = 0; number == known && i < parameters.count; i++)
        VEC_PUSH(reader->table->members, parameters.at[i]);
    VEC_FREE(parameters);
    return number;
}

/* Tells apart two types of one name and size, without reading the types of their members. */
static uint64_t hash_members(Dwarf_Die *die)
{
    uint64_t hash = 1;
    Dwarf_Die child;
    EACH_CHILD (child, die) {
        Dwarf_Word offset = 0;
        if (dwarf_tag(&child) != DW_TAG_member || dwarf_hasattr(&child, DW_AT_declaration))
            continue;
        const char *name = dwarf_diename(&child);
        if (!dwarf_hasattr(&child, DW_AT_bit_size))
            entry_number(&child, DW_AT_data_member_location, &offset);
        hash = hash_mix(hash_mix(hash, offset), name ? hash_bytes(name, strlen(name)) : 0);
    }
    return hash;
}

static uint32_t add_aggregate(struct type_reader *reader, Dwarf_Die *die, Dwarf_Die *alias)
{
    struct buffer name = {0};
    bool is_declaration = dwarf_hasattr(die, DW_AT_declaration);
    if (reader->descriptive)
        type_names_tagged(&reader->names, die, alias, &name);
    /* Without a name, the members do not say enough. */
    uint64_t contents =
        !reader->descriptive || !(dwarf_diename(die) || alias || unit_files_find(&reader->names.files, die))
            ? (uintptr_t)die->addr
        : is_declaration ? 0
                         : hash_members(die);
    struct type type = {.kind = dwarf_tag(die) == DW_TAG_union_type ? TYPE_UNION : TYPE_STRUCT,
                        .size = is_declaration ? 0 : size_of(die),
                        .alignment = 1};
    uint32_t number = intern(reader, type, &name, contents, die);
    reader->origins.at[number].is_declaration = is_declaration;
    return number;
}

static uint32_t add_entry(struct type_reader *reader, Dwarf_Die *die, Dwarf_Die *alias);

static uint32_t definition_of(struct type_reader *reader, uint32_t type)
{
    struct type_origin origin = reader->origins.at[type];
    if (!origin.is_declaration || origin.definition)
        return origin.is_declaration ? origin.definition : type;
    struct buffer name = {0};
    const struct type_definition *found =
        type_names_qualified(&reader->names, &origin.die, &name)
            ? type_definitions_find(&reader->definitions, reader->image, buffer_string(&name))
            : NULL;
    buffer_free(&name);
    Dwarf_Die die = found ? found->die : origin.die;
    uint32_t definition = found && !found->is_ambiguous ? add_entry(reader, &die, NULL) : 0;
    return reader->origins.at[type].definition = definition ? definition : type;
}

/* A bound that is computed as the program runs leaves it without elements. */
static struct type read_dimension(Dwarf_Die *range, Dwarf_Sword first_index)
{
    Dwarf_Word low = (Dwarf_Word)first_index, high;
    struct type dimension = {.kind = TYPE_ARRAY};
    if (dwarf_hasattr(range, DW_AT_lower_bound) && !entry_number(range, DW_AT_lower_bound, &low))
        return dimension;
    dimension.first_index = low;
    if (!entry_number(range, DW_AT_count, &dimension.elements) &&
        entry_number(range, DW_AT_upper_bound, &high))
        dimension.elements = high - low + 1;
    return dimension;
}

static uint32_t add_dimension(struct type_reader *reader, struct type array, uint32_t element)
{
    const struct type *each = type_at(reader->table, element);
    if (each->size && array.elements >= TYPE_SIZE_LIMIT / each->size)
        array.elements = 0;
    array.size = each->size * array.elements;
    array.target = element;
    const char *bounds = each->kind == TYPE_ARRAY ? strchr(each->name, '[') : NULL;
    bounds = bounds ? bounds : each->name + strlen(each->name);
    struct buffer name = {0};
    buffer_add(&name, each->name, (size_t)(bounds - each->name));
    buffer_format(&name, array.elements ? "[%" PRIu64 "]" : "[]", array.elements);
    buffer_text(&name, bounds);
    return intern(reader, array, &name, 0, NULL);
}

/* The furthest word of a descriptor that the bounds of its array are read from. */
static uint64_t last_bound_offset(Dwarf_Die *array)
{
    uint64_t last = 0;
    Dwarf_Die range;
    Dwarf_Attribute bound;
    Dwarf_Op *steps;
    size_t count;
    EACH_CHILD (range, array) {
        if (!dwarf_attr(&range, DW_AT_upper_bound, &bound) || dwarf_getlocation(&bound, &steps, &count) != 0)
            continue;
        for (size_t i = 0; i < count; i++)
            if (steps[i].atom == DW_OP_plus_uconst && steps[i].number < DESCRIPTOR_LIMIT)
                last = MAX(last, steps[i].number);
    }
    return last;
}

/* Fortran's allocatable, pointer and assumed-shape arrays: the address of the elements, and then their shape.
 */
static uint32_t add_descriptor(struct type_reader *reader, Dwarf_Die *die, uint32_t element)
{
    struct buffer name = {0};
    buffer_text(&name, "integer(kind=8)");
    struct type word = {
        .kind = TYPE_INTEGER, .size = POINTER_BYTES, .alignment = POINTER_BYTES, .is_complete = true};
    struct type shape = {
        .kind = TYPE_ARRAY, .elements = last_bound_offset(die) / POINTER_BYTES, .first_index = 1};
    uint32_t parts[] = {
        add_pointer(reader, add_dimension(reader, (struct type){.kind = TYPE_ARRAY}, element), 0),
        type_reader_complete(reader, add_dimension(reader, shape, intern(reader, word, &name, 0, NULL)))};
    struct type_table *table = reader->table;
    struct type type = {.kind = TYPE_STRUCT,
                        .size = POINTER_BYTES + type_at(table, parts[1])->size,
                        .alignment = POINTER_BYTES,
                        .is_complete = true,
                        .first_member = (uint32_t)table->members.count,
                        .members = LENGTH(parts)};
    buffer_format(&name, "%s(:)", type_at(table, element)->name);
    size_t known = table->types.count;
    uint32_t number = intern(reader, type, &name, element, NULL);
    for (size_t i = 0; number == known && i < LENGTH(parts); i++) {
        const struct type *part = type_at(table, parts[i]);
        VEC_PUSH(table->members, (struct type_member){.name = i ? "shape" : "base_addr",
                                                      .type_name = part->name,
                                                      .type = parts[i],
                                                      .offset = i * POINTER_BYTES,
                                                      .size = part->size});
    }
    return number;
}

/* Each dimension is an array of the one that varies next fastest. */
static uint32_t add_array(struct type_reader *reader, Dwarf_Die *die)
{
    uint32_t type = definition_of(reader, type_reader_type_of(reader, die));
    if (dwarf_hasattr(die, DW_AT_data_location))
        return add_descriptor(reader, die, type);
    Dwarf_Sword first_index;
    if (dwarf_default_lower_bound(entry_language(die), &first_index) != 0)
        first_index = 0;
    Dwarf_Word ordering = entry_is_fortran(die) ? DW_ORD_col_major : DW_ORD_row_major;
    entry_number(die, DW_AT_ordering, &ordering);
    struct type dimensions[DIMENSIONS_LIMIT];
    size_t count = 0;
    Dwarf_Die range;
    EACH_CHILD (range, die) {
        if (count == LENGTH(dimensions))
            return 0;
        dimensions[count++] = read_dimension(&range, first_index);
    }
    bool by_column = ordering == DW_ORD_col_major;
    for (size_t i = 0; i < count; i++) {
        struct type dimension = dimensions[by_column ? i : count - 1 - i];
        dimension.goes_first = by_column && i + 1 < count;
        if (i && !type_at(reader->table, type)->size)
            return add_dimension(reader, (struct type){.kind = TYPE_ARRAY},
                                 type_at(reader->table, type)->target);
        type = add_dimension(reader, dimension, type);
    }
    return count ? type : 0;
}

static uint32_t read_entry(struct type_reader *reader, Dwarf_Die *die, Dwarf_Die *alias)
{
    Dwarf_Die next;
    if (entry_follow(die, DW_AT_signature, &next))
        return add_entry(reader, &next, alias);
    switch (dwarf_tag(die)) {
    case DW_TAG_typedef: return entry_follow(die, DW_AT_type, &next) ? add_entry(reader, &next, die) : 0;
    case DW_TAG_const_type:
    case DW_TAG_volatile_type:
    case DW_TAG_restrict_type:
    case DW_TAG_atomic_type:
    case DW_TAG_immutable_type:
        return entry_follow(die, DW_AT_type, &next) ? add_entry(reader, &next, alias) : 0;
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        return add_pointer(reader, reader->descriptive ? type_reader_type_of(reader, die) : 0, size_of(die));
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type: return add_aggregate(reader, die, alias);
    case DW_TAG_array_type: return add_array(reader, die);
    case DW_TAG_subroutine_type:
    case DW_TAG_subprogram: return add_function(reader, die);
    default: return add_scalar(reader, die, alias);
    }
}

/* An entry that leads back to itself finds void there. */
static uint32_t add_entry(struct type_reader *reader, Dwarf_Die *die, Dwarf_Die *alias)
{
    if (reader->depth >= TYPE_DEPTH_LIMIT)
        return 0;
    uint32_t known = hash_index_add(&reader->entries, &(uint64_t){(uintptr_t)die->addr});
    if (known < reader->of_entry.count)
        return reader->of_entry.at[known];
    VEC_PUSH(reader->of_entry, 0);
    reader->depth++;
    uint32_t type = read_entry(reader, die, alias);
    reader->depth--;
    return reader->of_entry.at[known] = type;
}

uint32_t type_reader_type_of(struct type_reader *reader, Dwarf_Die *holder)
{
    Dwarf_Die type;
    return entry_follow(holder, DW_AT_type, &type) ? add_entry(reader, &type, NULL) : 0;
}

uint32_t type_reader_entry(struct type_reader *reader, Dwarf_Die *die)
{
    return add_entry(reader, die, NULL);
}

static void complete_array(struct type_reader *reader, uint32_t type)
{
    const struct type *element =
        type_at(reader->table, type_reader_complete(reader, type_at(reader->table, type)->target));
    struct type *array = &reader->table->types.at[type];
    array->alignment = element->alignment;
    array->is_flexible = array->elements <= 1;
    array->is_complete = element->is_complete;
}

uint32_t type_reader_complete(struct type_reader *reader, uint32_t type)
{
    if (type_at(reader->table, type)->is_complete)
        return type;
    type = definition_of(reader, type);
    const struct type_origin *origin = &reader->origins.at[type];
    if (type_at(reader->table, type)->is_complete || origin->is_declaration || origin->is_being_completed ||
        reader->depth >= TYPE_DEPTH_LIMIT)
        return type;
    reader->origins.at[type].is_being_completed = true;
    reader->depth++;
    if (type_at(reader->table, type)->kind == TYPE_ARRAY)
        complete_array(reader, type);
    else
        type_members_read(reader, type);
    reader->depth--;
    return type;
}

uint32_t type_reader_find(struct type_reader *reader, const char *name)
{
    const char *space = strchr(name, ' '), *spellings[] = {name, space ? space + 1 : name};
    for (size_t i = 0; i < LENGTH(spellings); i++) {
        const struct type_definition *found =
            type_definitions_find(&reader->definitions, reader->image, spellings[i]);
        if (!found)
            continue;
        Dwarf_Die die = found->die;
        uint32_t type = type_reader_complete(reader, add_entry(reader, &die, NULL));
        if (strcmp(type_name_without_key(type_at(reader->table, type)->name), type_name_without_key(name)) ==
            0)
            return type;
    }
    return 0;
}

struct type_reader *type_reader_open(struct image *image, struct type_table *table, bool descriptive)
{
    struct type_reader *reader = alloc_zeroed(1, sizeof *reader);
    *reader = (struct type_reader){.image = image,
                                   .table = table,
                                   .descriptive = descriptive,
                                   .identities.width = 1,
                                   .entries.width = 1,
                                   .names.files.image = image};
    struct buffer name = {0};
    buffer_text(&name, "void");
    intern(reader, (struct type){.alignment = 1, .is_complete = true}, &name, 0, NULL);
    return reader;
}

void type_reader_close(struct type_reader *reader)
{
    if (!reader)
        return;
    VEC_FREE(reader->origins);
    VEC_FREE(reader->of_entry);
    hash_index_free(&reader->identities);
    hash_index_free(&reader->entries);
    type_names_free(&reader->names);
    type_definitions_free(&reader->definitions);
    free(reader);
}

void type_table_free(struct type_table *table)
{
    VEC_FREE(table->types);
    VEC_FREE(table->members);
    string_pool_free(&table->names);
}
