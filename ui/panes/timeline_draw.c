/* Draws the timeline's lanes, their ruler, and what the cursor is on. */
#include "ui/panes/timeline_pane.h"

#include "decode/base/date.h"
#include "decode/base/text.h"
#include "store/table/summary.h"
#include "ui/term/paragraph.h"

#include <inttypes.h>

/* With only the decimals that buckets of this length need. `shift` makes it a wall-clock time, unless 0. */
static void show_time(const struct timeline_pane *pane, uint64_t shift, uint64_t ns, struct buffer *out)
{
    cell_show(&(struct heading){.type = shift ? CELL_DATE : CELL_TIME, .shift = shift}, ns, out);
    uint64_t interval = pane->timeline.interval;
    for (int digits = 9; digits > 1 && interval % 10 == 0; digits--, interval /= 10)
        out->count--;
}

static void draw_ruler(const struct timeline_pane *pane, const struct terminal *terminal, uint64_t shift,
                       int y)
{
    struct span span = span_at(terminal, y, 0, COLS), blank = span;
    span_fill(&blank, STYLE_HEADING, " ");
    struct span name = span_split(&span, pane->left);
    span_text(&name, STYLE_HEADING, pane->lane_column == COLUMN_CPU ? "    CPU" : "     TID");
    struct buffer label = {0};
    for (size_t bucket = 0; bucket < pane->timeline.buckets; bucket = (size_t)(span.x - pane->left)) {
        label.count = 0;
        show_time(pane, shift, pane->timeline.start + bucket * pane->timeline.interval, &label);
        if ((int)label.count >= span_room(&span))
            break;
        struct span cell = span_split(&span, ((int)label.count + 7) / 5 * 5);
        span_format(&cell, STYLE_HEADING, "%s%s", span_glyph(&span, "▏", "|"), buffer_string(&label));
    }
    buffer_free(&label);
}

static void draw_snapshots(const struct timeline_pane *pane, const struct terminal *terminal, int y)
{
    const struct timeline *timeline = &pane->timeline;
    struct span name = span_at(terminal, y, 0, pane->left);
    span_text(&name, STYLE_QUIET, "snapshot");
    VEC_EACH (mark, timeline->snapshots) {
        uint64_t bucket = (mark->start_ns - timeline->start) / timeline->interval;
        if (mark->start_ns < timeline->start || bucket >= timeline->buckets)
            continue;
        struct span span = span_at(terminal, y, pane->left + (int)bucket, 8);
        span_format(&span, STYLE_NOTICE, "%s%" PRIu64, span_glyph(&span, "▲", "^"), mark->snapshot);
    }
}

static double value_of(const struct timeline_pane *pane, const struct timeline_cell *cell)
{
    if (!pane->by_latency)
        return (double)cell->samples;
    return cell->latency.count ? (double)cell->latency.total / (double)cell->latency.count : 0;
}

/* The mean of a few samples may be anything, and must not set the scale. */
static double greatest_value(const struct timeline_pane *pane)
{
    double greatest[2] = {1, 0};
    for (size_t i = 0; i < pane->timeline.lanes.count * pane->timeline.buckets; i++) {
        const struct timeline_cell *cell = &pane->timeline.cells[i];
        bool reliable = !pane->by_latency || cell->latency.count >= THIN_SAMPLES;
        greatest[reliable] = MAX(greatest[reliable], value_of(pane, cell));
    }
    return greatest[1] > 0 ? greatest[1] : greatest[0];
}

static void name_lane(const struct timeline_pane *pane, int64_t id, struct buffer *out)
{
    const char *comm = pane->lane_column == COLUMN_TID ? summary_thread_name(pane->shown, id) : NULL;
    buffer_format(out, id == ABSENT ? "%7s" : "%.0s%7" PRId64, "unknown", id);
    buffer_text(out, comm ? " " : "");
    text_escape(out, comm ? comm : "");
}

static void draw_lane(const struct timeline_pane *pane, const struct terminal *terminal, size_t lane, int y,
                      double greatest)
{
    static const char *const unicode[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const ascii[] = {".", ":", "-", "=", "+", "*", "#", "@"};
    static const enum distance colours[] = {DISTANCE_L1, DISTANCE_L2, DISTANCE_CACHE, DISTANCE_MEMORY};
    struct span span = span_at(terminal, y, 0, COLS), name = span_split(&span, pane->left - 1);
    struct buffer text = {0};
    name_lane(pane, pane->timeline.lanes.at[lane].id, &text);
    span_text(&name, lane == pane->lane ? STYLE_TITLE : STYLE_TEXT, buffer_string(&text));
    buffer_free(&text);
    span_text(&span, STYLE_TITLE, lane == pane->lane ? ">" : " ");
    for (size_t bucket = 0; bucket < pane->timeline.buckets; bucket++) {
        const struct timeline_cell *cell = timeline_at(&pane->timeline, lane, bucket);
        size_t level = (size_t)MIN(8 * value_of(pane, cell) / greatest, 7);
        span.selected = bucket >= MIN(pane->mark, pane->bucket) && bucket <= MAX(pane->mark, pane->bucket);
        if (cell->gap)
            span_text(&span, STYLE_ERROR, "x");
        else
            span_text(&span, STYLE_DISTANCE + colours[level / 2],
                      cell->samples ? span_glyph(&span, unicode[level], ascii[level]) : " ");
    }
}

static void describe_range(const struct timeline_pane *pane, uint64_t shift, struct buffer *text)
{
    const struct timeline *timeline = &pane->timeline;
    size_t first = MIN(pane->mark, pane->bucket), end = MAX(pane->mark, pane->bucket) + 1;
    struct timeline_cell sum = {0};
    for (const struct timeline_cell *cell = timeline_at(timeline, pane->lane, first);
         cell < timeline_at(timeline, pane->lane, end); cell++)
        sum = (struct timeline_cell){
            .samples = sum.samples + cell->samples,
            {sum.latency.total + cell->latency.total, sum.latency.count + cell->latency.count},
            sum.gap || cell->gap};
    show_time(pane, shift, timeline->start + first * timeline->interval, text);
    buffer_text(text, " for ");
    summary_of_duration((end - first) * timeline->interval, text);
    buffer_text(text, ": ");
    buffer_thousands(text, sum.samples);
    buffer_format(text, " sample%s in this lane", text_plural(sum.samples));
    if (sum.latency.count)
        buffer_format(text, ", mean %s%.0f cycles", sum.latency.count < THIN_SAMPLES ? "~" : "",
                      (double)sum.latency.total / (double)sum.latency.count);
    buffer_text(text, sum.gap ? "; trace was lost" : "");
}

static void draw_pane(const struct timeline_pane *pane, const struct terminal *terminal, uint64_t shift,
                      int y, int height, double greatest)
{
    struct buffer text = {0};
    struct paragraph lines = {0};
    describe_range(pane, shift, &text);
    struct span span = span_at(terminal, y, 0, height ? COLS : 0);
    span_text(&span, STYLE_FRAME, span_glyph(&span, "─", "-"));
    span_format(&span, STYLE_NAME, " %s ", buffer_string(&text));
    span_fill(&span, STYLE_FRAME, span_glyph(&span, "─", "-"));
    text.count = 0;
    buffer_format(&text, "A full cell is %.0f %s; x is lost trace.", greatest,
                  pane->by_latency ? "cycles of mean latency"
                  : greatest > 1   ? "samples"
                                   : "sample");
    if (pane->timeline.more_lanes)
        buffer_format(&text, " %zu more lanes are left out: filter to see them.", pane->timeline.more_lanes);
    paragraph_add(&lines, buffer_string(&text), COLS - 2);
    paragraph_add(&lines, "[ starts a range, arrows extend it, Enter makes it the filter; or drag.",
                  COLS - 2);
    paragraph_add(&lines, "t: by CPU or by thread.  m: samples or latency.  w: wall-clock times.", COLS - 2);
    paragraph_draw(terminal, &lines, 0, y + 1, 1, COLS - 2, height - 1, STYLE_QUIET);
    buffer_free(&text);
}

void timeline_pane_draw(struct timeline_pane *pane, const struct terminal *terminal,
                        const struct screen_map *map, bool wall_clock, int detail_height)
{
    const struct timeline *timeline = &pane->timeline;
    size_t height = (size_t)MAX(map->table_height - (timeline->snapshots.count > 0), 1);
    size_t shown = MIN(height, timeline->lanes.count);
    pane->top = MIN(MIN(pane->top, pane->lane), timeline->lanes.count - shown);
    pane->top = MAX(pane->top + height, pane->lane + 1) - height;
    double greatest = greatest_value(pane);
    uint64_t shift = wall_clock ? pane->shown->store->metadata.wall_clock : 0;
    draw_ruler(pane, terminal, shift, map->table_top - 1);
    for (size_t line = 0; line < shown; line++)
        draw_lane(pane, terminal, pane->top + line, map->table_top + (int)line, greatest);
    if (timeline->snapshots.count)
        draw_snapshots(pane, terminal, map->table_top + (int)shown);
    draw_pane(pane, terminal, shift, LINES - 1 - detail_height, detail_height, greatest);
}
