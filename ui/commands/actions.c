#include "ui/commands/actions.h"

#include "decode/base/text.h"
#include "store/views/views.h"
#include "ui/commands/compare.h"
#include "ui/commands/exporting.h"
#include "ui/commands/help.h"
#include "ui/commands/live_view.h"
#include "ui/commands/pickers.h"
#include "ui/commands/timeline_keys.h"
#include "ui/panes/grid.h"
#include "ui/term/preferences.h"

#define F(n) SPECIAL(KEY_F(n))

static void move_by(struct explorer *explorer, int64_t rows)
{
    if (timeline_pane_is_shown(explorer->navigation.current.view))
        timeline_pane_move(&explorer->timeline_pane, rows, 0, false);
    else
        pager_move(&explorer->pager, rows);
}

static void up(struct explorer *explorer)
{
    move_by(explorer, -1);
}

static void down(struct explorer *explorer)
{
    move_by(explorer, 1);
}

static void scroll_by(struct explorer *explorer, int64_t rows)
{
    move_by(explorer, rows);
    explorer->navigation.current.top = (uint64_t)MAX((int64_t)explorer->navigation.current.top + rows, 0);
}

static void page_up(struct explorer *explorer)
{
    scroll_by(explorer, -explorer->map.table_height);
}

static void page_down(struct explorer *explorer)
{
    scroll_by(explorer, explorer->map.table_height);
}

/* These four move both the timeline and the table; the one that is not shown is empty. */
static void first_row(struct explorer *explorer)
{
    timeline_pane_move(&explorer->timeline_pane, 0, -COLS, false);
    explorer->navigation.current.cursor = 0;
}

static void last_row(struct explorer *explorer)
{
    timeline_pane_move(&explorer->timeline_pane, 0, COLS, false);
    pager_move(&explorer->pager, (int64_t)explorer->pager.page.totals.rows);
}

static void left(struct explorer *explorer)
{
    timeline_pane_move(&explorer->timeline_pane, 0, -1, false);
    explorer->navigation.current.scroll -= explorer->navigation.current.scroll > 0;
}

static void right(struct explorer *explorer)
{
    timeline_pane_move(&explorer->timeline_pane, 0, 1, false);
    explorer->navigation.current.scroll += explorer->map.more_columns;
}

static void drill(struct explorer *explorer)
{
    if (pager_row(&explorer->pager) && !navigation_open_row(&explorer->navigation, NULL))
        detail_open_row(&explorer->dialog, &explorer->pager);
}

static void show_row(struct explorer *explorer)
{
    if (pager_row(&explorer->pager))
        detail_open_row(&explorer->dialog, &explorer->pager);
}

static void memory_of_row(struct explorer *explorer)
{
    navigation_open_row(&explorer->navigation, &memory_view);
}

static void toggle_wall_clock(struct explorer *explorer)
{
    if (!explorer->session->store->metadata.wall_clock) {
        message_set(&explorer->message, STYLE_WARNING,
                    "The capture has no clock data, so wall-clock times are not known.");
        return;
    }
    explorer->navigation.current.settings.wall_clock = !explorer->navigation.current.settings.wall_clock;
    navigation_reread(&explorer->navigation);
}

static void back(struct explorer *explorer)
{
    bool waiting = explorer->pager.page.table && !pager_has_caught_up(&explorer->pager);
    if (explorer->loading.busy && (!explorer->session || !explorer->navigation.history.count)) {
        explorer->done = true;
    } else if (explorer->timeline_pane.marked) {
        timeline_pane_mark(&explorer->timeline_pane);
    } else if (explorer->quitting) {
        explorer->quitting = false;
    } else if (explorer->exporting.job.busy) {
        export_job_free(&explorer->exporting);
        message_set(&explorer->message, STYLE_WARNING, "The export was cancelled.");
    } else if (waiting || !navigation_back(&explorer->navigation)) {
        pager_cancel(&explorer->pager);
    }
}

static void step_view(struct explorer *explorer, bool forwards)
{
    size_t count = 0, now = 0;
    for (; view_at(count); count++)
        now = view_at(count) == explorer->navigation.current.view ? count : now;
    if (count)
        navigation_show(&explorer->navigation, view_at((now + (forwards ? 1 : count - 1)) % count), NULL);
}

static void next_view(struct explorer *explorer)
{
    step_view(explorer, true);
}

static void previous_view(struct explorer *explorer)
{
    step_view(explorer, false);
}

static void find(struct explorer *explorer, bool backwards)
{
    if (!explorer->pager.search)
        pick_search(explorer);
    else if (pager_row(&explorer->pager))
        pager_search(&explorer->pager, backwards, true);
}

static void find_next(struct explorer *explorer)
{
    find(explorer, false);
}

static void find_previous(struct explorer *explorer)
{
    find(explorer, true);
}

static void clear_filter(struct explorer *explorer)
{
    if (!explorer->navigation.current.filter.terms.count)
        return;
    navigation_push(&explorer->navigation);
    navigation_filter(&explorer->navigation, (struct filter){0});
}

static void sort_beside(struct explorer *explorer, int step)
{
    const char *column = grid_column_beside_sort(&explorer->pager, step);
    if (column)
        navigation_sort(&explorer->navigation, column);
}

static void sort_left(struct explorer *explorer)
{
    sort_beside(explorer, -1);
}

static void sort_right(struct explorer *explorer)
{
    sort_beside(explorer, 1);
}

static void reverse(struct explorer *explorer)
{
    sort_beside(explorer, 0);
}

static void toggle_detail(struct explorer *explorer)
{
    explorer->detail.hidden = !explorer->detail.hidden;
}

static void next_theme(struct explorer *explorer)
{
    struct theme *theme = &explorer->terminal.theme;
    struct error error;
    if (!explorer->terminal.colours)
        message_set(&explorer->message, STYLE_WARNING,
                    "This terminal has no colours, so the theme stays monochrome.");
    else if (!theme_next(theme, &error))
        message_set(&explorer->message, STYLE_ERROR, "%s", error.text);
    else if (!preferences_set("theme", theme->name, &error))
        message_set(&explorer->message, STYLE_WARNING, "Theme: %s. It is not remembered: %s", theme->name,
                    error.text);
    else
        message_set(&explorer->message, STYLE_NOTICE, "Theme: %s", theme->name);
    terminal_apply_theme(&explorer->terminal);
}

static void redraw(struct explorer *explorer)
{
    clearok(curscr, TRUE);
    if (explorer->pager.stopped.text[0])
        pager_reset(&explorer->pager);
}

static void quit(struct explorer *explorer)
{
    explorer->quitting = true;
    explorer->done = !explorer->exporting.job.busy;
}

static void show_help(struct explorer *explorer)
{
    help_open(&explorer->dialog, &explorer->terminal, &explorer->navigation.current, action_at);
}

/* clang-format off */
static const struct action actions[] = {
    {.keys = {F(1), '?'}, "Help", "this help", NEEDS_NOTHING, show_help},
    {.keys = {'\n'}, NULL, "drill into the row", NEEDS_ROW, drill},
    {.keys = {'i'}, NULL, "the row in full, with whole names", NEEDS_ROW, show_row},
    {.keys = {'o'}, NULL, "open the row in any view", NEEDS_ROW, pick_view_of_row},
    {.keys = {'m'}, NULL, "where the row's data came from", NEEDS_ROW, memory_of_row},
    {.keys = {KEY_ESCAPE, SPECIAL(KEY_BACKSPACE)}, NULL, "go back, or cancel what is running", NEEDS_NOTHING, back},
    {.keys = {'\t'}, NULL, "next or previous view", NEEDS_STORE, next_view},
    {.keys = {SPECIAL(KEY_BTAB)}, NULL, NULL, NEEDS_STORE, previous_view},
    {.keys = {'v'}, NULL, "list the views", NEEDS_STORE, pick_view},
    {.keys = {'g'}, NULL, "group by any columns", NEEDS_STORE, pick_grouping},
    {.keys = {F(2)}, "Columns", "choose columns", NEEDS_STORE, pick_columns, "Cols"},
    {.keys = {F(3), '/'}, "Search", "search", NEEDS_ROW, pick_search},
    {.keys = {'n'}, NULL, "find the next or the previous", NEEDS_ROW, find_next},
    {.keys = {'N'}, NULL, NULL, NEEDS_ROW, find_previous},
    {.keys = {F(4), 'f'}, "Filter", "edit the filter", NEEDS_STORE, pick_filter},
    {.keys = {'p'}, NULL, "filter by pid", NEEDS_STORE, pick_pid},
    {.keys = {'E'}, NULL, "filter by event", NEEDS_STORE, pick_event},
    {.keys = {'V'}, NULL, "switch to the next event", NEEDS_STORE, pick_next_event},
    {.keys = {'x'}, NULL, "clear the filter", NEEDS_STORE, clear_filter},
    {.keys = {F(5), 's'}, "Snapshot", "take a snapshot; on a file, save the filter", NEEDS_WHOLE, live_view_snapshot, "Snap"},
    {.keys = {'R'}, NULL, "rename a snapshot, in their view", NEEDS_ROW, live_view_rename},
    {.keys = {' '}, NULL, "pause or resume live updates", NEEDS_NOTHING, live_view_toggle_pause},
    {.keys = {F(6)}, "Sort", "choose the column to sort by", NEEDS_STORE, pick_sort},
    {.keys = {'<'}, NULL, "sort by the column to the left or right", NEEDS_LENGTH, sort_left},
    {.keys = {'>'}, NULL, NULL, NEEDS_LENGTH, sort_right},
    {.keys = {'r'}, NULL, "reverse the order", NEEDS_LENGTH, reverse},
    {.keys = {F(7), 'e'}, "Export", "export this view", NEEDS_NO_EXPORT, exporting_begin},
    {.keys = {'d'}, NULL, "hide or show the detail pane", NEEDS_NOTHING, toggle_detail},
    {.keys = {'w'}, NULL, "show times as wall-clock times, or not", NEEDS_STORE, toggle_wall_clock},
    {.keys = {F(8)}, "Theme", "next theme", NEEDS_NOTHING, next_theme},
    {.keys = {F(9)}, "Diff", "compare with a snapshot", NEEDS_WHOLE, compare_begin},
    {.keys = {SPECIAL(KEY_UP), 'k'}, NULL, "move by a row", NEEDS_MOVE, up},
    {.keys = {SPECIAL(KEY_DOWN), 'j'}, NULL, NULL, NEEDS_MOVE, down},
    {.keys = {SPECIAL(KEY_PPAGE)}, NULL, "move by a screen", NEEDS_MOVE, page_up},
    {.keys = {SPECIAL(KEY_NPAGE)}, NULL, NULL, NEEDS_MOVE, page_down},
    {.keys = {SPECIAL(KEY_HOME)}, NULL, "first or last row", NEEDS_MOVE, first_row},
    {.keys = {SPECIAL(KEY_END)}, NULL, NULL, NEEDS_MOVE, last_row},
    {.keys = {SPECIAL(KEY_LEFT)}, NULL, "scroll the columns", NEEDS_MOVE, left},
    {.keys = {SPECIAL(KEY_RIGHT)}, NULL, NULL, NEEDS_MOVE, right},
    {.keys = {CONTROL('l')}, NULL, "draw the screen again", NEEDS_NOTHING, redraw},
    {.keys = {'[', ']'}, NULL, "timeline: start a range here, or drop it", NEEDS_TIMELINE_PANE, timeline_mark_range},
    {.keys = {SPECIAL(KEY_SLEFT)}, NULL, "timeline: start a range and extend it", NEEDS_TIMELINE_PANE, timeline_extend_left},
    {.keys = {SPECIAL(KEY_SRIGHT)}, NULL, NULL, NEEDS_TIMELINE_PANE, timeline_extend_right},
    {.keys = {'\n'}, NULL, "timeline: make the range the filter", NEEDS_TIMELINE_PANE, timeline_apply_range},
    {.keys = {'t'}, NULL, "timeline: by CPU or by thread", NEEDS_TIMELINE_PANE, timeline_toggle_lanes},
    {.keys = {'m'}, NULL, "timeline: samples or mean latency", NEEDS_TIMELINE_PANE, timeline_toggle_latency},
    {.keys = {F(10), 'q'}, "Quit", "quit, once any export has finished", NEEDS_NOTHING, quit},
};
/* clang-format on */

const struct action *action_at(size_t index)
{
    return index < LENGTH(actions) ? &actions[index] : NULL;
}

static bool is_ready(const struct explorer *explorer, const struct action *action)
{
    switch (action->needs) {
    case NEEDS_NOTHING: return true;
    case NEEDS_STORE: return explorer->session;
    case NEEDS_TIMELINE_PANE:
        return timeline_pane_is_settled(&explorer->timeline_pane, &explorer->navigation.current);
    case NEEDS_MOVE:
        return timeline_pane_is_shown(explorer->navigation.current.view)
                   ? timeline_pane_is_settled(&explorer->timeline_pane, &explorer->navigation.current)
                   : pager_is_settled(&explorer->pager);
    case NEEDS_LENGTH: return pager_is_settled(&explorer->pager);
    case NEEDS_ROW: return pager_has_caught_up(&explorer->pager);
    case NEEDS_WHOLE: return !explorer->loading.busy && explorer->session;
    default: return !explorer->exporting.job.busy && !explorer->loading.busy && explorer->session;
    }
}

static void show_view(struct explorer *explorer, const struct view *view)
{
    if (view == explorer->navigation.current.view)
        return;
    if (view->key > '9') /* it has no tab, so Esc returns from it */
        navigation_push(&explorer->navigation);
    navigation_show(&explorer->navigation, view, NULL);
}

/* A click selects a row, and a second one drills into it. Returns the key that the click stands for, if any.
 */
static int click(struct explorer *explorer, struct keypress press)
{
    VEC_EACH (spot, explorer->map.hotspots) {
        if (press.y != spot->y || press.x < spot->x || press.x >= spot->end)
            continue;
        if (spot->view)
            show_view(explorer, spot->view);
        else if (spot->column && explorer->pager.page.table)
            navigation_sort(&explorer->navigation, spot->column);
        return spot->key;
    }
    int line = press.y - explorer->map.table_top;
    uint64_t row = explorer->navigation.current.top + (uint64_t)line;
    if (line < 0 || line >= explorer->map.table_height || !pager_row_at(&explorer->pager, row))
        return 0;
    bool again = row == explorer->navigation.current.cursor;
    explorer->navigation.current.cursor = row;
    return again ? '\n' : 0;
}

/* The table's keys do nothing on the timeline, and the timeline's do nothing on the table. */
static const struct action *action_for(const struct explorer *explorer, int key)
{
    for (size_t i = 0; key && i < LENGTH(actions); i++) {
        bool of_table = actions[i].needs == NEEDS_ROW || actions[i].needs == NEEDS_LENGTH;
        if (timeline_pane_is_shown(explorer->navigation.current.view)
                ? of_table
                : actions[i].needs == NEEDS_TIMELINE_PANE)
            continue;
        for (size_t k = 0; k < LENGTH(actions[i].keys); k++)
            if (actions[i].keys[k] == key)
                return &actions[i];
    }
    return NULL;
}

bool actions_press(struct explorer *explorer, struct keypress press)
{
    bool on_timeline = !explorer->dialog.open && explorer->timeline_pane.ready;
    if (on_timeline && press.key == KEY_RELEASE && timeline_pane_release(&explorer->timeline_pane, press))
        timeline_apply_range(explorer);
    if (press.key == KEY_RELEASE || (on_timeline && press.key == KEY_CLICK &&
                                     timeline_pane_press(&explorer->timeline_pane, &explorer->map, press)))
        return true;
    if (explorer->dialog.open)
        return dialog_press(&explorer->dialog, press, explorer);
    int key = press.key == KEY_CLICK ? click(explorer, press) : press.key;
    const struct view *view = explorer->navigation.current.view;
    if (key == layout_view.key && (view == &types_view || view == &fields_view)) {
        if (!pager_has_caught_up(&explorer->pager))
            return false;
        key = navigation_open_layout(&explorer->navigation) ? 0 : key;
    }
    if (key == annotate_view.key && view->drill == &annotate_view) {
        if (!pager_has_caught_up(&explorer->pager))
            return false;
        key = pager_row(&explorer->pager) ? '\n' : key; /* as in perf, it is about the row */
    }
    const struct action *action = action_for(explorer, key);
    if (action && !is_ready(explorer, action))
        return false;
    message_clear(&explorer->message);
    if (action)
        action->run(explorer);
    else if (key == KEY_WHEEL_UP || key == KEY_WHEEL_DOWN)
        scroll_by(explorer, key == KEY_WHEEL_UP ? -3 : 3);
    for (size_t i = 0; key && view_at(i); i++)
        if (view_at(i)->key == key)
            show_view(explorer, view_at(i));
    return true;
}
