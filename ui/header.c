#include "ui/header.h"

#include "decode/base/text.h"
#include "decode/os/stopwatch.h"
#include "store/table/summary.h"
#include "store/views/views.h"
#include "ui/commands/live_view.h"
#include "ui/panes/abbreviate.h"

enum {
    HEADER_LINES = 3
};

struct warnings {
    size_t count;
    struct buffer labels;
    char *advice; /* for the first */
};

static void note_warning(void *context, const char *label, const char *advice, const char *detail)
{
    (void)detail;
    struct warnings *warnings = context;
    if (!warnings->count++ && *advice)
        warnings->advice = alloc_string(advice);
    buffer_join(&warnings->labels, ", ", label);
}

/* While recording, the recorder's own counts are ahead of the store's, and a flight recorder's are in no
 * store. */
static void gather_warnings(const struct explorer *explorer, struct warnings *warnings)
{
    static const char *const losses[][2] = {
        {"truncated", ADVICE_TRUNCATED}, {"collisions", ADVICE_COLLISIONS}, {"lost", ADVICE_LOST}};
    if (!explorer->session->store->growing)
        summary_warnings(explorer->session, note_warning, warnings);
    for (size_t i = 0; explorer->session->store->growing && i < LENGTH(losses); i++) {
        struct buffer label = {0};
        buffer_thousands(&label, explorer->recording.losses[i]);
        buffer_format(&label, " %s", losses[i][0]);
        if (explorer->recording.losses[i])
            note_warning(warnings, buffer_string(&label), losses[i][1], "");
        buffer_free(&label);
    }
}

/* On a line of their own, which is there only when there are any. Returns the lines taken. */
static int draw_warnings(struct explorer *explorer, int y)
{
    struct warnings warnings = {0};
    if (explorer->session)
        gather_warnings(explorer, &warnings);
    if (warnings.count) {
        struct span span = span_at(&explorer->terminal, y, 1, COLS - 2);
        span_format(&span, STYLE_WARNING, "%s %s (h)", span_glyph(&span, "⚠", "!"),
                    buffer_string(&warnings.labels));
        if (warnings.advice)
            span_format(&span, STYLE_WARNING, ": %s", warnings.advice);
        screen_map_add(&explorer->map, &span, 0, (struct hotspot){.key = 'h'});
    }
    buffer_free(&warnings.labels);
    free(warnings.advice);
    return warnings.count > 0;
}

static void name_side(const struct diff_setup *setup, size_t side, struct buffer *out)
{
    const char *name = setup->runs[side][0]->store->metadata.capture;
    text_escape(out, name ? name : UNKNOWN_NAME);
    if (setup->run_count[side] > 1)
        buffer_format(out, " and %zu more", setup->run_count[side] - 1);
}

static void draw_title(struct explorer *explorer)
{
    struct span span = span_at(&explorer->terminal, 0, 0, COLS);
    struct buffer text = {0};
    const struct view_state *state = &explorer->navigation.current;
    if (state->compared && state->settings.diff) {
        name_side(state->settings.diff, BEFORE, &text);
        buffer_text(&text, span_glyph(&span, " → ", " -> "));
        name_side(state->settings.diff, AFTER, &text);
    } else if (explorer->session)
        summary_of_capture(explorer->session, span_glyph(&span, " · ", ", "), &text);
    else
        text_escape(&text, explorer->provider->name);
    bool wide = (int)text_width(buffer_string(&text)) + 11 <= COLS;
    span_text(&span, STYLE_TITLE, wide ? " spescope  " : " ");
    span_text(&span, STYLE_TEXT, buffer_string(&text));
    buffer_free(&text);
}

static bool has_tab(const struct view *view)
{
    return view->key >= '1' && view->key <= '9';
}

/* The views with digits; the filter's line names any other. */
static void draw_tabs(struct explorer *explorer)
{
    struct span span = span_at(&explorer->terminal, 1, 0, COLS);
    bool wide = COLS >= 100;
    for (size_t i = 0; view_at(i) && has_tab(view_at(i)); i++) {
        const struct view *view = view_at(i);
        int start = span.x;
        enum style style =
            view == view_state_subject(&explorer->navigation.current) ? STYLE_TAB_SHOWN : STYLE_TAB;
        span_text(&span, wide ? style : STYLE_TAB, " ");
        span_format(&span, style == STYLE_TAB ? STYLE_KEY : style, "%c", view->key);
        span_format(&span, style, wide ? " %s " : "%s", view->title);
        screen_map_add(&explorer->map, &span, start, (struct hotspot){.view = view});
    }
}

/* A function's long name is shortened; F4 has it whole. */
static void write_term(const struct span *span, const struct term *term, struct buffer *out)
{
    struct span room = span_at(span->terminal, 0, 0, COLS / 2 - 8);
    struct buffer name = {0}, shorter = {0};
    const char *column = column_at(term->column)->heading.name;
    if (term->comparison == IS && term->values.count == 1 && abbreviate_names_function(column)) {
        text_escape(&name, term->values.at[0]);
        buffer_text(&shorter, buffer_string(&name));
        abbreviate_function(&room, &shorter);
    }
    if (shorter.count < name.count)
        buffer_format(out, "%s=%s", column, buffer_string(&shorter));
    else
        term_write(term, out);
    buffer_free(&name);
    buffer_free(&shorter);
}

/* Names the process when a term picks just one. */
static void draw_term(const struct explorer *explorer, struct span *span, const struct term *term)
{
    struct buffer text = {0};
    write_term(span, term, &text);
    bool one_process = term->column == COLUMN_PID && term->comparison == IS && term->ranges.count == 1 &&
                       term->ranges.at[0].low == term->ranges.at[0].high;
    const char *name = one_process ? summary_process_name(explorer->session, term->ranges.at[0].low) : NULL;
    if (name) {
        buffer_text(&text, " (");
        text_escape(&text, name);
        buffer_char(&text, ')');
    }
    span_text(span, STYLE_FILTER, buffer_string(&text));
    buffer_free(&text);
}

/* Of more terms than fit, the last are the newest. */
static void draw_terms(const struct explorer *explorer, struct span *span, const struct filter *filter)
{
    struct buffer text = {0};
    size_t first = filter->terms.count;
    for (; first; first--) {
        write_term(span, &filter->terms.at[first - 1], &text);
        buffer_text(&text, " > ");
        if (first < filter->terms.count &&
            (int)text_width(buffer_string(&text)) + (first > 1) > span_room(span) + 3 * (first == 1))
            break;
    }
    buffer_free(&text);
    span_text(span, STYLE_QUIET, first ? span_glyph(span, "…", "~") : "");
    for (size_t i = first; i < filter->terms.count; i++) {
        span_text(span, STYLE_QUIET, i ? span_glyph(span, " › ", " > ") : "");
        draw_term(explorer, span, &filter->terms.at[i]);
    }
}

/* The function of callers and callees must stay in sight, so it comes last. */
static void draw_function_last(const struct explorer *explorer, struct span *span,
                               const struct filter *filter)
{
    struct filter ordered = {0};
    filter_append(&ordered, filter);
    filter_remove(&ordered, COLUMN_SYMBOL);
    VEC_EACH (term, filter->terms)
        if (term->column == COLUMN_SYMBOL)
            filter_append_term(&ordered, term);
    draw_terms(explorer, span, &ordered);
    filter_free(&ordered);
}

static int newest_term_width(const struct span *span, const struct filter *filter)
{
    struct buffer text = {0};
    if (filter->terms.count)
        write_term(span, &VEC_LAST(filter->terms), &text);
    int width = (int)text_width(buffer_string(&text)) + (filter->terms.count > 1 ? 4 : 0);
    buffer_free(&text);
    return width;
}

/* Left out when it would crowd out the filter, as beside a recording's status on a narrow screen. */
static void draw_matches(const struct explorer *explorer, struct span *span)
{
    const struct view_state *state = &explorer->navigation.current;
    const struct page *page = &explorer->pager.page;
    const struct flame_graph *graph = &explorer->flame_pane.graph;
    if ((!page->table && !explorer->timeline_pane.ready && !explorer->flame_pane.ready) || state->compared ||
        (!state->filter.terms.count && !state->view->only && live_view_is_live(explorer)))
        return;
    struct buffer text = {0};
    buffer_text(&text, "  ");
    if (page->table)
        summary_of_filtered(page->table->session, &page->table->filter, page->totals.samples, &text);
    else if (explorer->flame_pane.ready)
        summary_of_filtered(graph->session, &state->filter, graph->tree.all.samples, &text);
    else
        summary_of_filtered(explorer->timeline_pane.shown, &state->filter,
                            explorer->timeline_pane.timeline.samples, &text);
    buffer_text(&text, live_view_is_live(explorer) ? " " : "");
    if ((int)text_width(buffer_string(&text)) + MIN(newest_term_width(span, &state->filter), COLS / 3) <=
        span_room(span))
        span_text_right(span, STYLE_TEXT, buffer_string(&text));
    buffer_free(&text);
}

/* At the end of the span. */
static void draw_recording(const struct explorer *explorer, struct span *span)
{
    const struct recording_state *state = &explorer->recording;
    if (!live_view_is_live(explorer) || !explorer->session)
        return;
    struct buffer text = {0};
    if (!state->recording)
        buffer_text(&text, " Finishing ");
    else
        buffer_format(&text, " %s %.0f s ",
                      explorer->paused ? "PAUSED, still recording" : span_glyph(span, "● REC", "REC"),
                      state->seconds);
    double lag = pacing_lag(&explorer->pacing, stopwatch_now());
    if (state->recording && !explorer->paused && lag >= 1)
        buffer_format(&text, "%s shown %.0f s behind ", span_glyph(span, "·", "-"), lag);
    if (state->recording && state->trigger) {
        buffer_format(&text, "%s ", span_glyph(span, "·", "-"));
        buffer_thousands(&text, state->hits);
        buffer_format(&text, " hit%s, ", text_plural(state->hits));
        buffer_thousands(&text, state->skipped_hits);
        buffer_text(&text, " skipped ");
    }
    if (state->recording && state->flight && (!state->trigger || COLS >= 120 || !state->hits))
        buffer_format(&text, "%s rings hold %.*f s ", span_glyph(span, "·", "-"),
                      state->seconds_held < 1 ? 3 : 1, state->seconds_held);
    span_text_right(span, STYLE_ERROR, buffer_string(&text));
    buffer_free(&text);
}

static const char *caption_without_filter(const struct explorer *explorer)
{
    const struct view_state *state = &explorer->navigation.current;
    bool mixed = groups_mix_events(explorer->session, &state->filter);
    if (state->compared)
        return "everything";
    if (state->view->only && !strstr(state->view->only, "none"))
        return state->view->only;
    if (explorer->session->store->catalog.hits.count && state->view == &profile_view)
        return mixed ? "S lists the trigger's hits; V switches event" : "S lists the trigger's hits";
    return mixed ? "Several events: V switches, F4 filters" : "All processes: p picks one, F4 filters";
}

static void draw_filter(const struct explorer *explorer, int y)
{
    const struct view_state *state = &explorer->navigation.current;
    struct span span = span_at(&explorer->terminal, y, 1, COLS - 2);
    draw_recording(explorer, &span);
    if (!has_tab(state->view)) {
        span_text(&span, STYLE_TAB_SHOWN, state->view->title);
        if (state->compared && !has_tab(state->compared))
            span_format(&span, STYLE_TAB_SHOWN, ": %s", state->compared->title);
        span_split(&span, 1);
    }
    if (explorer->navigation.diff.exists && !state->compared)
        span_text(&span, STYLE_NOTICE, "After alone (F9) ");
    if (state->view->ignores_filter) {
        span_text(&span, STYLE_QUIET, state->view->caption);
        return;
    }
    draw_matches(explorer, &span);
    const struct filter *only = explorer->navigation.diff.only;
    if (state->compared && (!state->settings.diff || only[BEFORE].terms.count || only[AFTER].terms.count)) {
        draw_terms(explorer, &span, &state->before);
        span_format(&span, STYLE_QUIET, "%s %s ", state->before.terms.count ? "" : "everything",
                    span_glyph(&span, "→", "->"));
    }
    if (!state->filter.terms.count)
        span_text(&span, STYLE_QUIET, caption_without_filter(explorer));
    (state->view->names_any_frame ? draw_function_last : draw_terms)(explorer, &span, &state->filter);
}

int header_draw(struct explorer *explorer)
{
    draw_title(explorer);
    draw_tabs(explorer);
    int lines = HEADER_LINES + draw_warnings(explorer, HEADER_LINES - 1);
    if (explorer->session)
        draw_filter(explorer, lines - 1);
    return lines;
}
