/* The parts of the explorer. Only the commands, the screen's layout and the main loop see them all. */
#pragma once

#include "ui/model/export_job.h"
#include "ui/model/navigation.h"
#include "ui/model/pacing.h"
#include "ui/model/process_list.h"
#include "ui/model/store_provider.h"
#include "ui/panes/detail.h"
#include "ui/panes/flame_pane.h"
#include "ui/panes/timeline_pane.h"

struct explorer {
    struct terminal terminal;
    struct dialog dialog;
    struct message message;
    VEC(struct keypress) typed; /* keys that wait for data */
    bool done, quitting;        /* quitting waits for an export */

    const struct store_provider *provider;
    struct job loading;
    struct session *opened;  /* the loading job's */
    struct session *session; /* while loading, NULL or a part */
    double share;            /* of the capture that the part holds */
    struct recording_state recording;
    bool paused; /* newer stores of a recording are not taken */
    struct pacing pacing;
    bool wants_newer; /* the user waits for a snapshot, a name or another view, so the next is not paced */
    uint64_t paced_moves; /* the navigation's, when that was last looked at */

    struct cache cache; /* of the session */
    struct navigation navigation;
    struct pager pager;
    struct detail detail;
    struct timeline_pane timeline_pane;
    struct flame_pane flame_pane;
    struct screen_map map;

    struct export_job exporting;
    struct process_list processes;
    uint64_t renaming; /* the snapshot that the prompt is about */
    char *comparing;   /* the filter that was chosen as a diff's side before */
};

/* Takes over a newer store. */
static inline void explorer_take_session(struct explorer *explorer, struct session *session)
{
    session_close(explorer->session);
    explorer->session = session;
    cache_follow(&explorer->cache, session);
    cache_follow(&explorer->detail.panes, session);
}

/* Whether the table, or what is drawn in its place, is being read. */
static inline bool explorer_is_reading(const struct explorer *explorer)
{
    return explorer->pager.job.busy || explorer->timeline_pane.job.busy || explorer->flame_pane.job.busy;
}

static inline bool explorer_shows_table(const struct explorer *explorer)
{
    const struct view *view = explorer->navigation.current.view;
    return !timeline_pane_is_shown(view) && !flame_pane_is_shown(view);
}

/* Whether what is selected has been read, or never will be. */
static inline bool explorer_is_settled(const struct explorer *explorer)
{
    const struct view_state *state = &explorer->navigation.current;
    if (explorer_shows_table(explorer))
        return pager_has_caught_up(&explorer->pager);
    return flame_pane_is_shown(state->view) ? flame_pane_is_settled(&explorer->flame_pane, state)
                                            : timeline_pane_is_settled(&explorer->timeline_pane, state);
}
