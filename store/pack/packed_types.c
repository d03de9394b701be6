/* The type facts of a pack: the part of the whole capture's that its samples use. They are not worked out
 * again from those samples, since the evidence of addresses may come from others. */
#include "store/pack/packing.h"

#include "store/types/data_types.h"
#include "store/types/type_storage.h"
#include "store/types/type_texts.h"

struct narrowing {
    struct packing *packing;
    const struct type_facts *whole;
    struct type_table types; /* the whole's, redacted */
    struct type_facts facts;
    struct type_copier copier;
    uint32_t *instructions; /* each one's number in the pack, or 0 */
};

static bool keeps_call(const struct narrowing *narrowing, const struct helper_call *call,
                       const struct hash_index *helpers)
{
    const struct selection *selection = &narrowing->packing->selection;
    uint32_t task = (uint32_t)call->key;
    return hash_index_find(helpers, &(uint64_t){call->key >> 32}) != HASH_INDEX_NONE &&
           (!task || (task < selection->session->store->catalog.tasks.count && selection->tasks.of[task]));
}

/* Until the instructions are numbered, the calls that are kept have the whole's numbers. */
static void choose_instructions(struct narrowing *narrowing)
{
    const struct type_facts *whole = narrowing->whole;
    const struct selection *selection = &narrowing->packing->selection;
    uint32_t *marks = narrowing->instructions, next = 1;
    struct hash_index helpers = {.width = 1};
    for (size_t i = 1; i < whole->instructions.count; i++) {
        const struct typed_instruction *instruction = &whole->instructions.at[i];
        marks[i] = instruction->location && selection->reaches[instruction->location];
        if (marks[i] && instruction->helper)
            hash_index_add(&helpers, &(uint64_t){instruction->helper});
    }
    VEC_EACH (call, whole->calls) {
        if (!keeps_call(narrowing, call, &helpers))
            continue;
        marks[call->instruction] = 1;
        VEC_PUSH(narrowing->facts.calls,
                 (struct helper_call){call->key >> 32 << 32 | selection->tasks.of[(uint32_t)call->key],
                                      call->instruction});
    }
    for (size_t i = 1; i < whole->instructions.count; i++) {
        uint32_t first = whole->instructions.at[i].choice.first;
        if (marks[i] && first)
            marks[first] = marks[first + 1] = 1;
    }
    marks[0] = 0;
    for (size_t i = 1; i < whole->instructions.count; i++)
        marks[i] = marks[i] ? next++ : 0;
    VEC_EACH (call, narrowing->facts.calls)
        call->instruction = marks[call->instruction];
    hash_index_free(&helpers);
}

static void copy_field(struct narrowing *narrowing, struct named_field *field)
{
    const char *path = string_pool_text(&narrowing->whole->table.names, field->path);
    field->type = type_copier_copy(&narrowing->copier, &narrowing->types, field->type);
    field->path = field->type ? string_pool_add(&narrowing->facts.table.names, path) : 0;
}

static void copy_instructions(struct narrowing *narrowing)
{
    for (size_t i = 0; i < narrowing->whole->instructions.count; i++) {
        struct typed_instruction instruction = narrowing->whole->instructions.at[i];
        if (i && !narrowing->instructions[i])
            continue;
        instruction.location = narrowing->packing->selection.locations.of[instruction.location];
        instruction.choice.first = narrowing->instructions[instruction.choice.first];
        copy_field(narrowing, &instruction.field);
        copy_field(narrowing, &instruction.source);
        VEC_PUSH(narrowing->facts.instructions, instruction);
    }
}

/* One that is marked has the scope of some sample, so a space among them is a row of the catalog. */
static void copy_objects(struct narrowing *narrowing, const struct typed_objects *from, const bool *marks,
                         struct typed_objects *to)
{
    for (size_t i = 0; i < from->all.count; i++) {
        struct typed_object object = from->all.at[i];
        if (!marks[i])
            continue;
        if (!(object.scope & SCOPE_BLOCK))
            object.scope = narrowing->packing->selection.spaces.of[object.scope];
        object.type = type_copier_copy(&narrowing->copier, &narrowing->types, object.type);
        VEC_PUSH(to->all, object);
    }
}

/* The pack's number for one of the whole's types, if its samples can have that type; else 0. */
static uint32_t named_copy(const struct narrowing *narrowing, const struct type_texts *texts, uint32_t type)
{
    uint32_t slot =
        hash_index_find(&narrowing->copier.copied, (uint64_t[]){(uintptr_t)&narrowing->types, type});
    uint32_t copy = slot == HASH_INDEX_NONE ? 0 : narrowing->copier.copies.at[slot];
    return texts->cell_of_type[copy] ? copy : 0;
}

/* An empty struct that is sorted just before `next`, and that an instruction without samples names. */
static void add_namesake(struct narrowing *narrowing, struct type next, uint64_t ordinal)
{
    struct type types[] = {{0},
                           {TYPE_STRUCT, .name = next.name, .file = next.file, .line = next.line,
                            .size = next.size - (next.size > 0), .elements = ordinal}};
    const struct type_table table = {.types = {types, LENGTH(types), LENGTH(types)}};
    struct type_copier *copier = &narrowing->copier;
    uint32_t type = type_copier_copy(copier, &table, 1);
    type_copier_forget(copier);
    VEC_PUSH(narrowing->facts.instructions, (struct typed_instruction){.field.type = type});
}

struct namesake {
    uint32_t type, copy;
    const char *name;
    uint64_t ordinal;
};

static int last_first(const void *left, const void *right)
{
    const struct namesake *a = left, *b = right;
    return strcmp(a->name, b->name) ? strcmp(a->name, b->name) : COMPARE(b->ordinal, a->ordinal);
}

/* "struct node#2" must keep its number though the first of that name is left out. */
static void keep_ordinals(struct narrowing *narrowing)
{
    struct session *session = narrowing->packing->session;
    struct heading heading = column_heading(session, COLUMN_DATA_TYPE);
    struct string_pool names = {0}, fields = {0};
    struct type_texts texts = type_texts_make(&narrowing->facts, &names, &fields);
    VEC(struct namesake) all = {0};
    for (size_t cell = 0; cell < heading.text_count; cell++) {
        uint32_t type = data_types_type_of_cell(session, cell);
        const char *name = type_at(&narrowing->whole->table, type)->name,
                   *ending = heading.texts[cell] + strlen(name);
        VEC_PUSH(all, (struct namesake){type, named_copy(narrowing, &texts, type), name,
                                        *ending ? strtoull(ending + 1, NULL, 10) : 1});
    }
    VEC_SORT(all, last_first);
    const struct namesake *next = NULL;
    VEC_EACH (each, all) {
        if (each->copy)
            next = each;
        else if (next && strcmp(next->name, each->name) == 0)
            add_namesake(narrowing, *type_at(&narrowing->types, next->type), each->ordinal);
    }
    VEC_FREE(all);
    type_texts_free(&texts);
    string_pool_free(&names);
    string_pool_free(&fields);
}

bool packing_add_types(struct packing *packing, const struct catalog *packed, struct error *error)
{
    const struct selection *selection = &packing->selection;
    const struct type_facts *whole = data_types_facts(packing->session);
    struct narrowing narrowing = {packing,
                                  whole,
                                  redactor_types(&packing->redactor, &whole->table),
                                  {.version = whole->version},
                                  .instructions = alloc_zeroed(whole->instructions.count, sizeof(uint32_t))};
    narrowing.copier = type_copier_begin(&narrowing.facts.table);
    for (size_t object = 0; object < whole->sources.count; object++)
        if (!object || selection->objects.of[object])
            VEC_PUSH(narrowing.facts.sources,
                     (struct type_source){.has_dwarf = whole->sources.at[object].has_dwarf});
    choose_instructions(&narrowing);
    copy_instructions(&narrowing);
    copy_objects(&narrowing, &whole->globals, selection->globals, &narrowing.facts.globals);
    copy_objects(&narrowing, &whole->inferred, selection->inferred, &narrowing.facts.inferred);
    keep_ordinals(&narrowing);
    struct buffer bytes = {0};
    type_storage_encode(&narrowing.facts, packed, &bytes);
    bool ok = pack_add_part(packing->db, PART_TYPES, 0, &bytes, error);
    buffer_free(&bytes);
    type_copier_free(&narrowing.copier);
    type_facts_free(&narrowing.facts);
    type_table_free(&narrowing.types);
    free(narrowing.instructions);
    return ok;
}
