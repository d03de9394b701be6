#include "ui/model/standing_diff.h"

#include "store/diff/diff.h"

static bool has_term(const struct filter *filter, const struct term *wanted)
{
    struct buffer one = {0}, other = {0};
    bool found = false;
    term_write(wanted, &one);
    VEC_EACH (term, filter->terms) {
        other.count = 0;
        term_write(term, &other);
        found |= strcmp(buffer_string(&one), buffer_string(&other)) == 0;
    }
    buffer_free(&one);
    buffer_free(&other);
    return found;
}

static struct filter without(const struct filter *filter, const struct filter *unwanted)
{
    struct filter rest = {0};
    VEC_EACH (term, filter->terms)
        if (!has_term(unwanted, term))
            filter_append_term(&rest, term);
    return rest;
}

struct standing_diff standing_diff_of(const struct query *query)
{
    if (!query->compared)
        return (struct standing_diff){0};
    return (struct standing_diff){
        true,
        true,
        {[BEFORE] = without(query->before, query->filter), [AFTER] = without(query->filter, query->before)}};
}

void standing_diff_free(struct standing_diff *diff)
{
    filter_free(&diff->only[BEFORE]);
    filter_free(&diff->only[AFTER]);
}

void standing_diff_apply(const struct standing_diff *diff, struct view_state *state)
{
    const struct view *compared = view_state_subject(state);
    if (!diff->is_shown || !diff_view_of(compared))
        return;
    struct filter common = without(&state->filter, &diff->only[AFTER]);
    filter_free(&state->filter);
    filter_free(&state->before);
    filter_append(&state->filter, &common);
    filter_append(&state->filter, &diff->only[AFTER]);
    filter_append(&common, &diff->only[BEFORE]);
    state->before = common;
    if (state->compared)
        return;
    state->compared = compared;
    state->view = diff_view_of(compared);
    view_state_set_text(&state->columns, NULL);
    view_state_set_text(&state->sort, NULL);
    state->direction = NATURAL;
}
