#include "ui/commands/help.h"

#include "decode/base/text.h"
#include "ui/term/span.h"

static void add_line(struct dialog *dialog, const char *term, const char *meaning)
{
    int gap = MAX(24 - (int)text_width(term), 1);
    char *line = *meaning ? alloc_format("  %s%*s%s", term, gap, "", meaning) : alloc_string(term);
    dialog_add(dialog, line, "", false);
    free(line);
}

static void add_section(struct dialog *dialog, const char *title)
{
    if (dialog->items.count)
        add_line(dialog, "", "");
    add_line(dialog, title, "");
}

static void add_view_keys(struct dialog *dialog)
{
    struct buffer keys = {0}, names = {0};
    for (size_t i = 0, listed = 0; view_at(i); i++) {
        if (view_at(i)->key) {
            buffer_join(&keys, ", ", (char[]){(char)view_at(i)->key, '\0'});
            buffer_join(&names, ", ", view_at(i)->name);
            listed++;
        }
        if (listed == 5 || (listed && (!view_at(i + 1) || view_at(i)->key == '9'))) {
            add_line(dialog, buffer_string(&keys), buffer_string(&names));
            listed = keys.count = names.count = 0;
        }
    }
    buffer_free(&keys);
    buffer_free(&names);
}

static void add_actions(struct dialog *dialog, action_list *list, enum action_place place)
{
    struct buffer keys = {0};
    const char *help = "";
    for (size_t i = 0; list(i); i++) {
        const struct action *action = list(i), *next = list(i + 1);
        if ((action_place(action) == ANYWHERE ? ON_TABLE : action_place(action)) != place)
            continue;
        help = action->help ? action->help : help;
        for (size_t k = 0; k < LENGTH(action->keys) && action->keys[k]; k++) {
            buffer_text(&keys, keys.count ? ", " : "");
            action_name_key(action->keys[k], &keys);
        }
        if (next && !next->help)
            continue;
        add_line(dialog, buffer_string(&keys), help);
        keys.count = 0;
    }
    buffer_free(&keys);
}

static void add_chart_keys(struct dialog *dialog, action_list *list, enum action_place place)
{
    if (place == ON_TABLE)
        return;
    add_section(dialog, place == ON_TIMELINE ? "Keys of the timeline" : "Keys of the flame graph");
    add_actions(dialog, list, place);
    if (place == ON_FLAME_GRAPH)
        add_line(dialog, "colour", "the farthest source that a tenth of the loads reach");
}

static void add_columns(struct dialog *dialog, const struct view_state *state)
{
    struct table *table = view_state_table(state);
    char *text = alloc_format("%s: a row is %s", table->view->title, table->view->help);
    add_section(dialog, text);
    for (size_t i = 0; i < table->chosen; i++) {
        const struct heading *heading = &table->columns[i].heading;
        free(text);
        text = alloc_format("%s (%s)", heading->title, heading->name);
        add_line(dialog, text, heading->help);
    }
    free(text);
    table_destroy(table);
}

static void add_shades(struct dialog *dialog, const struct terminal *terminal)
{
    static const char *const meanings[DISTANCES] = {
        "level 1 cache",
        "level 2 cache",
        "beyond a miss, but no telling where",
        "a shared cache, or another core's",
        "memory, a device, or another chip",
    };
    struct span span = span_at(terminal, 0, 0, 0);
    add_section(dialog, "DATA FROM, and the detail pane (~ marks an inferred source)");
    for (enum distance distance = 0; distance < DISTANCES; distance++) {
        char *line = alloc_format("  %s  %s", span_shade(&span, distance), meanings[distance]);
        add_line(dialog, line, "");
        free(line);
    }
}

void help_open(struct dialog *dialog, const struct terminal *terminal, const struct view_state *state,
               action_list *list)
{
    dialog_open(dialog, DIALOG_TEXT, "Help", "Arrows scroll, Esc closes", NULL, NULL);
    enum action_place place = action_place_of_view(state->view);
    add_chart_keys(dialog, list, place);
    add_section(dialog, "Keys");
    add_view_keys(dialog);
    add_actions(dialog, list, ON_TABLE);
    for (enum action_place other = ON_TIMELINE; other <= ON_FLAME_GRAPH; other++)
        if (other != place)
            add_chart_keys(dialog, list, other);
    add_section(dialog, "Filters: terms are ANDed, and a comma means or");
    add_line(dialog, "pid=12,13 cpu=0-7", "= and != take values, ranges, or none");
    add_line(dialog, "total_lat>100", "< <= > >= compare numbers");
    add_line(dialog, "symbol~alloc", "~ and !~ test for part of a name");
    add_line(dialog, "events=l1d-miss", "tests one flag");
    add_columns(dialog, state);
    add_section(dialog, "Marks on numbers");
    add_line(dialog, "~12.0", "thin: under 10 samples; in a diff, within noise");
    add_line(dialog, terminal->unicode ? "≥4,095" : ">4,095", "at least: a counter was at its limit");
    add_shades(dialog, terminal);
}
