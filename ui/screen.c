#include "ui/screen.h"

#include "decode/base/text.h"
#include "store/table/summary.h"
#include "ui/commands/actions.h"
#include "ui/header.h"
#include "ui/panes/flame_detail.h"
#include "ui/panes/grid.h"
#include "ui/term/paragraph.h"

/* Returns the lines taken. */
static int draw_note(const struct explorer *explorer, int y)
{
    const struct table *table = explorer->pager.page.table;
    struct buffer note = {0};
    struct paragraph lines = {0};
    if (table && table->note.count)
        buffer_add(&note, table->note.at, table->note.count);
    else if (flame_pane_has_frames(&explorer->flame_pane))
        path_coverage_describe(&explorer->flame_pane.graph.tree.coverage, &note);
    if (note.count)
        paragraph_add(&lines, buffer_string(&note), COLS - 2);
    buffer_free(&note);
    int height = MIN((int)lines.texts.count, LINES / 8);
    paragraph_draw(&explorer->terminal, &lines, 0, y, 1, COLS - 2, height, STYLE_NOTICE);
    return height;
}

/* A diff's verdict on each event as a whole. Returns the lines taken. */
static int draw_headline(const struct explorer *explorer, int top)
{
    const struct table *table = explorer->pager.page.table;
    if (!table || !table->diff.headline.count)
        return 0;
    char *text = alloc_substring(table->diff.headline.at, table->diff.headline.count), *rest = text;
    int y = top, end = top + MAX(LINES / 6, 1);
    VEC_EACH (total, table->diff.totals) {
        struct paragraph lines = {0};
        const char *line = strsep(&rest, "\n");
        paragraph_add(&lines, line ? line : "", COLS - 2);
        int height = MIN((int)lines.texts.count, end - y);
        enum style style = total->cost.outcome == DIFF_WORSE    ? STYLE_WARNING
                           : total->cost.outcome == DIFF_BETTER ? STYLE_NOTICE
                                                                : STYLE_NAME;
        paragraph_draw(&explorer->terminal, &lines, 0, y, 1, COLS - 2, height, style);
        y += height;
    }
    free(text);
    return y - top;
}

static void draw_progress(const struct explorer *explorer, struct job *job, int y, const char *verb,
                          const char *hint)
{
    const char *stage = job->progress.stage;
    double fraction = progress_fraction(&job->progress);
    struct span span = span_at(&explorer->terminal, y, 0, COLS), blank = span;
    span_fill(&blank, STYLE_TEXT, " ");
    span_format(&span, STYLE_NAME, " %s%s  ", verb, stage ? stage : "Opening");
    if (fraction >= 0) {
        span_text(&span, STYLE_QUIET, "[");
        struct span bar = span_split(&span, MIN(span_room(&span) - 24, 50));
        span_bar(&bar, STYLE_BAR, fraction);
        span_format(&span, STYLE_QUIET, "] %3.0f%%  ", 100 * fraction);
    }
    span_text(&span, STYLE_QUIET, hint);
}

/* Returns the width that it takes, or would take with a span that has no room. */
static int draw_keys_with(struct explorer *explorer, struct span *span, const char *key_format,
                          const char *label_format)
{
    struct buffer name = {0};
    int width = 0;
    for (int key = SPECIAL(KEY_F(1)); key <= SPECIAL(KEY_F(10)); key++) {
        const char *label = actions_label(explorer, key, COLS < 87);
        int start = span->x;
        name.count = 0;
        action_name_key(key, &name);
        width += snprintf(NULL, 0, key_format, buffer_string(&name)) + snprintf(NULL, 0, label_format, label);
        span_format(span, STYLE_KEY, key_format, buffer_string(&name));
        span_format(span, STYLE_KEY_LABEL, label_format, label);
        screen_map_add(&explorer->map, span, start, (struct hotspot){.key = key});
    }
    buffer_free(&name);
    return width;
}

static void draw_keys(struct explorer *explorer)
{
    static const char *const spacings[][2] = {{" %s ", " %s "}, {" %s ", "%s"}, {" %s", "%s"}};
    struct span span = span_at(&explorer->terminal, LINES - 1, 0, COLS), dry = span_split(&span, 0);
    size_t i = 0;
    while (i + 1 < LENGTH(spacings) && draw_keys_with(explorer, &dry, spacings[i][0], spacings[i][1]) > COLS)
        i++;
    draw_keys_with(explorer, &span, spacings[i][0], spacings[i][1]);
}

static void draw_timeline(struct explorer *explorer, int pane, int middle)
{
    struct timeline_pane *timeline_pane = &explorer->timeline_pane;
    struct paragraph lines = {0};
    if (timeline_pane->ready && timeline_pane->timeline.lanes.count) {
        timeline_pane_draw(&explorer->timeline_pane, &explorer->terminal, &explorer->map,
                           explorer->navigation.current.settings.wall_clock, pane);
    } else if (!timeline_pane->ready && timeline_pane->job.busy) {
        draw_progress(explorer, &timeline_pane->job, middle, "", "");
    } else {
        const char *why = summary_why_none(explorer->session, &explorer->navigation.current.filter);
        if (!why)
            why = store_has(explorer->session->store, FIELD_TIME) ? "No sample matches the filter."
                                                                  : explorer->navigation.current.view->empty;
        paragraph_add(&lines, timeline_pane->ready ? why : timeline_pane->job.error.text, COLS - 4);
        paragraph_draw(&explorer->terminal, &lines, 0, middle, 2, COLS - 4, LINES - 1 - middle, STYLE_NAME);
    }
}

static const char *why_no_frames(const struct explorer *explorer)
{
    const struct flame_pane *pane = &explorer->flame_pane;
    const char *why = summary_why_none(explorer->session, &explorer->navigation.current.filter);
    if (!pane->ready)
        return pane->job.error.text;
    if (pane->graph.tree.all.samples)
        return "These samples have no latencies. m weighs them otherwise.";
    return why ? why : "No sample matches the filter. F4 edits it, x clears it, Esc goes back.";
}

static void draw_flame_graph(struct explorer *explorer, int pane, int middle)
{
    struct flame_pane *flame_pane = &explorer->flame_pane;
    struct flame_position *position = &explorer->navigation.current.flame;
    struct paragraph lines = {0};
    if (flame_pane_has_frames(flame_pane)) {
        flame_pane_draw(flame_pane, &explorer->terminal, &explorer->map, position);
        flame_detail_draw(&flame_pane->graph, flame_pane_selected(flame_pane, position), &explorer->terminal,
                          LINES - 1 - pane, pane);
    } else if (!flame_pane->ready && flame_pane->job.busy) {
        draw_progress(explorer, &flame_pane->job, middle, "", "Esc goes back");
    } else {
        paragraph_add(&lines, why_no_frames(explorer), COLS - 4);
        paragraph_draw(&explorer->terminal, &lines, 0, middle, 2, COLS - 4, LINES - 1 - middle, STYLE_NAME);
    }
}

static void draw_partial(struct explorer *explorer)
{
    char *note = alloc_format("ESTIMATE from about %.2g%% of the samples. ", 100 * explorer->share);
    bool waiting = explorer->typed.count && pager_has_caught_up(&explorer->pager);
    draw_progress(explorer, &explorer->loading, LINES - 2,
                  waiting ? "ESTIMATE. That key waits for the rest. " : note, waiting ? "Esc drops it" : "");
    free(note);
}

static void draw_body(struct explorer *explorer)
{
    struct pager *pager = &explorer->pager;
    int header = header_draw(explorer);
    int pane = detail_height(&explorer->detail, &explorer->pager), middle = header + (LINES - header) / 3;
    header += draw_headline(explorer, header);
    explorer->map.table_top = header + 1 + draw_note(explorer, header);
    explorer->map.table_height = MAX(LINES - 1 - pane - explorer->map.table_top, 1);
    if (!explorer->session) {
        draw_progress(explorer, &explorer->loading, middle, "", "Esc quits");
        return;
    }
    if (timeline_pane_is_shown(explorer->navigation.current.view)) {
        draw_timeline(explorer, pane, middle);
    } else if (flame_pane_is_shown(explorer->navigation.current.view)) {
        draw_flame_graph(explorer, pane, middle);
    } else if (pager->page.count) {
        grid_draw(pager, &explorer->map);
        detail_draw(&explorer->detail, &explorer->pager, LINES - 1 - pane, pane);
    } else if (pager->page.table || pager->stopped.text[0]) {
        struct paragraph lines = {0};
        paragraph_add(&lines, pager->page.table ? summary_why_empty(pager->page.table) : pager->stopped.text,
                      COLS - 4);
        bool unsaved =
            explorer->recording.recording && explorer->recording.flight && !explorer->session->store->samples;
        if (unsaved && explorer->recording.trigger)
            paragraph_add(&lines, "A snapshot is taken when the trigger is called. F5 takes one now.",
                          COLS - 4);
        else if (unsaved)
            paragraph_add(&lines, "The rings are overwriting themselves. F5 keeps what they hold.", COLS - 4);
        else if (pager->page.table && explorer->navigation.current.filter.terms.count &&
                 !explorer->navigation.current.view->ignores_filter)
            paragraph_add(&lines, "F4 edits the filter, x clears it, Esc goes back.", COLS - 4);
        paragraph_draw(&explorer->terminal, &lines, 0, middle, 2, COLS - 4, LINES - 1 - middle, STYLE_NAME);
    }
    if (explorer->loading.busy)
        draw_partial(explorer);
    else if (pager->job.busy && !pager_has_caught_up(&explorer->pager))
        draw_progress(explorer, &pager->job, pager_row(&explorer->pager) ? LINES - 2 : middle, "",
                      "Esc cancels");
}

void screen_draw(struct explorer *explorer)
{
    erase();
    explorer->map.hotspots.count = 0;
    draw_body(explorer);
    draw_keys(explorer);
    if (explorer->exporting.job.busy)
        draw_progress(explorer, &explorer->exporting.job, LINES - 2,
                      "Export: ", explorer->quitting ? "Then quits; Esc stays" : "Esc cancels");
    else if (explorer->message.text)
        paragraph_draw_banner(&explorer->terminal, explorer->message.style, explorer->message.text);
    if (explorer->dialog.open)
        dialog_draw(&explorer->dialog, &explorer->terminal);
    if (!explorer->dialog.open || explorer->dialog.kind == DIALOG_TEXT ||
        explorer->dialog.kind == DIALOG_QUESTION)
        curs_set(0);
    refresh();
}
