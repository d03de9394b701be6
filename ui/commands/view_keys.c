#include "ui/commands/view_keys.h"

#include "store/views/drill.h"
#include "store/views/views.h"
#include "ui/model/row_function.h"

static void open_view(struct explorer *explorer, const struct view *view, struct filter *filter)
{
    navigation_push(&explorer->navigation);
    navigation_go(&explorer->navigation, &(struct query){view, .filter = filter});
    filter_free(filter);
}

/* The code of an inlined function is listed with the function that holds it. */
static size_t holder_of(const struct flame_graph *graph, size_t frame)
{
    const struct flame_frame *frames = graph->frames.at;
    while (frames[frame].node->is_inlined && (!graph->inverted || frames[frame].children))
        frame = graph->inverted ? frames[frame].first_child : frames[frame].parent;
    return frame;
}

static bool open_frame(struct explorer *explorer, const struct view *view)
{
    const struct view_state *state = &explorer->navigation.current;
    const struct flame_graph *graph = &explorer->flame_pane.graph;
    size_t frame = flame_pane_has_frames(&explorer->flame_pane)
                       ? flame_pane_selected(&explorer->flame_pane, &state->flame)
                       : 0;
    if (frame && view == &annotate_view)
        frame = holder_of(graph, frame);
    if (!frame)
        return false;
    struct filter filter = {0};
    filter_append(&filter, &state->filter);
    filter_remove_positive(&filter, COLUMN_SYMBOL);
    if (graph->tree.has_other_events)
        filter_add_name(&filter, COLUMN_EVENT, graph->tree.event, false);
    if (!flame_graph_function(graph, frame)->is_named)
        filter_add_name(&filter, COLUMN_DSO, catalog_object_name(flame_graph_object(graph, frame)), false);
    filter_add_name(&filter, COLUMN_SYMBOL, flame_graph_function(graph, frame)->name, false);
    open_view(explorer, view, &filter);
    return true;
}

static bool open_row(struct explorer *explorer, const struct view *view)
{
    const struct view *from = view_state_subject(&explorer->navigation.current);
    if (from->drill == view && !from->next) /* that may put the cursor on an instruction */
        return navigation_open_row(&explorer->navigation, NULL);
    if (!row_function_name(&explorer->pager) || (from->names_any_frame && view->names_any_frame) ||
        (view == &annotate_view && !row_function_lists_functions(from)))
        return false;
    struct filter filter = row_function_filter(&explorer->pager, view);
    open_view(explorer, view, &filter);
    return true;
}

/* The samples of the row's event, and around a hit those of its stretch, in whatever function. */
static void select_surroundings(const struct explorer *explorer, struct filter *filter)
{
    static const enum column of_row[] = {COLUMN_SYMBOL, COLUMN_DSO, COLUMN_PATH, COLUMN_SYMBOL_START,
                                         COLUMN_STATE};
    const struct table *table = explorer->pager.page.table;
    const uint64_t *row = pager_row(&explorer->pager);
    const char *event = table_text(table, row, "event");
    if (table->view == &hit_view) {
        drill_select(table, row, filter);
        for (size_t i = 0; i < LENGTH(of_row); i++)
            filter_remove(filter, of_row[i]);
    }
    row_function_choose_event(&explorer->pager, filter);
    if (event && !filter_find(filter, COLUMN_EVENT) && groups_mix_events(explorer->session, filter))
        filter_add_name(filter, COLUMN_EVENT, event, false);
}

/* The graph opens on the row's function. */
static void open_flame_graph(struct explorer *explorer)
{
    const char *name = row_function_name(&explorer->pager);
    char *focus = name ? alloc_string(name) : NULL;
    struct filter filter = {0};
    navigation_filter_for(&explorer->navigation, &flame_view, &filter);
    if (name)
        select_surroundings(explorer, &filter);
    open_view(explorer, &flame_view, &filter);
    explorer->navigation.current.flame.focus = focus;
}

static bool takes_selection(const struct view *view, const struct view *from)
{
    return view == &annotate_view || view->names_any_frame || view == &flame_view ||
           (view == &layout_view && (from == &types_view || from == &fields_view));
}

static bool open_selection(struct explorer *explorer, const struct view *view)
{
    if (view == &layout_view)
        return navigation_open_layout(&explorer->navigation);
    if (view == &flame_view) {
        open_flame_graph(explorer);
        return true;
    }
    return flame_pane_is_shown(explorer->navigation.current.view) ? open_frame(explorer, view)
                                                                  : open_row(explorer, view);
}

bool view_keys_press(struct explorer *explorer, const struct view *view)
{
    const struct view *shown = explorer->navigation.current.view;
    if (view == shown)
        return true;
    if (takes_selection(view, shown)) {
        if (!explorer_is_settled(explorer))
            return false;
        if (open_selection(explorer, view))
            return true;
    }
    if (view->key > '9') /* it has no tab, so Esc returns from it */
        navigation_push(&explorer->navigation);
    if (view == &timeline_view && explorer->session && store_has(explorer->session->store, FIELD_STATE))
        view = &thread_timeline_view;
    navigation_show(&explorer->navigation, view, NULL);
    return true;
}

static void step(struct explorer *explorer, bool forwards)
{
    size_t count = 0, now = 0;
    for (; view_at(count); count++)
        now = view_at(count) == view_state_subject(&explorer->navigation.current) ? count : now;
    if (count)
        navigation_show(&explorer->navigation, view_at((now + (forwards ? 1 : count - 1)) % count), NULL);
}

void view_keys_next(struct explorer *explorer)
{
    step(explorer, true);
}

void view_keys_previous(struct explorer *explorer)
{
    step(explorer, false);
}
