#include "import/symbols.h"

#include "decode/base/text.h"
#include "decode/symbols/identity.h"
#include "decode/symbols/resolve.h"
#include "record/host/wall_clock.h"

#include <sys/stat.h>

/* The path is made absolute, because later runs may start elsewhere. */
static bool choose_path(const char *option, const char *path, bool folder, char **chosen, struct error *error)
{
    struct stat status;
    if (!path || !*path)
        return true;
    if (stat(path, &status) != 0)
        return FAIL_ERRNO(error, "%s %s", option, path);
    if (folder ? !S_ISDIR(status.st_mode) : !S_ISREG(status.st_mode))
        return FAIL(error, "%s %s: not a %s", option, path, folder ? "folder" : "regular file");
    return (*chosen = realpath(path, NULL)) || FAIL_ERRNO(error, "%s %s", option, path);
}

/* The last that was given is searched first. */
static bool choose_folders(const struct symbol_options *options, char **chosen, struct error *error)
{
    struct buffer lines = {0};
    bool ok = true;
    for (size_t i = options->symfs_count; ok && i-- && *options->symfs[i];) {
        char *folder = NULL;
        ok = choose_path("--symfs", options->symfs[i], true, &folder, error);
        if (folder && strchr(folder, '\n'))
            ok = FAIL(error, "--symfs %s: its path has a line break", options->symfs[i]);
        else if (folder)
            buffer_format(&lines, "%s%s", lines.count ? "\n" : "", folder);
        free(folder);
    }
    *chosen = lines.count ? buffer_take(&lines) : NULL;
    return ok;
}

bool symbols_choose(const struct symbol_options *options, struct metadata *wanted, struct error *error)
{
    wanted->demangle = options->demangling != DEMANGLE_NO;
    wanted->symfs_given = options->symfs_count;
    return choose_folders(options, &wanted->symfs, error) &&
           choose_path("--vmlinux", options->vmlinux, false, &wanted->vmlinux, error) &&
           choose_path("--kallsyms", options->kallsyms, false, &wanted->kallsyms, error);
}

/* Returns whether that changes it. */
static bool assign(char **path, const char *value)
{
    bool differs = !text_same(*path, value);
    free(*path);
    *path = alloc_optional(value);
    return differs;
}

void symbols_inherit(const struct symbol_options *options, const struct metadata *stored,
                     struct metadata *wanted)
{
    if (!options->symfs_count)
        assign(&wanted->symfs, stored->symfs);
    if (!options->vmlinux)
        assign(&wanted->vmlinux, stored->vmlinux);
    if (!options->kallsyms)
        assign(&wanted->kallsyms, stored->kallsyms);
    if (!wanted->content) /* the store was opened without its capture */
        assign(&wanted->kcore_dir, stored->kcore_dir);
    if (options->demangling == DEMANGLE_AS_STORED)
        wanted->demangle = stored->demangle;
}

/* What the user has taken back no longer vouches for a name. */
static void forget_withdrawn(struct store *store, const struct metadata *wanted)
{
    const struct metadata *stored = &store->metadata;
    struct catalog *catalog = &store->catalog;
    bool *withdrawn = alloc_zeroed(catalog->objects.count, sizeof *withdrawn), any = false;
    for (size_t i = 1; i < catalog->objects.count; i++) {
        const struct object *object = &catalog->objects.at[i];
        bool by_kallsyms = stored->kallsyms && text_same(object->note, stored->kallsyms);
        bool by_vmlinux = stored->vmlinux && text_same(object->note, stored->vmlinux);
        bool whole_kernel = object->kind == OBJECT_KERNEL && (wanted->vmlinux || wanted->kallsyms);
        withdrawn[i] = by_kallsyms ? !text_same(stored->kallsyms, wanted->kallsyms)
                       : by_vmlinux
                           ? !text_same(stored->vmlinux, wanted->vmlinux)
                           : identity_is_named(object->identity) && !text_same(stored->symfs, wanted->symfs);
        withdrawn[i] |= whole_kernel && (!text_same(stored->vmlinux, wanted->vmlinux) ||
                                         !text_same(stored->kallsyms, wanted->kallsyms));
        any |= withdrawn[i];
    }
    if (any)
        resolve_forget(catalog, withdrawn);
    free(withdrawn);
}

bool symbols_refresh(struct store *store, const struct metadata *wanted, bool have_capture,
                     struct error *warning, struct progress *progress, struct error *error)
{
    struct metadata *metadata = &store->metadata;
    /* Without the capture, a store is all that its user has, so it gives up no name unless it gets another.
     */
    if (have_capture)
        forget_withdrawn(store, wanted);
    struct resolver resolver = {.changed = metadata->demangle != wanted->demangle};
    resolver.changed |= assign(&metadata->symfs, wanted->symfs);
    resolver.changed |= assign(&metadata->vmlinux, wanted->vmlinux);
    resolver.changed |= assign(&metadata->kallsyms, wanted->kallsyms);
    resolver.changed |= assign(&metadata->kcore_dir, wanted->kcore_dir);
    metadata->demangle = wanted->demangle;
    metadata->symfs_given = wanted->symfs_given;
    resolver.search = metadata_symbol_search(metadata);
    resolver_forget_outdated(&resolver, &store->catalog, progress);
    bool ok = resolver_run(&resolver, &store->catalog, progress, error);
    if (ok && resolver.changed && store_is_writable(store) && store_save_symbols(store, warning))
        warning->text[0] = '\0';
    resolver_free(&resolver);
    return ok;
}

uint64_t symbols_clock_zero(void)
{
    struct wall_clock_moment moment = {0};
    wall_clock_measure(&moment);
    return moment.since_1970 - moment.own;
}
