/* A Perfetto trace: samples, time off the CPU and calls by thread, and snapshots and gaps beside them.
 * Perfetto sorts events by time, so only slices, which must nest, are sorted here. */
#include "store/paths/frames.h"
#include "store/query/snapshots.h"
#include "store/query/times.h"
#include "store/scan/intervals.h"
#include "store/table/notes.h"
#include "store/table/path_notes.h"
#include "store/viewers/perfetto_calls.h"
#include "store/views/views.h"

static const enum column arguments[] = {
    COLUMN_CPU,      COLUMN_PC,        COLUMN_OP,    COLUMN_EVENTS, COLUMN_SOURCE,
    COLUMN_INFERRED, COLUMN_TOTAL_LAT, COLUMN_VADDR, COLUMN_WEIGHT, COLUMN_STACK_ESTIMATED};

/* The words of an interval's row. */
enum {
    INTERVAL_THREAD,
    INTERVAL_START,
    INTERVAL_LENGTH,
    INTERVAL_STATE,
    INTERVAL_PATH, /* plus one, or 0 without a stack */
    INTERVAL_WORDS,
};

#define NO_TIME ((struct time_span){UINT64_MAX, 0})

struct trace {
    struct document *document;
    struct perfetto_packets packets;
    struct perfetto_threads threads;
    struct perfetto_calls *calls;
    struct sorter *intervals;
    uint64_t interval_thread, interval_end; /* of the last that was written */
    struct heading events, headings[LENGTH(arguments)];
    struct vector_room rooms[LENGTH(arguments)];
    struct path_coverage coverage;
    struct hash_index cpus; /* that have selected samples */
    struct snapshots snapshots;
    struct time_span *snapshot_spans; /* by number */
    struct time_span span;
    uint64_t timed_ranges, untimed_ranges, untimed;
};

static void extend(struct time_span *span, uint64_t time)
{
    *span = (struct time_span){MIN(span->start, time), MAX(span->end, time)};
}

static bool write_sample(struct trace *trace, struct scan *scan, size_t index, const char *event,
                         const struct vector *cells, struct error *error)
{
    struct perfetto_packets *packets = &trace->packets;
    uint64_t track =
        perfetto_threads_track(&trace->threads, perfetto_threads_add(&trace->threads, scan, index), event);
    uint64_t location = scan_field(scan, FIELD_LOCATION).values[index];
    perfetto_start(packets, PERFETTO_INSTANT, track, scan_field(scan, FIELD_TIME).values[index]);
    perfetto_name_function(packets, packets->frames->locations[location].function);
    perfetto_stack(packets,
                   frame_table_path(packets->frames, scan_field(scan, FIELD_STACK).values[index], location));
    for (size_t i = 0; i < LENGTH(arguments); i++)
        if (cells[i].present[index])
            perfetto_argument(packets, arguments[i], &trace->headings[i], cells[i].values[index]);
    return perfetto_finish(packets, error);
}

static bool add_interval(struct trace *trace, struct scan *scan, size_t index, struct error *error)
{
    uint64_t stack = scan_field(scan, FIELD_STACK).values[index];
    uint64_t row[INTERVAL_WORDS] = {
        [INTERVAL_THREAD] = perfetto_threads_add(&trace->threads, scan, index),
        [INTERVAL_STATE] = scan_field(scan, FIELD_STATE).values[index],
        [INTERVAL_PATH] = stack ? 1 + frame_table_path(trace->packets.frames, stack, 0) : 0,
    };
    struct interval rest = {scan_field(scan, FIELD_TIME).values[index],
                            scan_field(scan, FIELD_WEIGHT).values[index]},
                    piece;
    bool ok = true;
    while (ok && row[INTERVAL_STATE] < THREAD_RUNNING &&
           intervals_next_piece(scan_allowed_times(scan), &rest, &piece)) {
        row[INTERVAL_START] = piece.start;
        row[INTERVAL_LENGTH] = MIN(piece.length, ~piece.start);
        memcpy(sorter_room(trace->intervals, 0), row, sizeof row);
        ok = sorter_add(trace->intervals, 0, 1, error);
    }
    return ok;
}

/* Slices of one track must not overlap, even if damage has made the intervals do so. */
static bool write_interval(void *context, const uint64_t *row, struct error *error)
{
    static const char track_name[] = OFF_CPU_EVENT;
    struct trace *trace = context;
    uint64_t start =
        MAX(row[INTERVAL_START], row[INTERVAL_THREAD] == trace->interval_thread ? trace->interval_end : 0);
    trace->interval_thread = row[INTERVAL_THREAD];
    trace->interval_end = MAX(start, row[INTERVAL_START] + row[INTERVAL_LENGTH]);
    uint64_t track = perfetto_threads_track(&trace->threads, (uint32_t)row[INTERVAL_THREAD], track_name);
    perfetto_start(&trace->packets, PERFETTO_BEGIN, track, start);
    perfetto_name(&trace->packets, thread_state_names[row[INTERVAL_STATE]]);
    if (row[INTERVAL_PATH])
        perfetto_stack(&trace->packets, row[INTERVAL_PATH] - 1);
    return perfetto_finish(&trace->packets, error) &&
           perfetto_end_slice(&trace->packets, track, trace->interval_end, error);
}

static void measure_block(struct trace *trace, struct scan *scan)
{
    const struct catalog *catalog = &scan->session->store->catalog;
    struct vector times = scan_field(scan, FIELD_TIME);
    const uint64_t *numbers = scan_field(scan, FIELD_SNAPSHOT).values,
                   *origins = scan_field(scan, FIELD_ORIGIN).values;
    for (size_t i = 0; i < scan->count; i++) {
        if (!i || origins[i] != origins[i - 1])
            hash_index_add(&trace->cpus, &(uint64_t){(uint64_t)catalog->origins.at[origins[i]].cpu});
        if (times.present[i])
            extend(&trace->span, times.values[i]);
        if (times.present[i] && numbers[i] <= MIN(catalog->recorded_snapshots, trace->snapshots.all.count))
            extend(&trace->snapshot_spans[numbers[i]], times.values[i]);
    }
}

static bool take_block(struct trace *trace, struct scan *scan, struct error *error)
{
    const uint8_t *is_timed = scan_field(scan, FIELD_TIME).present,
                  *is_range = scan_field(scan, FIELD_SPAN).present,
                  *is_interval = scan_field(scan, FIELD_STATE).present;
    if (!is_interval[0])
        path_coverage_add(&trace->coverage, scan);
    measure_block(trace, scan);
    struct vector cells[LENGTH(arguments)], events = scan_column(scan, COLUMN_EVENT, &scan->scratch);
    for (size_t i = 0; i < LENGTH(arguments); i++)
        cells[i] = scan_column(scan, arguments[i], &trace->rooms[i]);
    bool ok = true;
    for (size_t i = 0; ok && i < scan->count; i++) {
        if (is_range[i]) {
            ++*(is_timed[i] ? &trace->timed_ranges : &trace->untimed_ranges);
            ok = perfetto_calls_add(trace->calls, scan, i, error);
        } else if (!is_timed[i]) {
            trace->untimed++;
        } else if (is_interval[i]) {
            ok = add_interval(trace, scan, i, error);
        } else {
            const char *event = events.present[i] ? trace->events.texts[events.values[i]] : "samples";
            ok = write_sample(trace, scan, i, event, cells, error);
        }
    }
    return ok;
}

static uint64_t position_of(void *context, const struct block_info *block)
{
    (void)context;
    return block->position;
}

static bool read_samples(struct trace *trace, struct error *error)
{
    struct document *document = trace->document;
    uint32_t fields = CALL_FIELDS | 1U << FIELD_STATE | path_coverage_fields();
    for (size_t i = 0; i < LENGTH(arguments); i++) {
        if (!column_prepare(document->session, arguments[i], document->progress, error))
            return false;
        trace->headings[i] = column_heading(document->session, arguments[i]);
        fields |= column_fields(arguments[i]);
    }
    trace->events = column_heading(document->session, COLUMN_EVENT);
    struct scan_plan plan = {.filter = document->filter, .rank = position_of};
    struct block_cursor *cursor = scan_begin(document->session, &plan, document->progress, error);
    progress_begin(document->progress, "Writing samples", document->session->store->samples);
    struct scan *scan;
    bool ok = cursor != NULL;
    while (ok && (ok = scan_next(cursor, fields, &scan, error)) && scan)
        ok = take_block(trace, scan, error) && scan_check(scan, error) &&
             progress_step(document->progress, scan->block.rows, error);
    scan_end(cursor);
    return ok;
}

/* A snapshot that was saved in the explorer is a filter. */
static bool measure_saved(struct trace *trace, uint64_t number, struct error *error)
{
    struct document *document = trace->document;
    struct filter filter = {0};
    filter_append(&filter, document->filter);
    struct scan_plan plan = {.filter = &filter};
    struct block_cursor *cursor = snapshots_filter(&trace->snapshots, number, &filter, error)
                                      ? scan_begin(document->session, &plan, document->progress, error)
                                      : NULL;
    struct scan *scan;
    bool ok = cursor != NULL;
    while (ok && (ok = scan_next(cursor, 1U << FIELD_TIME, &scan, error)) && scan) {
        struct vector times = scan_field(scan, FIELD_TIME);
        for (size_t i = 0; i < scan->count; i++)
            if (times.present[i])
                extend(&trace->snapshot_spans[number], times.values[i]);
        ok = scan_check(scan, error) && progress_step(document->progress, 0, error);
    }
    scan_end(cursor);
    filter_free(&filter);
    return ok;
}

static void add_number(struct trace *trace, enum column column, int64_t number)
{
    if (number != ABSENT)
        perfetto_argument(&trace->packets, column, &column_at(column)->heading, (uint64_t)number);
}

/* Snapshots can overlap, so each has a track. Perfetto draws tracks of one name together. */
static bool write_snapshot(struct trace *trace, uint64_t number, struct error *error)
{
    if (number > trace->document->session->store->catalog.recorded_snapshots &&
        !measure_saved(trace, number, error))
        return false;
    struct time_span span = trace->snapshot_spans[number];
    if (span.start > span.end)
        return true;
    const char *name = trace->snapshots.all.at[number - 1].name;
    char *numbered = alloc_format("snapshot %zu", (size_t)number);
    uint64_t track = perfetto_track(&trace->packets, PERFETTO_CAPTURE_TRACK, "Snapshots");
    perfetto_start(&trace->packets, PERFETTO_BEGIN, track, span.start);
    perfetto_name(&trace->packets, name ? name : numbered);
    add_number(trace, COLUMN_SNAPSHOT, (int64_t)number);
    free(numbered);
    return perfetto_finish(&trace->packets, error) &&
           perfetto_end_slice(&trace->packets, track, span.end, error);
}

/* Whether the filter leaves a moment of a CPU or a thread, either of which may be ABSENT. */
static bool is_selected(const struct trace *trace, int64_t cpu, int64_t tid, uint64_t time)
{
    const struct filter *filter = trace->document->filter;
    if (!filter->terms.count)
        return true;
    VEC_EACH (term, filter->terms)
        if (term->column == COLUMN_TIME && term_matches_number(term, time) == term_is_negated(term))
            return false;
    return (cpu == ABSENT || hash_index_find(&trace->cpus, &(uint64_t){(uint64_t)cpu}) != HASH_INDEX_NONE) &&
           (tid == ABSENT || perfetto_threads_have(&trace->threads, tid));
}

/* *track is 0 at first. */
static void start_instant(struct trace *trace, uint64_t *track, const char *track_name, const char *name,
                          uint64_t time)
{
    *track = *track ? *track : perfetto_track(&trace->packets, PERFETTO_CAPTURE_TRACK, track_name);
    perfetto_start(&trace->packets, PERFETTO_INSTANT, *track, time);
    perfetto_name(&trace->packets, name);
}

static bool write_hits(struct trace *trace, struct error *error)
{
    uint64_t track = 0;
    VEC_EACH (hit, trace->document->session->store->catalog.hits) {
        struct time_span span =
            hit->snapshot <= trace->snapshots.all.count ? trace->snapshot_spans[hit->snapshot] : NO_TIME;
        if (!is_selected(trace, ABSENT, (int64_t)hit->tid, hit->time) ||
            (span.start > span.end && trace->document->filter->terms.count))
            continue;
        start_instant(trace, &track, "Trigger hits", "hit", hit->time);
        add_number(trace, COLUMN_SNAPSHOT, (int64_t)hit->snapshot);
        add_number(trace, COLUMN_PID, (int64_t)hit->pid);
        add_number(trace, COLUMN_TID, (int64_t)hit->tid);
        if (!perfetto_finish(&trace->packets, error))
            return false;
    }
    return true;
}

static bool write_gaps(struct trace *trace, struct error *error)
{
    uint64_t track = 0;
    VEC_EACH (gap, trace->document->session->store->catalog.gaps) {
        if (!is_selected(trace, gap->cpu, gap->tid, gap->time))
            continue;
        start_instant(trace, &track, "Gaps", "trace or records lost", gap->time);
        add_number(trace, COLUMN_CPU, gap->cpu);
        add_number(trace, COLUMN_TID, gap->tid);
        if (!perfetto_finish(&trace->packets, error))
            return false;
    }
    return true;
}

static bool write_timed(struct trace *trace, struct error *error)
{
    bool ok = sorter_drain(trace->intervals, write_interval, trace, trace->document->progress, error) &&
              (!trace->timed_ranges || perfetto_calls_write(trace->calls, true, error));
    for (uint64_t number = 1; ok && number <= trace->snapshots.all.count; number++)
        ok = write_snapshot(trace, number, error);
    return ok && write_hits(trace, error) && write_gaps(trace, error);
}

static bool write_notes(struct trace *trace, uint64_t left_out, uint64_t time, struct error *error)
{
    struct table *table = trace->document->table;
    if (left_out)
        notes_say(table, "%zu sample%s no time, and %s left out.", (size_t)left_out,
                  left_out == 1 ? " has" : "s have", left_out == 1 ? "is" : "are");
    if (trace->coverage.estimated)
        notes_on_paths(table, &trace->coverage);
    if (!table->note.count)
        return true;
    start_instant(trace, &(uint64_t){0}, "Notes", buffer_string(&table->note), time);
    return perfetto_finish(&trace->packets, error);
}

static bool write_rest(struct trace *trace, struct error *error)
{
    if (trace->span.start <= trace->span.end)
        return write_timed(trace, error) &&
               write_notes(trace, trace->untimed + trace->untimed_ranges, trace->span.start, error);
    if (trace->untimed_ranges)
        return perfetto_calls_write(trace->calls, false, error) &&
               write_notes(trace, trace->untimed, 0, error);
    if (!trace->untimed)
        return document_fail_empty(trace->document, error);
    return FAIL(error, "the perfetto format needs times, and these samples have none; record SPE with "
                       "ts_enable=1 and without -k, and other events with -T, as 'spescope record' does");
}

static bool write_trace(struct document *document, struct error *error)
{
    const struct frame_table *frames = frames_prepare(document->session, document->progress, error);
    if (!frames)
        return false;
    struct trace *trace = alloc_zeroed(1, sizeof *trace);
    trace->document = document;
    trace->packets = perfetto_packets_create(document, frames);
    trace->threads = perfetto_threads_create(&trace->packets);
    trace->calls = perfetto_calls_create(&trace->threads);
    trace->intervals = sorter_create(
        (struct sorter_setup){.key_words = INTERVAL_PATH, .row_words = INTERVAL_WORDS, .lanes = 1});
    trace->cpus.width = 1;
    trace->span = NO_TIME;
    trace->snapshots = snapshots_of(document->session);
    trace->snapshot_spans = alloc_zeroed(trace->snapshots.all.count + 1, sizeof *trace->snapshot_spans);
    for (size_t number = 0; number <= trace->snapshots.all.count; number++)
        trace->snapshot_spans[number] = NO_TIME;
    bool ok = read_samples(trace, error) && write_rest(trace, error);
    free(trace->snapshot_spans);
    snapshots_free(&trace->snapshots);
    hash_index_free(&trace->cpus);
    sorter_destroy(trace->intervals);
    perfetto_calls_destroy(trace->calls);
    perfetto_threads_free(&trace->threads);
    perfetto_packets_free(&trace->packets);
    free(trace);
    return ok;
}

const struct export_format format_perfetto = {
    .name = "perfetto",
    .ending = ".pftrace",
    .help = "a timeline of threads for Perfetto",
    .default_view = &tasks_view, /* it has every sample, and time off the CPU */
    .binary = true,
    .write = write_trace,
    .magic = PERFETTO_MAGIC,
    .magic_size = sizeof PERFETTO_MAGIC - 1,
};
