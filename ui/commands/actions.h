/* The one table of what keys do. The help and the bottom line are made from it. */
#pragma once

#include "ui/commands/action.h"

/* Counts from 0; NULL past the last. */
const struct action *action_at(size_t index);
/* False if the key has to wait for something that is still being read. */
bool actions_press(struct explorer *explorer, struct keypress press);
/* What the bottom line calls F1 to F10 on this screen. */
const char *actions_label(const struct explorer *explorer, int key, bool narrow);
