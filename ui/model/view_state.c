#include "ui/model/view_state.h"

void view_state_set_text(char **field, const char *text)
{
    char *copy = text ? alloc_string(text) : NULL;
    free(*field);
    *field = copy;
}

struct view_state view_state_of(const struct query *query)
{
    struct view_state state = {.view = query->view,
                               .direction = query->direction,
                               .settings = query->settings,
                               .compared = query->compared,
                               .focus = query->focus};
    view_state_set_text(&state.group_by, query->group_by);
    view_state_set_text(&state.columns, query->columns);
    view_state_set_text(&state.sort, query->sort);
    if (query->filter)
        filter_append(&state.filter, query->filter);
    if (query->before)
        filter_append(&state.before, query->before);
    return state;
}

void view_state_free(struct view_state *state)
{
    free(state->group_by);
    free(state->columns);
    free(state->sort);
    free(state->anchor);
    flame_position_free(&state->flame);
    filter_free(&state->filter);
    filter_free(&state->before);
}

struct query view_state_query(const struct view_state *state)
{
    return (struct query){state->view,      state->group_by, &state->filter,   state->columns,
                          NO_EXTRA_COLUMNS, state->sort,     state->direction, state->settings,
                          state->compared,  &state->before,  state->focus};
}

struct query view_state_table_query(const struct view_state *state)
{
    struct query query = view_state_query(state);
    query.extra = CHEAP_COLUMNS;
    query.settings.side_by_side = true;
    return query;
}

struct table *view_state_table(const struct view_state *state)
{
    struct error cannot_fail; /* each part of a state was checked when it was set */
    struct query query = view_state_table_query(state);
    return table_create(&query, &cannot_fail);
}
