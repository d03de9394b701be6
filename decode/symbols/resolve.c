#include "decode/symbols/resolve.h"

#include <libiberty/demangle.h>

/* Like perf, leaves out parameter types, and the version that a linker may have put after an @. */
static struct symbol make_symbol(uint64_t object, const struct function *function)
{
    char *plain = alloc_substring(function->name, strcspn(function->name + 1, "@") + 1);
    char *readable = plain[0] == '_' ? cplus_demangle(plain, DMGL_AUTO) : NULL;
    return (struct symbol){object, function->address, readable ? readable : plain, readable ? plain : NULL};
}

/* `next` chains the new locations of one object, and 0 ends the chain. */
static void name_locations(struct resolver *resolver, struct catalog *catalog, const struct image *image,
                           uint32_t first, const uint32_t *next)
{
    size_t base = catalog->symbols.count - resolver->functions.count;
    for (uint32_t at = first; at; at = next[at - resolver->done]) {
        struct location *location = &catalog->locations.at[at];
        uint64_t function = image_find(image, location->offset);
        if (function == SIZE_MAX)
            continue;
        location->symbol =
            (uint32_t)base + keymap_add(&resolver->functions, (uint64_t[]){location->object, function});
        resolver->changed = true;
        if (location->symbol == catalog->symbols.count)
            VEC_PUSH(catalog->symbols, make_symbol(location->object, image_function(image, function)));
    }
}

/* A file that gave names before can give more only if a build ID proves it to be the same build. */
static struct image *open_object(struct resolver *resolver, struct object *object)
{
    struct object before = *object;
    bool named = before.state == OBJECT_RESOLVED;
    object->stamp = search_stamp(object, &resolver->search);
    if (object->stamp == before.stamp && (named || before.state == OBJECT_MISSING))
        return NULL;
    object->note = NULL;
    struct image *image = search_object(object, &resolver->search);
    if (named && (object->state != OBJECT_RESOLVED || !object->build_id)) {
        free(object->note);
        *object = before;
        image_close(image);
        return NULL;
    }
    resolver->changed |= !before.note || !object->note || strcmp(before.note, object->note) != 0;
    free(before.note);
    return image;
}

static void resolve_object(struct resolver *resolver, struct catalog *catalog, size_t number, uint32_t first,
                           const uint32_t *next)
{
    struct image **image = &resolver->images.at[number];
    if (!*image)
        *image = open_object(resolver, &catalog->objects.at[number]);
    if (*image)
        name_locations(resolver, catalog, *image, first, next);
    if (!resolver->keeps_files) {
        image_close(*image);
        *image = NULL;
    }
}

bool resolver_run(struct resolver *resolver, struct catalog *catalog, struct progress *progress,
                  struct error *error)
{
    resolver->functions.width = 2;
    while (resolver->images.count < catalog->objects.count)
        VEC_PUSH(resolver->images, NULL);
    uint32_t *first = alloc_zeroed(catalog->objects.count, sizeof *first);
    uint32_t *next = alloc_zeroed(catalog->locations.count - resolver->done, sizeof *next);
    for (size_t at = resolver->done; at < catalog->locations.count; at++) {
        uint32_t object = catalog->locations.at[at].object;
        if (!catalog->locations.at[at].symbol) {
            next[at - resolver->done] = first[object];
            first[object] = (uint32_t)at;
        }
    }
    bool ok = true;
    progress_begin(progress, "Reading symbols", catalog->objects.count);
    for (size_t object = 1; ok && object < catalog->objects.count; object++) {
        if (first[object])
            resolve_object(resolver, catalog, object, first[object], next);
        ok = progress_step(progress, 1, error);
    }
    resolver->done = catalog->locations.count;
    free(first);
    free(next);
    return ok;
}

void resolver_free(struct resolver *resolver)
{
    VEC_EACH (image, resolver->images)
        image_close(*image);
    VEC_FREE(resolver->images);
    keymap_free(&resolver->functions);
}

void resolve_reset(struct catalog *catalog)
{
    VEC_EACH (object, catalog->objects) {
        free(object->note);
        object->note = NULL;
        object->state = OBJECT_UNTRIED;
        object->stamp = 0;
    }
    VEC_EACH (location, catalog->locations)
        location->symbol = 0;
    catalog_drop_symbols(catalog, 1);
}
