#include "ui/model/row_function.h"

#include "decode/base/text.h"
#include "store/query/event_units.h"
#include "store/views/drill.h"
#include "store/views/views.h"

bool row_function_lists_functions(const struct view *view)
{
    return view == &profile_view || view == &functions_view || view == &hit_view || view->names_any_frame;
}

const char *row_function_name(const struct pager *pager)
{
    const uint64_t *row = pager_row(pager);
    if (!row)
        return NULL;
    const char *symbol = table_text(pager->page.table, row, "symbol");
    return symbol ? symbol : table_text(pager->page.table, row, "function");
}

void row_function_choose_event(const struct pager *pager, struct filter *filter)
{
    const struct table *table = pager->page.table;
    const uint64_t *row = pager_row(pager);
    size_t best = TABLE_COLUMNS;
    for (size_t i = 0; i < table->count; i++)
        if (table->columns[i].is_of_event && !table->columns[i].lacking && table_has(table, row, i) &&
            (best == TABLE_COLUMNS || table_cell(table, row, i) > table_cell(table, row, best)))
            best = i;
    if (table->sort < table->count && table->columns[table->sort].is_of_event &&
        table_cell(table, row, table->sort))
        best = table->sort;
    if (best == TABLE_COLUMNS || event_of_filter(filter))
        return;
    struct heading events = column_heading(table->session, COLUMN_EVENT);
    struct buffer title = {0};
    for (size_t i = 0; i < events.text_count; i++, title.count = 0) {
        text_escape(&title, events.texts[i]);
        if (text_same(buffer_string(&title), table->columns[best].heading.title))
            filter_add_name(filter, COLUMN_EVENT, events.texts[i], false);
    }
    buffer_free(&title);
}

struct filter row_function_filter(const struct pager *pager, const struct view *view)
{
    const struct table *table = pager->page.table;
    const struct view *from = view_state_subject(pager->state);
    const uint64_t *row = pager_row(pager);
    struct filter filter = {0};
    filter_append(&filter, &pager->state->filter);
    if (row_function_lists_functions(from))
        drill_select(table, row, &filter);
    if (view->names_any_frame) {
        row_function_choose_event(pager, &filter);
        filter_remove(&filter, COLUMN_FUNCTION);
        if (from != &profile_view && from != &hit_view) {
            filter_remove_positive(&filter, COLUMN_SYMBOL);
            filter_add_name(&filter, COLUMN_SYMBOL, row_function_name(pager), false);
        }
    } else if (from->names_any_frame) {
        /* A caller's own samples are on no path through its callee. */
        if (from == &callers_view)
            filter_remove(&filter, COLUMN_UNDER);
        bool inlined = table_cell(table, row, table_find(table, "inlined"));
        filter_add_name(&filter, inlined ? COLUMN_FUNCTION : COLUMN_SYMBOL, row_function_name(pager), false);
    }
    const char *dso = table_text(table, row, "dso");
    if (dso && strcmp(row_function_name(pager), UNKNOWN_NAME) == 0 && !filter_find(&filter, COLUMN_DSO))
        filter_add_name(&filter, COLUMN_DSO, dso, false);
    return filter;
}
