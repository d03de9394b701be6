#include "ui/commands/compare.h"

#include "decode/base/text.h"
#include "store/diff/diff.h"
#include "store/query/snapshots.h"
#include "store/views/drill.h"
#include "store/views/views.h"

#define ON_SCREEN "on screen"

static void list_snapshots(struct explorer *explorer)
{
    struct snapshots snapshots = snapshots_of(explorer->session);
    struct buffer label = {0};
    for (size_t i = 0; i < snapshots.all.count; i++) {
        const struct snapshot *snapshot = &snapshots.all.at[i];
        char *terms = snapshots_terms(&snapshots, i + 1);
        label.count = 0;
        buffer_format(&label, "%3zu  ", i + 1);
        text_escape(&label, snapshot->name ? snapshot->name : *terms ? terms : "everything");
        if (!explorer->comparing || strcmp(explorer->comparing, terms) != 0)
            dialog_add(&explorer->dialog, buffer_string(&label), terms, false);
        free(terms);
    }
    buffer_free(&label);
    snapshots_free(&snapshots);
}

static bool accept_after(void *context, struct error *error)
{
    (void)error;
    struct explorer *explorer = context;
    const struct view_state *state = &explorer->navigation.current;
    const struct view *shown = view_state_subject(state);
    const char *choice = dialog_choice(&explorer->dialog);
    struct filter before = {0}, after = {0};
    filter_append(&before, &state->filter);
    filter_append(&after, &state->filter);
    drill_snapshot(explorer->comparing, &before);
    if (strcmp(choice, ON_SCREEN) != 0)
        drill_snapshot(choice, &after);
    shown = diff_view_of(shown) ? shown : view_at(0);
    struct query query = {diff_view_of(shown),         state->group_by,   &after,
                          .settings = state->settings, .compared = shown, .before = &before};
    navigation_push(&explorer->navigation);
    navigation_go(&explorer->navigation, &query);
    filter_free(&before);
    filter_free(&after);
    return true;
}

static bool accept_before(void *context, struct error *error)
{
    (void)error;
    struct explorer *explorer = context;
    struct dialog *dialog = &explorer->dialog;
    size_t next = dialog->input.count ? 0 : dialog->selected;
    bool chose_by_filter = filter_find(&explorer->navigation.current.filter, COLUMN_SNAPSHOT) ||
                           !text_starts_with(dialog_choice(dialog), "snapshot=");
    explorer->comparing = alloc_string(dialog_choice(dialog));
    dialog_open(&explorer->dialog, DIALOG_MENU, "Diff: after", MENU_HINT, NULL, accept_after);
    list_snapshots(explorer);
    if (text_starts_with(explorer->comparing, "snapshot=") && explorer->provider->describe &&
        !explorer->recording.flight)
        dialog_add(dialog, "     since the last snapshot", "snapshot=none", false);
    dialog_add(dialog,
               explorer->navigation.current.filter.terms.count ? "     the filter on screen"
                                                               : "     the whole capture",
               ON_SCREEN, false);
    dialog->selected = chose_by_filter && explorer->navigation.current.filter.terms.count
                           ? dialog->items.count - 1
                           : MIN(next, dialog->items.count - 1);
    return true;
}

static void toggle_standing_diff(struct explorer *explorer)
{
    struct navigation *navigation = &explorer->navigation;
    const struct view *view = view_state_subject(&navigation->current);
    navigation->diff.is_shown = !navigation->current.compared;
    if (navigation->diff.is_shown && !diff_view_of(view)) {
        navigation_push(navigation);
        view = view_at(0);
    }
    navigation_show(navigation, view, navigation->current.group_by);
}

void compare_begin(struct explorer *explorer)
{
    if (explorer->navigation.diff.exists) {
        toggle_standing_diff(explorer);
        return;
    }
    free(explorer->comparing);
    explorer->comparing = NULL;
    dialog_open(&explorer->dialog, DIALOG_MENU, "Diff: before", MENU_HINT, NULL, accept_before);
    list_snapshots(explorer);
    if (explorer->dialog.items.count)
        return;
    dialog_close(&explorer->dialog);
    message_set(&explorer->message, STYLE_WARNING,
                "There is no snapshot to compare with. F5 takes one, or saves the filter as one.");
}
