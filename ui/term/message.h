/* What the explorer has to tell the user. It shows above the bottom line until the next key. */
#pragma once

#include "ui/term/theme.h"

struct message {
    char *text; /* NULL for none */
    enum style style;
    bool is_unseen; /* no key asked for it, so none may clear it before it has been drawn */
};

/* Replaces any earlier text. Control characters are escaped. */
PRINTF(3, 4) void message_set(struct message *message, enum style style, const char *format, ...);
void message_clear(struct message *message);
