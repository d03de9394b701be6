/* The explorer's side of a recording: newer stores, F5, and the names of snapshots. */
#pragma once

#include "ui/commands/explorer_state.h"

/* Takes in the recording's state. */
void live_view_poll(struct explorer *explorer);
/* Takes a newer store, unless updates are paused or the last was slow to read and is too recent. */
void live_view_refresh(struct explorer *explorer);
/* Call after starting what has to be read. */
void live_view_pace(struct explorer *explorer);
/* Whether the screen can change without a key being pressed. */
bool live_view_is_live(const struct explorer *explorer);
void live_view_toggle_pause(struct explorer *explorer);
/* Takes a snapshot while recording; otherwise saves the filter as one. */
void live_view_snapshot(struct explorer *explorer);
/* Acts on the selected row of the snapshots view. */
void live_view_rename(struct explorer *explorer);
