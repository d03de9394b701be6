/* What the key or the tab of a view does. Some views are of one function, and take the selected one. */
#pragma once

#include "ui/commands/explorer_state.h"

/* False if it has to wait for the selected row or frame. */
bool view_keys_press(struct explorer *explorer, const struct view *view);
void view_keys_next(struct explorer *explorer);
void view_keys_previous(struct explorer *explorer);
