#include "decode/symbols/resolve.h"

#include "decode/base/hash.h"
#include "decode/base/text.h"
#include "decode/elf/demangle.h"
#include "decode/model/symbol_order.h"
#include "decode/os/file.h"
#include "decode/symbols/identity.h"

enum {
    FEW_NAMES = 1 << 14,
    HUGE_KERNEL = 1 << 19, /* functions */
};

/* For the names of one symbol at a time. */
struct naming {
    struct buffer listed, bare, readable, known;
};

/* Like perf, leaves out parameter types, and the version that a linker may have put after an @. The names of
 * generated code, which perf inject puts in ELF files too, may have an @ for other reasons. */
static struct symbol_names make_names(struct naming *naming, const char *name, bool verbatim)
{
    if (verbatim || name[0] == '@' || strpbrk(name, " /:;"))
        return (struct symbol_names){name, NULL};
    size_t length = *name ? strcspn(name + 1, "@") + 1 : 0;
    const char *suffix = name[length] && text_ends_with(name, "@plt") ? "@plt" : "";
    naming->bare.count = naming->readable.count = 0;
    buffer_add(&naming->bare, name, length);
    char *readable = demangle_name(buffer_string(&naming->bare));
    buffer_text(&naming->bare, suffix);
    if (!readable)
        return (struct symbol_names){buffer_string(&naming->bare), NULL};
    buffer_text(&naming->readable, readable);
    buffer_text(&naming->readable, suffix);
    free(readable);
    return (struct symbol_names){buffer_string(&naming->readable), buffer_string(&naming->bare)};
}

static size_t home_slot(const struct resolver *resolver, uint32_t object, uint64_t address)
{
    return hash_words((uint64_t[]){object, address}, 2) % resolver->slots.count;
}

/* Leaves room for `more` symbols. */
static void index_symbols(struct resolver *resolver, const struct catalog *catalog, size_t more)
{
    if (3 * (catalog->symbols.count + more) > 2 * resolver->slots.count) {
        free(resolver->slots.at);
        resolver->slots.count = 2 * (catalog->symbols.count + more);
        resolver->slots.at = alloc_zeroed(resolver->slots.count, sizeof *resolver->slots.at);
        resolver->indexed = 1;
    }
    for (; resolver->indexed < catalog->symbols.count; resolver->indexed++) {
        const struct symbol *symbol = &catalog->symbols.at[resolver->indexed];
        size_t at = home_slot(resolver, symbol->object, symbol->address);
        while (resolver->slots.at[at])
            at = (at + 1) % resolver->slots.count;
        resolver->slots.at[at] = (uint32_t)resolver->indexed;
    }
}

static uint32_t symbol_for(struct resolver *resolver, struct catalog *catalog, uint32_t object,
                           uint64_t address, struct symbol_names names, struct buffer *scratch)
{
    size_t at = home_slot(resolver, object, address);
    for (uint32_t row; (row = resolver->slots.at[at]); at = (at + 1) % resolver->slots.count) {
        if (catalog->symbols.at[row].object != object || catalog->symbols.at[row].address != address)
            continue;
        struct symbol_names known = symbol_names_read(catalog, row, scratch);
        if (text_same(known.name, names.name) && text_same(known.linkage_name, names.linkage_name))
            return row;
    }
    resolver->indexed++;
    return resolver->slots.at[at] = symbol_add(catalog, object, address, names);
}

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* The indexes of the `count` functions that are marked, in the order that is quickest for reading their
 * names. */
static uint32_t *list_marked(const struct image *image, const uint32_t *marks, size_t count)
{
    uint64_t *order = alloc_resize(NULL, count, sizeof *order); /* a name's place, and below it the index */
    bool sorted = true;
    for (size_t index = 0, found = 0; found < count; index++) {
        if (!marks[index])
            continue;
        order[found] = (uint64_t)image_name_place(image, index) << 32 | index;
        sorted &= !found || order[found - 1] < order[found];
        found++;
    }
    if (!sorted && count > FEW_NAMES)
        qsort(order, count, sizeof *order, by_value);
    uint32_t *indexes = alloc_resize(NULL, count, sizeof *indexes);
    for (size_t i = 0; i < count; i++)
        indexes[i] = (uint32_t)order[i];
    free(order);
    return indexes;
}

/* Replaces each of the `count` marks in `symbols` with the symbol of the image's function of that index. */
static void add_symbols(struct resolver *resolver, struct catalog *catalog, const struct image *image,
                        uint32_t object, uint32_t *symbols, size_t count)
{
    struct naming naming = {0};
    uint32_t *indexes = list_marked(image, symbols, count);
    index_symbols(resolver, catalog, count);
    for (size_t i = 0; i < count; i++) {
        uint32_t index = indexes[i];
        struct function function = image_read_function(image, index, &naming.listed);
        symbols[index] = symbol_for(resolver, catalog, object, function.address,
                                    make_names(&naming, function.name, function.verbatim), &naming.known);
    }
    free(indexes);
    buffer_free(&naming.listed);
    buffer_free(&naming.bare);
    buffer_free(&naming.readable);
    buffer_free(&naming.known);
}

/* `next` chains the unnamed locations of one object, and 0 ends the chain. Returns whether all got names.
 * Meanwhile a location's symbol is the index of its function, plus one. */
static bool name_locations(struct resolver *resolver, struct catalog *catalog, const struct image *image,
                           uint32_t first, const uint32_t *next)
{
    if (!first)
        return true;
    struct location *locations = catalog->locations.at;
    uint32_t *symbols = alloc_zeroed(1 + image_function_count(image), sizeof *symbols);
    size_t count = 0;
    for (uint32_t at = first; at; at = next[at]) {
        uint32_t function = locations[at].symbol = (uint32_t)(image_find(image, locations[at].offset) + 1);
        count += function && !symbols[function];
        symbols[function] = true;
    }
    bool complete = !symbols[0];
    symbols[0] = 0;
    if (count)
        add_symbols(resolver, catalog, image, locations[first].object, symbols + 1, count);
    for (uint32_t at = first; at; at = next[at])
        locations[at].symbol = symbols[locations[at].symbol];
    resolver->changed |= count > 0;
    free(symbols);
    return complete;
}

static void trade(char **a, char **b)
{
    char *held = *a;
    *a = *b;
    *b = held;
}

static void keep_places(struct object *object, struct search_result *result)
{
    object->stamp = result->stamp;
    trade(&object->searched, &result->searched);
    trade(&object->unanswered, &result->unanswered);
}

static void keep_result(struct object *object, struct search_result *result)
{
    object->state = result->state;
    trade(&object->note, &result->note);
    trade(&object->gaps, &result->gaps);
    /* A proof outlasts the file, and keeps what takes its place from being believed. */
    if (result->identity || !identity_is_proved(object->identity))
        trade(&object->identity, &result->identity);
}

/* An object that has names takes more only from what gave those, or from the recorded build. */
static bool may_add(const struct object *object, const struct search_result *result)
{
    return result->state == OBJECT_RESOLVED &&
           (text_same(result->identity, object->identity) || text_same(result->identity, object->build_id));
}

static struct image *open_object(struct resolver *resolver, struct object *object)
{
    struct search_result result;
    struct image *image = search_find(object, &resolver->search, &result);
    bool accepted = object->state != OBJECT_RESOLVED || may_add(object, &result);
    keep_places(object, &result);
    if (accepted)
        keep_result(object, &result);
    search_result_free(&result);
    resolver->changed = true;
    if (accepted)
        return image;
    image_close(image);
    return NULL;
}

/* The locations without a name, in a chain for each object. It is made only if some file is read. */
struct unnamed {
    uint32_t *first, *next;
    size_t from; /* earlier locations are left out */
};

static void chain_unnamed(struct unnamed *unnamed, const struct catalog *catalog, size_t from)
{
    if (unnamed->first && unnamed->from <= from)
        return;
    free(unnamed->first);
    free(unnamed->next);
    *unnamed = (struct unnamed){alloc_zeroed(catalog->objects.count, sizeof *unnamed->first),
                                alloc_resize(NULL, catalog->locations.count, sizeof *unnamed->next), from};
    for (size_t at = catalog->locations.count; --at && at >= from;) {
        uint32_t object = catalog->locations.at[at].object;
        if (!catalog->locations.at[at].symbol) {
            unnamed->next[at] = unnamed->first[object];
            unnamed->first[object] = (uint32_t)at;
        }
    }
}

/* For each object: whether it has a location without a name, from the given one on. The caller frees it. */
static bool *find_lacking(const struct catalog *catalog, size_t from)
{
    const struct location *locations = catalog->locations.at;
    bool *lacking = alloc_zeroed(catalog->objects.count, sizeof *lacking);
    for (size_t at = from, count = catalog->locations.count; at < count; at++)
        lacking[locations[at].object & -(uint32_t)!locations[at].symbol] =
            true; /* object 0 is never asked about */
    return lacking;
}

static void resolve_object(struct resolver *resolver, struct catalog *catalog, size_t number,
                           struct unnamed *unnamed)
{
    struct image **image = &resolver->images.at[number];
    struct object *object = &catalog->objects.at[number];
    /* A perf map grows while its process runs. */
    bool settled = *image && object->state == OBJECT_RESOLVED && object->kind != OBJECT_JIT;
    size_t from = resolver->tried;
    if (!settled && (!object->stamp || search_is_stale(object, &resolver->search))) {
        image_close(*image);
        *image = open_object(resolver, object);
        from = 0;
    }
    /* The image has its own copy of so long a kallsyms, and a module can read it again. */
    if (*image && object->kind == OBJECT_KERNEL && image_function_count(*image) > HUGE_KERNEL)
        search_memory_trim(resolver->memory);
    if (*image)
        chain_unnamed(unnamed, catalog, from);
    uint32_t first = *image ? unnamed->first[number] : 0;
    while (first && first < from)
        first = unnamed->next[first];
    bool complete = *image && name_locations(resolver, catalog, *image, first, unnamed->next) &&
                    !(from && resolver->lacking.at[number]);
    resolver->lacking.at[number] = !complete;
    if (resolver->keeps_files)
        return;
    /* Objects come by the thousand from perf inject, and from a JIT compiler that forks. */
    if (complete) {
        free(object->gaps);
        object->gaps = NULL;
    }
    /* Nothing could better these names. */
    if (complete && identity_is_proved(object->identity) && ((*image)->symbols || !(*image)->files.count)) {
        free(object->searched);
        object->searched = NULL;
    }
    image_close(*image);
    *image = NULL;
}

static void prepare(struct resolver *resolver, const struct catalog *catalog, struct progress *progress)
{
    if (!resolver->memory)
        resolver->memory = search_memory_create();
    resolver->search.needs = NEED_NAMES;
    resolver->search.takes_corrections = true;
    resolver->search.progress = progress;
    resolver->search.memory = resolver->memory;
    while (resolver->images.count < catalog->objects.count) {
        VEC_PUSH(resolver->images, NULL);
        VEC_PUSH(resolver->lacking, false);
    }
}

bool resolver_run(struct resolver *resolver, struct catalog *catalog, struct progress *progress,
                  struct error *error)
{
    prepare(resolver, catalog, progress);
    struct unnamed unnamed = {0};
    bool *lacking = find_lacking(catalog, resolver->tried), ok = true;
    progress_begin(progress, "Reading symbols", catalog->objects.count);
    for (size_t object = 1; ok && object < catalog->objects.count; object++) {
        if (lacking[object] || resolver->lacking.at[object])
            resolve_object(resolver, catalog, object, &unnamed);
        ok = progress_step(progress, 1, error);
    }
    resolver->tried = ok && resolver->keeps_files ? catalog->locations.count : 0;
    search_memory_trim(resolver->memory);
    free(lacking);
    free(unnamed.first);
    free(unnamed.next);
    if (ok && !resolver->keeps_files && resolver->slots.count) {
        VEC_FREE(resolver->slots);
        symbols_sort(catalog);
    }
    return ok;
}

/* Names give way only to those of a fuller table of the same file, of a list that has been changed, or of
 * another file that the user names. */
static bool supersedes(const struct search_result *result, const struct object *object)
{
    if (!result->identity)
        return false;
    if (text_same(result->identity, object->identity))
        return result->state == OBJECT_RESOLVED && result->whole;
    if (identity_is_proved(object->identity) && !result->whole)
        return false;
    return identity_is_named(result->identity) || text_same(result->note, object->note) ||
           (identity_is_named(object->identity) && identity_is_proved(result->identity) && result->whole);
}

/* An earlier run, with the folder only remembered, may have passed over a change. */
static bool is_vouched_anew(const struct resolver *resolver, const struct object *object)
{
    return resolver->search.symfs_given && identity_is_named(object->identity) &&
           object->kind == OBJECT_PLAIN && file_same(object->note, object->path);
}

void resolver_forget_outdated(struct resolver *resolver, struct catalog *catalog, struct progress *progress)
{
    prepare(resolver, catalog, progress);
    bool *outdated = alloc_zeroed(catalog->objects.count, sizeof *outdated), any = false;
    bool *lacking = NULL;
    for (size_t i = 1; i < catalog->objects.count; i++) {
        struct object *object = &catalog->objects.at[i];
        if (object->state != OBJECT_RESOLVED || (!object->searched && identity_is_proved(object->identity)) ||
            !(search_is_stale(object, &resolver->search) || is_vouched_anew(resolver, object)))
            continue;
        lacking = lacking ? lacking : find_lacking(catalog, 0);
        struct search_result result;
        image_close(search_find(object, &resolver->search, &result));
        any |= outdated[i] = supersedes(&result, object);
        if (!lacking[i] || !may_add(object, &result))
            keep_places(object, &result);
        search_result_free(&result);
        resolver->changed = true;
    }
    if (any)
        resolve_forget(catalog, outdated);
    free(lacking);
    free(outdated);
}

void resolver_free(struct resolver *resolver)
{
    VEC_EACH (image, resolver->images)
        image_close(*image);
    VEC_FREE(resolver->images);
    VEC_FREE(resolver->lacking);
    VEC_FREE(resolver->slots);
    search_memory_destroy(resolver->memory);
}

void resolve_forget(struct catalog *catalog, const bool *chosen)
{
    for (size_t i = 0; i < catalog->objects.count; i++) {
        struct search_result nothing = {.state = OBJECT_UNTRIED};
        if (chosen[i]) {
            keep_places(&catalog->objects.at[i], &nothing);
            keep_result(&catalog->objects.at[i], &nothing);
        }
        search_result_free(&nothing);
    }
    /* The symbols that stay move to the front, in their order. */
    struct symbol *symbols = catalog->symbols.at;
    uint32_t *moved = alloc_zeroed(catalog->symbols.count, sizeof *moved), kept = 1;
    for (size_t i = 1; i < catalog->symbols.count; i++) {
        struct symbol symbol = symbols[i];
        if (chosen[symbol.object])
            continue;
        symbols[kept] = symbol;
        moved[i] = kept++;
    }
    catalog->symbols.count = kept;
    VEC_EACH (location, catalog->locations)
        location->symbol = moved[location->symbol];
    free(moved);
}
