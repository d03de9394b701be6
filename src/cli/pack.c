#include "cli/pack.h"

#include "cli/commands.h"
#include "cli/console.h"
#include "store/file/pack.h"
#include "store/pack/pack_listing.h"
#include "store/pack/pack_writer.h"
#include "store/query/filter_names.h"

static bool print_listing(const char *path, struct error *error)
{
    struct buffer text = {0};
    struct store *store = store_open(path, 1, error);
    bool ok = store && (store->pack || FAIL(error, "%s: is a store, but not a pack", path)) &&
              pack_list(store, &text, error) && console_print(&text, error);
    buffer_free(&text);
    store_close(store);
    return ok;
}

/* A misspelt name in `comm!=NAME` would hand over what the user meant to keep back. */
static bool tell_unknown_names(struct session *session, struct filter *filter, struct buffer *notes,
                               struct progress *progress, struct error *error)
{
    struct name_notes found = {0};
    bool ok = true;
    VEC_EACH (term, filter->terms)
        ok = ok && term_resolve_names(session, term, &found, progress, error);
    VEC_EACH (note, found.left_out)
        buffer_join(notes, " ", *note);
    VEC_EACH (note, found.unknown)
        buffer_join(notes, " ", *note);
    name_notes_free(&found);
    return ok;
}

static bool write_pack(struct options *options, struct error *error)
{
    struct loaded loaded;
    if (!console_load(&options->load, &loaded, error))
        return false;
    const struct pack_request request = {options->load.file, options->output, &options->filter,
                                         options->query.settings.source_dir, options->redact};
    struct buffer notes = {0};
    struct watch *watch = console_watch();
    bool ok = tell_unknown_names(loaded.session, &options->filter, &notes, console_progress(watch), error) &&
              pack_write(loaded.session, &request, &notes, console_progress(watch), error);
    console_unwatch(watch);
    if (notes.count)
        console_say("note: %s", buffer_string(&notes));
    buffer_free(&notes);
    session_close(loaded.session);
    return ok;
}

int pack_run(struct options *options)
{
    struct error error;
    if (options->list && (options->output || options->redact || options->filter.terms.count)) {
        console_say("--list says what an existing pack holds, and takes no -o, --redact or filter");
        return EXIT_USAGE;
    }
    if (!options->list && (!options->output || strcmp(options->output, "-") == 0)) {
        console_say("pack needs -o FILE to write a pack, or --list to say what one holds");
        return EXIT_USAGE;
    }
    bool ok = options->list ? print_listing(options->load.file, &error)
                            : write_pack(options, &error) && print_listing(options->output, &error);
    return ok ? EXIT_DONE : console_fail(EXIT_FAILED, &error);
}
