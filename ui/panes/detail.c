#include "ui/panes/detail.h"

#include "store/views/views.h"
#include "ui/model/row_function.h"

bool detail_has_charts(const struct session *session)
{
    return store_has(session->store, FIELD_TOTAL_LAT) || !measure_is_lacking(MEASURE_LOADS, session);
}

/* Beside charts they need a wide screen. */
bool detail_lists_calls(const struct table *table)
{
    return table && row_function_lists_functions(table->view) &&
           store_has(table->session->store, FIELD_STACK) &&
           (COLS >= 120 || !detail_has_charts(table->session) || table->view == &hit_view);
}

bool detail_needs_reading(const struct table *table)
{
    return detail_lists_calls(table) || detail_is_of_cache_line(table->view) || table->view == &layout_view ||
           (table->view->has_measures && table_find(table, "stack") == TABLE_COLUMNS);
}

bool detail_has_nothing_to_chart(const struct table *table)
{
    return table && detail_needs_reading(table) && table->view->pane == VIEW_PANE_CHARTS &&
           !detail_has_charts(table->session);
}

bool detail_is_unused_part(const struct table *table, const uint64_t *row)
{
    size_t samples = table_find(table, "samples");
    return table->view == &layout_view && (samples == TABLE_COLUMNS || !table_has(table, row, samples));
}

int detail_height(const struct detail *detail, const struct pager *pager)
{
    const struct view *view = pager->state->view;
    if (detail->hidden || LINES < 16)
        return 0;
    if (view->pane == VIEW_PANE_TIMELINE || view == &flame_view)
        return 4;
    if (view->pane == VIEW_PANE_FILTERED_LINE)
        return MAX(MIN(LINES / 2 - 3, 16), 6);
    if (detail_has_nothing_to_chart(pager->page.table) && detail_lists_calls(pager->page.table))
        return (LINES < 22 ? 4 : LINES < 40 ? 6 : 10) + (view == &hit_view);
    if (detail_has_nothing_to_chart(pager->page.table))
        return 2 + view->lists_code;
    if (view == &findings_view && pager->page.count &&
        LINES - 7 - (int)pager->page.count > (LINES < 22 ? 5 : 7))
        return MIN(LINES - 7 - (int)pager->page.count, 12); /* advice is long, and findings are few */
    if (view == &layout_view && LINES < 30)                 /* the members need the room */
        return LINES < 22 ? 0 : 5;
    return (LINES < 22 ? 5 : LINES < 40 ? 7 : 10) + (view->lists_code && LINES >= 22);
}
