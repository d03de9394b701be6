#include "ui/commands/pickers.h"

#include "decode/base/text.h"
#include "decode/base/typed.h"
#include "store/query/event_units.h"
#include "store/table/summary.h"
#include "store/views/views.h"
#include "ui/panes/grid.h"

#include <inttypes.h>

static void add_described(struct dialog *dialog, const char *name, const char *help, bool checked)
{
    char *label = alloc_format("%-19s %s", name, help);
    dialog_add(dialog, label, name, checked);
    free(label);
}

static bool accept_view(void *context, struct error *error)
{
    struct explorer *explorer = context;
    const struct view *view = view_find(dialog_choice(&explorer->dialog), error);
    if (view)
        navigation_show(&explorer->navigation, view, NULL);
    return view != NULL;
}

static void list_views(struct explorer *explorer, const char *title, dialog_accept *accept)
{
    dialog_open(&explorer->dialog, DIALOG_MENU, title, MENU_HINT, NULL, accept);
    for (size_t i = 0; view_at(i); i++) {
        add_described(&explorer->dialog, view_at(i)->name, view_at(i)->help, false);
        if (view_at(i) == view_state_subject(&explorer->navigation.current))
            explorer->dialog.selected = i;
    }
}

void pick_view(struct explorer *explorer)
{
    list_views(explorer, "Views, and what a row is", accept_view);
}

static bool accept_view_of_row(void *context, struct error *error)
{
    struct explorer *explorer = context;
    const struct view *view = view_find(dialog_choice(&explorer->dialog), error);
    if (view)
        navigation_open_row(&explorer->navigation, view);
    return view != NULL;
}

void pick_view_of_row(struct explorer *explorer)
{
    if (pager_row(&explorer->pager))
        list_views(explorer, "Show this row's samples as", accept_view_of_row);
}

static bool accept_grouping(void *context, struct error *error)
{
    struct explorer *explorer = context;
    struct query query = {.view = &groups_view, .group_by = buffer_string(&explorer->dialog.input)};
    struct table *trial = table_create(&query, error);
    if (!trial)
        return false;
    table_destroy(trial);
    navigation_push(&explorer->navigation);
    navigation_show(&explorer->navigation, query.view, query.group_by);
    return true;
}

void pick_grouping(struct explorer *explorer)
{
    dialog_open(&explorer->dialog, DIALOG_PROMPT,
                "Group by:", "Columns of the samples view, such as: dso   or   comm,source",
                explorer->navigation.current.group_by, accept_grouping);
}

/* The table on screen may have more than its view's columns, such as the shares of further events. */
static bool is_shown(const struct explorer *explorer, const struct table *plain, const char *name)
{
    const struct table *table = explorer->pager.page.table ? explorer->pager.page.table : plain;
    return table_find(table, name) < table->chosen;
}

/* Lists the columns in the view's own order, whatever has been chosen since. */
static void list_columns(struct explorer *explorer)
{
    struct table *now = view_state_table(&explorer->navigation.current);
    const struct table *read = explorer->pager.page.table ? explorer->pager.page.table : now;
    struct error cannot_fail;
    struct query query = view_state_query(&explorer->navigation.current);
    query.columns = query.sort = NULL;
    query.extra = EVERY_COLUMN;
    struct table *all = table_create(&query, &cannot_fail);
    for (size_t i = 0; i < all->count; i++) {
        const struct heading *heading = &all->columns[i].heading;
        size_t column = table_find(read, heading->name);
        bool of_event = column < read->count && read->columns[column].is_of_event;
        if (grid_compares_events(heading->name) && !of_event)
            continue;
        if (explorer->dialog.kind == DIALOG_MENU && column == read->sort && column < read->count)
            explorer->dialog.selected = explorer->dialog.items.count;
        add_described(&explorer->dialog, heading->name,
                      of_event ? read->columns[column].heading.title : heading->help,
                      is_shown(explorer, now, heading->name));
    }
    table_destroy(now);
    table_destroy(all);
}

static bool accept_columns(void *context, struct error *error)
{
    struct explorer *explorer = context;
    struct buffer list = {0};
    VEC_EACH (item, explorer->dialog.items)
        if (item->checked)
            buffer_join(&list, ",", item->value);
    struct query own = view_state_query(&explorer->navigation.current);
    own.columns = NULL;
    struct table *usual = table_create(&own, error);
    bool as_usual = true;
    VEC_EACH (item, explorer->dialog.items)
        as_usual &= item->checked == (explorer->navigation.current.columns
                                          ? table_find(usual, item->value) < usual->chosen
                                          : is_shown(explorer, usual, item->value));
    if (!navigation_choose_columns(&explorer->navigation,
                                   list.count && !as_usual ? buffer_string(&list) : NULL, error))
        message_set(&explorer->message, STYLE_WARNING, "The columns are not remembered: %s", error->text);
    table_destroy(usual);
    buffer_free(&list);
    return true;
}

void pick_columns(struct explorer *explorer)
{
    dialog_open(&explorer->dialog, DIALOG_CHECKLIST, "Columns to show and export",
                "Space ticks, Enter applies, Ctrl-R resets", NULL, accept_columns);
    list_columns(explorer);
}

static bool accept_sort(void *context, struct error *error)
{
    (void)error;
    struct explorer *explorer = context;
    navigation_sort(&explorer->navigation, dialog_choice(&explorer->dialog));
    return true;
}

void pick_sort(struct explorer *explorer)
{
    dialog_open(&explorer->dialog, DIALOG_MENU, "Sort by (the same again reverses)", MENU_HINT, NULL,
                accept_sort);
    list_columns(explorer);
}

/* Adds `text` to the filter, which it takes over. */
static bool apply_filter(struct explorer *explorer, struct filter filter, const char *text,
                         struct error *error)
{
    if (!filter_parse(&filter, text, error)) {
        filter_free(&filter);
        return false;
    }
    navigation_push(&explorer->navigation);
    navigation_filter(&explorer->navigation, filter);
    return true;
}

static bool accept_filter(void *context, struct error *error)
{
    struct explorer *explorer = context;
    return apply_filter(explorer, (struct filter){0}, buffer_string(&explorer->dialog.input), error);
}

void pick_filter(struct explorer *explorer)
{
    struct buffer text = {0};
    filter_write(&explorer->navigation.current.filter, &text);
    buffer_text(&text, text.count ? " " : "");
    dialog_open(&explorer->dialog, DIALOG_PROMPT,
                "Filter:", "Such as: pid=12,13 op=load total_lat>100 symbol~alloc   (Ctrl-U clears)",
                buffer_string(&text), accept_filter);
    buffer_free(&text);
}

static bool accept_search(void *context, struct error *error)
{
    (void)error;
    struct explorer *explorer = context;
    char *text = typed_trim(buffer_string(&explorer->dialog.input));
    if (!*text || !pager_row(&explorer->pager)) {
        free(text);
        return true;
    }
    free(explorer->pager.search);
    explorer->pager.search = text;
    pager_search(&explorer->pager, false, false);
    return true;
}

void pick_search(struct explorer *explorer)
{
    dialog_open(&explorer->dialog, DIALOG_PROMPT,
                "Search:", "Part of a name, or a whole id or address. n and N find the next and previous.",
                NULL, accept_search);
}

static bool accept_event(void *context, struct error *error)
{
    struct explorer *explorer = context;
    const char *name = dialog_choice(&explorer->dialog);
    struct filter filter = {0};
    filter_append(&filter, &explorer->navigation.current.filter);
    filter_remove(&filter, COLUMN_EVENT);
    if (*name)
        filter_add_name(&filter, COLUMN_EVENT, name, false);
    return apply_filter(explorer, filter, "", error);
}

void pick_event(struct explorer *explorer)
{
    struct heading events = column_heading(explorer->session, COLUMN_EVENT);
    struct buffer label = {0};
    dialog_open(&explorer->dialog, DIALOG_MENU, "Filter by event", MENU_HINT, NULL, accept_event);
    for (size_t i = 0; i < events.text_count; i++, label.count = 0) {
        text_escape(&label, events.texts[i]);
        dialog_add(&explorer->dialog, buffer_string(&label), events.texts[i], false);
    }
    dialog_add(&explorer->dialog, "all", "", false);
    buffer_free(&label);
}

/* The one that the filter names, or that a view of one event at a time has chosen. */
static const char *event_on_screen(const struct explorer *explorer)
{
    const struct table *table = explorer->pager.page.table;
    const char *named = event_of_filter(&explorer->navigation.current.filter);
    return named ? named : table ? event_of_filter(&table->filter) : explorer->flame_pane.graph.tree.event;
}

void pick_next_event(struct explorer *explorer)
{
    struct heading events = column_heading(explorer->session, COLUMN_EVENT);
    if (events.text_count < 2) {
        message_set(&explorer->message, STYLE_WARNING, "The capture has no other event.");
        return;
    }
    struct filter filter = {0};
    filter_append(&filter, &explorer->navigation.current.filter);
    const char *shown = event_on_screen(explorer);
    size_t next = 0;
    for (size_t i = 0; shown && i < events.text_count; i++)
        if (text_same(events.texts[i], shown) || (!next && event_is_called(events.texts[i], shown)))
            next = i + 1;
    const struct view *view = explorer->navigation.current.view;
    if (view->names_any_frame || flame_pane_is_shown(view))
        next %= events.text_count;
    filter_remove(&filter, COLUMN_EVENT);
    if (next < events.text_count)
        filter_add_name(&filter, COLUMN_EVENT, events.texts[next], false);
    navigation_filter(&explorer->navigation, filter);
}

static bool accept_pid(void *context, struct error *error)
{
    struct explorer *explorer = context;
    const char *choice = dialog_choice(&explorer->dialog);
    struct filter filter = {0};
    filter_append(&filter, &explorer->navigation.current.filter);
    filter_remove(&filter, COLUMN_PID);
    /* A thread or a name that was chosen earlier would most likely belong to another process. */
    filter_remove(&filter, COLUMN_TID);
    filter_remove(&filter, COLUMN_COMM);
    if (choice[strspn(choice, ", ")] && !filter_add_list(&filter, COLUMN_PID, choice, error)) {
        filter_free(&filter);
        return false;
    }
    return apply_filter(explorer, filter, "", error);
}

void pick_pid(struct explorer *explorer)
{
    dialog_open(&explorer->dialog, DIALOG_MENU, "Filter by pid", "Pick one, or type a pid and Enter", NULL,
                accept_pid);
    explorer->dialog.takes_numbers = explorer->dialog.filling = true;
    process_list_start(&explorer->processes, &explorer->terminal, explorer->session);
}

static void list_process(struct explorer *explorer, const uint64_t *row)
{
    const struct table *table = explorer->processes.page.table;
    bool known = table_has(table, row, 0);
    char *pid = known ? alloc_format("%" PRIu64, table_cell(table, row, 0)) : alloc_string("none");
    const char *name =
        known ? summary_process_name(explorer->session, table_cell(table, row, 0)) : "(unattributed)";
    struct buffer label = {0};
    buffer_format(&label, "%8s  %5.1f%%  ", pid, cell_real(table_cell(table, row, 1)));
    text_escape(&label, name ? name : UNKNOWN_NAME);
    dialog_add(&explorer->dialog, buffer_string(&label), pid, false);
    buffer_free(&label);
    free(pid);
}

void pickers_collect(struct explorer *explorer)
{
    struct process_list *list = &explorer->processes;
    struct dialog *dialog = &explorer->dialog;
    if (!job_collect(&list->job) || !dialog->filling)
        return;
    dialog->filling = false;
    if (!list->job.ok)
        dialog->error = list->job.error;
    for (size_t i = 0; list->job.ok && i < list->page.count; i++)
        list_process(explorer, page_row(&list->page, i));
    dialog_add(dialog, "     all", "", false);
}
