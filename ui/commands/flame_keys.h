/* What keys and the mouse do on the flame graph. Its pane must be settled. */
#pragma once

#include "ui/commands/explorer_state.h"

void flame_up(struct explorer *explorer);
void flame_down(struct explorer *explorer);
void flame_left(struct explorer *explorer);
void flame_right(struct explorer *explorer);
void flame_page_up(struct explorer *explorer);
void flame_page_down(struct explorer *explorer);
void flame_home(struct explorer *explorer);
void flame_end(struct explorer *explorer);
void flame_zoom(struct explorer *explorer);
void flame_invert(struct explorer *explorer);
void flame_next_metric(struct explorer *explorer);
void flame_search(struct explorer *explorer);
void flame_find_next(struct explorer *explorer);
void flame_find_previous(struct explorer *explorer);
void flame_show_frame(struct explorer *explorer);
/* A click selects a frame, and a second one zooms in on it. */
void flame_click(struct explorer *explorer, struct keypress press);
/* Undoes the last zoom, or else the search; it need not wait. False if there is neither. */
bool flame_back(struct explorer *explorer);
