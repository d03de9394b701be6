#include "ui/commands/live_view.h"

#include "decode/os/stopwatch.h"
#include "store/query/snapshots.h"

#include <inttypes.h>

/* After reading a screen, it rests for so many times as long. A scan takes ever longer as a recording grows,
 * but the total then stays in proportion to the recording's length. */
#define REST_FACTOR 4
#define NOTICEABLE_SECONDS 2

bool live_view_is_live(const struct explorer *explorer)
{
    return explorer->provider->describe && !explorer->recording.ended;
}

static bool is_reading(const struct explorer *explorer)
{
    return explorer_is_reading(explorer) || explorer->detail.job.busy;
}

void live_view_pace(struct explorer *explorer)
{
    struct pacing *pacing = &explorer->pacing;
    if (!explorer_is_reading(explorer) && pacing->is_timing)
        pacing->shown_at = pacing->taken_at;
    if (!pacing->is_timing || is_reading(explorer))
        return;
    double now = stopwatch_now();
    pacing->due_at = now + REST_FACTOR * (now - pacing->taken_at);
    pacing->is_timing = false;
}

double live_view_lag(const struct explorer *explorer)
{
    const struct pacing *pacing = &explorer->pacing;
    double now = stopwatch_now();
    bool is_slow = pacing->is_timing
                       ? now - pacing->taken_at >= NOTICEABLE_SECONDS / (1.0 + REST_FACTOR)
                       : now < pacing->due_at && pacing->due_at - pacing->taken_at >= NOTICEABLE_SECONDS;
    return is_slow && pacing->shown_at ? now - pacing->shown_at : 0;
}

void live_view_refresh(struct explorer *explorer)
{
    struct pacing *pacing = &explorer->pacing;
    if (!explorer->session || !live_view_is_live(explorer) || explorer->paused)
        return;
    bool has_moved = pacing->moves != explorer->navigation.moves, has_ended = !explorer->recording.recording;
    if (explorer_is_reading(explorer) || (!has_moved && !has_ended && !pacing->is_urgent &&
                                          (pacing->is_timing || stopwatch_now() < pacing->due_at)))
        return;
    struct session *newer = explorer->provider->newer(explorer->provider->context);
    if (newer) {
        explorer_take_session(explorer, newer);
        *pacing = (struct pacing){stopwatch_now(), .shown_at = pacing->shown_at, .is_timing = true};
    }
    if (has_moved)
        pacing->due_at = 0;
    pacing->moves = explorer->navigation.moves;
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
    if (strcmp(now->notice.text, before.notice.text) != 0)
        message_set(&explorer->message, now->failed ? STYLE_ERROR : STYLE_NOTICE, "%s", now->notice.text);
    explorer->paused &= now->recording;
    explorer->pacing.is_urgent |= now->snapshots > before.snapshots;
}

void live_view_toggle_pause(struct explorer *explorer)
{
    explorer->paused = explorer->recording.recording && !explorer->paused;
}

static void reread_snapshots(struct explorer *explorer)
{
    cache_clear(&explorer->cache);
    detail_clear_cache(&explorer->detail);
    explorer->pacing.is_urgent = true;
    explorer->pager.stale |= explorer->navigation.current.view->lists_snapshots;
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
