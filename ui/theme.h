/* Colours, named by what they mean. The files in themes/ are built into the program. */
#pragma once

#include "base/error.h"

enum style {
    STYLE_TEXT,
    STYLE_QUIET,
    STYLE_NAME,
    STYLE_TITLE,
    STYLE_TAB,
    STYLE_TAB_SHOWN,
    STYLE_FILTER,
    STYLE_HEADING,
    STYLE_SORTED,
    STYLE_SELECTED,
    STYLE_BAR,
    STYLE_KEY,
    STYLE_KEY_LABEL,
    STYLE_FRAME,
    STYLE_NOTICE,
    STYLE_WARNING,
    STYLE_ERROR,
    STYLE_DISTANCE, /* the first of one for each enum distance */
    STYLE_COUNT = STYLE_DISTANCE + 5,
};

struct look {
    short foreground, background; /* -1 for the terminal's own */
    unsigned attributes;
};

struct theme {
    size_t index; /* among the built-in ones; SIZE_MAX for a file */
    struct look looks[STYLE_COUNT];
};

/* `name` is a built-in theme's, or a file's. A mistake in a file is reported with its line. */
bool theme_load(struct theme *theme, const char *name, struct error *error);
/* Loads the next built-in theme, and returns its name. */
const char *theme_next(struct theme *theme);
