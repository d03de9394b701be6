#include "store/types/outline_atomics.h"

#include "decode/base/search.h"
#include "decode/base/text.h"
#include "decode/instructions/effects.h"
#include "store/aggregate/counters.h"
#include "store/dimensions/binary_cache.h"

#include <elf.h>

enum {
    INSTRUCTION_BYTES = 4,
    CALLS_LIMIT = 256, /* of one helper; more would never agree */
    /* A call is sampled as often as the access that it leads to. Far fewer samples at the calls mean that the
     * recording left out such instructions, and they then show nothing. */
    FEWEST_CALL_SAMPLES = 8,
    ACCESSES_FOR_EACH_CALL_SAMPLE = 4,
};

struct call_site {
    struct location place;
    uint32_t helper;
    uint32_t instruction; /* 0 until it has one */
};

struct call_search {
    struct type_facts *facts;
    struct code_places *places;
    struct effects_decoder *decoder;
    struct hash_index helpers;   /* (object, offset of its start); a helper is its number plus one */
    VEC(struct call_site) sites; /* by object */
    struct hash_index sites_at;  /* (object, offset), numbered as the sites are */
    uint32_t *helper_at;         /* by location */
    uint8_t *is_near_call;       /* by location */
    struct counters samples;     /* (helper, task, site plus one, or 0 for the helper's own) */
};

static bool decode(const struct call_search *search, const struct image *image, uint64_t offset,
                   struct effects *effects)
{
    uint8_t bytes[INSTRUCTION_BYTES];
    if (image_read(image, offset, bytes, sizeof bytes) != sizeof bytes)
        return false;
    effects_decode(search->decoder, bytes, sizeof bytes, offset, effects);
    return true;
}

/* Code lies in one segment, so offsets serve as addresses. `bias` is their difference. */
static void find_sites(struct call_search *search, const struct image *image, uint32_t object, uint64_t bias)
{
    struct effects effects;
    for (size_t i = 0; i < image_function_count(image); i++) {
        const struct function *function = image_function(image, i);
        for (uint64_t at = 0, offset = function->address - bias;
             at < function->size && decode(search, image, offset + at, &effects); at += INSTRUCTION_BYTES) {
            if ((effects.control != CONTROL_CALL && effects.control != CONTROL_JUMP) ||
                effects.through != REGISTER_NONE)
                continue;
            uint32_t helper = hash_index_find(&search->helpers, (uint64_t[]){object, effects.target});
            if (helper != HASH_INDEX_NONE &&
                hash_index_add(&search->sites_at, (uint64_t[]){object, offset + at}) == search->sites.count)
                VEC_PUSH(search->sites, (struct call_site){{offset + at, object, 0}, helper + 1, 0});
        }
    }
}

/* A flag for each symbol, for the caller to free. */
static bool *mark_helpers(const struct catalog *catalog)
{
    bool *is_helper = alloc_zeroed(catalog->symbols.count, sizeof *is_helper);
    for (size_t row = 0; row < catalog->symbols.count; row++) {
        const char *name = symbol_names(catalog, row).name;
        is_helper[row] = name && text_starts_with(name, "__aarch64_");
    }
    return is_helper;
}

/* The instructions are in the order of the code. */
static void find_helpers(struct call_search *search, struct session *session)
{
    const struct image *pending = NULL; /* it has helpers, and has not been searched for their calls */
    bool *is_helper = mark_helpers(&session->store->catalog);
    uint64_t bias = 0, address;
    struct effects effects;
    for (size_t i = 1, count = search->facts->instructions.count; i < count; i++) {
        const struct location *place = &search->places->all.at[i];
        struct image *image = is_helper[place->symbol]
                                  ? binary_cache_binary(session->binary_cache, place->object)->image
                                  : NULL;
        if (image && image_machine(image) == EM_AARCH64 && image_dwarf(image) &&
            image_address_of(image, place->offset, &address) &&
            decode(search, image, place->offset, &effects) &&
            effects.access.flags & (ACCESS_ATOMIC | ACCESS_EXCLUSIVE)) {
            struct typed_instruction *instruction = &search->facts->instructions.at[i];
            pending = image;
            bias = address - place->offset;
            instruction->helper =
                hash_index_add(
                    &search->helpers,
                    (uint64_t[]){place->object,
                                 session->store->catalog.symbols.at[place->symbol].address - bias}) +
                1;
            search->helper_at[instruction->location] = instruction->helper;
        }
        if (pending && (i + 1 == count || place[1].object != place->object)) {
            find_sites(search, pending, place->object, bias);
            pending = NULL;
        }
    }
    free(is_helper);
}

/* Of the instruction before a location, of its own, and of the next. */
static uint32_t site_near(const struct call_search *search, const struct location *location, uint64_t step)
{
    return hash_index_find(&search->sites_at,
                           (uint64_t[]){location->object, location->offset + (step - 1) * INSTRUCTION_BYTES});
}

static bool count_samples(void *context, struct scan *scan, struct error *error)
{
    struct call_search *search = context;
    if (!scan_load(scan, 1U << FIELD_TASK | 1U << FIELD_KIND | 1U << FIELD_LOCATION, error))
        return false;
    const struct catalog *catalog = &scan->session->store->catalog;
    const uint64_t *tasks = scan_field(scan, FIELD_TASK).values, *kinds = scan_field(scan, FIELD_KIND).values,
                   *locations = scan_field(scan, FIELD_LOCATION).values;
    for (size_t i = 0; i < scan->count; i++) {
        if (search->helper_at[locations[i]])
            ++*counters_at(&search->samples, scan->job,
                           (uint64_t[]){search->helper_at[locations[i]], tasks[i], 0});
        if (!search->is_near_call[locations[i]] || catalog->kinds.at[kinds[i]].op <= OP_STORE)
            continue;
        for (uint64_t step = 0; step < 3; step++) {
            uint32_t site = site_near(search, &catalog->locations.at[locations[i]], step);
            if (site != HASH_INDEX_NONE)
                ++*counters_at(&search->samples, scan->job,
                               (uint64_t[]){search->sites.at[site].helper, tasks[i], site + 1});
        }
    }
    return true;
}

static void add_call(struct call_search *search, struct call_site *site, uint64_t task)
{
    if (!site->instruction) {
        site->instruction = (uint32_t)search->facts->instructions.count;
        VEC_PUSH(search->facts->instructions,
                 (struct typed_instruction){.outcome = ACCESS_NO_CODE, .is_inferred = true});
        VEC_PUSH(search->places->all, site->place);
    }
    VEC_PUSH(search->facts->calls,
             (struct helper_call){(uint64_t)site->helper << 32 | task, site->instruction});
}

static void list_sampled_calls(struct call_search *search)
{
    const struct counters *samples = &search->samples;
    for (uint32_t first = 0, end, count = counters_merge(&search->samples); first < count; first = end) {
        const uint64_t *key = counters_key(samples, first);
        uint64_t at_calls = 0;
        for (end = first + 1; end < count && memcmp(counters_key(samples, end), key, 2 * sizeof *key) == 0;
             end++)
            at_calls += *counters_words(samples, end);
        if (key[1] && !key[2] && end - first <= CALLS_LIMIT && at_calls >= FEWEST_CALL_SAMPLES &&
            at_calls * ACCESSES_FOR_EACH_CALL_SAMPLE >= *counters_words(samples, first))
            for (uint32_t i = first + 1; i < end; i++)
                add_call(search, &search->sites.at[counters_key(samples, i)[2] - 1], key[1]);
    }
}

static void list_all_calls(struct call_search *search)
{
    size_t *counts = alloc_zeroed(search->helpers.count + 1, sizeof *counts);
    VEC_EACH (site, search->sites)
        counts[site->helper]++;
    VEC_EACH (site, search->sites)
        if (counts[site->helper] <= CALLS_LIMIT)
            add_call(search, site, 0);
    free(counts);
}

static int by_key(const void *left, const void *right)
{
    const struct helper_call *a = left, *b = right;
    return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->instruction, b->instruction);
}

static bool list_calls(struct call_search *search, struct session *session, struct progress *progress,
                       struct error *error)
{
    const struct catalog *catalog = &session->store->catalog;
    search->is_near_call = alloc_zeroed(catalog->locations.count, 1);
    for (size_t row = 0; row < catalog->locations.count; row++)
        for (uint64_t step = 0; step < 3; step++)
            search->is_near_call[row] |=
                site_near(search, &catalog->locations.at[row], step) != HASH_INDEX_NONE;
    search->samples = counters_create(session->store->jobs, 3, 1, 0);
    const struct filter everything = {0};
    struct scan_plan plan = {.filter = &everything, .visit = count_samples, .context = search};
    bool ok = scan_run(session, &plan, progress, error);
    list_all_calls(search);
    list_sampled_calls(search);
    VEC_SORT(search->facts->calls, by_key);
    counters_free(&search->samples);
    free(search->is_near_call);
    return ok;
}

bool outline_atomics_find(struct session *session, struct type_facts *facts, struct code_places *places,
                          struct progress *progress, struct error *error)
{
    struct call_search search = {facts, places, effects_open(EM_AARCH64, error), .helpers.width = 2,
                                 .sites_at.width = 2};
    search.helper_at = alloc_zeroed(session->store->catalog.locations.count, sizeof *search.helper_at);
    bool ok = search.decoder && binary_cache_enter(session->binary_cache, progress, error);
    if (ok) {
        find_helpers(&search, session);
        binary_cache_leave(session->binary_cache);
    }
    ok = ok && (!search.sites.count || list_calls(&search, session, progress, error));
    effects_close(search.decoder);
    hash_index_free(&search.helpers);
    hash_index_free(&search.sites_at);
    VEC_FREE(search.sites);
    free(search.helper_at);
    return ok;
}

/* A variable goes by its address in any case, and an object cannot stick out of its heap block. */
static bool may_have_called(const struct type_facts *facts, const struct typed_instruction *call,
                            struct scan *scan, size_t i)
{
    struct vector offsets = scan_field(scan, FIELD_BLOCK_OFFSET);
    if (call->base == BASE_STATIC || !offsets.present[i] || !call->field.type || !call->is_exact)
        return call->base != BASE_STATIC;
    return offsets.values[i] >= call->field.offset &&
           offsets.values[i] - call->field.offset + type_at(&facts->table, call->field.type)->size <=
               scan_field(scan, FIELD_BLOCK_SIZE).values[i];
}

uint32_t outline_atomics_resolve(const struct type_facts *facts, uint32_t number, struct scan *scan, size_t i)
{
    const struct helper_call *calls = facts->calls.at;
    uint64_t any_task = (uint64_t)facts->instructions.at[number].helper << 32,
             key = any_task | scan_field(scan, FIELD_TASK).values[i];
    size_t at = LOWER_BOUND(calls, facts->calls.count, key, key);
    if (at == facts->calls.count || calls[at].key != key) {
        key = any_task;
        at = LOWER_BOUND(calls, facts->calls.count, key, key);
    }
    const struct typed_instruction *agreed = NULL;
    for (; at < facts->calls.count && calls[at].key == key; at++) {
        const struct typed_instruction *call = &facts->instructions.at[calls[at].instruction];
        if (!may_have_called(facts, call, scan, i))
            continue;
        if (!call->field.type || (agreed && (call->field.type != agreed->field.type ||
                                             call->field.offset != agreed->field.offset)))
            return number;
        agreed = agreed && !agreed->is_exact ? agreed : call;
    }
    return agreed ? (uint32_t)(agreed - facts->instructions.at) : number;
}
