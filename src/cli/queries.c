#include "cli/queries.h"

#include "cli/commands.h"
#include "cli/console.h"
#include "store/export/document.h"
#include "store/export/export_path.h"
#include "store/sql/sql_query.h"
#include "store/table/summary.h"
#include "store/views/views.h"

#include <langinfo.h>
#include <locale.h>
#include <unistd.h>

enum {
    TABLE_ROWS = 30
};

/* The text is UTF-8 whatever the locale, and its columns are measured as such. */
static void use_utf8(void)
{
    if (strcmp(nl_langinfo(CODESET), "UTF-8") != 0)
        setlocale(LC_CTYPE, "C.UTF-8");
}

static void choose_extent(struct options *options)
{
    const struct query *query = &options->query;
    bool names_rows =
        options->has_view || query->group_by || query->columns || query->sort || options->second;
    if (names_rows && !query->compared)
        options->format = options->format->of_rows;
    else if (options->has_limit && !options->limit)
        options->limit = UINT64_MAX; /* to a report, 0 is its usual number */
}

/* The format is the one named, else that of the file's ending, else `usual`. Says what is wrong if it fails.
 */
static bool choose_output(struct options *options, const struct export_format *usual)
{
    if (!options->output)
        options->output = "-";
    bool to_file = strcmp(options->output, "-") != 0;
    if (!options->format)
        options->format = to_file ? export_format_of_path(options->output) : usual;
    if (!options->format) {
        char *endings = export_format_endings();
        console_say("%s: the ending is not %s; say which with --format", options->output, endings);
        free(endings);
        return false;
    }
    if (options->format->of_rows)
        choose_extent(options);
    if (!options->format->binary || to_file || !isatty(STDOUT_FILENO))
        return true;
    console_say("the %s format needs a file: use export%s with -o FILE%s", options->format->name,
                options->format->write ? "" : " or sql", options->format->ending);
    return false;
}

static bool write_rows(const struct options *options, const struct session *session,
                       const struct row_cursor *cursor, struct error *error)
{
    struct output output;
    bool to_file = strcmp(options->output, "-") != 0;
    if ((to_file && !export_check_path(session, options->load.file, options->output, error)) ||
        !output_open_for(&output, options->output, session->store->readers, error))
        return false;
    use_utf8();
    struct watch *watch = output.target ? console_watch() : NULL;
    bool ok = export_rows(cursor, options->format, options->limit, &output, console_progress(watch), error) &&
              output_commit(&output, error);
    output_close(&output);
    console_unwatch(watch);
    return ok;
}

bool queries_write_table(const struct options *options, struct table *table, struct error *error)
{
    struct totals totals;
    struct row_cursor cursor = row_cursor_of_table(table, &totals);
    if (!write_rows(options, table->session, &cursor, error))
        return false;
    if (!totals.rows && !options->format->begin && !options->format->write) /* not even a heading */
        console_say("note: %s", summary_why_empty(table));
    if (table->note.count && !options->format->for_people)
        console_say("note: %s", buffer_string(&table->note));
    return true;
}

static int run_query(struct options *options)
{
    struct error error;
    const struct export_format *format = options->format;
    if (!document_check_query(format, &options->query, options->has_view, options->has_limit, &error))
        return console_fail(EXIT_USAGE, &error);
    if (format->write && format->default_view)
        options->query.view = format->default_view;
    struct table *table = table_create(&options->query, &error);
    if (!table || !export_check_format(table, options->format, &error)) {
        table_destroy(table);
        return console_fail(EXIT_USAGE, &error);
    }
    struct loaded loaded;
    bool ok = console_load(&options->load, &loaded, &error);
    if (ok) {
        table_attach(table, loaded.session);
        session_close(loaded.session);
        ok = queries_write_table(options, table, &error);
    }
    table_destroy(table);
    return ok ? EXIT_DONE : console_fail(EXIT_FAILED, &error);
}

bool queries_choose_report(struct options *options)
{
    if (!choose_output(options, export_format_at(0)))
        return false;
    bool brief = options->format->for_people && !options->format->write && !options->query.view->whole;
    if (!options->has_limit)
        options->limit = brief ? TABLE_ROWS : 0;
    options->query.settings.side_by_side = options->format->for_people;
    return true;
}

int queries_report(struct options *options)
{
    return queries_choose_report(options) ? run_query(options) : EXIT_USAGE;
}

int queries_export(struct options *options)
{
    if (!options->output) {
        console_say("export needs -o FILE, or -o - for standard output");
        return EXIT_USAGE;
    }
    if (!choose_output(options, export_format_named("csv")))
        return EXIT_USAGE;
    if (!options->has_view && options->format->default_view)
        options->query.view = options->format->default_view;
    return run_query(options);
}

int queries_sql(struct options *options)
{
    if (!options->second) {
        console_say("sql needs a query, such as 'select op, count(*) from samples group by 1'");
        return EXIT_USAGE;
    }
    if (!choose_output(options, export_format_at(0)))
        return EXIT_USAGE;
    struct error error;
    struct loaded loaded;
    struct sql_query query = {0};
    if (!console_load(&options->load, &loaded, &error))
        return console_fail(EXIT_FAILED, &error);
    bool ok = sql_query_open(&query, loaded.session, options->second, &options->filter, &error);
    bool is_wrong = ok ? !export_check_columns(&query.cursor, options->format, &error) : query.is_wrong;
    ok = ok && !is_wrong && write_rows(options, loaded.session, &query.cursor, &error);
    if (ok && query.note.count)
        console_say("note: %s", buffer_string(&query.note));
    sql_query_close(&query);
    session_close(loaded.session);
    return ok ? EXIT_DONE : console_fail(is_wrong ? EXIT_USAGE : EXIT_FAILED, &error);
}
