#include "import/symbols.h"

#include "base/text.h"
#include "decode/symbols/resolve.h"

#include <sys/stat.h>
#include <unistd.h>

/* The folder is made absolute, because later runs may start elsewhere. */
bool symbols_choose(const struct symbol_options *options, struct about *wanted, struct error *error)
{
    const char *symfs = options->symfs;
    struct stat status;
    wanted->demangle = options->demangling != DEMANGLE_NO;
    if (!symfs || !*symfs)
        return true;
    wanted->symfs = realpath(symfs, NULL);
    if (!wanted->symfs || stat(wanted->symfs, &status) != 0)
        return FAIL_ERRNO(error, "--symfs %s", symfs);
    return S_ISDIR(status.st_mode) || FAIL(error, "--symfs %s: not a folder", symfs);
}

void symbols_inherit(const struct symbol_options *options, const struct about *stored, struct about *wanted)
{
    if (!options->symfs) {
        free(wanted->symfs);
        wanted->symfs = alloc_optional(stored->symfs);
    }
    if (options->demangling == DEMANGLE_AS_STORED)
        wanted->demangle = stored->demangle;
}

/* Without the capture, names that the store has cannot be had again, so another --symfs only adds to them. */
bool symbols_refresh(struct store *store, const struct about *wanted, bool have_capture,
                     struct error *warning, struct progress *progress, struct error *error)
{
    bool moved = !text_same(store->about.symfs, wanted->symfs);
    bool changed = moved || store->about.demangle != wanted->demangle;
    if (moved && have_capture)
        resolve_reset(&store->catalog);
    free(store->about.symfs);
    store->about.symfs = alloc_optional(wanted->symfs);
    store->about.demangle = wanted->demangle;
    struct resolver resolver = {.search = about_symbol_search(&store->about), .changed = changed};
    bool ok = resolver_run(&resolver, &store->catalog, progress, error);
    if (ok && resolver.changed && access(store->path, W_OK) == 0 && store_save_symbols(store, warning))
        warning->text[0] = '\0';
    resolver_free(&resolver);
    return ok;
}
