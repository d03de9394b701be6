#include "store/dimensions/data_names.h"

#include "decode/base/text.h"
#include "store/aggregate/counters.h"
#include "store/dimensions/binary_cache.h"
#include "store/dimensions/images.h"
#include "store/query/dictionary.h"

/* A reference is an object and an address in its file; or, without REFERS_TO_IMAGE, only a map. */
#define REFERS_TO_IMAGE BIT(63)
#define ADDRESS_BITS 40

struct texts {
    uint32_t of[2];   /* variable, object */
    uint32_t ordinal; /* of a variable among its namesakes */
};

struct data_names {
    const struct session *session;
    const struct data_spaces *data_spaces;
    struct images images;
    const struct variables *_Atomic *variables; /* by object, and then those from kallsyms */
    uint64_t *bases;                            /* by object: taken from an address, to make it fit */
    struct texts *of_object;
    struct counters parts; /* (object, settled address) */
    VEC(struct texts) of_part;
};

struct name_search {
    struct data_names *names;
    struct progress *progress;
    atomic_bool *touched; /* by object: a sample's data lies in a map of it */
};

static const char *region_name(const struct object *object)
{
    if (!object->path || object->kind == OBJECT_KERNEL)
        return object->path ? KERNEL_NAME : UNKNOWN_NAME;
    if (text_starts_with(object->path, "[stack"))
        return "[stack]";
    bool anonymous =
        text_starts_with(object->path, "//anon") || text_starts_with(object->path, "/anon_hugepage");
    return anonymous                                     ? "[anon]"
           : text_starts_with(object->path, "/dev/zero") ? "[shared]"
                                                         : catalog_object_name(object);
}

/* Kernel data outside a vmlinux counts as that of one more object, whose addresses are the capture's. */
static uint64_t kallsyms_object(const struct data_names *names)
{
    return names->session->store->catalog.objects.count;
}

static bool read_variables(struct name_search *search, uint64_t object, struct error *error)
{
    struct binary_cache *binary_cache = search->names->session->binary_cache;
    if (!binary_cache_enter(binary_cache, search->progress, error))
        return false;
    search->names->variables[object] =
        object == kallsyms_object(search->names)
            ? binary_cache_kernel_data(binary_cache)
            : binary_variables(binary_cache_binary(binary_cache, object), search->progress, error);
    binary_cache_leave(binary_cache);
    return search->names->variables[object] != NULL;
}

static struct resolved_addresses *locate(const struct data_names *names, struct scan *scan)
{
    struct resolved_addresses *located = data_spaces_locate(names->data_spaces, scan);
    images_find(&names->images, scan, located);
    return located;
}

/* Its object, and its address in that file. */
static void place_in_image(const struct data_names *names, uint32_t image, uint64_t address, uint64_t key[2])
{
    const struct loaded_image *loaded = &names->images.all.at[image];
    key[0] = image ? names->session->store->catalog.maps.at[loaded->map].object : kallsyms_object(names);
    key[1] = address - loaded->bias;
}

static bool search_block(void *context, struct scan *scan, struct error *error)
{
    struct name_search *search = context;
    struct data_names *names = search->names;
    if (!scan_load(scan, DATA_SPACES_FIELDS, error))
        return false;
    scan_narrow_to(scan, FIELD_VADDR);
    const struct resolved_addresses *located = locate(names, scan);
    const uint64_t *addresses = scan_field(scan, FIELD_VADDR).values;
    for (size_t i = 0; i < scan->count; i++) {
        atomic_bool *touched =
            &search->touched[scan->session->store->catalog.maps.at[located->maps[i]].object];
        if (!atomic_load_explicit(touched, memory_order_relaxed))
            *touched = true;
        if (!located->images[i] && !(addresses[i] >> 63))
            continue;
        uint64_t key[2];
        place_in_image(names, located->images[i], addresses[i], key);
        if (!names->variables[key[0]] && !read_variables(search, key[0], error))
            return false;
        if (variables_settle(names->variables[key[0]], &key[1]))
            counters_at(&names->parts, scan->job, key);
    }
    return true;
}

/* Files with sampled code are looked into, and then any other whose data turns out to be used. */
static bool search_samples(struct data_names *names, struct session *session, struct progress *progress,
                           struct error *error)
{
    const struct catalog *catalog = &session->store->catalog;
    bool *wanted = alloc_zeroed(catalog->objects.count, sizeof *wanted), ok = true;
    struct name_search search = {names, progress,
                                 alloc_zeroed(catalog->objects.count, sizeof *search.touched)};
    const struct filter everything = {0};
    struct scan_plan plan = {.filter = &everything, .visit = search_block, .context = &search};
    for (size_t round = 0, placed = 0; ok && round < 2; round++, placed = names->images.all.count) {
        bool more = round == 0;
        for (size_t i = 1; i < catalog->objects.count; i++) {
            int64_t state = catalog->objects.at[i].state;
            bool used = state == OBJECT_UNTRIED && search.touched[i];
            wanted[i] = used || state == OBJECT_RESOLVED || state == OBJECT_STRIPPED;
            more |= used;
        }
        if (!more)
            break;
        images_free(&names->images);
        ok = images_place(&names->images, session, wanted, progress, error) &&
             (names->images.all.count == placed || scan_run(session, &plan, progress, error));
    }
    free(wanted);
    free(search.touched);
    return ok;
}

static struct texts add_texts(struct string_pool texts[2], const char *variable, const char *object)
{
    return (struct texts){{string_pool_add(&texts[0], variable), string_pool_add(&texts[1], object)}, 0};
}

static unsigned count_namesakes(const struct string_pool *variables, const char *name)
{
    unsigned count = 0;
    for (bool taken = string_pool_find(variables, name) != HASH_INDEX_NONE; taken;) {
        char *numbered = alloc_format("%s#%u", name, ++count + 1);
        taken = string_pool_find(variables, numbered) != HASH_INDEX_NONE;
        free(numbered);
    }
    return count;
}

/* Static variables can share a name: the second is "count#2", and its field "count#2.low". */
static void number_name(unsigned number, struct buffer *whole, struct buffer *part)
{
    char *rest = alloc_string(buffer_string(part) + whole->count);
    buffer_format(whole, "#%u", number);
    part->count = 0;
    buffer_format(part, "%s%s", buffer_string(whole), rest);
    free(rest);
}

static void make_texts(struct data_names *names, struct string_pool texts[2])
{
    const struct catalog *catalog = &names->session->store->catalog;
    struct buffer whole = {0}, part = {0};
    unsigned namesakes = 0;
    names->of_object[kallsyms_object(names)] = add_texts(texts, KERNEL_NAME, KERNEL_NAME);
    for (size_t i = 0; i < catalog->objects.count; i++)
        names->of_object[i] =
            add_texts(texts, region_name(&catalog->objects.at[i]), region_name(&catalog->objects.at[i]));
    for (uint32_t i = 0, count = counters_merge(&names->parts); i < count; i++) {
        const uint64_t *key = counters_key(&names->parts, i);
        whole.count = part.count = 0;
        variables_name(names->variables[key[0]], key[1], NAME_VARIABLE,
                       names->session->store->metadata.demangle, &whole);
        variables_name(names->variables[key[0]], key[1], NAME_PART, names->session->store->metadata.demangle,
                       &part);
        const uint64_t *before = counters_key(&names->parts, i - (i > 0));
        const struct variables *variables = names->variables[key[0]];
        const struct variable *variable = variables_find(variables, key[1]);
        if (!i || before[0] != key[0] || variables_find(variables, before[1]) != variable)
            namesakes =
                variable->ordinal ? variable->ordinal - 1 : count_namesakes(&texts[0], buffer_string(&whole));
        if (namesakes)
            number_name(namesakes + 1, &whole, &part);
        VEC_PUSH(names->of_part, add_texts(texts, buffer_string(&whole), buffer_string(&part)));
        VEC_LAST(names->of_part).ordinal = namesakes + 1;
        names->bases[key[0]] = key[1] >> ADDRESS_BITS << ADDRESS_BITS;
    }
    buffer_free(&whole);
    buffer_free(&part);
    for (size_t k = 0; k < 2; k++) {
        uint32_t *sorted = string_pool_sort(&texts[k]);
        for (size_t i = 0; i <= catalog->objects.count; i++)
            names->of_object[i].of[k] = sorted[names->of_object[i].of[k]];
        VEC_EACH (each, names->of_part)
            each->of[k] = sorted[each->of[k]];
        free(sorted);
    }
}

static void release_names(void *state)
{
    struct data_names *names = state;
    images_free(&names->images);
    counters_free(&names->parts);
    VEC_FREE(names->of_part);
    free((void *)names->variables);
    free(names->bases);
    free(names->of_object);
    free(names);
}

/* Reads every sample once, to learn which names occur. That gives the texts of both columns. */
static bool prepare_object(struct session *session, void **state, struct progress *progress,
                           struct error *error)
{
    if (!column_prepare(session, COLUMN_MAPPING, progress, error))
        return false;
    size_t objects = session->store->catalog.objects.count + 1;
    struct data_names *names = alloc_zeroed(1, sizeof *names);
    *names = (struct data_names){session, data_spaces_of(session),
                                 .parts = counters_create(session->store->jobs, 2, 0, 1)};
    names->variables = alloc_zeroed(objects, sizeof *names->variables);
    names->bases = alloc_zeroed(objects, sizeof *names->bases);
    names->of_object = alloc_zeroed(objects, sizeof *names->of_object);
    if (!search_samples(names, session, progress, error)) {
        release_names(names);
        return false;
    }
    struct string_pool texts[2] = {0};
    make_texts(names, texts);
    dictionary_adopt(session->dictionary, COLUMN_VARIABLE, (struct property){0}, texts[0]);
    dictionary_adopt(session->dictionary, COLUMN_OBJECT, (struct property){0}, texts[1]);
    *state = names;
    return true;
}

static bool prepare_variable(struct session *session, void **state, struct progress *progress,
                             struct error *error)
{
    (void)state;
    return column_prepare(session, COLUMN_OBJECT, progress, error);
}

static struct texts texts_in_image(const struct data_names *names, uint32_t image, uint64_t address)
{
    uint64_t key[2];
    place_in_image(names, image, address, key);
    const struct variables *variables = names->variables[key[0]];
    uint32_t part = variables && variables_settle(variables, &key[1]) ? counters_find(&names->parts, key)
                                                                      : HASH_INDEX_NONE;
    return part == HASH_INDEX_NONE ? names->of_object[key[0]] : names->of_part.at[part];
}

static void fill_names(struct scan *scan, bool part, struct vector_room *room)
{
    const struct data_names *names = data_names_of(scan->session);
    const struct resolved_addresses *located = locate(names, scan);
    const struct map *maps = scan->session->store->catalog.maps.at;
    struct vector addresses = scan_field(scan, FIELD_VADDR);
    for (size_t i = 0; i < scan->count; i++) {
        struct texts texts = located->images[i] || addresses.values[i] >> 63
                                 ? texts_in_image(names, located->images[i], addresses.values[i])
                                 : names->of_object[maps[located->maps[i]].object];
        room->present[i] = addresses.present[i];
        room->values[i] = texts.of[part] & -(uint64_t)addresses.present[i];
    }
}

static void fill_object(struct scan *scan, struct vector_room *room)
{
    fill_names(scan, true, room);
}

static void fill_variable(struct scan *scan, struct vector_room *room)
{
    fill_names(scan, false, room);
}

/* clang-format off */
const struct column_definition object_column = {
    {.name = "object", "DATA", CELL_TEXT, "the variable, field or element; else the region"},
    .field = FIELD_VADDR, .reads = DATA_SPACES_FIELDS, .prepare = prepare_object, .release = release_names,
    .fill = fill_object};
const struct column_definition variable_column = {
    {.name = "variable", "VARIABLE", CELL_TEXT, "the whole variable; else the region"},
    .field = FIELD_VADDR, .reads = DATA_SPACES_FIELDS, .prepare = prepare_variable, .fill = fill_variable};
/* clang-format on */

void data_names_refer(const struct data_names *names, struct scan *scan, uint64_t *references)
{
    const struct resolved_addresses *located = locate(names, scan);
    const uint64_t *addresses = scan_field(scan, FIELD_VADDR).values;
    for (size_t i = 0; i < scan->count; i++) {
        uint64_t key[2];
        place_in_image(names, located->images[i], addresses[i], key);
        bool in_kallsyms = addresses[i] >> 63 && addresses[i] - names->bases[key[0]] < BIT(ADDRESS_BITS);
        if ((located->images[i] || in_kallsyms) && key[0] < BIT(63 - ADDRESS_BITS))
            references[i] = REFERS_TO_IMAGE | key[0] << ADDRESS_BITS | key[1] % BIT(ADDRESS_BITS);
        else
            references[i] = addresses[i] >> 63 ? UINT32_MAX : located->maps[i];
    }
}

bool data_names_exact(const struct data_names *names, uint64_t reference, struct buffer *out)
{
    const struct catalog *catalog = &names->session->store->catalog;
    uint64_t object = (reference & ~REFERS_TO_IMAGE) >> ADDRESS_BITS;
    if (reference == UINT32_MAX)
        buffer_text(out, KERNEL_NAME);
    else if (!(reference & REFERS_TO_IMAGE))
        buffer_text(out, region_name(&catalog->objects.at[catalog->maps.at[reference].object]));
    else if (names->variables[object] &&
             variables_name(names->variables[object], names->bases[object] + reference % BIT(ADDRESS_BITS),
                            NAME_EXACTLY, names->session->store->metadata.demangle, out))
        return true;
    else
        buffer_text(out, object == kallsyms_object(names) ? KERNEL_NAME
                                                          : region_name(&catalog->objects.at[object]));
    return false;
}

void data_names_place(const struct data_names *names, struct scan *scan, struct image_place *places)
{
    const struct resolved_addresses *located = locate(names, scan);
    const uint64_t *addresses = scan_field(scan, FIELD_VADDR).values;
    for (size_t i = 0; i < scan->count; i++) {
        uint64_t key[2] = {0};
        if (located->images[i])
            place_in_image(names, located->images[i], addresses[i], key);
        places[i] = (struct image_place){key[0] && names->variables[key[0]] ? key[0] : 0, key[1]};
    }
}

const struct variables *data_names_variables(const struct data_names *names, uint64_t object)
{
    return names->variables[object];
}

void data_names_trace(const struct data_names *names, struct scan *scan, struct data_naming *namings)
{
    const struct resolved_addresses *located = locate(names, scan);
    const uint64_t *addresses = scan_field(scan, FIELD_VADDR).values;
    for (size_t i = 0; i < scan->count; i++) {
        uint64_t key[2];
        place_in_image(names, located->images[i], addresses[i], key);
        const struct variables *variables =
            located->images[i] || addresses[i] >> 63 ? names->variables[key[0]] : NULL;
        uint32_t part = variables && variables_settle(variables, &key[1]) ? counters_find(&names->parts, key)
                                                                          : HASH_INDEX_NONE;
        namings[i] = (struct data_naming){.code_map = names->images.all.at[located->images[i]].map, key[0]};
        if (part != HASH_INDEX_NONE) {
            namings[i].variable = variables_find(variables, key[1]);
            namings[i].ordinal = names->of_part.at[part].ordinal;
        }
    }
}
