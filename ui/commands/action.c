#include "ui/commands/action.h"

void action_name_key(int key, struct buffer *out)
{
    static const struct {
        int key;
        const char *name;
    } names[] = {
        {'\n', "Enter"},
        {'\t', "Tab"},
        {' ', "Space"},
        {KEY_ESCAPE, "Esc"},
        {SPECIAL(KEY_BTAB), "Shift-Tab"},
        {SPECIAL(KEY_BACKSPACE), "Backspace"},
        {SPECIAL(KEY_UP), "Up"},
        {SPECIAL(KEY_DOWN), "Down"},
        {SPECIAL(KEY_LEFT), "Left"},
        {SPECIAL(KEY_RIGHT), "Right"},
        {SPECIAL(KEY_SLEFT), "Shift-Left"},
        {SPECIAL(KEY_SRIGHT), "Shift-Right"},
        {SPECIAL(KEY_PPAGE), "PgUp"},
        {SPECIAL(KEY_NPAGE), "PgDn"},
        {SPECIAL(KEY_HOME), "Home"},
        {SPECIAL(KEY_END), "End"},
    };
    for (size_t i = 0; i < LENGTH(names); i++) {
        if (names[i].key == key) {
            buffer_text(out, names[i].name);
            return;
        }
    }
    if (key >= SPECIAL(KEY_F(1)))
        buffer_format(out, "F%d", key - SPECIAL(KEY_F(0)));
    else if (key < ' ')
        buffer_format(out, "Ctrl-%c", key + '@');
    else
        buffer_char(out, (char)key);
}

enum action_place action_place(const struct action *action)
{
    switch (action->needs) {
    case NEEDS_LENGTH:
    case NEEDS_ROW: return ON_TABLE;
    case NEEDS_TIMELINE_PANE: return ON_TIMELINE;
    case NEEDS_FLAME_PANE: return ON_FLAME_GRAPH;
    default: return ANYWHERE;
    }
}

enum action_place action_place_of_view(const struct view *view)
{
    return timeline_pane_is_shown(view) ? ON_TIMELINE : flame_pane_is_shown(view) ? ON_FLAME_GRAPH : ON_TABLE;
}
