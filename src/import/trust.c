#include "import/trust.h"

#include "store/file/schema.h"

PRINTF(2, 3) static void add_note(struct error *note, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *sentence = alloc_vformat(format, arguments);
    va_end(arguments);
    error_format(note, "%s%s%s", note->text, *note->text ? " " : "", sentence);
    free(sentence);
}

static bool names_places(const struct metadata *options)
{
    return options->symfs || options->vmlinux || options->kallsyms;
}

static bool has_used_a_file(const struct store *store)
{
    VEC_EACH (object, store->catalog.objects)
        if (object->state == OBJECT_RESOLVED && catalog_object_is_file(object))
            return true;
    return false;
}

bool trust_store_alone(struct store *store, const struct metadata *wanted, struct error *note)
{
    if (store->pack && names_places(wanted))
        add_note(note, "%s is a pack, and reads no binaries or symbol lists.", store->path);
    if (!store->pack && (store->metadata.reach == REACH_ANYWHERE || names_places(wanted)))
        return true;
    store->metadata.demangle = wanted->demangle;
    if (store->metadata.unheeded && !store->pack)
        add_note(note,
                 "%s is not known to be yours, so the options that it remembers are not used. If you gave "
                 "them, give them again: %s",
                 store->path, store->metadata.unheeded);
    else if (!store->pack && has_used_a_file(store))
        add_note(
            note,
            "%s is not known to be yours, so the paths that it names are not read. For lines and code, add "
            "--symfs DIR, or --symfs / if you trust it.",
            store->path);
    return false;
}

static void assign(char **path, const char *value)
{
    free(*path);
    *path = alloc_optional(value);
}

void trust_store_of_capture(struct store *store, const struct metadata *wanted)
{
    if (!store || store->pack)
        return;
    struct metadata stored = {0}, *metadata = &store->metadata;
    if (metadata->unheeded && schema_load_metadata(store_connection(store), &stored, &(struct error){""})) {
        assign(&metadata->symfs, stored.symfs);
        assign(&metadata->vmlinux, stored.vmlinux);
        assign(&metadata->kallsyms, stored.kallsyms);
        assign(&metadata->unheeded, NULL);
    }
    metadata_free(&stored);
    metadata->reach = REACH_ANYWHERE;
    if (!metadata->kcore_dir)
        metadata->kcore_dir = alloc_optional(wanted->kcore_dir);
}
