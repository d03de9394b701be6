#include "cli/diff.h"

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/queries.h"
#include "decode/base/text.h"
#include "decode/base/typed.h"
#include "store/diff/diff.h"
#include "store/file/pack.h"
#include "ui/explorer.h"

#include <unistd.h>

enum {
    CONNECTIONS_LIMIT = 512 /* each job has one to each store, and a process may have only 1024 files */
};

HANDLER(take_versus)
{
    struct diff_options *diff = &options->diff;
    if (diff->has_versus || !diff->files.count)
        return FAIL(error, "give it once, between the captures before and those after");
    diff->has_versus = true;
    diff->before_count = diff->files.count;
    return true;
}

/* Not strtod alone, which goes by the locale and reads "nan". */
HANDLER(take_fail_above)
{
    char *text = typed_trim(value);
    const char *at = text + (*text == '+');
    double limit = 0, place = 1;
    size_t digits = 0;
    for (; *at >= '0' && *at <= '9'; at++, digits++)
        limit = 10 * limit + (*at - '0');
    for (at += *at == '.'; *at >= '0' && *at <= '9'; at++, digits++)
        limit += (*at - '0') * (place /= 10);
    bool ok = digits && !at[*at == '%'] && limit <= 1e6;
    free(text);
    options->diff.gated = true;
    options->diff.limit = limit;
    return ok || FAIL(error, "'%s' is not a percentage from 0 up, such as 10 or 2.5", value);
}

static bool check_files(struct options *options, struct error *error)
{
    struct diff_options *diff = &options->diff;
    if (!diff->files.count)
        VEC_PUSH(diff->files, options->load.file);
    size_t count = diff->files.count;
    if (!diff->has_versus && count > SIDES)
        return FAIL(error, "diff was given %zu files; put --vs between the captures before and those after",
                    count);
    if (diff->has_versus && diff->before_count == count)
        return FAIL(error, "--vs needs at least one capture after it");
    if (count == 1 && !options->before.terms.count && !options->after.terms.count)
        return FAIL(error,
                    "diff needs two files, or one with --before and --after; see 'spescope diff --help'");
    if (count > 1 && options->load.store)
        return FAIL(error,
                    "--store names the store of one capture; import each, and give diff the two stores");
    diff->before_count = diff->has_versus ? diff->before_count : 1;
    return true;
}

static bool check_options(const struct options *options, struct error *error)
{
    const struct diff_options *diff = &options->diff;
    bool prints = diff->gated || diff->totals || options->format || options->output || options->has_limit;
    return !diff->browse || !prints ||
           FAIL(error, "--browse opens the explorer, so it takes no option for output and no --fail-above");
}

static bool check_query(const struct options *options, struct error *error)
{
    struct table *trial = table_create(&options->query, error);
    bool ok = trial && (!options->format || export_check_format(trial, options->format, error));
    table_destroy(trial);
    return ok;
}

static bool build_query(struct options *options, struct error *error)
{
    struct query *query = &options->query;
    const struct view *view = diff_view_of(query->view);
    filter_append(&options->before, &options->filter);
    filter_append(&options->filter, &options->after);
    query->compared = query->view;
    query->view = !view                  ? &diff_view
                  : options->diff.totals ? &totals_diff_view
                                         : view; /* diff_view says why not */
    query->before = &options->before;
    query->extra =
        options->diff.gated ? CHEAP_COLUMNS : query->extra; /* a culprit is named by all its keys */
    return check_query(options, error);
}

/* A pack does not name its capture, but has its times and its number of samples. Different parts of one
 * capture may be different runs. */
static bool is_pack_of_same_run(const struct store *one, const struct store *other)
{
    uint64_t samples = pack_capture_samples(one);
    return (one->pack || other->pack) && samples == pack_capture_samples(other) &&
           MAX(one->start_ns, other->start_ns) < MIN(one->end_ns, other->end_ns) &&
           (one->samples == other->samples || MAX(one->samples, other->samples) == samples);
}

/* A pattern that matches all of a folder also finds the store beside each capture, and its pack. */
static bool is_repeated(const struct diff_setup *setup, size_t side, const struct store *store)
{
    for (size_t i = 0; i < setup->run_count[side]; i++) {
        const struct store *other = setup->runs[side][i]->store;
        if ((store->metadata.content && metadata_same_capture(&store->metadata, &other->metadata)) ||
            is_pack_of_same_run(store, other))
            return true;
    }
    return false;
}

static bool load_run(struct diff_setup *setup, size_t side, const struct load_options *options,
                     struct error *error)
{
    struct loaded loaded;
    if (!console_load(options, &loaded, error))
        return false;
    struct store *store = loaded.session->store;
    if (store->pack) { /* the captures of all may be perf.data, or redacted */
        free(store->metadata.capture);
        store->metadata.capture = alloc_string(text_basename(options->file));
    }
    bool repeated = is_repeated(setup, side, store);
    if (!repeated && setup->run_count[side] < DIFF_RUNS_LIMIT) {
        setup->runs[side][setup->run_count[side]++] = loaded.session;
        return true;
    }
    session_close(loaded.session);
    if (repeated)
        console_say("note: %s is a run that its side has already, so it is left out", options->file);
    return repeated || FAIL(error, "a side can have at most %d captures", DIFF_RUNS_LIMIT);
}

static bool load_runs(const struct options *options, struct diff_setup *setup, struct error *error)
{
    const struct diff_options *diff = &options->diff;
    struct load_options load = options->load;
    load.jobs = MIN(load.jobs, CONNECTIONS_LIMIT / MIN(diff->files.count, (size_t)SIDES * DIFF_RUNS_LIMIT));
    for (size_t i = 0; i < diff->files.count; i++) {
        load.file = diff->files.at[i];
        if (!load_run(setup, i < diff->before_count ? BEFORE : AFTER, &load, error))
            return false;
    }
    if (!setup->run_count[AFTER])
        setup->runs[AFTER][setup->run_count[AFTER]++] = session_hold(setup->runs[BEFORE][0]);
    return true;
}

/* A format for people has the headline already. */
static void tell_changes(const struct diff_summary *summary)
{
    const char *line = summary->headline.at;
    VEC_EACH (total, summary->totals) {
        size_t length = (size_t)((const char *)rawmemchr(line, '\n') - line);
        if (total->cost.outcome == DIFF_BETTER || total->cost.outcome == DIFF_WORSE)
            console_say("note: total %.*s", (int)length, line);
        line += length + 1;
    }
}

static int tell_verdict(struct diff_summary *summary)
{
    if (!summary->verdict)
        return EXIT_DONE;
    console_say("%s: %s",
                summary->verdict == GATE_UNDECIDED ? "cannot judge" : gate_verdict_name(summary->verdict),
                buffer_string(&summary->reason));
    VEC_EACH (culprit, summary->culprits) {
        struct buffer line = {0};
        diff_write_culprit(culprit, &line);
        console_say("  %s", buffer_string(&line));
        buffer_free(&line);
    }
    return summary->verdict == GATE_PASSED   ? EXIT_DONE
           : summary->verdict == GATE_FAILED ? EXIT_WORSE
                                             : EXIT_FAILED;
}

static int print_diff(struct options *options, const struct diff_setup *setup)
{
    struct error error;
    struct table *table = table_create(&options->query, &error);
    if (!table)
        return console_fail(EXIT_USAGE, &error);
    table_attach(table, setup->runs[AFTER][0]);
    bool ok = queries_write_table(options, table, &error);
    if (ok && !options->format->for_people && !options->diff.totals)
        tell_changes(&table->diff);
    int status = ok ? tell_verdict(&table->diff) : console_fail(EXIT_FAILED, &error);
    table_destroy(table);
    return status;
}

static struct session *open_after(void *context, struct progress *progress, struct error *error)
{
    (void)progress, (void)error;
    return session_hold(context);
}

static int browse_diff(struct options *options, const struct diff_setup *setup, const struct theme *theme,
                       int *fatal_signal)
{
    struct error error;
    struct store_provider provider = {
        .name = options->load.file, .open = open_after, .context = setup->runs[AFTER][0]};
    return explorer_run(&provider, &options->query, theme, fatal_signal, &error)
               ? EXIT_DONE
               : console_fail(EXIT_FAILED, &error);
}

int diff_run(struct options *options)
{
    struct diff_options *diff = &options->diff;
    struct diff_setup setup = {.gated = diff->gated, .limit = diff->limit};
    struct error error;
    struct theme theme;
    if (!check_files(options, &error) || !check_options(options, &error) || !build_query(options, &error) ||
        (diff->browse && !theme_choose(&theme, NULL, &error)))
        return console_fail(EXIT_USAGE, &error);
    if (!diff->browse && !queries_choose_report(options))
        return EXIT_USAGE;
    if (!check_query(options, &error)) /* the ending of -o may have chosen the format */
        return console_fail(EXIT_USAGE, &error);
    if (diff->browse && !isatty(STDOUT_FILENO)) {
        console_say("--browse needs a terminal; without it diff prints text, CSV or JSON");
        return EXIT_FAILED;
    }
    options->load.file = diff->files.at[diff->before_count % diff->files.count];
    options->query.settings.diff = diff->browse && diff->files.count == 1 ? NULL : &setup;
    int fatal_signal = 0;
    int status = !load_runs(options, &setup, &error) ? console_fail(EXIT_FAILED, &error)
                 : diff->browse                      ? browse_diff(options, &setup, &theme, &fatal_signal)
                                                     : print_diff(options, &setup);
    options->query.settings.diff = NULL;
    for (size_t side = 0; side < SIDES; side++)
        for (size_t i = 0; i < setup.run_count[side]; i++)
            session_close(setup.runs[side][i]);
    console_die(fatal_signal);
    return status;
}
