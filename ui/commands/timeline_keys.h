/* What keys do on the timeline. */
#pragma once

#include "ui/commands/explorer_state.h"

void timeline_extend_left(struct explorer *explorer);
void timeline_extend_right(struct explorer *explorer);
void timeline_mark_range(struct explorer *explorer);
void timeline_apply_range(struct explorer *explorer);
void timeline_toggle_lanes(struct explorer *explorer);
void timeline_next_mode(struct explorer *explorer);
/* Shows the call paths at which the thread left the CPU, as a flame graph. */
void timeline_open_off_cpu(struct explorer *explorer);
void timeline_enter(struct explorer *explorer);
