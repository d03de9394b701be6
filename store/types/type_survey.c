#include "store/types/type_survey.h"

#include "decode/base/hash.h"
#include "decode/elf/dynamic_linking.h"
#include "decode/symbols/lookup.h"
#include "decode/symbols/reach.h"
#include "store/dimensions/binary_cache.h"
#include "store/file/pack.h"
#include "store/types/address_evidence.h"
#include "store/types/outline_atomics.h"
#include "store/types/sampled_access.h"
#include "store/types/type_storage.h"
#include "store/types/variant_roles.h"

/* Raised with any change to the rules in this folder, so that stores work their facts out again. */
#define RULES_VERSION 2
#define ANALYSIS_VERSION ((uint64_t)TYPE_TRACKER_VERSION << 16 | RULES_VERSION)

struct access_search {
    const uint8_t *precisions;
    atomic_bool *sampled; /* by location */
};

static bool find_accesses(void *context, struct scan *scan, struct error *error)
{
    const struct access_search *search = context;
    if (!scan_load(scan, DATA_TYPES_FIELDS, error))
        return false;
    uint8_t classes[BLOCK_ROWS];
    sampled_access_classify(scan, search->precisions, classes);
    const uint64_t *locations = scan_field(scan, FIELD_LOCATION).values;
    for (size_t i = 0; i < scan->count; i++) {
        atomic_bool *sampled = &search->sampled[classes[i] == SAMPLED_ACCESS ? locations[i] : 0];
        if (!atomic_load_explicit(sampled, memory_order_relaxed))
            *sampled = true;
    }
    return true;
}

static int in_code_order(const void *left, const void *right, void *catalog)
{
    const struct location *locations = ((const struct catalog *)catalog)->locations.at,
                          *a = &locations[((const struct typed_instruction *)left)->location],
                          *b = &locations[((const struct typed_instruction *)right)->location];
    return a->object != b->object ? COMPARE(a->object, b->object) : COMPARE(a->offset, b->offset);
}

/* Lists the instructions that loads and stores were sampled at, after one for all the others. */
static bool list_instructions(struct session *session, struct type_facts *facts, struct progress *progress,
                              struct error *error)
{
    struct catalog *catalog = &session->store->catalog;
    uint8_t *precisions = sampled_access_precisions(catalog);
    struct access_search search = {precisions,
                                   alloc_zeroed(catalog->locations.count, sizeof *search.sampled)};
    const struct filter everything = {0};
    struct scan_plan plan = {.filter = &everything, .visit = find_accesses, .context = &search};
    bool ok = !sampled_access_may_occur(session->store) || scan_run(session, &plan, progress, error);
    uint8_t *roles = code_roles_of_symbols(catalog);
    for (uint32_t row = 0; row < catalog->locations.count; row++)
        if (!row || search.sampled[row])
            VEC_PUSH(facts->instructions,
                     (struct typed_instruction){
                         .location = row,
                         .outcome = ACCESS_NO_CODE,
                         .role = (uint8_t)code_role_of(catalog, roles, &catalog->locations.at[row])});
    qsort_r(facts->instructions.at + 1, facts->instructions.count - 1, sizeof *facts->instructions.at,
            in_code_order, catalog);
    free(roles);
    free(search.sampled);
    free(precisions);
    return ok;
}

static struct named_field copy_field(struct type_copier *copier, const struct type_table *from,
                                     struct type_field field)
{
    uint32_t type = type_copier_copy(copier, from, field.type);
    return type ? (struct named_field){type, string_pool_add(&copier->table->names, field.path), field.offset}
                : (struct named_field){0};
}

static void describe(const struct type_tracker *tracker, struct typed_access access,
                     struct type_copier *copier, struct typed_instruction *instruction)
{
    const struct type_table *from = type_tracker_table(tracker);
    instruction->outcome = (uint8_t)access.outcome;
    instruction->base = (uint8_t)access.base;
    instruction->width = access.width;
    instruction->is_exact = access.is_exact;
    instruction->is_element = access.is_element;
    instruction->is_chased = access.is_chased;
    if (access.outcome == ACCESS_TYPED)
        instruction->field = copy_field(copier, from, access.field);
    instruction->source = copy_field(copier, from, access.source);
}

/* The instruction at a distance from another, or 0 if it had no sample. */
static uint32_t instruction_near(const struct code_places *places, size_t at, int32_t distance)
{
    const struct location *all = places->all.at, *own = &all[at];
    uint64_t offset = own->offset + (uint64_t)distance;
    while (at && at < places->all.count && all[at].object == own->object &&
           (distance < 0 ? all[at].offset > offset : all[at].offset < offset))
        at += distance < 0 ? SIZE_MAX : 1;
    return at < places->all.count && all[at].object == own->object && all[at].offset == offset ? (uint32_t)at
                                                                                               : 0;
}

static void analyse(struct type_tracker *tracker, const struct code_places *places, size_t at,
                    struct type_copier *copier, struct type_facts *facts)
{
    struct typed_access access = type_tracker_access(tracker, places->all.at[at].offset);
    const struct field_choice *choice = &access.choice;
    describe(tracker, access, copier, &facts->instructions.at[at]);
    uint64_t distance = choice->fields[1].offset - choice->fields[0].offset, mask = distance ^ (distance - 1);
    uint32_t witness = mask <= UINT16_MAX ? instruction_near(places, at, choice->witness) : 0;
    if (!witness)
        return;
    facts->instructions.at[at].choice = (struct instruction_choice){
        (uint32_t)facts->instructions.count, witness, (uint16_t)mask, (uint16_t)choice->displacement};
    for (size_t i = 0; i < LENGTH(choice->fields); i++)
        VEC_PUSH(facts->instructions,
                 (struct typed_instruction){
                     .width = access.width,
                     .base = (uint8_t)access.base,
                     .field = copy_field(copier, type_tracker_table(tracker), choice->fields[i]),
                     .is_exact = true,
                     .is_inferred = true});
}

/* The end of the instructions of one object. */
static size_t end_of_object(const struct code_places *places, size_t first)
{
    size_t end = first;
    while (end < places->all.count && places->all.at[end].object == places->all.at[first].object)
        end++;
    return end;
}

/* A declaration is all that is known of a library without DWARF. Where that gives no type, the lack of DWARF
 * stays the reason. */
static bool analyse_libraries(struct session *session, struct type_facts *facts,
                              const struct code_places *places, struct type_copier *copier,
                              struct type_tracker *tracker, struct image *caller, struct progress *progress,
                              struct error *error)
{
    bool ok = true;
    for (size_t first = 1, end; ok && first < places->all.count; first = end) {
        uint32_t object = places->all.at[first].object;
        const char *path = session->store->catalog.objects.at[object].path;
        struct image *library = binary_cache_binary(session->binary_cache, object)->image;
        end = end_of_object(places, first);
        if (!library || !path || image_dwarf(library) || !dynamic_linking_needs(caller, library, path))
            continue;
        type_tracker_turn_to(tracker, library);
        for (size_t i = first; ok && i < end; i++) {
            struct typed_instruction *instruction = &facts->instructions.at[i];
            if (instruction->outcome == ACCESS_TYPED || instruction->role != ROLE_ORDINARY)
                continue;
            struct typed_access access = type_tracker_access(tracker, places->all.at[i].offset);
            /* Interfaces take bytes of any type as `char *`. */
            bool is_byte = type_at(type_tracker_table(tracker), access.field.type)->size == 1;
            access.outcome = access.outcome == ACCESS_TYPED && !is_byte ? ACCESS_TYPED : ACCESS_NO_DWARF;
            if (access.width)
                describe(tracker, access, copier, instruction);
            ok = progress_step(progress, 0, error);
        }
    }
    return ok;
}

/* Each binary has a tracker only for as long as it takes, so that memory does not grow with their number. */
static bool analyse_instructions(struct session *session, struct type_facts *facts,
                                 const struct code_places *places, struct type_copier *copier,
                                 struct progress *progress, struct error *error)
{
    if (!binary_cache_enter(session->binary_cache, progress, error))
        return false;
    bool ok = true;
    progress_begin(progress, "Finding types", places->all.count);
    for (size_t next = 1; ok && next < places->all.count;) {
        uint32_t object = places->all.at[next].object;
        struct image *image = binary_cache_binary(session->binary_cache, object)->image;
        facts->sources.at[object].has_dwarf = image && image_dwarf(image);
        struct type_tracker *tracker = facts->sources.at[object].has_dwarf ? type_tracker_open(image) : NULL;
        for (; ok && next < places->all.count && places->all.at[next].object == object; next++) {
            if (tracker)
                analyse(tracker, places, next, copier, facts);
            else if (image && facts->instructions.at[next].outcome != ACCESS_TYPED)
                facts->instructions.at[next].outcome = ACCESS_NO_DWARF;
            ok = progress_step(progress, 1, error);
        }
        if (ok && tracker)
            ok = analyse_libraries(session, facts, places, copier, tracker, image, progress, error);
        type_tracker_close(tracker);
        type_copier_forget(copier);
    }
    binary_cache_leave(session->binary_cache);
    return ok;
}

/* A package of split DWARF is no part of the search for symbols. */
static struct type_source source_of(const struct store *store, const struct object *object)
{
    struct symbol_search search = metadata_symbol_search(&store->metadata);
    struct type_source source = {
        object->identity ? hash_bytes(object->identity, strlen(object->identity)) : 0, 0, false};
    if (object->state == OBJECT_UNTRIED)
        return source;
    char *package = alloc_format("%s.dwp", object->note ? object->note : "");
    uint64_t stamps[] = {object->stamp, search_stamp(object, &search),
                         reach_allows(&search, package) ? lookup_file_stamp(package) : 0};
    source.stamp = hash_words(stamps, LENGTH(stamps));
    free(package);
    return source;
}

uint64_t type_survey_stamp(const struct store *store)
{
    uint64_t stamp = 0;
    VEC_EACH (object, store->catalog.objects)
        stamp = hash_mix(stamp, source_of(store, object).stamp);
    return stamp | 1;
}

static bool survey(struct session *session, struct type_facts *facts, struct progress *progress,
                   struct error *error)
{
    struct type_copier copier = type_copier_begin(&facts->table);
    facts->version = ANALYSIS_VERSION;
    VEC_EACH (object, session->store->catalog.objects)
        VEC_PUSH(facts->sources, source_of(session->store, object));
    bool ok = list_instructions(session, facts, progress, error);
    struct code_places places = {0};
    VEC_EACH (instruction, facts->instructions)
        VEC_PUSH(places.all, session->store->catalog.locations.at[instruction->location]);
    ok = ok && variant_roles_find(session, facts, progress, error) &&
         outline_atomics_find(session, facts, &places, progress, error) &&
         analyse_instructions(session, facts, &places, &copier, progress, error);
    VEC_FREE(places.all);
    ok = ok && address_evidence_gather(session, facts, &copier, progress, error);
    type_copier_free(&copier);
    return ok;
}

/* No stamp covers every place that a debug file can come from, such as a server that was down. */
static bool has_gained_dwarf(struct session *session, const struct type_facts *facts)
{
    uint32_t last = 0;
    VEC_EACH (instruction, facts->instructions) {
        uint32_t object = session->store->catalog.locations.at[instruction->location].object;
        if (object == last || facts->sources.at[object].has_dwarf)
            continue;
        last = object;
        struct image *image = binary_cache_binary(session->binary_cache, object)->image;
        if (image && image_dwarf(image))
            return true;
    }
    return false;
}

static bool has_lost_dwarf(struct session *session, const struct type_facts *facts)
{
    for (size_t i = 0; i < facts->sources.count; i++) {
        if (!facts->sources.at[i].has_dwarf)
            continue;
        struct image *image = binary_cache_binary(session->binary_cache, i)->image;
        if (!image || !image_has_code(image) || !image_dwarf(image))
            return true;
    }
    return false;
}

/* Types, like names, rest on the file that was accepted for an object, and go when that is withdrawn or
 * corrected. After any other change they are worked out again, unless that would lose some, as on a machine
 * that lacks the binaries. */
static bool check_kept(struct session *session, const struct type_facts *facts, bool *hold,
                       struct progress *progress, struct error *error)
{
    bool changed = facts->version != ANALYSIS_VERSION, withdrawn = false;
    for (size_t i = 0; i < facts->sources.count; i++) {
        struct type_source now = source_of(session->store, &session->store->catalog.objects.at[i]);
        changed |= now.stamp != facts->sources.at[i].stamp;
        withdrawn |= facts->sources.at[i].has_dwarf && now.identity != facts->sources.at[i].identity;
    }
    if (!binary_cache_enter(session->binary_cache, progress, error))
        return false;
    *hold = !withdrawn && (!(changed || has_gained_dwarf(session, facts)) || has_lost_dwarf(session, facts));
    binary_cache_leave(session->binary_cache);
    return progress_step(progress, 0, error);
}

bool type_survey_obtain(struct session *session, struct type_facts *facts, bool *is_new,
                        struct progress *progress, struct error *error)
{
    bool hold = *is_new = false;
    const struct store *store = session->store;
    if (store->pack)
        return type_storage_decode(pack_part(store->pack, PART_TYPES, 0), &store->catalog, facts) ||
               FAIL(error, "%s: the pack's types are damaged", store->path);
    if (type_storage_load(session->store, facts) && !check_kept(session, facts, &hold, progress, error))
        return false;
    *is_new = !hold;
    if (hold)
        return true;
    type_facts_free(facts);
    return survey(session, facts, progress, error);
}
