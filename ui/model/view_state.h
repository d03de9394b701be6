/* One screen: a view with its filter, columns and order, and the cursor's position in it. */
#pragma once

#include "store/table/table.h"
#include "ui/model/flame_position.h"

/* It owns its strings; NULL means the view's own. */
struct view_state {
    const struct view *view;
    char *group_by, *columns, *sort;
    enum direction direction;
    struct filter filter;
    struct settings settings;
    const struct view *compared; /* these two for a diff */
    struct filter before;
    uint64_t focus;       /* as in a query */
    bool focused;         /* the cursor has been put on the row to look at first */
    uint64_t cursor, top; /* rows */
    size_t scroll;        /* columns */
    uint64_t *anchor;     /* the key of a row near the cursor, to read from on coming back */
    struct flame_position flame;
};

/* Copies what the query refers to. The cursor is on the first row. */
struct view_state view_state_of(const struct query *query);
void view_state_free(struct view_state *state);
/* Replaces one of a state's strings with a copy of `text`, which may be NULL. */
void view_state_set_text(char **field, const char *text);
/* Borrows from the state. */
struct query view_state_query(const struct view_state *state);
/* The same, with the cheap columns after its own; and its table. */
struct query view_state_table_query(const struct view_state *state);
struct table *view_state_table(const struct view_state *state);

/* The view that a diff compares; otherwise the state's own. */
static inline const struct view *view_state_subject(const struct view_state *state)
{
    return state->compared ? state->compared : state->view;
}
