#include "ui/commands/actions.h"

#include "decode/base/text.h"
#include "store/views/views.h"
#include "ui/commands/compare.h"
#include "ui/commands/exporting.h"
#include "ui/commands/flame_keys.h"
#include "ui/commands/help.h"
#include "ui/commands/live_view.h"
#include "ui/commands/pickers.h"
#include "ui/commands/timeline_keys.h"
#include "ui/commands/view_keys.h"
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
    } else if (flame_back(explorer)) {
        return;
    } else if (waiting || !navigation_back(&explorer->navigation)) {
        pager_cancel(&explorer->pager);
    }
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
    {.keys = {'\t'}, NULL, "next or previous view", NEEDS_STORE, view_keys_next},
    {.keys = {SPECIAL(KEY_BTAB)}, NULL, NULL, NEEDS_STORE, view_keys_previous},
    {.keys = {'v'}, NULL, "list the views", NEEDS_STORE, pick_view},
    {.keys = {'g'}, NULL, "group by any columns", NEEDS_STORE, pick_grouping},
    {.keys = {F(2)}, "Columns", "choose columns", NEEDS_STORE, pick_columns, "Cols"},
    {.keys = {F(3), '/'}, "Search", "search", NEEDS_ROW, pick_search},
    {.keys = {'n'}, NULL, "find the next or the previous", NEEDS_ROW, find_next},
    {.keys = {'N'}, NULL, NULL, NEEDS_ROW, find_previous},
    {.keys = {F(4), 'f'}, "Filter", "edit the filter", NEEDS_STORE, pick_filter},
    {.keys = {'p'}, NULL, "filter by pid", NEEDS_STORE, pick_pid},
    {.keys = {'E'}, NULL, "filter by event", NEEDS_STORE, pick_event},
    {.keys = {'V'}, NULL, "switch to the next event", NEEDS_SCREEN, pick_next_event},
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
    {.keys = {F(9)}, "Diff", "compare with a snapshot; in spescope diff, hide or show the diff", NEEDS_WHOLE, compare_begin},
    {.keys = {SPECIAL(KEY_UP), 'k'}, NULL, "move by a row", NEEDS_MOVE, up},
    {.keys = {SPECIAL(KEY_DOWN), 'j'}, NULL, NULL, NEEDS_MOVE, down},
    {.keys = {SPECIAL(KEY_PPAGE)}, NULL, "move by a screen", NEEDS_MOVE, page_up},
    {.keys = {SPECIAL(KEY_NPAGE)}, NULL, NULL, NEEDS_MOVE, page_down},
    {.keys = {SPECIAL(KEY_HOME)}, NULL, "first or last row", NEEDS_MOVE, first_row},
    {.keys = {SPECIAL(KEY_END)}, NULL, NULL, NEEDS_MOVE, last_row},
    {.keys = {SPECIAL(KEY_LEFT)}, NULL, "scroll the columns", NEEDS_MOVE, left},
    {.keys = {SPECIAL(KEY_RIGHT)}, NULL, NULL, NEEDS_MOVE, right},
    {.keys = {CONTROL('l')}, NULL, "draw the screen again", NEEDS_NOTHING, redraw},
    {.keys = {'[', ']'}, NULL, "start a range here, or drop it", NEEDS_TIMELINE_PANE, timeline_mark_range},
    {.keys = {SPECIAL(KEY_SLEFT)}, NULL, "start a range and extend it", NEEDS_TIMELINE_PANE, timeline_extend_left},
    {.keys = {SPECIAL(KEY_SRIGHT)}, NULL, NULL, NEEDS_TIMELINE_PANE, timeline_extend_right},
    {.keys = {'\n'}, NULL, "make the range the filter", NEEDS_TIMELINE_PANE, timeline_enter},
    {.keys = {'b'}, NULL, "where the thread blocked; Enter too, on such a cell", NEEDS_TIMELINE_PANE, timeline_open_off_cpu},
    {.keys = {'t'}, NULL, "by CPU or by thread", NEEDS_TIMELINE_PANE, timeline_toggle_lanes},
    {.keys = {'m'}, NULL, "thread states, samples or mean latency", NEEDS_TIMELINE_PANE, timeline_next_mode},
    {.keys = {'\n'}, NULL, "zoom in on the frame; Esc zooms out", NEEDS_FLAME_PANE, flame_zoom},
    {.keys = {F(2), 'm'}, "Width", "width by weight, latency or samples", NEEDS_FLAME_PANE, flame_next_metric},
    {.keys = {F(3), '/'}, NULL, "mark the frames that have a name", NEEDS_FLAME_PANE, flame_search},
    {.keys = {'n'}, NULL, "the next or the previous of those", NEEDS_FLAME_PANE, flame_find_next},
    {.keys = {'N'}, NULL, NULL, NEEDS_FLAME_PANE, flame_find_previous},
    {.keys = {F(6), 'r'}, "Invert", "invert: callers below, or callees", NEEDS_FLAME_PANE, flame_invert, "Flip"},
    {.keys = {'i'}, NULL, "the frame and its path, with whole names", NEEDS_FLAME_PANE, flame_show_frame},
    {.keys = {SPECIAL(KEY_UP), 'k'}, NULL, "the frame above or below", NEEDS_FLAME_PANE, flame_up},
    {.keys = {SPECIAL(KEY_DOWN), 'j'}, NULL, NULL, NEEDS_FLAME_PANE, flame_down},
    {.keys = {SPECIAL(KEY_LEFT)}, NULL, "the frame beside", NEEDS_FLAME_PANE, flame_left},
    {.keys = {SPECIAL(KEY_RIGHT)}, NULL, NULL, NEEDS_FLAME_PANE, flame_right},
    {.keys = {SPECIAL(KEY_PPAGE)}, NULL, "move by a screen", NEEDS_FLAME_PANE, flame_page_up},
    {.keys = {SPECIAL(KEY_NPAGE)}, NULL, NULL, NEEDS_FLAME_PANE, flame_page_down},
    {.keys = {SPECIAL(KEY_HOME)}, NULL, "the root, or the end of the widest path", NEEDS_FLAME_PANE, flame_home},
    {.keys = {SPECIAL(KEY_END)}, NULL, NULL, NEEDS_FLAME_PANE, flame_end},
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
    case NEEDS_FLAME_PANE: return flame_pane_is_settled(&explorer->flame_pane, &explorer->navigation.current);
    case NEEDS_MOVE:
        return timeline_pane_is_shown(explorer->navigation.current.view)
                   ? timeline_pane_is_settled(&explorer->timeline_pane, &explorer->navigation.current)
                   : pager_is_settled(&explorer->pager);
    case NEEDS_SCREEN: return explorer->session && explorer_is_settled(explorer);
    case NEEDS_LENGTH: return pager_is_settled(&explorer->pager);
    case NEEDS_ROW: return pager_has_caught_up(&explorer->pager);
    case NEEDS_WHOLE: return !explorer->loading.busy && explorer->session;
    default: return !explorer->exporting.job.busy && !explorer->loading.busy && explorer->session;
    }
}

/* A click selects a row, and a second one drills into it. Returns the key that the click stands for, if any.
 */
static int click(struct explorer *explorer, struct keypress press)
{
    VEC_EACH (spot, explorer->map.hotspots) {
        if (press.y != spot->y || press.x < spot->x || press.x >= spot->end)
            continue;
        if (spot->view)
            view_keys_press(explorer, spot->view);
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

static bool is_bound(const struct action *action, int key)
{
    for (size_t k = 0; k < LENGTH(action->keys); k++)
        if (action->keys[k] == key)
            return true;
    return false;
}

/* A chart's own keys come before the common ones, and the table's do nothing there. */
static const struct action *action_for(const struct explorer *explorer, int key)
{
    enum action_place place = action_place_of_view(explorer->navigation.current.view);
    const struct action *common = NULL;
    for (const struct action *action = actions; key && action < actions + LENGTH(actions); action++) {
        if (is_bound(action, key) && action_place(action) == place)
            return action;
        if (is_bound(action, key) && action_place(action) == ANYWHERE)
            common = action;
    }
    return common;
}

const char *actions_label(const struct explorer *explorer, int key, bool narrow)
{
    const struct action *action = action_for(explorer, key);
    for (const struct action *other = actions; !action || !action->label; other++)
        action = other->keys[0] == key ? other : NULL;
    return narrow && action->short_label ? action->short_label : action->label;
}

/* False if it is not about the chart on screen. */
static bool point_at_chart(struct explorer *explorer, struct keypress press)
{
    struct timeline_pane *timeline = &explorer->timeline_pane;
    int line = press.y - explorer->map.table_top;
    if (press.key == KEY_RELEASE && timeline->ready && timeline_pane_release(timeline, press))
        timeline_apply_range(explorer);
    if (press.key != KEY_CLICK)
        return false;
    if (timeline->ready)
        return timeline_pane_press(timeline, &explorer->map, press);
    if (line < 0 || line >= explorer->map.table_height ||
        !flame_pane_is_settled(&explorer->flame_pane, &explorer->navigation.current))
        return false;
    message_clear(&explorer->message);
    flame_click(explorer, press);
    return true;
}

bool actions_press(struct explorer *explorer, struct keypress press)
{
    if ((!explorer->dialog.open && point_at_chart(explorer, press)) || press.key == KEY_RELEASE)
        return true;
    if (explorer->dialog.open)
        return dialog_press(&explorer->dialog, press, explorer);
    int key = press.key == KEY_CLICK ? click(explorer, press) : press.key;
    bool wheel = key == KEY_WHEEL_UP || key == KEY_WHEEL_DOWN;
    if (wheel && flame_pane_is_shown(explorer->navigation.current.view))
        key = key == KEY_WHEEL_UP ? SPECIAL(KEY_UP) : SPECIAL(KEY_DOWN);
    const struct action *action = action_for(explorer, key);
    if (action && !is_ready(explorer, action))
        return false;
    if (!explorer->message.is_unseen)
        message_clear(&explorer->message);
    if (action)
        action->run(explorer);
    else if (wheel)
        scroll_by(explorer, key == KEY_WHEEL_UP ? -3 : 3);
    for (size_t i = 0; key && !action && view_at(i); i++)
        if (view_at(i)->key == key)
            return view_keys_press(explorer, view_at(i));
    return true;
}
