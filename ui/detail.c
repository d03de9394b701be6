#include "ui/detail.h"

#include "base/text.h"
#include "store/dictionary.h"
#include "ui/charts.h"
#include "ui/pager.h"
#include "ui/screen.h"

int detail_height(const struct explorer *explorer)
{
    return explorer->detail.hidden || LINES < 16 ? 0 : LINES < 22 ? 5 : LINES < 40 ? 7 : 10;
}

void detail_free(struct explorer *explorer)
{
    struct detail *detail = &explorer->detail;
    job_cancel(&detail->job);
    filter_free(&detail->filter);
    store_close(detail->store);
    detail->store = NULL;
    free(detail->subject);
    detail->subject = NULL;
    detail->ready = false;
}

static bool read_breakdown(void *data, struct progress *progress, struct error *error)
{
    struct detail *detail = data;
    return breakdown_read(detail->store, &detail->filter, &detail->reading, progress, error);
}

void detail_update(struct explorer *explorer)
{
    struct detail *detail = &explorer->detail;
    const uint64_t *row = pager_row(explorer);
    if (job_collect(&detail->job)) {
        detail->ready = detail->job.ok;
        detail->breakdown = detail->reading;
    }
    if (!row || explorer->place.view->rows != ROWS_GROUPS || !detail_height(explorer)) {
        detail_free(explorer);
        return;
    }
    struct filter filter = {0};
    struct buffer subject = {0};
    filter_append(&filter, &explorer->place.filter);
    breakdown_filter(explorer->pager.page.table, row, &filter);
    filter_write(&filter, &subject);
    struct store *store = explorer->pager.page.table->store;
    bool same = detail->subject && strcmp(detail->subject, buffer_string(&subject)) == 0,
         ready = same && detail->ready;
    if (same && (detail->store == store || detail->job.busy)) {
        filter_free(&filter);
        buffer_free(&subject);
        return;
    }
    detail_free(explorer);
    detail->subject = buffer_take(&subject);
    detail->filter = filter;
    detail->store = store_hold(store);
    detail->ready = ready; /* the old charts stay while a newer store is read */
    job_start(&detail->job, &explorer->terminal, read_breakdown, detail);
}

/* False, adding nothing, if the row has no value there. */
static bool show_column(const struct table *table, const uint64_t *row, size_t column, struct buffer *out)
{
    size_t before = out->count;
    if (column < table->count && table_has(table, row, column))
        cell_show(&table->columns[column].heading, table_cell(table, row, column), out);
    return out->count > before;
}

static void name_row(const struct table *table, const uint64_t *row, const char *separator,
                     struct buffer *out)
{
    const struct grouping *grouping = &table->grouping;
    if (table->view->rows != ROWS_GROUPS)
        show_column(table, row, table_find(table, view_is_listing(table->view) ? "item" : "symbol"), out);
    for (size_t k = 0; k < grouping->key_count; k++) {
        const struct heading *key = &columns[grouping->keys[k]].heading;
        size_t column = table_find(table, key->name);
        if (column >= table->chosen || !table_has(table, row, column) || grouping->keys[k] == COLUMN_STACK)
            continue;
        buffer_text(out, out->count ? separator : "");
        if (key->type != CELL_TEXT)
            buffer_format(out, "%s ", key->name);
        show_column(table, row, column, out);
    }
}

static void draw_rule(const struct explorer *explorer, const uint64_t *row, int y)
{
    const struct page *page = &explorer->pager.page;
    struct pen pen = pen_at(&explorer->terminal, y, 0, COLS);
    const char *line = pen_glyph(&pen, "─", "-");
    struct buffer text = {0};
    buffer_text(&text, " row ");
    buffer_thousands(&text, explorer->place.cursor + 1);
    buffer_text(&text, " of ");
    buffer_thousands(&text, page->totals.rows);
    buffer_char(&text, ' ');
    pen_text_right(&pen, STYLE_FRAME, line);
    pen_text_right(&pen, STYLE_QUIET, buffer_string(&text));
    pen_text(&pen, STYLE_FRAME, line);
    text.count = 0;
    if (row)
        name_row(page->table, row, pen_glyph(&pen, " · ", ", "), &text);
    if (text.count)
        pen_format(&pen, STYLE_NAME, " %s ", buffer_string(&text));
    pen_fill(&pen, STYLE_FRAME, line);
    buffer_free(&text);
}

/* What the table's first columns leave out comes first. */
static void draw_sample(const struct explorer *explorer, const uint64_t *row, int y, int height)
{
    const struct table *table = explorer->pager.page.table;
    const char *list =
        "pc,dso,comm,pid,el,op,op_flags,total_lat,issue_lat,xlat_lat,vaddr,paddr,target,source,inferred,"
        "source_raw,events,vector_bits,ticks,stack";
    struct pen pen = pen_at(&explorer->terminal, y, 1, COLS - 2);
    struct buffer value = {0};
    for (char *name; (name = text_list_next(&list)); free(name)) {
        value.count = 0;
        if (!show_column(table, row, table_find(table, name), &value))
            continue;
        if ((int)(strlen(name) + 1 + text_width(buffer_string(&value))) > pen_room(&pen) && pen.x > 1)
            pen = pen_at(&explorer->terminal, pen.y + 1, 1, pen.y + 1 < y + height ? COLS - 2 : 0);
        pen_format(&pen, STYLE_QUIET, "%s ", name);
        pen_text(&pen, STYLE_TEXT, buffer_string(&value));
        pen_split(&pen, 3);
    }
    buffer_free(&value);
}

static void draw_paragraph(const struct explorer *explorer, const char *text, int y, int height)
{
    struct lines lines = {0};
    screen_wrap(&lines, text, COLS - 2);
    screen_lines(&explorer->terminal, &lines, 0, y, 1, COLS - 2, height, STYLE_TEXT);
}

void detail_draw(struct explorer *explorer, int y, int height)
{
    const struct detail *detail = &explorer->detail;
    const struct table *table = explorer->pager.page.table;
    const uint64_t *row = pager_row(explorer);
    if (height)
        draw_rule(explorer, row, y++);
    if (!height-- || !row)
        return;
    if (table->view->rows == ROWS_SAMPLES) {
        draw_sample(explorer, row, y, height);
    } else if (table->view->rows != ROWS_GROUPS || table_find(table, "stack") < TABLE_COLUMNS) {
        struct buffer text = {0}; /* each of these views has one long text */
        show_column(
            table, row,
            MIN(table_find(table, "detail"), MIN(table_find(table, "filter"), table_find(table, "stack"))),
            &text);
        draw_paragraph(explorer, buffer_string(&text), y, height);
        buffer_free(&text);
    } else if (!dictionary_property(table->store->dictionary, COLUMN_OP)->anywhere &&
               !(table->store->fields >> FIELD_TOTAL_LAT & 1)) {
        draw_paragraph(explorer,
                       "These samples have no latencies or data sources; SPE gives those. d hides this pane.",
                       y, height);
    } else if (detail->ready) {
        charts_draw(&explorer->terminal, &detail->breakdown, y, height);
    } else if (!detail->job.busy) {
        draw_paragraph(explorer, detail->job.error.text, y, height);
    }
}

void detail_open_row(struct explorer *explorer)
{
    const struct table *table = explorer->pager.page.table;
    struct buffer line = {0};
    dialog_open(explorer, DIALOG_TEXT, table->view->title, "Esc closes", NULL, NULL);
    for (size_t column = 0; column < table->count; column++) {
        line.count = 0;
        buffer_format(&line, "%-14s", table->columns[column].heading.name);
        if (show_column(table, pager_row(explorer), column, &line))
            dialog_add(&explorer->dialog, buffer_string(&line), "", false);
    }
    buffer_free(&line);
}
