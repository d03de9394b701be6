#include "ui/explorer.h"

#include "decode/base/text.h"
#include "decode/os/stopwatch.h"
#include "ui/commands/actions.h"
#include "ui/commands/exporting.h"
#include "ui/commands/live_view.h"
#include "ui/commands/pickers.h"
#include "ui/screen.h"

/* A query that ends within this many seconds replaces the old screen without a blank one between. */
#define REDRAW_DELAY 0.12

/* Bytes of memory; long results are in temporary files. */
enum {
    TABLES_CACHED = 8 << 20,
    PANES_CACHED = 3 << 20,
};

static bool load(void *data, struct progress *progress, struct error *error)
{
    struct explorer *explorer = data;
    explorer->opened = explorer->provider->open(explorer->provider->context, progress, error);
    return explorer->opened != NULL;
}

/* Keys that wait for data are kept, so that typing ahead works. Esc and F10 do not wait behind them. */
static void read_keys(struct explorer *explorer)
{
    for (struct keypress press; terminal_read_key(&explorer->terminal, &press);) {
        if (explorer->typed.count && (press.key == KEY_ESCAPE || press.key == SPECIAL(KEY_F(10)))) {
            explorer->typed.count = 0;
            if (press.key == KEY_ESCAPE && explorer->session && !explorer->exporting.job.busy &&
                !explorer->dialog.open)
                continue;
        }
        if (explorer->typed.count || !actions_press(explorer, press))
            VEC_PUSH(explorer->typed, press);
    }
}

/* True if it answered any. */
static bool replay_keys(struct explorer *explorer)
{
    size_t done = 0;
    while (done < explorer->typed.count && !explorer->done &&
           actions_press(explorer, explorer->typed.at[done]))
        done++;
    explorer->typed.count -= done;
    if (done)
        memmove(explorer->typed.at, explorer->typed.at + done,
                explorer->typed.count * sizeof(struct keypress));
    return done > 0;
}

static void follow_loading(struct explorer *explorer)
{
    const struct store_provider *provider = explorer->provider;
    struct session *newer = NULL;
    if (job_collect(&explorer->loading)) {
        newer = explorer->opened;
        explorer->opened = NULL;
        explorer->done = !newer;
    } else if (explorer->loading.busy && provider->partial && !explorer_is_reading(explorer)) {
        newer = provider->partial(provider->context, &explorer->share);
    }
    if (newer)
        explorer_take_session(explorer, newer);
}

static void update_charts(struct explorer *explorer)
{
    struct view_state *state = &explorer->navigation.current;
    timeline_pane_update(&explorer->timeline_pane, &explorer->terminal, state, explorer->session);
    flame_pane_update(&explorer->flame_pane, &explorer->terminal, state, explorer->session,
                      &explorer->message);
}

static void update_panes(struct explorer *explorer)
{
    if (!explorer->session || explorer->done)
        return;
    live_view_refresh(explorer);
    update_charts(explorer);
    if (explorer_shows_table(explorer))
        pager_update(&explorer->pager, explorer->session);
    detail_update(&explorer->detail, &explorer->pager);
    live_view_pace(explorer);
}

static void step(struct explorer *explorer)
{
    follow_loading(explorer);
    pager_collect(&explorer->pager, &explorer->message);
    live_view_poll(explorer);
    exporting_collect(explorer);
    explorer->done |= explorer->quitting && !explorer->exporting.job.busy;
    pickers_collect(explorer);
    if (explorer->session)
        update_charts(explorer);
    replay_keys(explorer);
    read_keys(explorer);
    /* What comes from the cache needs no job, so nothing would wake the loop for the keys that wait for it.
     */
    do
        update_panes(explorer);
    while (replay_keys(explorer));
}

static void run(struct explorer *explorer)
{
    for (double waiting_since = 0; !explorer->terminal.fatal_signal;) {
        step(explorer);
        if (explorer->done)
            return;
        bool awaited = (explorer->pager.job.busy && !pager_row(&explorer->pager)) ||
                       (explorer->timeline_pane.job.busy && !explorer->timeline_pane.ready) ||
                       (explorer->flame_pane.job.busy && !explorer->flame_pane.ready);
        if (!awaited || stopwatch_now() - waiting_since > REDRAW_DELAY) {
            screen_draw(explorer);
            explorer->message.is_unseen = false;
        }
        bool busy = explorer->loading.busy || explorer->exporting.job.busy || explorer_is_reading(explorer);
        terminal_wait(&explorer->terminal, busy ? 60 : live_view_is_live(explorer) ? 100 : -1);
        if (!awaited)
            waiting_since = stopwatch_now();
    }
}

static void release(struct explorer *explorer)
{
    job_cancel(&explorer->loading);
    dialog_close(&explorer->dialog);
    process_list_free(&explorer->processes);
    export_job_free(&explorer->exporting);
    detail_free(&explorer->detail);
    timeline_pane_free(&explorer->timeline_pane);
    flame_pane_free(&explorer->flame_pane);
    free(explorer->comparing);
    pager_free(&explorer->pager);
    navigation_free(&explorer->navigation);
    cache_free(&explorer->cache);
    session_close(explorer->session);
    session_close(explorer->opened);
    VEC_FREE(explorer->typed);
    VEC_FREE(explorer->map.hotspots);
    message_clear(&explorer->message);
}

bool explorer_run(const struct store_provider *provider, const struct query *query, const struct theme *theme,
                  int *fatal_signal, struct error *error)
{
    struct explorer *explorer = alloc_zeroed(1, sizeof *explorer);
    bool ok = terminal_open(&explorer->terminal, theme, error);
    if (ok) {
        explorer->provider = provider;
        if (theme->warning.text[0])
            message_set(&explorer->message, STYLE_WARNING, "%s", theme->warning.text);
        explorer->pager = (struct pager){.state = &explorer->navigation.current,
                                         .terminal = &explorer->terminal,
                                         .cache = &explorer->cache};
        explorer->cache.memory_limit = TABLES_CACHED;
        explorer->detail.panes.memory_limit = PANES_CACHED;
        explorer->timeline_pane.cache = explorer->flame_pane.cache = &explorer->cache;
        navigation_begin(&explorer->navigation, &explorer->pager, query);
        job_start(&explorer->loading, &explorer->terminal, load, explorer);
        run(explorer);
        ok =
            explorer->loading.busy || explorer->loading.ok || FAIL(error, "%s", explorer->loading.error.text);
        release(explorer);
        *fatal_signal = explorer->terminal.fatal_signal;
        terminal_close(&explorer->terminal);
    }
    free(explorer);
    return ok;
}
