#include "store/types/address_evidence.h"

#include "store/aggregate/counters.h"
#include "store/dimensions/binary_cache.h"
#include "store/dimensions/data_names.h"
#include "store/types/instruction_votes.h"
#include "store/types/object_sweep.h"
#include "store/types/outline_atomics.h"
#include "store/types/sampled_access.h"

enum {
    STACK_GRANULE = 4096,
    FEWEST_WITNESS_SAMPLES = 32,
};

/* Extents are counted under this key, which sorts an object before whatever it may contain. */
enum {
    KEY_SCOPE,
    KEY_START,
    KEY_SIZE, /* inverted, as is the next */
    KEY_TYPE,
    KEY_WORDS,
    WORD_SAMPLES = 0,
    WORD_FIRST, /* inverted */
    WORD_LAST,
};

/* Of a global variable's scope. In place of its type and size it has its file's object and its address there.
 */
#define SCOPE_GLOBAL BIT(63)

struct alignment_count {
    uint64_t samples, misaligned;
    uint16_t ones, zeros; /* the low bits that any address had set, and clear */
};

/* One thread's extents from one block. */
struct extents {
    size_t count;
    uint64_t keys[BLOCK_ROWS][KEY_WORDS], times[BLOCK_ROWS][2];
    uint32_t numbers[BLOCK_ROWS];
    struct image_place places[BLOCK_ROWS];
    uint8_t classes[BLOCK_ROWS];
    uint64_t stack[2];                  /* the last granule that was noted, and its space */
    struct alignment_count alignment[]; /* by instruction, of all blocks */
};

struct gathering {
    struct type_facts *facts;
    struct type_copier *copier;
    struct binary_cache *binaries;
    const struct data_names *names;
    uint8_t *precisions;
    uint32_t *instruction_at;
    struct extents **of_job;
    struct counters counters;
    struct object_sweep inferred, globals;
    struct instruction_votes votes;
};

static void note(struct extents *extents, struct typed_object object, uint64_t type)
{
    memcpy(extents->keys[extents->count], (uint64_t[]){object.scope, object.start, ~object.size, ~type},
           sizeof *extents->keys);
    extents->times[extents->count][0] = object.first;
    extents->times[extents->count++][1] = object.last;
}

static bool note_global(const struct gathering *gathering, struct extents *extents, struct image_place place,
                        struct typed_object seen)
{
    const struct variables *variables = data_names_variables(gathering->names, place.object);
    if (!variables_settle(variables, &(uint64_t){place.address}))
        return false;
    seen.size = variables_start(variables, place.address);
    seen.scope |= SCOPE_GLOBAL;
    seen.start -= place.address - seen.size;
    note(extents, seen, place.object);
    return true;
}

/* Frames come and go too fast for anything on a stack to be inferred. */
static void note_stack(struct extents *extents, struct typed_object seen)
{
    seen.start &= -(uint64_t)STACK_GRANULE;
    seen.size = STACK_GRANULE;
    if (extents->stack[0] != seen.start || extents->stack[1] != seen.scope)
        note(extents, seen, 0);
    extents->stack[0] = seen.start;
    extents->stack[1] = seen.scope;
}

/* An object that has a heap block to itself lives as long as the block does. */
static bool fills_block(struct scan *scan, size_t i, const struct type *type, uint64_t offset)
{
    uint64_t size = scan_field(scan, FIELD_BLOCK_SIZE).values[i];
    return type_has_members(type) && scan_field(scan, FIELD_BLOCK_OFFSET).values[i] == offset &&
           (size == type->size || (size > type->size && type->is_flexible));
}

static void note_pointee(const struct gathering *gathering, struct scan *scan, size_t i,
                         const struct typed_instruction *instruction, struct typed_object seen)
{
    struct extents *extents = gathering->of_job[scan->job];
    const struct type *type = type_at(&gathering->facts->table, instruction->field.type);
    /* An access that is wider than its scalar may well be to a struct in an arena of bytes. */
    bool is_element = instruction->field.type && instruction->is_element && instruction->width <= type->size;
    if (!type_has_members(type) && !is_element) {
        bool votes = instruction->role == ROLE_ORDINARY && !instruction->helper;
        seen.start &= votes ? UINT64_MAX : -(uint64_t)8;
        note(extents, seen, votes ? (uint64_t)(instruction - gathering->facts->instructions.at) : 0);
    } else if (type->size && (instruction->is_exact || !type_has_members(type))) {
        uint64_t offset = type_has_members(type) ? instruction->field.offset : 0;
        seen.start -= offset;
        seen.size = type->size;
        if (seen.scope & SCOPE_BLOCK && fills_block(scan, i, type, offset)) {
            seen.first = 0;
            seen.last = UINT64_MAX;
        }
        note(extents, seen, instruction->field.type);
    }
}

static void note_samples(const struct gathering *gathering, struct scan *scan, struct extents *extents)
{
    const struct catalog *catalog = &scan->session->store->catalog;
    struct vector blocks = scan_field(scan, FIELD_BLOCK_ID);
    const uint64_t *addresses = scan_field(scan, FIELD_VADDR).values,
                   *tasks = scan_field(scan, FIELD_TASK).values, *times = scan_field(scan, FIELD_TIME).values,
                   *locations = scan_field(scan, FIELD_LOCATION).values;
    for (size_t i = 0; i < scan->count; i++) {
        if (extents->classes[i] == SAMPLED_OTHER)
            continue;
        uint64_t address = addresses[i];
        uint32_t number = extents->classes[i] == SAMPLED_ACCESS ? gathering->instruction_at[locations[i]] : 0;
        if (gathering->facts->instructions.at[number].helper)
            number = outline_atomics_resolve(gathering->facts, number, scan, i);
        const struct typed_instruction *instruction = &gathering->facts->instructions.at[number];
        struct typed_object seen = {sampled_access_space(catalog, tasks[i], address), .start = address,
                                    .first = times[i], .last = times[i]};
        bool misaligned = sampled_access_is_misaligned(&gathering->facts->table, instruction, address);
        extents->alignment[number].samples++;
        extents->alignment[number].misaligned += misaligned;
        extents->alignment[number].ones |= (uint16_t)address;
        extents->alignment[number].zeros |= (uint16_t)~address;
        if (seen.scope == SPACE_EMPTY ||
            (extents->places[i].object && note_global(gathering, extents, extents->places[i], seen)))
            continue;
        seen.scope = blocks.present[i] ? SCOPE_BLOCK | blocks.values[i] : seen.scope;
        if (instruction->base == BASE_FRAME)
            note_stack(extents, seen);
        else if (instruction->base == BASE_POINTER)
            note_pointee(gathering, scan, i, misaligned ? gathering->facts->instructions.at : instruction,
                         seen);
    }
}

static bool visit_block(void *context, struct scan *scan, struct error *error)
{
    struct gathering *gathering = context;
    if (!scan_load(scan, DATA_TYPES_FIELDS | DATA_SPACES_FIELDS, error))
        return false;
    if (!gathering->of_job[scan->job])
        gathering->of_job[scan->job] =
            alloc_zeroed(1, sizeof(struct extents) +
                                gathering->facts->instructions.count * sizeof(struct alignment_count));
    struct extents *extents = gathering->of_job[scan->job];
    extents->count = 0;
    scan_narrow_to(scan, FIELD_VADDR);
    sampled_access_classify(scan, gathering->precisions, extents->classes);
    data_names_place(gathering->names, scan, extents->places);
    note_samples(gathering, scan, extents);
    uint64_t *all =
        counters_at_all(&gathering->counters, scan->job, *extents->keys, extents->count, extents->numbers);
    for (size_t i = 0; i < extents->count; i++) {
        uint64_t *words = all + extents->numbers[i];
        words[WORD_SAMPLES]++;
        words[WORD_FIRST] = MAX(words[WORD_FIRST], ~extents->times[i][0]);
        words[WORD_LAST] = MAX(words[WORD_LAST], extents->times[i][1]);
    }
    return counters_spill(&gathering->counters, scan->job, error);
}

static void take_global(struct gathering *gathering, struct typed_object variable)
{
    struct binary *binary = binary_cache_binary(gathering->binaries, variable.type);
    if (!binary->image || !image_dwarf(binary->image))
        return;
    gathering->facts->sources.at[variable.type].has_dwarf = true;
    uint64_t start;
    uint32_t type = type_tracker_variable(binary_types(binary), variable.size, &start);
    if (!type || start != variable.size)
        return;
    variable.type = type_copier_copy(gathering->copier, type_tracker_table(binary_types(binary)), type);
    variable.size = type_at(&gathering->facts->table, variable.type)->size;
    object_sweep_add(&gathering->globals, variable);
}

static bool take_extent(void *context, const uint64_t *key, struct error *error)
{
    (void)error;
    struct gathering *gathering = context;
    const uint64_t *words = key + KEY_WORDS, type = ~key[KEY_TYPE];
    struct typed_object object = {.scope = key[KEY_SCOPE] & ~SCOPE_GLOBAL,
                                  .type = (uint32_t)type,
                                  .start = key[KEY_START],
                                  .size = ~key[KEY_SIZE],
                                  .first = ~words[WORD_FIRST],
                                  .last = words[WORD_LAST],
                                  .samples = words[WORD_SAMPLES]};
    if (key[KEY_SCOPE] & SCOPE_GLOBAL) {
        take_global(gathering, object);
    } else {
        object_sweep_add(&gathering->inferred, object);
        instruction_votes_add(&gathering->votes, object);
    }
    return true;
}

static bool take_extents(struct gathering *gathering, struct progress *progress, struct error *error)
{
    if (!binary_cache_enter(gathering->binaries, progress, error))
        return false;
    bool ok = counters_read(&gathering->counters, take_extent, gathering, progress, error);
    type_copier_forget(gathering->copier);
    binary_cache_leave(gathering->binaries);
    return ok;
}

static void refute_instructions(const struct gathering *gathering, size_t jobs)
{
    for (size_t i = 0; i < gathering->facts->instructions.count; i++) {
        uint64_t samples = 0, misaligned = 0;
        for (size_t job = 0; job < jobs; job++) {
            samples += gathering->of_job[job] ? gathering->of_job[job]->alignment[i].samples : 0;
            misaligned += gathering->of_job[job] ? gathering->of_job[job]->alignment[i].misaligned : 0;
        }
        gathering->facts->instructions.at[i].is_refuted =
            100 * misaligned > MISALIGNED_PERCENT_LIMIT * samples;
    }
}

static void settle_choices(const struct gathering *gathering, size_t jobs)
{
    VEC_EACH (instruction, gathering->facts->instructions) {
        struct instruction_choice *choice = &instruction->choice;
        uint64_t samples = 0, ones = 0, zeros = 0;
        for (size_t job = 0; choice->first && job < jobs; job++) {
            if (!gathering->of_job[job])
                continue;
            const struct alignment_count *seen = &gathering->of_job[job]->alignment[choice->witness];
            samples += seen->samples;
            ones |= seen->ones;
            zeros |= seen->zeros;
        }
        if (samples < FEWEST_WITNESS_SAMPLES || ones & zeros & choice->mask)
            choice->first = 0;
        choice->residue = (uint16_t)((ones + choice->residue) & choice->mask);
    }
}

bool address_evidence_gather(struct session *session, struct type_facts *facts, struct type_copier *copier,
                             struct progress *progress, struct error *error)
{
    const struct store *store = session->store;
    if (!store_has(store, FIELD_VADDR) || !type_facts_have_dwarf(facts))
        return true;
    if (!column_prepare(session, COLUMN_OBJECT, progress, error))
        return false;
    struct gathering gathering = {.facts = facts,
                                  .copier = copier,
                                  .binaries = session->binary_cache,
                                  .names = data_names_of(session),
                                  .precisions = sampled_access_precisions(&store->catalog),
                                  .instruction_at = type_facts_index(facts, store->catalog.locations.count),
                                  .of_job = alloc_zeroed(store->jobs, sizeof(struct extents *)),
                                  .counters = counters_create(store->jobs, KEY_WORDS, 1, 2),
                                  .votes = instruction_votes_begin(facts),
                                  .inferred = {.table = &facts->table},
                                  .globals = {&facts->table, .of_variables = true}};
    const struct filter everything = {0};
    struct scan_plan plan = {.filter = &everything, .visit = visit_block, .context = &gathering};
    bool ok = scan_run(session, &plan, progress, error);
    refute_instructions(&gathering, store->jobs);
    settle_choices(&gathering, store->jobs);
    for (size_t job = 0; job < store->jobs; job++)
        free(gathering.of_job[job]);
    free(gathering.of_job);
    free(gathering.instruction_at);
    ok = ok && take_extents(&gathering, progress, error);
    instruction_votes_finish(&gathering.votes, &store->catalog);
    facts->inferred = object_sweep_finish(&gathering.inferred);
    facts->globals = object_sweep_finish(&gathering.globals);
    counters_free(&gathering.counters);
    free(gathering.precisions);
    return ok;
}
