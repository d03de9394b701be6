/* Draws the pane under the table. */
#include "ui/panes/detail.h"

#include "decode/base/text.h"
#include "store/table/summary.h"
#include "store/views/views.h"
#include "ui/model/row_function.h"
#include "ui/panes/abbreviate.h"
#include "ui/panes/cacheline.h"
#include "ui/panes/charts.h"
#include "ui/term/paragraph.h"

/* False, adding nothing, if the row has no value there. */
static bool show_column(const struct table *table, const uint64_t *row, size_t column, struct buffer *out)
{
    size_t before = out->count;
    table_show(table, row, column, "at least ", out);
    return out->count > before;
}

/* A function's name leaves room for what follows it. */
static void name_cell(const struct table *table, const uint64_t *row, size_t column, struct span room,
                      struct buffer *out)
{
    struct buffer name = {0};
    span_split(&room, (int)text_width(buffer_string(out)) + 12);
    if (show_column(table, row, column, &name) &&
        abbreviate_names_function(table->columns[column].heading.name))
        abbreviate_function(&room, &name);
    buffer_text(out, buffer_string(&name));
    buffer_free(&name);
}

static void name_row(const struct table *table, const uint64_t *row, struct span room, struct buffer *out)
{
    const struct grouping *grouping = &table->grouping;
    const char *separator = span_glyph(&room, " · ", ", ");
    if (table->view == &layout_view) {
        show_column(table, row, table_find(table, "data_type"), out);
        buffer_text(out, table_text(table, row, "data_field") ? separator : "");
        show_column(table, row, table_find(table, "data_field"), out);
    } else if (!grouping->key_count)
        name_cell(table, row,
                  MIN(table_find(table, "item"), MIN(table_find(table, "kind"), table_find(table, "symbol"))),
                  room, out);
    for (size_t k = 0; k < grouping->key_count; k++) {
        size_t column = table_find_sample_column(table, grouping->keys[k]);
        if (column >= table->chosen || !table_has(table, row, column) || grouping->keys[k] == COLUMN_STACK)
            continue;
        const struct heading *key = &table->columns[column].heading;
        if ((key->type == CELL_FLAGS || grouping->keys[k] == COLUMN_INFERRED) &&
            !table_cell(table, row, column))
            continue;
        buffer_text(out, out->count ? separator : "");
        if (key->type != CELL_TEXT)
            buffer_format(out, "%s ", key->name);
        name_cell(table, row, column, room, out);
    }
}

/* The views that have no tab are named beside the one that they look into, and beside each other. */
static void name_related_views(const struct view *view, struct buffer *out)
{
    static const struct {
        const struct view *tab, *view;
        const char *label;
    } related[] = {
        {&data_view, &types_view, "types"},
        {&data_view, &fields_view, "fields"},
        {&data_view, &layout_view, "layout"},
        {&data_view, &allocations_view, "allocations"},
        {&sharing_view, &type_sharing_view, "by type"},
        {&sharing_view, &function_sharing_view, "by function"},
    };
    const struct view *tab = view;
    for (size_t i = 0; i < LENGTH(related); i++)
        tab = related[i].view == view ? related[i].tab : tab;
    for (size_t i = 0; i < LENGTH(related); i++)
        if (related[i].tab == tab && related[i].view != view)
            buffer_format(out, "%s%c %s", out->count ? "  " : "", related[i].view->key, related[i].label);
}

static void draw_rule(const struct pager *pager, const uint64_t *row, int y)
{
    const struct page *page = &pager->page;
    struct span span = span_at(pager->terminal, y, 0, COLS);
    const char *line = span_glyph(&span, "─", "-");
    struct buffer text = {0};
    buffer_text(&text, " row ");
    buffer_thousands(&text, pager->state->cursor + 1);
    buffer_text(&text, " of ");
    buffer_thousands(&text, page->totals.rows);
    buffer_char(&text, ' ');
    span_text_right(&span, STYLE_FRAME, line);
    span_text_right(&span, STYLE_QUIET, buffer_string(&text));
    span_text(&span, STYLE_FRAME, line);
    text.count = 0;
    if (row)
        name_row(page->table, row, span, &text);
    if (text.count)
        span_format(&span, STYLE_NAME, " %s ", buffer_string(&text));
    text.count = 0;
    name_related_views(page->table->view, &text);
    if (row_function_lists_functions(page->table->view) &&
        store_has(page->table->session->store, FIELD_STACK))
        buffer_text(&text, span_room(&span) > 30 && !detail_lists_calls(page->table)
                               ? "c callers  G flame graph"
                           : span_room(&span) > 16 ? "G flame graph"
                                                   : "G flame");
    if (text.count && (int)text.count + 3 <= span_room(&span)) {
        buffer_char(&text, ' ');
        span_text_right(&span, STYLE_FRAME, line);
        span_text_right(&span, STYLE_QUIET, buffer_string(&text));
        span_text_right(&span, STYLE_QUIET, " ");
    }
    span_fill(&span, STYLE_FRAME, line);
    buffer_free(&text);
}

/* What the table's first columns leave out comes first. */
#define OF_A_SAMPLE                                                                                          \
    "pc,dso,comm,pid,el,op,op_flags,total_lat,issue_lat,xlat_lat,vaddr,paddr,target,source,inferred,"        \
    "source_raw,events,vector_bits,ticks,wall_time,cgroup,stack"

static void draw_values(const struct pager *pager, const uint64_t *row, const char *list, int y, int height)
{
    const struct table *table = pager->page.table;
    struct span span = span_at(pager->terminal, y, 1, COLS - 2);
    struct buffer value = {0};
    for (char *name; (name = text_list_next(&list)); free(name)) {
        size_t column = table_find(table, name);
        value.count = 0;
        if (column < table->count && text_ends_with(name, "_cost"))
            pager_show_cell(table, row, column, "", &value);
        else
            show_column(table, row, column, &value);
        if (!value.count)
            continue;
        if ((int)(strlen(name) + 1 + text_width(buffer_string(&value))) > span_room(&span) && span.x > 1)
            span = span_at(pager->terminal, span.y + 1, 1, span.y + 1 < y + height ? COLS - 2 : 0);
        span_format(&span, STYLE_QUIET, "%s ", name);
        span_text(&span, STYLE_TEXT, buffer_string(&value));
        span_split(&span, 3);
    }
    buffer_free(&value);
}

static void draw_paragraph(const struct pager *pager, const char *text, int y, int height)
{
    struct paragraph lines = {0};
    paragraph_add(&lines, text, COLS - 2);
    paragraph_draw(pager->terminal, &lines, 0, y, 1, COLS - 2, height, STYLE_TEXT);
}

static void draw_source(const struct pager *pager, const uint64_t *row, int y)
{
    const struct table *table = pager->page.table;
    const char *file = table_text(table, row, "file"), *inlined = table_text(table, row, "inlined");
    struct span span = span_at(pager->terminal, y, 1, COLS - 2);
    struct buffer text = {0};
    if (file) {
        text_escape(&text, COLS < 140 ? text_basename(file) : file);
        buffer_char(&text, ':');
        show_column(table, row, table_find(table, "line"), &text);
        span_format(&span, STYLE_NAME, "%s  ", buffer_string(&text));
    }
    text.count = 0;
    if (inlined && show_column(table, row, table_find(table, "inlined"), &text)) {
        struct span room = span_at(pager->terminal, y, 0, COLS / 2);
        abbreviate_function(&room, &text);
        span_format(&span, STYLE_QUIET, "(%s)  ", buffer_string(&text));
    }
    text.count = 0;
    show_column(table, row, table_find(table, "source_line"), &text);
    span_text(&span, STYLE_TEXT, buffer_string(&text));
    buffer_free(&text);
}

static void draw_targets(const struct pager *pager, const struct row_detail *branch, int y, int height)
{
    struct buffer text = {0};
    for (size_t i = 0; i < MIN(branch->targets.count, (size_t)height); i++) {
        const struct branch_target *target = &branch->targets.at[i];
        double percent = 100 * (double)target->samples / (double)target->of_branch;
        struct span span = span_at(pager->terminal, y + (int)i, 1, COLS - 2), share = span_split(&span, 7);
        text.count = 0;
        buffer_text(&text, target->is_thin ? "~" : "");
        cell_show(&(struct heading){.type = CELL_PERCENT}, cell_from_real(percent), &text);
        span_text_right(&share, STYLE_TEXT, buffer_string(&text));
        span_split(&span, 1);
        struct span bar = span_split(&span, 12);
        span_bar(&bar, STYLE_BAR, percent / 100);
        text.count = 0;
        text_escape(&text, string_pool_text(&branch->target_names, target->name));
        buffer_text(&text, "  ");
        if (target->has_address)
            buffer_hex(&text, target->address);
        span_format(&span, STYLE_TEXT, " %s", buffer_string(&text));
    }
    buffer_free(&text);
}

static void draw_what_was_read(const struct detail *detail, const struct pager *pager, const uint64_t *row,
                               int y, int height)
{
    const struct table *table = pager->page.table;
    size_t tid = table_find(table, "tid");
    const struct row_detail *shown = &detail->shown.row;
    bool has_calls = detail->ready && detail->shown.calls.callees.table;
    if (detail_has_nothing_to_chart(table) && !detail_lists_calls(table)) {
        draw_paragraph(pager, "These samples have no latencies or data sources; SPE gives those.", y, height);
    } else if (!detail->ready) {
        draw_paragraph(pager, detail->failure.text, y, height);
    } else if (has_calls) {
        int beside = COLS >= 120 && shown->charts.samples ? COLS * 2 / 5 : COLS - 1;
        if (beside < COLS - 1)
            charts_draw(pager->terminal, &shown->charts, y, height, beside);
        calls_lists_draw(&detail->shown.calls, pager->terminal, COLS - beside, y, height);
    } else if (table->view->pane == VIEW_PANE_TARGETS) {
        draw_targets(pager, shown, y, height);
    } else if (table->view->pane == VIEW_PANE_CHARTS && shown->charts.samples) {
        int beside = detail->shown.ranking.count ? MIN(COLS / 2 + 2, 60) : 0;
        charts_draw(pager->terminal, &shown->charts, y, height, beside);
        if (beside)
            ranking_draw(ranking_for(table->view), pager->terminal, &detail->shown.ranking, COLS - beside, y,
                         height);
    } else if (shown->contention.left_out) {
        draw_paragraph(
            pager,
            "These are the accesses of many cache lines. Enter on a row of the sharing view draws one.", y,
            height);
    } else if (shown->contention.lines.count) {
        cacheline_draw(pager->terminal, detail->shown.session, shown->contention.lines.at,
                       tid < table->count && table_has(table, row, tid) ? (int64_t)table_cell(table, row, tid)
                                                                        : ABSENT,
                       y, height);
    }
}

static const char *why_no_samples(const struct table *table, const uint64_t *row)
{
    size_t heat = table_find(table, "heat");
    if (!text_same(table_text(table, row, "part"), "member"))
        return "";
    return heat < table->count && table_has(table, row, heat)
               ? "Its accesses are pairs or vectors that begin in an earlier member. Enter on that one lists "
                 "them."
               : "No sampled access begins in this member.";
}

/* Appends nothing unless the row is a snapshot that a trigger took. */
static void describe_hit(const struct table *table, const uint64_t *row, struct buffer *out)
{
    size_t tid = table_find(table, "hit_tid");
    if (tid >= table->count || !table_has(table, row, tid))
        return;
    const char *name = summary_thread_name(table->session, (int64_t)table_cell(table, row, tid));
    buffer_text(out, ": thread ");
    show_column(table, row, tid, out);
    buffer_text(out, " (");
    text_escape(out, name ? name : UNKNOWN_NAME);
    buffer_text(out, ") called the trigger at ");
    show_column(table, row, table_find(table, "hit_ns"), out);
    buffer_text(out, ". Enter shows how the time around that differs from the thread's ordinary time.");
}

/* A call that blocks in ordinary time too stands out by its length, not by its share. Returns the lines
 * taken. */
static int draw_usual_wait(const struct pager *pager, const uint64_t *row, int y)
{
    const struct table *table = pager->page.table;
    size_t usual = table_find(table, "usual_wait_ns"), weight = table_find(table, "weight"),
           samples = table_find(table, "samples");
    if (MAX(usual, MAX(weight, samples)) >= table->count || !table_has(table, row, usual))
        return 0;
    struct buffer text = {0};
    summary_of_duration(table_cell(table, row, weight), &text);
    buffer_text(&text, " in ");
    buffer_thousands(&text, table_cell(table, row, samples));
    buffer_format(&text, " wait%s here; in ordinary time a wait takes ",
                  text_plural(table_cell(table, row, samples)));
    summary_of_duration(table_cell(table, row, usual), &text);
    struct span span = span_at(pager->terminal, y, 1, COLS - 2);
    span_text(&span, STYLE_TEXT, buffer_string(&text));
    buffer_free(&text);
    return 1;
}

void detail_draw(const struct detail *detail, const struct pager *pager, int y, int height)
{
    const struct table *table = pager->page.table;
    const uint64_t *row = pager_row(pager);
    if (height)
        draw_rule(pager, row, y++);
    if (!height-- || !row)
        return;
    if (table->view->lists_code) {
        draw_source(pager, row, y++);
        height--;
    }
    int taken = draw_usual_wait(pager, row, y);
    y += taken;
    height -= taken;
    size_t text = table_find(table, "detail");
    if (text == TABLE_COLUMNS)
        text = MIN(table_find(table, "filter"), table_find(table, "stack"));
    if (detail->request.key) {
        draw_what_was_read(detail, pager, row, y, height);
    } else if (detail_is_unused_part(table, row)) {
        draw_paragraph(pager, why_no_samples(table, row), y, height);
    } else if (table->view->lists_samples) {
        draw_values(pager, row, OF_A_SAMPLE, y, height);
    } else if (text == TABLE_COLUMNS) {
        const char *later = table->view->later_columns;
        char *list =
            alloc_format("%s%s%s%s", table->view == &diff_view ? "before_cost,after_cost,cost_change," : "",
                         table->view->columns, later ? "," : "", later ? later : "");
        draw_values(pager, row, list, y, height);
        free(list);
    } else {
        struct buffer paragraph = {0};
        show_column(table, row, text, &paragraph);
        describe_hit(table, row, &paragraph);
        draw_paragraph(pager, buffer_string(&paragraph), y, height);
        buffer_free(&paragraph);
    }
}

void detail_open_row(struct dialog *dialog, const struct pager *pager)
{
    const struct table *table = pager->page.table;
    struct buffer line = {0};
    dialog_open(dialog, DIALOG_TEXT, table->view->title, "Esc closes", NULL, NULL);
    for (size_t column = 0; column < table->count; column++) {
        line.count = 0;
        buffer_format(&line, "%-19s", table->columns[column].heading.name);
        if (show_column(table, pager_row(pager), column, &line))
            dialog_add(dialog, buffer_string(&line), "", false);
    }
    buffer_free(&line);
}
