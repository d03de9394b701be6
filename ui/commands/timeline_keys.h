/* What keys do on the timeline. */
#pragma once

#include "ui/commands/explorer_state.h"

void timeline_extend_left(struct explorer *explorer);
void timeline_extend_right(struct explorer *explorer);
void timeline_mark_range(struct explorer *explorer);
void timeline_apply_range(struct explorer *explorer);
void timeline_toggle_lanes(struct explorer *explorer);
void timeline_toggle_latency(struct explorer *explorer);
