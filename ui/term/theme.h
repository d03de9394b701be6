/* Colours, named by what they mean. The files in themes/ are built into the program, and users add
 * theirs in $XDG_CONFIG_HOME/spescope/themes. */
#pragma once

#include "decode/base/error.h"
#include "decode/base/string_pool.h"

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
    STYLE_FLAME_SELECTED,
    STYLE_FLAME_MATCH,
    STYLE_FLAME, /* each of these two is the first of one for each enum distance */
    STYLE_DISTANCE = STYLE_FLAME + 5,
    STYLE_COUNT = STYLE_DISTANCE + 5,
};

struct style_def {
    short foreground, background; /* -1 for the terminal's own */
    unsigned attributes;
};

struct theme {
    char name[256];
    struct style_def styles[STYLE_COUNT];
    struct error warning; /* why this is not the theme that the preferences name; else empty */
};

/* `name` is a theme's, or a file's. A mistake in a file is reported with its line. */
bool theme_load(struct theme *theme, const char *name, struct error *error);
/* The one named; with NULL, monochrome under NO_COLOR, else the one that is remembered, else dark. */
bool theme_choose(struct theme *theme, const char *name, struct error *error);
/* Loads the next theme. If that has a mistake, only the name moves on, so that the one after can be reached.
 */
bool theme_next(struct theme *theme, struct error *error);
/* The built-in ones, then the user's. The caller frees them. */
struct string_pool theme_names(void);
bool theme_is_built_in(const char *name);
/* The nearest of a terminal's `count` colours. */
short theme_fit_colour(short colour, int count);
