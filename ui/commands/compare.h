/* F9: compares the view on screen between two snapshots, or between a snapshot and the filter on screen.
 * If the explorer was opened on a diff, it switches between that and the side after alone. */
#pragma once

#include "ui/commands/explorer_state.h"

void compare_begin(struct explorer *explorer);
