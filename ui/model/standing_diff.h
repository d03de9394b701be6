/* A diff that the explorer was opened on. It lasts from one view and filter to the next. */
#pragma once

#include "ui/model/view_state.h"

/* Zeroed, there is none. */
struct standing_diff {
    bool exists;
    bool is_shown;             /* otherwise views have the side after alone */
    struct filter only[SIDES]; /* the terms that the other side does not have */
};

/* `query` is the first screen. */
struct standing_diff standing_diff_of(const struct query *query);
void standing_diff_free(struct standing_diff *diff);
/* Makes a state the diff of its view under its filter, if that is to be shown and the view has one. */
void standing_diff_apply(const struct standing_diff *diff, struct view_state *state);
