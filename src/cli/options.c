#include "cli/handlers.h"

#include "cli/diff.h"
#include "decode/base/text.h"
#include "decode/base/typed.h"
#include "decode/os/parallel.h"
#include "decode/spe/packets/source.h"
#include "record/events/plan.h"
#include "store/views/views.h"

#include <getopt.h>
#include <sys/stat.h>

enum {
    JOBS_LIMIT = 1024,
    FIRST_CODE = 256,
};

/* One that only stores something. */
#define SETTER(name, member, to)                                                                             \
    static HANDLER(name)                                                                                     \
    {                                                                                                        \
        options->member = (to);                                                                              \
        return true;                                                                                         \
    }

SETTER(take_store, load.store, value)
SETTER(take_vmlinux, load.symbols.vmlinux, value)
SETTER(take_kallsyms, load.symbols.kallsyms, value)
SETTER(take_cgroup, request.cgroup, value)
SETTER(take_raw, load.capture.raw, true)
SETTER(take_no_demangle, load.symbols.demangling, DEMANGLE_NO)
SETTER(take_demangle, load.symbols.demangling, DEMANGLE_YES)
SETTER(take_rebuild, load.rebuild, true)
SETTER(take_group_by, query.group_by, value)
SETTER(take_columns, query.columns, value)
SETTER(take_source_dir, query.settings.source_dir, value)
SETTER(take_wall_clock, query.settings.wall_clock, true)
SETTER(take_output, output, value)
SETTER(take_theme, theme, value)
SETTER(take_live, live, true)
SETTER(take_all_cpus, request.all_cpus, true)
SETTER(take_per_thread, request.per_thread, true)
SETTER(take_allocations, request.allocations, true)
SETTER(take_trigger, request.trigger.symbol, value)
SETTER(take_trigger_dso, request.trigger.dso, value)
SETTER(take_off_cpu, request.off_cpu, true)
SETTER(take_rotate, request.trigger.rotates, true)
SETTER(take_flight, request.flight, true)
SETTER(take_redact, redact, true)
SETTER(take_list, list, true)
SETTER(take_self_test, self_test, true)
SETTER(take_totals, diff.totals, true)
SETTER(take_browse, diff.browse, true)
SETTER(take_help, help, true)
SETTER(take_version, version, true)

bool options_number(const char *value, uint64_t least, uint64_t most, uint64_t *number, struct error *error)
{
    return (typed_number(value, number) && *number >= least && *number <= most) ||
           FAIL(error, "'%s' is not a whole number from %llu to %llu", value, (unsigned long long)least,
                (unsigned long long)most);
}

static HANDLER(take_symfs)
{
    struct symbol_options *symbols = &options->load.symbols;
    if (symbols->symfs_count == SYMFS_LIMIT)
        return FAIL(error, "more than %d folders", SYMFS_LIMIT);
    symbols->symfs[symbols->symfs_count++] = value;
    return true;
}

static HANDLER(take_jobs)
{
    uint64_t jobs = 0;
    bool ok = options_number(value, 1, JOBS_LIMIT, &jobs, error);
    options->load.jobs = jobs;
    return ok;
}

static HANDLER(take_every)
{
    return options_number(value, 1, UINT32_MAX, &options->load.capture.every, error);
}

static HANDLER(take_limit)
{
    options->has_limit = true;
    return options_number(value, 0, UINT32_MAX, &options->limit, error);
}

static HANDLER(take_model)
{
    if (cpu_model_parse(value, &options->load.capture.midr))
        return true;
    struct buffer names = {0};
    for (size_t i = 0; cpu_model_at(i); i++)
        buffer_join(&names, ", ", cpu_model_at(i)->name);
    error_format(error, "'%s' is neither a MIDR (such as 0x410fd4f0) nor one of: %s", value,
                 buffer_string(&names));
    buffer_free(&names);
    return false;
}

static HANDLER(take_view)
{
    char *name = typed_keyword(value, '-');
    options->query.view = view_find(name, error);
    free(name);
    return options->query.view != NULL;
}

static HANDLER(take_sort)
{
    free(options->sort);
    options->query.sort = options->sort = typed_trim(value);
    char *colon = strchr(options->sort, ':'), *direction = typed_keyword(colon ? colon + 1 : "", '-');
    options->query.direction = !colon ? NATURAL : strcmp(direction, "asc") == 0 ? ASCENDING : DESCENDING;
    bool ok = options->query.direction != DESCENDING || strcmp(direction, "desc") == 0 ||
              FAIL(error, "the direction is :asc or :desc, not '%s'", colon);
    if (colon)
        *colon = '\0';
    free(direction);
    return ok;
}

static HANDLER(take_format)
{
    char *name = typed_keyword(value, '-');
    options->format = export_format_named(name);
    char *names = export_format_names();
    bool ok = options->format || FAIL(error, "'%s' is not %s", value, names);
    free(names);
    free(name);
    return ok;
}

static HANDLER(take_filter)
{
    return filter_parse(&options->filter, value, error);
}

static HANDLER(take_side)
{
    return filter_parse(strcmp(option->name, "before") == 0 ? &options->before : &options->after, value,
                        error);
}

static HANDLER(take_interval)
{
    char *text = typed_trim(value);
    uint64_t *interval = &options->query.settings.interval;
    bool ok = (typed_number(text, interval) || filter_parse_time(text, interval)) && *interval;
    free(text);
    return ok || FAIL(error, "'%s' is not a length of time, such as 10ms or 0.5", value);
}

/* Given twice, a shorthand adds alternatives. */
static HANDLER(take_shorthand)
{
    enum column column;
    return filter_find_column(option->name, &column, error) &&
           filter_add_list(&options->shorthand, column, value, error);
}

/* What to record. pidof and pgrep put white space between their numbers. */
static HANDLER(take_targets)
{
    struct buffer list = {0};
    for (char *word; (word = typed_next_word(&value)); free(word))
        buffer_join(&list, ",", word);
    bool ok = list.count ? (option->letter == 'C'   ? take_cpus
                            : option->letter == 'p' ? take_pids
                                                    : take_tids)(options, option, buffer_string(&list), error)
                         : FAIL(error, "the list is empty");
    buffer_free(&list);
    return ok;
}

/* A range ends on the dot, so a wall-clock time such as 14:05 is spelled out to the nanosecond. */
static bool add_time(struct filter *filter, enum comparison comparison, const char *text, struct error *error)
{
    const char *minutes = comparison == AT_MOST ? strchr(text, ':') : NULL;
    if (!minutes)
        return !text[typed_space(text)] || filter_add(filter, COLUMN_TIME, comparison, text, false, error);
    const char *zeros = ":00:00.000000000", *zone = minutes + strspn(minutes, "0123456789:.");
    char *whole = alloc_format("%.*s%s%s", (int)(zone - text), text,
                               zeros + MIN((size_t)(zone - minutes), strlen(zeros)), zone);
    struct filter trial = {0}; /* so that a message quotes what was typed */
    bool ok = filter_add(&trial, COLUMN_TIME, comparison, text, false, error) &&
              filter_add(filter, COLUMN_TIME, comparison, whole, false, error);
    filter_free(&trial);
    free(whole);
    return ok;
}

/* Such a time may yet turn out to be seconds: see times_choose_unit. */
static bool is_whole(const struct term *term)
{
    return !term->values.at[0][strspn(term->values.at[0], "0123456789")];
}

static HANDLER(take_time)
{
    char *start = typed_trim(value), *end = strchr(start, ',');
    struct filter times = {0};
    bool ok = (end && !strchr(end + 1, ',')) ||
              FAIL(error, "give a start and an end as A,B, with no other comma; either may be left out");
    if (ok)
        *end++ = '\0';
    ok = ok && add_time(&times, AT_LEAST, start, error) && add_time(&times, AT_MOST, end, error);
    const struct term *terms = times.terms.at;
    if (times.terms.count == 2 && terms[0].ranges.count && terms[1].ranges.count &&
        terms[0].ranges.at[0].low / (is_whole(terms + 1) && !is_whole(terms) ? 1000000000 : 1) >
            terms[1].ranges.at[0].high)
        ok = FAIL(error, "'%s' ends before it starts", value);
    filter_append(&options->filter, &times);
    filter_free(&times);
    free(start);
    return ok;
}

/* clang-format off */
static const struct option_definition definitions[] = {
    {"view", "NAME", FOR_VIEWING, 0, take_view, "which view; profile by default"},
    {"group-by", "A,B", FOR_VIEWING, 0, take_group_by, "instead of a view, group samples by these columns"},
    {"sort", "COLUMN", FOR_VIEWING, 0, take_sort, "order of the rows; add :asc or :desc for a direction"},
    {"columns", "A,B", FOR_VIEWING, 0, take_columns, "which columns"},
    {"source-dir", "DIR", FOR_VIEWING | FOR_PACKING, 0, take_source_dir, "where annotate finds sources that have moved"},
    {"interval", "TIME", FOR_VIEWING, 0, take_interval, "the timeline's buckets, such as 10ms; about 100 by default"},
    {"wall-clock", NULL, FOR_VIEWING, 0, take_wall_clock, "show times as dates and times of day"},
    {"before", "TERMS", FOR_COMPARING, 0, take_side, "a filter for BEFORE alone, such as snapshot=1"},
    {"after", "TERMS", FOR_COMPARING, 0, take_side, "a filter for AFTER alone"},
    {"vs", NULL, FOR_COMPARING, 0, take_versus, "goes between several captures before and those after"},
    {"fail-above", "PERCENT", FOR_COMPARING, 0, take_fail_above, "exit with 3 if the cost rose by more, beyond noise"},
    {"totals", NULL, FOR_COMPARING, 0, take_totals, "print the whole run's cost as rows, in place of the view's"},
    {"browse", NULL, FOR_COMPARING, 0, take_browse, "open the diff in the explorer"},
    {"limit", "N", FOR_PRINTING, 0, take_limit, "at most N rows; 0 for all (report's table stops at 30)"},
    {"format", "NAME", FOR_PRINTING, 0, take_format, "one of the formats below"},
    {"output", "OUT", FOR_OUTPUT, 'o', take_output, "the file to write; for export and sql, - is standard output"},
    {"theme", "NAME", FOR_SCREEN, 0, take_theme, "one of the themes below, or a theme file"},
    {"live", NULL, FOR_SCREEN, 0, take_live, "record TARGET, and watch the views fill"},
    {"all-cpus", NULL, FOR_RECORDING, 'a', take_all_cpus, "everything, on every CPU"},
    {NULL, "CPUS", FOR_RECORDING, 'C', take_targets, "everything on these CPUs, such as 0-3,8"},
    {NULL, "PIDS", FOR_RECORDING, 'p', take_targets, "these processes: all threads, present and future"},
    {NULL, "TIDS", FOR_RECORDING, 't', take_targets, "only these threads"},
    {NULL, "CGROUP", FOR_RECORDING, 'G', take_cgroup, "this control group, such as a container's"},
    {"per-thread", NULL, FOR_RECORDING, 0, take_per_thread, "a ring for each thread; new threads are not followed"},
    {"allocations", NULL, FOR_RECORDING, 0, take_allocations, "log the command's heap blocks, for alloc_site"},
    {"off-cpu", NULL, FOR_RECORDING, 0, take_off_cpu, "also the time that threads are blocked or preempted"},
    {"event", "NAME", FOR_RECORDING, 'e', take_event, "such as arm_spe/load_filter=1/u, cs_etm//, or cycles"},
    {"count", "N", FOR_RECORDING, 'c', take_period, "sample one operation or event in N"},
    {"freq", "HZ", FOR_RECORDING, 'F', take_frequency, "instead of -c, for ordinary sampling"},
    {NULL, "SIZES", FOR_RECORDING, 'm', take_ring_sizes, "of each ring, as RECORDS,TRACE: such as 128 or ,16M"},
    {NULL, NULL, FOR_RECORDING, 'g', take_call_graph, "call stacks, by frame pointers"},
    {"call-graph", "HOW", FOR_RECORDING, 0, take_call_graph, "fp, dwarf or dwarf,BYTES"},
    {"snapshot", NULL, FOR_RECORDING, 'S', take_flight, "overwrite the rings, and keep only snapshots"},
    {"trigger", "SYMBOL", FOR_RECORDING, 0, take_trigger, "with -S, take a snapshot when this function is called"},
    {"trigger-dso", "FILE", FOR_RECORDING, 0, take_trigger_dso, "the program or library that has it"},
    {"trigger-delay", "TIME", FOR_RECORDING, 0, take_trigger_delay, "wait so long after a hit, to see what follows"},
    {"trigger-interval", "TIME", FOR_RECORDING, 0, take_trigger_interval, "skip hits for so long after one"},
    {"max-snapshots", "N", FOR_RECORDING, 0, take_max_snapshots, "the trigger takes no more than these"},
    {"max-size", "SIZE", FOR_RECORDING, 0, take_max_size, "nor any that would pass this size; 1G if not given"},
    {"rotate", NULL, FOR_RECORDING, 0, take_rotate, "at those limits, rename OUT to OUT.old and go on"},
    {"duration", "TIME", FOR_RECORDING, 0, take_duration, "stop after this long, such as 10 or 500ms"},
    {"filter", "TERMS", FOR_FILTERING, 0, take_filter, "such as 'pid=12,13 op=load total_lat>100 symbol~alloc'"},
    {"pid", "LIST", FOR_FILTERING, 0, take_shorthand, "only these processes"},
    {"tid", "LIST", FOR_FILTERING, 0, take_shorthand, "only these threads"},
    {"cpu", "LIST", FOR_FILTERING, 0, take_shorthand, "only these CPUs, such as 0-3,8"},
    {"trace-id", "LIST", FOR_FILTERING, 0, take_shorthand, "only these trace IDs"},
    {"comm", "LIST", FOR_FILTERING, 0, take_shorthand, "only threads with these names"},
    {"symbol", "LIST", FOR_FILTERING, 0, take_shorthand, "only these functions"},
    {"dso", "LIST", FOR_FILTERING, 0, take_shorthand, "only programs or libraries with these file names"},
    {"time", "A,B", FOR_FILTERING, 0, take_time, "only this time: ns, seconds with a point, or 14:05:09"},
    {"store", "PATH", FOR_READING, 0, take_store, "where to keep the store; FILE.spescope by default"},
    {"symfs", "DIR", FOR_READING, 0, take_symfs, "find binaries under DIR, by path or by name; repeatable"},
    {"vmlinux", "FILE", FOR_READING, 0, take_vmlinux, "the kernel's image, with its symbols"},
    {"kallsyms", "FILE", FOR_READING, 0, take_kallsyms, "a copy of the recording machine's /proc/kallsyms"},
    {"raw-spe", NULL, FOR_RAW, 0, take_raw, "FILE is bare SPE packets, not a perf.data"},
    {"cpu-model", "NAME", FOR_READING, 0, take_model, "read data sources as this CPU's: a name or a MIDR"},
    {"no-demangle", NULL, FOR_READING, 0, take_no_demangle, "show C++ and Rust names as the linker has them"},
    {"demangle", NULL, FOR_READING, 0, take_demangle, "undo an earlier --no-demangle, which the store remembers"},
    {"every", "N", FOR_READING, 0, take_every, "keep every Nth sample, and scale its weight"},
    {"jobs", "N", FOR_READING, 'j', take_jobs, "threads; one for each CPU by default"},
    {"rebuild", NULL, FOR_READING, 0, take_rebuild, "decode again even if the store is up to date"},
    {"redact", NULL, FOR_PACKING, 0, take_redact, "leave out code, source text, the host name and folders"},
    {"list", NULL, FOR_PACKING, 0, take_list, "say what the pack FILE holds, instead of writing one"},
    {"self-test", NULL, FOR_CHECKING, 0, take_self_test, "record known loops and check the samples"},
    {"help", NULL, 0, 'h', take_help, "print this help"},
    {"version", NULL, 0, 0, take_version, "print the version"},
};
/* clang-format on */

const struct option_definition *option_at(size_t index)
{
    return index < LENGTH(definitions) ? &definitions[index] : NULL;
}

static const struct option_definition *definition_for(int code)
{
    for (size_t i = 0; i < LENGTH(definitions); i++)
        if (code == FIRST_CODE + (int)i || (code && code == definitions[i].letter))
            return &definitions[i];
    return NULL;
}

/* Where there is nothing to filter, --pid, --tid and --cpu are -p, -t and -C, as in perf record. */
static const struct option_definition *as_target(const struct option_definition *option, unsigned groups)
{
    if (!option || option->take != take_shorthand || (groups & FOR_FILTERING) || !(groups & FOR_RECORDING))
        return option;
    int letter = text_same(option->name, "pid")   ? 'p'
                 : text_same(option->name, "tid") ? 't'
                 : text_same(option->name, "cpu") ? 'C'
                                                  : 0;
    return letter ? definition_for(letter) : option;
}

/* The command's own options only; `word` is what the user typed. */
static bool take_option(struct options *options, const char *command, unsigned groups, int code,
                        const char *word, struct error *error)
{
    const struct option_definition *option = definition_for(code == ':' ? optopt : code);
    if (!option)
        return FAIL(error, "unknown option '%s'; see 'spescope %s --help'", word, command);
    char *name = option->name ? alloc_format("--%s", option->name) : alloc_format("-%c", option->letter);
    bool ok = false;
    option = as_target(option, groups);
    if (option->group && !(option->group & groups))
        error_format(error, "%s does not take %s; see 'spescope %s --help'", command, name, command);
    else if (code == ':')
        error_format(error, "%s needs a value: %s %s", name, name, option->argument);
    else
        ok = option->take(options, option, optarg, error) || FAIL(error, "%s: %s", name, error->text);
    options->asks_to_record |= (groups & FOR_RECORDING) && (option->group & (FOR_RECORDING | FOR_OUTPUT));
    free(name);
    return ok;
}

/* For a recording, the first word that is no option begins the command, and the rest are the command's. */
static bool take_word(struct options *options, const char *command, unsigned groups, char **words,
                      struct error *error)
{
    if ((groups & FOR_RECORDING) && (options->live || !(groups & FOR_SCREEN))) {
        options->request.command = words;
        return true;
    }
    if (groups & FOR_CHECKING) {
        bool room = !options->second;
        options->second = *words;
        return room || FAIL(error, "%s takes one file at most, but was also given '%s'", command, *words);
    }
    if (!(groups & FOR_RAW))
        return FAIL(error, "%s takes no file, but was given '%s'", command, *words);
    if (groups & FOR_COMPARING) {
        VEC_PUSH(options->diff.files, *words);
        return true;
    }
    if (options->load.file && (groups & FOR_ASKING)) {
        bool room = !options->second;
        options->second = *words;
        return room || FAIL(error, "%s takes two arguments, but was also given '%s'", command, *words);
    }
    if (options->load.file)
        return FAIL(error, "%s takes one file, but was given '%s' and '%s'", command, options->load.file,
                    *words);
    options->load.file = *words;
    return true;
}

static bool take_options(struct options *options, const char *command, unsigned groups, int argc, char **argv,
                         struct error *error)
{
    struct option list[LENGTH(definitions) + 1] = {{0}};
    char letters[2 * LENGTH(definitions) + 3] = "-:",
                                           *next = letters + 2; /* "-": words come in their order */
    for (size_t i = 0, named = 0; i < LENGTH(definitions); i++) {
        if (definitions[i].name)
            list[named++] = (struct option){definitions[i].name, definitions[i].argument != NULL, NULL,
                                            FIRST_CODE + (int)i};
        if (definitions[i].letter)
            *next++ = definitions[i].letter;
        if (definitions[i].letter && definitions[i].argument)
            *next++ = ':';
    }
    bool ok = true;
    for (int code;
         ok && !options->request.command && (code = getopt_long(argc, argv, letters, list, NULL)) != -1;) {
        char letter[] = {'-', (char)optopt, '\0'};
        bool short_word = code == '?' && optopt && optopt < FIRST_CODE;
        ok = code == 1
                 ? take_word(options, command, groups, argv + optind - 1, error)
                 : take_option(options, command, groups, code, short_word ? letter : argv[optind - 1], error);
    }
    for (; ok && !options->request.command && optind < argc; optind++)
        ok = take_word(options, command, groups, argv + optind, error);
    return ok;
}

static bool check_recording(struct options *options, unsigned groups, struct error *error)
{
    options->request.output = options->output ? options->output : "perf.data";
    if ((groups & FOR_SCREEN) && !options->live)
        return !options->asks_to_record ||
               FAIL(error,
                    "options for recording need --live; to filter a capture, use --pid, --tid or --cpu");
    if (options->load.file || options->load.capture.raw)
        return FAIL(error, "--live takes no file to read; name the one to write with -o");
    return (!options->request.event || plan_check_event(options->request.event, error)) &&
           options_check_target(&options->request, error);
}

bool options_parse(struct options *options, const char *command, unsigned groups, int argc, char **argv,
                   struct error *error)
{
    *options = (struct options){.load = {.capture.every = 1, .jobs = MIN(parallel_cpus(), JOBS_LIMIT)}};
    if (!take_options(options, command, groups, argc, argv, error))
        return false;
    if ((groups & FOR_RECORDING) && !options->help && !options->version &&
        !check_recording(options, groups, error))
        return false;
    struct stat status;
    /* One word alone is the query, unless it names a file. */
    if ((groups & FOR_ASKING) && !options->second && options->load.file &&
        stat(options->load.file, &status) != 0) {
        options->second = options->load.file;
        options->load.file = NULL;
    }
    if (!options->load.file)
        options->load.file = "perf.data";
    const char *sources = options->query.settings.source_dir;
    if (sources && (stat(sources, &status) != 0 || !S_ISDIR(status.st_mode)))
        return FAIL(error, "--source-dir %s: no such folder", sources);
    if (options->query.view && options->query.group_by)
        return FAIL(error, "give --view or --group-by, not both");
    options->has_view = options->query.view || options->query.group_by;
    if (!options->query.view)
        options->query.view = options->query.group_by ? &groups_view : view_at(0);
    filter_append(&options->filter, &options->shorthand);
    options->query.filter = &options->filter;
    return true;
}

void options_free(struct options *options)
{
    filter_free(&options->filter);
    filter_free(&options->shorthand);
    filter_free(&options->before);
    filter_free(&options->after);
    free(options->sort);
    VEC_FREE(options->diff.files);
    VEC_FREE(options->request.cpus.ids);
    VEC_FREE(options->request.pids.ids);
    VEC_FREE(options->request.tids.ids);
}
