#include "ui/commands/exporting.h"

#include "decode/base/text.h"
#include "decode/base/typed.h"
#include "store/export/export.h"
#include "store/export/export_path.h"

#include <sys/stat.h>

/* Folded stacks have one number each, which is to be the graph's width. */
static void export_as_drawn(const struct explorer *explorer, struct query *query, struct filter *filter)
{
    static const char *const columns[] = {[PATH_BY_WEIGHT] = "stack,symbol,weight",
                                          [PATH_BY_SAMPLES] = "stack,symbol,samples",
                                          [PATH_BY_LATENCY] = "stack,symbol,total_lat"};
    const struct path_tree *tree = &explorer->flame_pane.graph.tree;
    filter_append(filter, query->filter);
    if (tree->has_other_events)
        filter_add_name(filter, COLUMN_EVENT, tree->event, false);
    query->filter = filter;
    if (export_format_of_path(explorer->exporting.path) == export_format_named("folded"))
        query->columns = columns[explorer->navigation.current.flame.metric];
}

static bool start(void *context, struct error *error)
{
    struct explorer *explorer = context;
    struct query query = view_state_query(&explorer->navigation.current);
    if (explorer->timeline_pane.ready)
        query.settings.interval = explorer->timeline_pane.timeline.interval;
    struct filter filter = {0};
    if (flame_pane_is_shown(query.view))
        export_as_drawn(explorer, &query, &filter);
    const struct export_format *format = export_format_of_path(explorer->exporting.path);
    query.settings.side_by_side = format->for_people;
    if (format->write && !query.compared) {
        query = (struct query){.view = format->default_view ? format->default_view : view_at(0),
                               .filter = &filter,
                               .settings = query.settings};
        if (!filter.terms.count)
            navigation_filter_for(&explorer->navigation, query.view, &filter);
    }
    /* A recording is exported as it is on the screen; a file, whole, even if the screen still shows a part.
     */
    const struct table *shown = explorer->provider->newer ? explorer->pager.page.table : NULL;
    bool ok = export_job_start(&explorer->exporting, &explorer->terminal,
                               shown ? shown->session : explorer->session, &query, error);
    filter_free(&filter);
    return ok;
}

static bool accept_name(void *context, struct error *error)
{
    struct explorer *explorer = context;
    char *typed = typed_trim(buffer_string(&explorer->dialog.input));
    explorer->dialog.input.count = 0;
    buffer_text(&explorer->dialog.input, typed);
    explorer->dialog.caret = explorer->dialog.input.count;
    free(typed);
    const char *name = buffer_string(&explorer->dialog.input), *home = getenv("HOME");
    if (!*name || strcmp(name, "-") == 0)
        return FAIL(error, "Name a file.");
    const struct export_format *format = export_format_of_path(name);
    if (!format) {
        char *endings = export_format_endings();
        error_format(error, "End the name in %s.", endings);
        free(endings);
        return false;
    }
    struct table *trial = view_state_table(&explorer->navigation.current);
    bool suits = export_check_format(trial, format, error);
    table_destroy(trial);
    if (!suits)
        return false;
    export_job_free(&explorer->exporting);
    char *path = explorer->exporting.path =
        home && text_starts_with(name, "~/") ? alloc_format("%s%s", home, name + 1) : alloc_string(name);
    struct stat status;
    if (!export_check_path(explorer->session, explorer->provider->name, path, error))
        return false;
    if (stat(path, &status) != 0)
        return start(explorer, error);
    if (!S_ISREG(status.st_mode))
        return FAIL(error, "%s is not a regular file.", path);
    dialog_open(&explorer->dialog, DIALOG_QUESTION, "The file exists. Overwrite it? (y/n)", path, NULL,
                start);
    return true;
}

void exporting_begin(struct explorer *explorer)
{
    const struct view *view = explorer->navigation.current.view;
    char *name = alloc_format("%s.%s", view->name, flame_pane_is_shown(view) ? "folded" : "csv");
    char *endings = export_format_endings();
    char *hint = alloc_format("Ctrl-U clears. End it in %s.", endings);
    dialog_open(&explorer->dialog, DIALOG_PROMPT, "Export to:", hint, name, accept_name);
    free(hint);
    free(endings);
    free(name);
}

void exporting_collect(struct explorer *explorer)
{
    struct export_job *exporting = &explorer->exporting;
    if (!job_collect(&exporting->job))
        return;
    struct buffer rows = {0};
    buffer_thousands(&rows, exporting->totals.rows);
    explorer->quitting &= exporting->job.ok; /* or nobody would see why it failed */
    if (exporting->job.ok && export_format_of_path(exporting->path)->write)
        message_set(&explorer->message, STYLE_NOTICE, "Exported to %s. %s", exporting->path,
                    buffer_string(&exporting->table->note));
    else if (exporting->job.ok)
        message_set(&explorer->message, STYLE_NOTICE, "Exported %s row%s to %s", buffer_string(&rows),
                    text_plural(exporting->totals.rows), exporting->path);
    else
        message_set(&explorer->message, STYLE_ERROR, "%s", exporting->job.error.text);
    buffer_free(&rows);
    export_job_free(&explorer->exporting);
}
