#include "import/trust.h"

#include "decode/symbols/reach.h"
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

static void tell_unheeded(const struct store *store, const struct metadata *wanted, struct error *note)
{
    if (store->metadata.unheeded && !names_places(wanted))
        add_note(note,
                 "%s is not known to be yours, so the options that it remembers are not used. If you gave "
                 "them, give them again: %s",
                 store->path, store->metadata.unheeded);
}

static bool has_seen_a_file(const struct store *store)
{
    struct symbol_search search = metadata_symbol_search(&store->metadata);
    VEC_EACH (object, store->catalog.objects)
        if (reach_has_seen(object, &search))
            return true;
    return false;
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
        tell_unheeded(store, wanted, note);
    else if (!store->pack && has_used_a_file(store) && !has_seen_a_file(store))
        add_note(
            note,
            "%s is not known to be yours, so the files that it names are not read. For lines and code, add "
            "--symfs DIR, or --symfs / if you trust it.",
            store->path);
    return false;
}

static void assign(char **path, const char *value)
{
    free(*path);
    *path = alloc_optional(value);
}

void trust_recall_options(struct store *store)
{
    struct metadata stored = {0};
    if (store && !store->pack && !store->metadata.seal && store->metadata.unheeded &&
        schema_load_metadata(store_connection(store), &stored, &(struct error){""}) && !stored.kallsyms) {
        assign(&store->metadata.symfs, stored.symfs);
        assign(&store->metadata.vmlinux, stored.vmlinux);
        assign(&store->metadata.unheeded, NULL);
    }
    metadata_free(&stored);
}

/* The options are set here too for a user who has nowhere to keep a key, and whose new store has no seal. */
bool trust_store_of_capture(struct store *store, const struct metadata *wanted, struct error *note)
{
    struct metadata *metadata = &store->metadata;
    metadata->reach = REACH_ANYWHERE;
    if (!metadata->kcore_dir)
        metadata->kcore_dir = alloc_optional(wanted->kcore_dir);
    if (!metadata->unheeded)
        return true;
    tell_unheeded(store, wanted, note);
    assign(&metadata->symfs, wanted->symfs);
    assign(&metadata->vmlinux, wanted->vmlinux);
    assign(&metadata->kallsyms, wanted->kallsyms);
    return false;
}
