#include "cli/commands.h"

#include "cli/console.h"
#include "cli/diff.h"
#include "cli/doctor.h"
#include "cli/pack.h"
#include "cli/queries.h"
#include "cli/record.h"
#include "cli/usage.h"
#include "decode/base/text.h"
#include "decode/capture/dump.h"
#include "import/input.h"
#include "store/table/summary.h"
#include "ui/explorer.h"

#include <unistd.h>

static int run_import(struct options *options)
{
    struct error error;
    struct loaded loaded;
    if (strcmp(options->load.file, "-") == 0 && !options->load.store) {
        console_say("to import from standard input, name the store with --store PATH");
        return EXIT_USAGE;
    }
    if (!console_load(&options->load, &loaded, &error))
        return console_fail(EXIT_FAILED, &error);
    struct buffer line = {0};
    text_escape(&line, loaded.session->store->path);
    buffer_text(&line, loaded.imported ? ": imported " : ": up to date, with ");
    summary_of_capture(loaded.session, ", ", &line);
    buffer_char(&line, '\n');
    bool ok = !loaded.temporary ||
              FAIL(&error, "there is nowhere to keep the store; name a place with --store PATH");
    ok = ok && console_print(&line, &error);
    buffer_free(&line);
    session_close(loaded.session);
    return ok ? EXIT_DONE : console_fail(EXIT_FAILED, &error);
}

static int run_dump(struct options *options)
{
    struct error error;
    struct input input;
    struct output output;
    const char *damage = NULL;
    if (store_identify(options->load.file) == STORE_OURS) {
        console_say("%s: is a store; dump needs the capture", options->load.file);
        return EXIT_FAILED;
    }
    if (!input_find(&input, options->load.file, options->load.capture.raw, NULL, &error))
        return console_fail(EXIT_FAILED, &error);
    if (!input_unpack(&input, NULL, &error)) {
        input_close(&input);
        return console_fail(EXIT_FAILED, &error);
    }
    bool ok = output_open(&output, "-", &error);
    if (ok) {
        ok = dump_capture(input.fd, options->load.capture.raw, &output, &damage, &error);
        output_close(&output);
    }
    if (ok && input.damage.count)
        console_say("warning: %s: %s", input.name, buffer_string(&input.damage));
    if (!ok)
        error_prefix(&error, input.name);
    else if (damage)
        console_say("warning: %s: %s", input.name, damage);
    input_close(&input);
    return ok ? EXIT_DONE : console_fail(EXIT_FAILED, &error);
}

struct browsing {
    struct load_options options;
    struct loaded loaded;
    pthread_mutex_t lock; /* over what follows */
    struct session *partial;
    double share;
};

static void keep_partial(void *context, struct store *store, double share)
{
    struct browsing *browsing = context;
    pthread_mutex_lock(&browsing->lock);
    session_close(browsing->partial);
    browsing->partial = session_open(store);
    browsing->share = share;
    pthread_mutex_unlock(&browsing->lock);
}

static struct session *take_partial(void *context, double *share)
{
    struct browsing *browsing = context;
    pthread_mutex_lock(&browsing->lock);
    struct session *session = browsing->partial;
    browsing->partial = NULL;
    *share = browsing->share;
    pthread_mutex_unlock(&browsing->lock);
    return session;
}

static struct session *open_for_browsing(void *context, struct progress *progress, struct error *error)
{
    struct browsing *browsing = context;
    browsing->options.preview = (struct preview){keep_partial, browsing};
    bool ok = load_store(&browsing->options, &browsing->loaded, progress, error);
    keep_partial(browsing, NULL, 1);
    return ok ? session_hold(browsing->loaded.session) : NULL;
}

static int run_browse(struct options *options)
{
    struct error error;
    struct theme theme;
    struct table *trial = table_create(&options->query, &error);
    table_destroy(trial);
    if (!trial || !theme_choose(&theme, options->theme, &error))
        return console_fail(EXIT_USAGE, &error);
    if (options->live && isatty(STDOUT_FILENO))
        return record_browse(options, &theme);
    if (options->live) {
        console_say("browse needs a terminal; without one use 'spescope record', and then 'spescope report'");
        return EXIT_FAILED;
    }
    if (!isatty(STDOUT_FILENO)) {
        console_say("browse needs a terminal; for text, CSV or JSON use 'spescope report %s'",
                    options->load.file);
        return EXIT_FAILED;
    }
    struct browsing browsing = {.options = options->load, .lock = PTHREAD_MUTEX_INITIALIZER};
    struct store_provider provider = {
        .name = options->load.file, .open = open_for_browsing, .partial = take_partial, .context = &browsing};
    int fatal_signal = 0;
    bool ok = explorer_run(&provider, &options->query, &theme, &fatal_signal, &error);
    console_tell_loaded(&browsing.loaded);
    session_close(browsing.loaded.session);
    console_die(fatal_signal);
    return ok ? EXIT_DONE : console_fail(EXIT_FAILED, &error);
}

/* clang-format off */
static const struct command commands[] = {
    {"browse", "[FILE | --live TARGET]", "explore a capture, or record live (the default command)",
     FOR_RAW | FOR_READING | FOR_FILTERING | FOR_VIEWING | FOR_SCREEN | FOR_RECORDING | FOR_OUTPUT, run_browse},
    {"record", "TARGET", "write a perf.data; SIGUSR2 takes a snapshot", FOR_RECORDING | FOR_OUTPUT, record_run},
    {"report", "[FILE]", "print a view",
     FOR_RAW | FOR_READING | FOR_FILTERING | FOR_VIEWING | FOR_PRINTING, queries_report},
    {"export", "[FILE] -o OUT", "write a whole view, a report, or another tool's profile",
     FOR_RAW | FOR_READING | FOR_FILTERING | FOR_VIEWING | FOR_PRINTING | FOR_OUTPUT, queries_export},
    {"diff", "BEFORE AFTER", "compare two captures, two parts of one, or several runs",
     FOR_RAW | FOR_READING | FOR_FILTERING | FOR_VIEWING | FOR_PRINTING | FOR_OUTPUT | FOR_COMPARING, diff_run},
    {"pack", "[FILE] -o OUT", "write one store that needs no capture, binary or source",
     FOR_RAW | FOR_READING | FOR_FILTERING | FOR_OUTPUT | FOR_PACKING, pack_run},
    {"sql", "[FILE] QUERY", "query the table 'samples', or the store's own, in SQL",
     FOR_RAW | FOR_READING | FOR_FILTERING | FOR_PRINTING | FOR_OUTPUT | FOR_ASKING, queries_sql},
    {"import", "[FILE]", "decode a capture into its store, ahead of use", FOR_RAW | FOR_READING, run_import},
    {"dump", "[FILE]", "list records and packets, with their offsets", FOR_RAW, run_dump},
    {"doctor", "[--self-test [FILE]]", "say what this machine can record, and how to fix the rest",
     FOR_CHECKING | FOR_OUTPUT, doctor_run},
};
/* clang-format on */

const struct command *command_at(size_t index)
{
    return index < LENGTH(commands) ? &commands[index] : NULL;
}

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; name && i < LENGTH(commands); i++)
        if (strcmp(commands[i].name, name) == 0)
            return &commands[i];
    return NULL;
}

static int print_usage(const struct command *command, bool version)
{
    struct error error;
    struct buffer text = {0};
    if (version)
        usage_version(&text);
    else
        usage_help(command, &text);
    bool ok = console_print(&text, &error);
    buffer_free(&text);
    return ok ? EXIT_DONE : console_fail(EXIT_FAILED, &error);
}

/* A word that is no file, and does not look like a file's name, was meant as a command. */
static bool is_unknown_command(const char *word)
{
    return word && word[0] != '-' && !strpbrk(word, "./") && access(word, F_OK) != 0;
}

int commands_main(int argc, char **argv)
{
    const char *first = argc > 1 ? argv[1] : NULL;
    const struct command *named = find_command(first), *command = named ? named : &commands[0];
    if (first && strcmp(first, "help") == 0)
        return print_usage(find_command(argv[2]), false);
    if (!named && is_unknown_command(first)) {
        console_say("'%s' is neither a command nor a file; see 'spescope --help'", first);
        return EXIT_USAGE;
    }
    struct error error;
    struct options options;
    int skipped = named ? 1 : 0, status;
    if (!options_parse(&options, command->name, command->groups, argc - skipped, argv + skipped, &error))
        status = console_fail(EXIT_USAGE, &error);
    else if (options.help || options.version)
        status = print_usage(named, options.version);
    else
        status = command->run(&options);
    options_free(&options);
    return status;
}
