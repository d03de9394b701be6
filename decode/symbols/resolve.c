#include "decode/symbols/resolve.h"

#include "base/keymap.h"
#include "decode/symbols/search.h"

#include <libiberty/demangle.h>

/* Like perf, leaves out parameter types, and the version that a linker may have put after an @. */
static struct symbol make_symbol(uint64_t object, const struct function *function)
{
    char *plain = alloc_substring(function->name, strcspn(function->name + 1, "@") + 1);
    char *readable = plain[0] == '_' ? cplus_demangle(plain, DMGL_AUTO) : NULL;
    return (struct symbol){object, function->address, readable ? readable : plain, readable ? plain : NULL};
}

/* `next` chains the locations of one object, and 0 ends the chain. */
static void name_locations(struct catalog *catalog, const struct image *image, uint32_t first,
                           const uint32_t *next)
{
    struct keymap used = {.width = 1};
    size_t base = catalog->symbols.count;
    for (uint32_t at = first; at; at = next[at]) {
        struct location *location = &catalog->locations.at[at];
        uint64_t function = image_find(image, location->offset);
        if (function == SIZE_MAX)
            continue;
        location->symbol = (uint32_t)base + keymap_add(&used, &function);
        if (location->symbol == catalog->symbols.count)
            VEC_PUSH(catalog->symbols, make_symbol(location->object, image_function(image, function)));
    }
    keymap_free(&used);
}

static bool resolve_object(struct catalog *catalog, struct object *object, const char *symfs, uint32_t first,
                           const uint32_t *next)
{
    char *note_before = object->note;
    object->note = NULL;
    struct image *image = search_object(object, symfs);
    bool changed = !note_before || !object->note || strcmp(note_before, object->note) != 0;
    free(note_before);
    if (image)
        name_locations(catalog, image, first, next);
    image_close(image);
    return changed;
}

bool resolve_symbols(struct catalog *catalog, const char *symfs, bool *changed, struct progress *progress,
                     struct error *error)
{
    uint32_t *first = alloc_zeroed(catalog->objects.count, sizeof *first);
    uint32_t *next = alloc_zeroed(catalog->locations.count, sizeof *next);
    for (uint32_t at = 1; at < catalog->locations.count; at++) {
        uint32_t object = catalog->locations.at[at].object;
        if (catalog->objects.at[object].state != OBJECT_RESOLVED) {
            next[at] = first[object];
            first[object] = at;
        }
    }
    bool ok = true;
    progress_begin(progress, "Reading symbols", catalog->objects.count);
    for (size_t object = 1; ok && object < catalog->objects.count; object++) {
        if (first[object])
            *changed |= resolve_object(catalog, &catalog->objects.at[object], symfs, first[object], next);
        ok = progress_step(progress, 1, error);
    }
    free(first);
    free(next);
    return ok;
}

void resolve_reset(struct catalog *catalog)
{
    VEC_EACH (object, catalog->objects) {
        free(object->note);
        object->note = NULL;
        object->state = OBJECT_UNTRIED;
    }
    VEC_EACH (location, catalog->locations)
        location->symbol = 0;
    catalog_drop_symbols(catalog, 1);
}
