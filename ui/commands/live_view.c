#include "ui/commands/live_view.h"

#include "decode/os/stopwatch.h"
#include "store/query/snapshots.h"

#include <inttypes.h>

bool live_view_is_live(const struct explorer *explorer)
{
    return explorer->provider->describe && !explorer->recording.ended;
}

void live_view_pace(struct explorer *explorer)
{
    if (explorer_is_reading(explorer))
        return;
    pacing_show(&explorer->pacing);
    if (!explorer->detail.job.busy)
        pacing_end(&explorer->pacing, stopwatch_now());
}

void live_view_refresh(struct explorer *explorer)
{
    explorer->wants_newer |= explorer->paced_moves != explorer->navigation.moves;
    explorer->paced_moves = explorer->navigation.moves;
    if (!live_view_is_live(explorer) || explorer->paused || explorer_is_reading(explorer))
        return;
    bool is_due = explorer->wants_newer || !explorer->recording.recording ||
                  pacing_is_due(&explorer->pacing, stopwatch_now());
    struct session *newer = is_due ? explorer->provider->newer(explorer->provider->context) : NULL;
    if (newer) {
        explorer_take_session(explorer, newer);
        pacing_begin(&explorer->pacing, stopwatch_now());
        explorer->wants_newer = false;
    }
}

void live_view_poll(struct explorer *explorer)
{
    const struct store_provider *provider = explorer->provider;
    if (!explorer->session || !live_view_is_live(explorer))
        return;
    struct recording_state before = explorer->recording, *now = &explorer->recording;
    provider->describe(provider->context, now);
    for (; explorer->terminal.snapshots_asked; explorer->terminal.snapshots_asked--)
        provider->snapshot(provider->context);
    if (now->snapshots > before.snapshots)
        message_set(&explorer->message, STYLE_NOTICE, "Took snapshot %" PRIu64 ". S lists them%s.",
                    now->snapshots, explorer->paused ? ", once Space resumes" : "");
    if (strcmp(now->notice.text, before.notice.text) != 0) {
        message_set(&explorer->message, now->failed ? STYLE_ERROR : STYLE_NOTICE, "%s", now->notice.text);
        explorer->message.is_unseen = true;
    }
    explorer->paused &= now->recording;
    explorer->wants_newer |= now->snapshots > before.snapshots;
}

void live_view_toggle_pause(struct explorer *explorer)
{
    explorer->paused = explorer->recording.recording && !explorer->paused;
}

static void reread_snapshots(struct explorer *explorer)
{
    const struct view_state *state = &explorer->navigation.current;
    bool names_snapshots = filter_find(&state->filter, COLUMN_SNAPSHOT);
    timeline_pane_free(&explorer->timeline_pane); /* it marks them, and gives its timeline to the cache */
    cache_clear(&explorer->cache);
    cache_clear(&explorer->detail.panes);
    if (names_snapshots)
        detail_reread(&explorer->detail);
    explorer->wants_newer = true;
    explorer->pager.stale |= state->view->lists_snapshots || names_snapshots;
}

void live_view_snapshot(struct explorer *explorer)
{
    struct error error;
    uint64_t number;
    if (explorer->recording.recording) {
        explorer->provider->snapshot(explorer->provider->context);
    } else if (snapshots_save(explorer->session, &explorer->navigation.current.filter, &number, &error)) {
        message_set(&explorer->message, STYLE_NOTICE,
                    "Saved this filter as snapshot %" PRIu64 ". S lists them.", number);
        reread_snapshots(explorer);
    } else {
        message_set(&explorer->message, STYLE_ERROR, "%s", error.text);
    }
}

static bool accept_name(void *context, struct error *error)
{
    struct explorer *explorer = context;
    const struct store_provider *provider = explorer->provider;
    const char *name = buffer_string(&explorer->dialog.input);
    reread_snapshots(explorer);
    explorer->paused = false; /* the name shows only in a newer store */
    return explorer->session->store->growing
               ? provider->rename(provider->context, explorer->renaming, name, error)
               : snapshots_rename(explorer->session, explorer->renaming, name, error);
}

void live_view_rename(struct explorer *explorer)
{
    const struct table *table = explorer->pager.page.table;
    if (!explorer->navigation.current.view->lists_snapshots || !pager_row(&explorer->pager) ||
        explorer->loading.busy)
        return;
    explorer->renaming = table_cell(table, pager_row(&explorer->pager), table_find(table, "snapshot"));
    dialog_open(&explorer->dialog, DIALOG_PROMPT, "Name:", "What to call this snapshot   (Ctrl-U clears)",
                table_text(table, pager_row(&explorer->pager), "name"), accept_name);
}
