/* A command and the keys that run it. actions.c lists them. */
#pragma once

#include "ui/commands/explorer_state.h"

struct action {
    int keys[4];
    const char *label; /* on the bottom line, beside the first key; or NULL */
    const char *help;  /* NULL if the line of the action before covers it */
    enum {
        NEEDS_NOTHING,
        NEEDS_STORE,
        NEEDS_WHOLE,  /* a store that is not partial */
        NEEDS_LENGTH, /* of the table */
        NEEDS_ROW,
        NEEDS_TIMELINE_PANE,
        NEEDS_FLAME_PANE,
        NEEDS_SCREEN, /* whichever of the three is shown */
        NEEDS_MOVE,   /* the length of the table, or the timeline */
        NEEDS_NO_EXPORT,
    } needs;
    void (*run)(struct explorer *explorer);
    const char *short_label; /* for a narrow screen, if it needs one */
};

/* Appends the name that the help and the manual give a key. */
void action_name_key(int key, struct buffer *out);

/* Where an action's keys work. */
enum action_place {
    ANYWHERE,
    ON_TABLE,
    ON_TIMELINE,
    ON_FLAME_GRAPH,
};

enum action_place action_place(const struct action *action);
enum action_place action_place_of_view(const struct view *view);
