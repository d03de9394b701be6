/* The top lines of the screen: the capture, the tabs, any warnings, and the filter. */
#pragma once

#include "ui/commands/explorer_state.h"

/* Returns the lines taken. */
int header_draw(struct explorer *explorer);
