#include "ui/model/navigation.h"

#include "store/types/field_cells.h"
#include "store/views/drill.h"
#include "store/views/views.h"
#include "ui/model/row_function.h"
#include "ui/term/preferences.h"

static bool saves_layout(const struct view *view)
{
    return !view->keys_from_query && strcmp(view->name, "diff") != 0; /* such columns suit only those keys */
}

/* NULL for none, and for a list that this version cannot make sense of. */
static char *remembered_columns(const struct view *view)
{
    char *name = alloc_format("columns.%s", view->name),
         *list = saves_layout(view) ? preferences_get(name) : NULL;
    struct table *trial =
        list ? table_create(&(struct query){.view = view, .columns = list}, &(struct error){""}) : NULL;
    free(name);
    if (!trial)
        free(list);
    table_destroy(trial);
    return trial ? list : NULL;
}

void navigation_begin(struct navigation *navigation, struct pager *pager, const struct query *query)
{
    *navigation =
        (struct navigation){.current = view_state_of(query), .pager = pager, .diff = standing_diff_of(query)};
    if (!query->columns)
        navigation->current.columns = remembered_columns(query->view);
}

void navigation_free(struct navigation *navigation)
{
    view_state_free(&navigation->current);
    VEC_EACH (state, navigation->history)
        view_state_free(state);
    VEC_EACH (state, navigation->saved_layouts)
        view_state_free(state);
    standing_diff_free(&navigation->diff);
    VEC_FREE(navigation->history);
    VEC_FREE(navigation->saved_layouts);
}

void navigation_push(struct navigation *navigation)
{
    const struct view_state *now = &navigation->current;
    struct query query = view_state_query(now);
    struct view_state kept = view_state_of(&query);
    kept.focused = now->focused;
    kept.cursor = now->cursor;
    kept.top = now->top;
    kept.scroll = now->scroll;
    kept.anchor = pager_anchor(navigation->pager);
    kept.flame = flame_position_copy(&now->flame);
    VEC_PUSH(navigation->history, kept);
}

static struct view_state *saved_layout_of(struct navigation *navigation, const struct view *view)
{
    VEC_EACH (layout, navigation->saved_layouts)
        if (layout->view == view)
            return layout;
    if (!saves_layout(view))
        return NULL;
    VEC_PUSH(navigation->saved_layouts,
             (struct view_state){.view = view, .columns = remembered_columns(view)});
    return &VEC_LAST(navigation->saved_layouts);
}

static void copy_layout(struct view_state *to, const struct view_state *from)
{
    if (!to || !from)
        return;
    view_state_set_text(&to->columns, from->columns);
    view_state_set_text(&to->sort, from->sort);
    to->direction = from->direction;
    to->flame.inverted = from->flame.inverted;
    to->flame.metric = from->flame.metric;
}

static void move_to(struct navigation *navigation, struct view_state state)
{
    copy_layout(saved_layout_of(navigation, navigation->current.view), &navigation->current);
    state.settings = navigation->current.settings;
    view_state_free(&navigation->current);
    navigation->current = state;
    navigation->moves++;
    pager_reset(navigation->pager);
}

bool navigation_back(struct navigation *navigation)
{
    if (!navigation->history.count)
        return false;
    move_to(navigation, navigation->history.at[--navigation->history.count]);
    navigation->diff.is_shown |= navigation->diff.exists && navigation->current.compared;
    return true;
}

void navigation_go(struct navigation *navigation, const struct query *query)
{
    move_to(navigation, view_state_of(query));
    copy_layout(&navigation->current, saved_layout_of(navigation, navigation->current.view));
}

/* In callers and callees the symbol may be anywhere on the path, which other views call `under`. */
void navigation_filter_for(const struct navigation *navigation, const struct view *view,
                           struct filter *filter)
{
    filter_append(filter, &navigation->current.filter);
    if (!navigation->current.view->names_any_frame || view->names_any_frame || view == &annotate_view)
        return;
    filter_remove(filter, COLUMN_SYMBOL_START);
    VEC_EACH (term, filter->terms)
        if (term->column == COLUMN_SYMBOL && !term_is_negated(term))
            term->column = COLUMN_UNDER;
}

void navigation_show(struct navigation *navigation, const struct view *view, const char *group_by)
{
    struct filter filter = {0};
    navigation_filter_for(navigation, view, &filter);
    navigation_go(navigation, &(struct query){.view = view, .group_by = group_by, .filter = &filter});
    standing_diff_apply(&navigation->diff, &navigation->current);
    filter_free(&filter);
}

static void start_from_top(struct navigation *navigation)
{
    struct view_state *state = &navigation->current;
    state->cursor = state->top = 0;
    state->focused = false;
    free(state->anchor);
    state->anchor = NULL;
    flame_position_reset(&state->flame);
    pager_reset(navigation->pager);
}

void navigation_filter(struct navigation *navigation, struct filter filter)
{
    filter_free(&navigation->current.filter);
    navigation->current.filter = filter;
    navigation->moves++;
    if (navigation->current.compared)
        standing_diff_apply(&navigation->diff, &navigation->current);
    start_from_top(navigation);
}

void navigation_sort(struct navigation *navigation, const char *column)
{
    struct table *table = view_state_table(&navigation->current);
    const struct table *shown = navigation->pager->page.table; /* its own order may depend on the capture */
    bool again = table->sort == table_find(table, column) &&
                 (navigation->current.sort || !shown || shown->sort == table_find(shown, column));
    navigation->current.direction = !again ? NATURAL : table->descending ? ASCENDING : DESCENDING;
    view_state_set_text(&navigation->current.sort, column);
    navigation->current.scroll = 0;
    table_destroy(table);
    start_from_top(navigation);
}

bool navigation_choose_columns(struct navigation *navigation, const char *list, struct error *error)
{
    struct view_state *state = &navigation->current;
    char *name = alloc_format("columns.%s", state->view->name);
    bool saved = !saves_layout(state->view) || preferences_set(name, list, error);
    free(name);
    view_state_set_text(&state->columns, list);
    state->scroll = 0;
    navigation_reread(navigation);
    return saved;
}

void navigation_reread(struct navigation *navigation)
{
    uint64_t *anchor = pager_anchor(navigation->pager);
    free(navigation->current.anchor);
    navigation->current.anchor = anchor;
    pager_reset(navigation->pager);
}

bool navigation_open_layout(struct navigation *navigation)
{
    const struct table *table = navigation->pager->page.table;
    const uint64_t *row = pager_row(navigation->pager);
    if (!row || table->compared ||
        !(table->view == &types_view ? types_view.next(table, row) == &layout_view
                                     : path_has_member(table_text(table, row, "data_field"))))
        return false;
    struct filter filter = {0};
    filter_append(&filter, &navigation->current.filter);
    drill_by_cell(table, row, COLUMN_DATA_TYPE, table_find_sample_column(table, COLUMN_DATA_TYPE), &filter);
    navigation_push(navigation);
    navigation_go(navigation, &(struct query){&layout_view, .filter = &filter});
    filter_free(&filter);
    return true;
}

bool navigation_open_row(struct navigation *navigation, const struct view *view)
{
    const uint64_t *row = pager_row(navigation->pager);
    if (!row)
        return false;
    struct filter filter = {0};
    filter_append(&filter, &navigation->current.filter);
    struct query query = {view, .filter = &filter};
    if (view)
        drill_select(navigation->pager->page.table, row, &filter);
    else
        query = drill_next(navigation->pager->page.table, row, &filter);
    if (query.view && query.view->names_any_frame)
        row_function_choose_event(navigation->pager, &filter);
    if (query.view) {
        navigation_push(navigation);
        navigation_go(navigation, &query);
    }
    filter_free(&filter);
    return query.view != NULL;
}
