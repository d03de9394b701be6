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

static const char *hit_glyph(const struct span *span)
{
    return span_glyph(span, "◆", "!");
}

/* NULL if the lane's thread hit the trigger in none of these buckets. */
static const struct trigger_hit *hit_within(const struct timeline_pane *pane, size_t lane, size_t first,
                                            size_t last)
{
    VEC_EACH (hit, pane->shown->store->catalog.hits) {
        if (pane->lane_column != COLUMN_TID || (int64_t)hit->tid != pane->timeline.lanes.at[lane].id)
            continue;
        size_t bucket = timeline_pane_bucket_of_hit(pane, hit);
        if (bucket >= first && bucket <= last)
            return hit;
    }
    return NULL;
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
    VEC_EACH (hit, pane->shown->store->catalog.hits) {
        size_t bucket = timeline_pane_bucket_of_hit(pane, hit);
        if (bucket == SIZE_MAX)
            continue;
        struct span span = span_at(terminal, y, pane->left + (int)bucket, 8);
        span_format(&span, STYLE_WARNING, "%s%" PRIu64, hit_glyph(&span), hit->snapshot);
    }
}

static double value_of(const struct timeline_pane *pane, const struct timeline_cell *cell)
{
    if (pane->mode != TIMELINE_LATENCY)
        return (double)cell->samples;
    return cell->latency.count ? (double)cell->latency.total / (double)cell->latency.count : 0;
}

/* The mean of a few samples may be anything, and must not set the scale. */
static double greatest_value(const struct timeline_pane *pane)
{
    double greatest[2] = {1, 0};
    for (size_t i = 0; i < pane->timeline.lanes.count * pane->timeline.buckets; i++) {
        const struct timeline_cell *cell = &pane->timeline.cells[i];
        bool reliable = pane->mode != TIMELINE_LATENCY || cell->latency.count >= THIN_SAMPLES;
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

static const char *bar_glyph(const struct span *span, size_t level)
{
    static const char *const unicode[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const ascii[] = {".", ":", "-", "=", "+", "*", "#", "@"};
    return span_glyph(span, unicode[level], ascii[level]);
}

/* A bar is as tall as the share of the time that the thread ran. */
static void draw_state(struct span *span, const struct timeline_cell *cell)
{
    uint64_t known = cell->running_ns + cell->waiting_ns + cell->blocked_ns;
    if (!known)
        span_text(span, STYLE_TEXT, " ");
    else if (!timeline_pane_is_off_cpu(cell))
        span_text(span, STYLE_DISTANCE + DISTANCE_L1,
                  bar_glyph(span, (size_t)MIN(8 * (double)cell->running_ns / (double)known, 7)));
    else if (cell->waiting_ns > cell->blocked_ns)
        span_text(span, STYLE_DISTANCE + DISTANCE_CACHE, span_glyph(span, "▒", "w"));
    else
        span_text(span, STYLE_DISTANCE + DISTANCE_MEMORY, span_glyph(span, "─", "b"));
}

static void draw_lane(const struct timeline_pane *pane, const struct terminal *terminal, size_t lane, int y,
                      double greatest)
{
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
        if (hit_within(pane, lane, bucket, bucket))
            span_text(&span, STYLE_WARNING, hit_glyph(&span));
        else if (cell->gap)
            span_text(&span, STYLE_ERROR, "x");
        else if (timeline_pane_shows_states(pane))
            draw_state(&span, cell);
        else
            span_text(&span, STYLE_DISTANCE + colours[level / 2],
                      cell->samples ? bar_glyph(&span, level) : " ");
    }
}

static void describe_range(const struct timeline_pane *pane, uint64_t shift, struct buffer *text)
{
    const struct timeline *timeline = &pane->timeline;
    size_t first = MIN(pane->mark, pane->bucket), end = MAX(pane->mark, pane->bucket) + 1;
    struct timeline_cell sum = timeline_pane_sum(pane);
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

/* It is the legend too. */
static void draw_times(const struct timeline_pane *pane, struct span span)
{
    static const char *const names[] = {"running", "waiting for a CPU", "blocked"};
    static const struct timeline_cell examples[] = {{.running_ns = 1}, {.waiting_ns = 1}, {.blocked_ns = 1}};
    struct timeline_cell sum = timeline_pane_sum(pane);
    uint64_t times[] = {sum.running_ns, sum.waiting_ns, sum.blocked_ns};
    struct buffer time = {0};
    for (size_t i = 0; i < LENGTH(names); i++, time.count = 0) {
        if (times[i])
            summary_of_duration(times[i], &time);
        draw_state(&span, &examples[i]);
        span_format(&span, STYLE_TEXT, " %s%s%s", names[i], times[i] ? " " : "", buffer_string(&time));
        span_split(&span, 3);
    }
    buffer_free(&time);
}

static void describe_scale(const struct timeline_pane *pane, double greatest, struct buffer *text)
{
    buffer_format(text, "A full cell is %.0f %s; x is lost trace.", greatest,
                  pane->mode == TIMELINE_LATENCY ? "cycles of mean latency"
                  : greatest > 1                 ? "samples"
                                                 : "sample");
}

static void describe_cursor(const struct timeline_pane *pane, const struct span *span, uint64_t shift,
                            struct buffer *text)
{
    const struct timeline_cell *cell = timeline_at(&pane->timeline, pane->lane, pane->bucket);
    const struct trigger_hit *hit =
        hit_within(pane, pane->lane, MIN(pane->mark, pane->bucket), MAX(pane->mark, pane->bucket));
    if (hit) {
        buffer_format(text, "%s The hit of snapshot %" PRIu64 ", at ", hit_glyph(span), hit->snapshot);
        cell_show(&(struct heading){.type = shift ? CELL_DATE : CELL_TIME, .shift = shift}, hit->time, text);
        buffer_text(text, ". b: where it blocked.");
    } else if (timeline_pane_shows_states(pane) && !pane->marked && timeline_pane_is_off_cpu(cell)) {
        if (cell->longest_ns > pane->timeline.interval / 2) {
            buffer_text(text, "Off the CPU for ");
            summary_of_duration(cell->longest_ns, text);
            buffer_text(text, " at a stretch. ");
        }
        buffer_text(text, "Enter shows the call and its callers.");
    } else {
        buffer_text(text, "[ starts a range, arrows extend it, Enter makes it the filter; or drag.");
    }
}

static const char *name_keys(const struct timeline_pane *pane)
{
    if (pane->timeline.has_states)
        return "b: blocking calls.  t: by CPU.  m: states, samples or latency.  w: wall clock.";
    return store_has(pane->shown->store, FIELD_STATE) && pane->lane_column == COLUMN_CPU
               ? "t: by thread, with the time blocked.  m: samples or latency.  w: wall clock."
               : "t: by CPU or by thread.  m: samples or latency.  w: wall-clock times.";
}

static void draw_pane(const struct timeline_pane *pane, const struct terminal *terminal, uint64_t shift,
                      int y, double greatest)
{
    struct buffer text = {0};
    describe_range(pane, shift, &text);
    struct span span = span_at(terminal, y, 0, COLS);
    span_text(&span, STYLE_FRAME, span_glyph(&span, "─", "-"));
    span_format(&span, STYLE_NAME, " %s ", buffer_string(&text));
    span_fill(&span, STYLE_FRAME, span_glyph(&span, "─", "-"));
    text.count = 0;
    span = span_at(terminal, y + 1, 1, COLS - 2);
    if (timeline_pane_shows_states(pane))
        draw_times(pane, span);
    else
        describe_scale(pane, greatest, &text);
    span_text(&span, STYLE_QUIET, buffer_string(&text));
    text.count = 0;
    span = span_at(terminal, y + 2, 1, COLS - 2);
    describe_cursor(pane, &span, shift, &text);
    span_text(&span, STYLE_QUIET, buffer_string(&text));
    span = span_at(terminal, y + 3, 1, COLS - 2);
    if (pane->timeline.more_lanes)
        span_format(&span, STYLE_QUIET, "%zu more lanes are left out: filter to see them.",
                    pane->timeline.more_lanes);
    else
        span_text(&span, STYLE_QUIET, name_keys(pane));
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
    if (detail_height)
        draw_pane(pane, terminal, shift, LINES - 1 - detail_height, greatest);
}
