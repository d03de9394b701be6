#include "ui/panes/grid.h"

#include "decode/base/text.h"
#include "store/views/profile_rows.h"
#include "store/views/views.h"
#include "ui/panes/abbreviate.h"

enum {
    GAP = 2,
    WIDE = 100, /* a screen this wide has room for bars */
    NARROWEST_TEXT = 8,
};

struct grid {
    const struct table *table;
    size_t count;
    size_t columns[TABLE_COLUMNS];
    int widths[TABLE_COLUMNS];
    double full_bar; /* the largest share among the rows in memory */
};

bool grid_compares_events(const char *column)
{
    return text_same(column, "top_percent") ||
           (text_starts_with(column, "percent_") && strstr(EVENT_SHARE_NAMES, column));
}

static void include(struct grid *grid, size_t column)
{
    const struct table *table = grid->table;
    if (column >= table->chosen && column != table->sort)
        return;
    if (column == TABLE_COLUMNS || table->columns[column].lacking ||
        (table->own_columns && table->columns[column].heading.kind == FOOTNOTE))
        return;
    if (grid_compares_events(table->columns[column].heading.name) && !table->columns[column].is_of_event)
        return;
    for (size_t i = 0; i < grid->count; i++)
        if (grid->columns[i] == column)
            return;
    grid->columns[grid->count++] = column;
}

/* In a trace that count matters more than the number of ranges, which a narrow screen may leave out. */
static bool counts_instructions(const struct table *table)
{
    size_t weight = table_find(table, "weight");
    return weight < table->count && text_same(table->columns[weight].heading.title, INSTRUCTIONS_TITLE);
}

/* The view's order for the screen, then the rest. On a narrow screen, the bar of data sources goes last. */
static struct grid order_columns(const struct table *table)
{
    struct grid grid = {.table = table};
    const char *list = table->view->screen;
    if (!table->view->lists_samples && table->view != &groups_view) /* it says what a row's numbers are of */
        include(&grid, table_find_sample_column(table, COLUMN_EVENT));
    for (char *name; (name = text_list_next(&list)); free(name)) {
        size_t column = table_find(table, name);
        for (size_t k = 0; strcmp(name, "*") == 0 && k < table->grouping.key_count; k++)
            include(&grid, table_find_sample_column(table, table->grouping.keys[k]));
        if (strcmp(name, "dso") == 0 && counts_instructions(table))
            include(&grid, table_find(table, "weight"));
        if (column < table->count && (COLS >= WIDE || table->columns[column].heading.type != CELL_MIX))
            include(&grid, column);
        if (strcmp(name, "symbol") == 0 && !table->view->lists_samples)
            include(&grid, table_find_sample_column(table, COLUMN_UNKNOWN_DSO));
    }
    for (size_t column = 0; column < table->count; column++)
        include(&grid, column);
    return grid;
}

const char *grid_column_beside_sort(const struct pager *pager, int step)
{
    const struct table *table = pager->page.table;
    if (!table)
        return NULL;
    struct grid grid = order_columns(table);
    int at = -1;
    for (size_t i = 0; i < grid.count; i++)
        at = grid.columns[i] == table->sort ? (int)i : at;
    at += step;
    return at >= 0 && (size_t)at < grid.count ? table->columns[grid.columns[at]].heading.name : NULL;
}

static bool has_bar(const struct table_column *column)
{
    return strcmp(column->heading.name, "percent") == 0 || strcmp(column->heading.name, "heat") == 0;
}

static int bar_width(const struct table *table, const struct table_column *column)
{
    if ((table->view->lists_code && COLS < WIDE) || column->is_of_event)
        return 0;
    return !has_bar(column) ? 0 : COLS >= WIDE ? 11 : 7;
}

static int natural_width(const struct pager *pager, size_t index)
{
    const struct table *table = pager->page.table;
    const struct table_column *column = &table->columns[index];
    int title = (int)strlen(pager_title(table, index)) + (index == table->sort);
    if (column->heading.type == CELL_MIX)
        return MAX(title, 12);
    return MAX(title, (int)MIN(pager->widths[index], 4096)) + bar_width(table, column);
}

/* A number is never cut. A name is, so that the columns after it get room. */
static int preferred_width(const struct pager *pager, size_t index)
{
    const struct heading *heading = &pager->page.table->columns[index].heading;
    bool symbol = strcmp(heading->name, "symbol") == 0 || strcmp(heading->name, "object") == 0 ||
                  strcmp(heading->name, "fields") == 0;
    int natural = natural_width(pager, index);
    if (strcmp(heading->name, "instruction") == 0 || strcmp(heading->name, "source_line") == 0)
        return MIN(natural, MAX(28, COLS / 4));
    if (strcmp(heading->name, "declaration") == 0)
        return MIN(natural, MAX(30, COLS / 3));
    if (strcmp(heading->name, "stack") == 0)
        return MIN(natural, COLS * 2 / 3);
    return cell_is_numeric(heading->type) ? natural
                                          : MIN(natural, symbol ? MAX(24, COLS / 4) : MAX(18, COLS / 8));
}

/* Keeps the columns that fit, and shares what is left among those that were cut. */
static void fit_columns(const struct pager *pager, struct screen_map *map, struct grid *grid)
{
    size_t scroll = pager->state->scroll = MIN(pager->state->scroll, grid->count - (grid->count > 0)),
           kept = 0;
    int room = COLS - 2 + GAP;
    for (; scroll + kept < grid->count; kept++) {
        size_t column = grid->columns[kept] = grid->columns[scroll + kept];
        int width = preferred_width(pager, column);
        enum cell_type type = grid->table->columns[column].heading.type;
        if (kept &&
            GAP + (type == CELL_TEXT || type == CELL_FLAGS ? MIN(width, NARROWEST_TEXT) : width) > room)
            break;
        grid->widths[kept] = MIN(width, room - GAP);
        room -= GAP + grid->widths[kept];
    }
    map->more_columns = scroll + kept < grid->count;
    if (kept > 1 && grid->widths[kept - 1] < preferred_width(pager, grid->columns[kept - 1]))
        map->more_columns = true;
    grid->count = kept;
    for (int before = 0; room > 0 && room != before;) {
        before = room;
        for (size_t i = 0; i < kept && room > 0; i++) {
            bool cut = grid->widths[i] < natural_width(pager, grid->columns[i]);
            grid->widths[i] += cut;
            room -= cut;
        }
    }
}

/* The sorted column moves to the front, if it is out of sight; scrolling to it would hide the names. */
static void bring_sort_into_view(const struct pager *pager, struct screen_map *map, struct grid *grid)
{
    size_t sort = grid->table->sort;
    for (size_t i = 0; i < grid->count; i++)
        if (grid->columns[i] == sort)
            return;
    struct grid all = order_columns(grid->table);
    grid->count = 0;
    include(grid, sort);
    for (size_t i = 0; i < all.count; i++)
        include(grid, all.columns[i]);
    fit_columns(pager, map, grid);
}

static void draw_headings(const struct pager *pager, struct screen_map *map, const struct grid *grid)
{
    const struct table *table = grid->table;
    struct span span = span_at(pager->terminal, map->table_top - 1, 0, COLS), blank = span;
    span_fill(&blank, STYLE_HEADING, " ");
    span_text(&span, STYLE_HEADING, pager->state->scroll ? span_glyph(&span, "‹", "<") : " ");
    span_text_right(&span, STYLE_HEADING, map->more_columns ? span_glyph(&span, "›", ">") : " ");
    for (size_t i = 0; i < grid->count; i++) {
        const struct table_column *column = &table->columns[grid->columns[i]];
        bool sorted = grid->columns[i] == table->sort;
        const char *arrow = table->descending ? span_glyph(&span, "▼", "v") : span_glyph(&span, "▲", "^");
        char *title = alloc_format("%s%s", pager_title(table, grid->columns[i]), sorted ? arrow : "");
        int start = span.x;
        struct span cell = span_split(&span, grid->widths[i]);
        screen_map_add(map, &span, start, (struct hotspot){.column = column->heading.name});
        span_split_end(&cell, bar_width(table, column));
        (cell_is_numeric(column->heading.type) ? span_text_right : span_text)(
            &cell, sorted ? STYLE_SORTED : STYLE_HEADING, title);
        span_split(&span, GAP);
        free(title);
    }
}

static enum style style_of(const struct table_column *column, uint64_t cell)
{
    if (strcmp(column->heading.name, "cost_change") == 0 && cell_change(cell) != 0)
        return cell_change(cell) > 0 ? STYLE_WARNING : STYLE_NOTICE;
    if (column->source != FROM_SAMPLE)
        return STYLE_TEXT;
    if (column->id == COLUMN_SOURCE)
        return STYLE_DISTANCE + distance_of_source((enum source)cell);
    if (column->heading.type == CELL_TEXT && column->heading.texts &&
        strcmp(column->heading.texts[cell], UNKNOWN_NAME) == 0)
        return STYLE_QUIET;
    return column->id == COLUMN_SYMBOL ? STYLE_NAME : STYLE_TEXT;
}

static void draw_cell(struct span *span, const struct grid *grid, const uint64_t *row, size_t index,
                      enum style row_style)
{
    const struct table *table = grid->table;
    const struct table_column *column = &table->columns[index];
    uint64_t cell = table_cell(table, row, index);
    if (column->heading.type == CELL_MIX) {
        span->selected = false;
        span_mix(span, cell);
        return;
    }
    if (bar_width(table, column)) {
        struct span bar = span_split_end(span, bar_width(table, column));
        span_split(&bar, 1);
        span_bar(&bar, STYLE_BAR, cell_real(cell) / grid->full_bar);
    }
    struct buffer text = {0};
    unsigned caveats = pager_show_cell(table, row, index, span_glyph(span, "≥", ">"), &text);
    abbreviate(span, column->heading.name, &text);
    enum style style = row_style != STYLE_TEXT ? row_style
                       : caveats & CAVEAT_THIN ? STYLE_QUIET
                                               : style_of(column, cell);
    (cell_is_numeric(column->heading.type) ? span_text_right : span_text)(span, style, buffer_string(&text));
    buffer_free(&text);
}

static bool same_cell(const struct table *table, const uint64_t *one, const uint64_t *other, const char *name)
{
    size_t column = table_find(table, name);
    return other && table_cell(table, one, column) == table_cell(table, other, column);
}

/* In a listing of code, what never ran has no numbers, and a source line is written out once. */
static bool is_left_blank(const struct table *table, const uint64_t *row, const uint64_t *above,
                          size_t column)
{
    const struct table_column *which = &table->columns[column];
    if (!table_has(table, row, column) || !table->view->lists_code)
        return !table_has(table, row, column);
    if (which->source == FROM_MEASURE)
        return !table_cell(table, row, table_find(table, "samples"));
    return strcmp(which->heading.name, "source_line") == 0 && same_cell(table, row, above, "line") &&
           same_cell(table, row, above, "file");
}

/* In a layout, what no sample touched is quiet, and a cache line begins with a rule. */
static enum style style_of_part(const struct table *table, const uint64_t *row)
{
    size_t heat = table_find(table, "heat");
    if (text_same(table_text(table, row, "part"), "type"))
        return STYLE_NAME;
    return heat < table->count && !table_has(table, row, heat) ? STYLE_QUIET : STYLE_TEXT;
}

static void draw_boundary(struct span *span, const struct table *table, const uint64_t *row)
{
    const char *text = table_text(table, row, "declaration"), *line = span_glyph(span, "╌", "-");
    struct span lead = span_split(span, 12);
    span_fill(&lead, STYLE_FRAME, line);
    text += strspn(text, " /*");
    span_format(span, STYLE_NOTICE, " %.*s", (int)strcspn(text, "*"), text);
    span_fill(span, STYLE_FRAME, line);
}

static void draw_row(struct span *span, const struct grid *grid, const uint64_t *row, const uint64_t *above)
{
    const struct table *table = grid->table;
    size_t flag = table_find(table, "warning"), noise = table_find(table, "noise");
    bool warning = flag < table->count && table_cell(table, row, flag);
    enum style row_style = warning                                                 ? STYLE_WARNING
                           : noise < table->count && table_cell(table, row, noise) ? STYLE_QUIET
                           : table->view == &layout_view                           ? style_of_part(table, row)
                                                                                   : STYLE_TEXT;
    struct span blank = *span;
    span_fill(&blank, STYLE_TEXT, " ");
    span_text(span, STYLE_WARNING, warning ? "!" : " ");
    if (table->view == &layout_view && text_same(table_text(table, row, "part"), "boundary")) {
        draw_boundary(span, table, row);
        return;
    }
    for (size_t i = 0; i < grid->count; i++) {
        struct span cell = span_split(span, grid->widths[i]);
        if (!is_left_blank(table, row, above, grid->columns[i]))
            draw_cell(&cell, grid, row, grid->columns[i], row_style);
        span_split(span, GAP);
    }
}

static double largest_share(const struct page *page)
{
    size_t column = MIN(table_find(page->table, "percent"), table_find(page->table, "heat"));
    double largest = 1;
    for (size_t i = 0; column < TABLE_COLUMNS && i < page->count; i++)
        largest = MAX(largest, cell_real(table_cell(page->table, page_row(page, i), column)));
    return largest;
}

void grid_draw(struct pager *pager, struct screen_map *map)
{
    struct view_state *state = pager->state;
    uint64_t height = (uint64_t)map->table_height, rows = pager->page.totals.rows;
    state->top = MIN(MIN(state->top, state->cursor), rows - MIN(rows, height));
    state->top = MAX(state->top + height, state->cursor + 1) - height;
    struct grid grid = order_columns(pager->page.table);
    grid.full_bar = largest_share(&pager->page);
    fit_columns(pager, map, &grid);
    if (state->sort && !state->scroll)
        bring_sort_into_view(pager, map, &grid);
    draw_headings(pager, map, &grid);
    for (uint64_t line = 0; line < height; line++) {
        const uint64_t *row = pager_row_at(pager, state->top + line);
        struct span span = span_at(pager->terminal, map->table_top + (int)line, 0, COLS);
        span.selected = state->top + line == state->cursor;
        if (row)
            draw_row(&span, &grid, row, line ? pager_row_at(pager, state->top + line - 1) : NULL);
    }
}
