#include "store/viewers/perfetto_calls.h"

#include "store/table/notes.h"

enum {
    DEPTH_LIMIT = 500 /* Perfetto drops slices that are 512 deep */
};

/* The words of a sorted row. A run is the ranges of one thread that have one timestamp. */
enum {
    THREAD, /* twice its number, plus one if the stamp is a time */
    STAMP,
    POSITION, /* RUN_POSITION, or twice the place in the capture plus two; one more for a range of context */
    KEY_WORDS,
    INSTRUCTIONS = KEY_WORDS,
    RUN_WORDS,
    PATH = RUN_WORDS,
    NEXT_STAMP = PATH, /* in the row that comes before a run's ranges; UINT64_MAX if there is none */
    ORIGIN,
    SNAPSHOT,
    RANGE_WORDS,
    RUN_POSITION = 0,
};

struct perfetto_calls {
    struct perfetto_threads *threads;
    struct perfetto_packets *packets;
    /* If the filter passes only some of a thread's ranges, all of them are read as context, so that slices
     * end where the thread went on to others. */
    bool needs_context;
    struct filter context;
    struct sorter *ranges, *runs;
    uint64_t run[RUN_WORDS]; /* that is being added up, if it has instructions */
    VEC(struct gap) gaps;    /* in order */

    /* While writing. */
    bool timed, is_too_deep;
    uint64_t last[RANGE_WORDS];                 /* the range before */
    uint64_t start, length, instructions, done; /* of the run */
    uint64_t end, track;                        /* of that range */
    VEC(uint32_t) open, wanted;                 /* functions, outermost first */
    struct path_frames path;
};

/* Whether the ranges of a thread that pass the term follow one another. */
static bool keeps_ranges_together(const struct term *term)
{
    return term->column == COLUMN_PID || term->column == COLUMN_TID || term->column == COLUMN_EVENT ||
           (term->column == COLUMN_TIME && !term_is_negated(term) && term->ranges.count == 1);
}

static int by_place(const void *left, const void *right)
{
    const struct gap *a = left, *b = right;
    return a->cpu != b->cpu   ? COMPARE(a->cpu, b->cpu)
           : a->tid != b->tid ? COMPARE(a->tid, b->tid)
                              : COMPARE(a->time, b->time);
}

static struct sorter *sorter_of(size_t row_words)
{
    return sorter_create((struct sorter_setup){.key_words = KEY_WORDS, .row_words = row_words, .lanes = 1});
}

struct perfetto_calls *perfetto_calls_create(struct perfetto_threads *threads)
{
    struct perfetto_calls *calls = alloc_zeroed(1, sizeof *calls);
    *calls = (struct perfetto_calls){threads, threads->packets, .ranges = sorter_of(RANGE_WORDS),
                                     .runs = sorter_of(RUN_WORDS)};
    VEC_EACH (term, calls->packets->document->filter->terms) {
        if (keeps_ranges_together(term))
            filter_append_term(&calls->context, term);
        else
            calls->needs_context = true;
    }
    calls->context.off_cpu = OFF_CPU_EXCLUDED;
    VEC_EACH (gap, calls->packets->frames->catalog->gaps)
        VEC_PUSH(calls->gaps, *gap);
    VEC_SORT(calls->gaps, by_place);
    return calls;
}

void perfetto_calls_destroy(struct perfetto_calls *calls)
{
    filter_free(&calls->context);
    sorter_destroy(calls->ranges);
    sorter_destroy(calls->runs);
    VEC_FREE(calls->gaps);
    VEC_FREE(calls->open);
    VEC_FREE(calls->wanted);
    VEC_FREE(calls->path.all);
    free(calls);
}

static bool add_row(struct sorter *sorter, const uint64_t *row, size_t words, struct error *error)
{
    memcpy(sorter_room(sorter, 0), row, words * sizeof *row);
    return sorter_add(sorter, 0, 1, error);
}

static bool is_same_run(const uint64_t *one, const uint64_t *other)
{
    return one[THREAD] == other[THREAD] && one[STAMP] == other[STAMP];
}

/* Adds the row to the run, or starts the next with it. */
static void extend_run(struct perfetto_calls *calls, const uint64_t *row)
{
    calls->run[INSTRUCTIONS] =
        row[INSTRUCTIONS] + (is_same_run(calls->run, row) ? calls->run[INSTRUCTIONS] : 0);
    calls->run[THREAD] = row[THREAD];
    calls->run[STAMP] = row[STAMP];
}

static bool add_part_of_run(struct perfetto_calls *calls, struct error *error)
{
    return !calls->run[INSTRUCTIONS] || add_row(calls->runs, calls->run, RUN_WORDS, error);
}

static bool add_range(struct perfetto_calls *calls, struct scan *scan, size_t index, uint32_t thread,
                      bool is_context, struct error *error)
{
    struct vector times = scan_field(scan, FIELD_TIME);
    uint64_t place = scan->session->store->blocks.at[scan->id].position * BLOCK_ROWS + scan_row(scan, index);
    uint64_t row[RANGE_WORDS] = {
        [THREAD] = 2 * (uint64_t)thread + times.present[index],
        [STAMP] = times.present[index] ? times.values[index] : scan_field(scan, FIELD_TICKS).values[index],
        [POSITION] = 2 * place + 2 + is_context,
        [INSTRUCTIONS] = MAX(scan_field(scan, FIELD_WEIGHT).values[index], 1),
        [PATH] = frame_table_path(calls->packets->frames, scan_field(scan, FIELD_STACK).values[index],
                                  scan_field(scan, FIELD_LOCATION).values[index]),
        [ORIGIN] = scan_field(scan, FIELD_ORIGIN).values[index],
        [SNAPSHOT] = scan_field(scan, FIELD_SNAPSHOT).values[index],
    };
    if (is_context == calls->needs_context) {
        if (!is_same_run(calls->run, row) && !add_part_of_run(calls, error))
            return false;
        extend_run(calls, row);
    }
    return add_row(calls->ranges, row, RANGE_WORDS, error);
}

bool perfetto_calls_add(struct perfetto_calls *calls, struct scan *scan, size_t index, struct error *error)
{
    return add_range(calls, scan, index, perfetto_threads_add(calls->threads, scan, index), false, error);
}

static bool add_context(struct perfetto_calls *calls, struct error *error)
{
    struct document *document = calls->packets->document;
    struct scan_plan plan = {.filter = &calls->context};
    struct block_cursor *cursor = scan_begin(document->session, &plan, document->progress, error);
    struct scan *scan;
    bool ok = cursor != NULL;
    while (ok && (ok = scan_next(cursor, CALL_FIELDS, &scan, error)) && scan) {
        const uint8_t *is_range = scan_field(scan, FIELD_SPAN).present;
        for (size_t i = 0; ok && i < scan->count; i++) {
            uint32_t thread = is_range[i] ? perfetto_threads_find(calls->threads, scan, i) : HASH_INDEX_NONE;
            ok = thread == HASH_INDEX_NONE || add_range(calls, scan, i, thread, true, error);
        }
        ok = ok && scan_check(scan, error) && progress_step(document->progress, 0, error);
    }
    scan_end(cursor);
    return ok;
}

static bool add_run(struct perfetto_calls *calls, uint64_t next_stamp, struct error *error)
{
    uint64_t row[RANGE_WORDS] = {[NEXT_STAMP] = next_stamp};
    memcpy(row, calls->run, sizeof calls->run);
    return !row[INSTRUCTIONS] || add_row(calls->ranges, row, RANGE_WORDS, error);
}

static bool join_parts_of_run(void *context, const uint64_t *part, struct error *error)
{
    struct perfetto_calls *calls = context;
    bool ok = is_same_run(calls->run, part) ||
              add_run(calls, calls->run[THREAD] == part[THREAD] ? part[STAMP] : UINT64_MAX, error);
    extend_run(calls, part);
    return ok;
}

static bool has_gap(const struct perfetto_calls *calls, int64_t cpu, int64_t tid, uint64_t from, uint64_t to)
{
    size_t low = 0;
    for (size_t high = calls->gaps.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (by_place(&calls->gaps.at[middle], &(struct gap){cpu, tid, from}) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < calls->gaps.count && by_place(&calls->gaps.at[low], &(struct gap){cpu, tid, to}) < 0;
}

/* Whether nothing of the thread's trace is missing between the last range and this one. */
static bool follows_last(const struct perfetto_calls *calls, const uint64_t *row)
{
    const uint64_t *last = calls->last;
    if (last[THREAD] != row[THREAD] || last[SNAPSHOT] != row[SNAPSHOT])
        return false;
    if (!calls->timed || last[STAMP] == row[STAMP])
        return true;
    int64_t cpu = calls->packets->frames->catalog->origins.at[last[ORIGIN]].cpu;
    int64_t tid = (int64_t)hash_index_key(&calls->threads->numbers, (uint32_t)(row[THREAD] / 2))[1];
    return !has_gap(calls, cpu, cpu == ABSENT ? tid : ABSENT, last[STAMP], row[STAMP]);
}

static bool close_calls(struct perfetto_calls *calls, size_t kept, uint64_t time, struct error *error)
{
    bool ok = true;
    for (; ok && calls->open.count > kept; calls->open.count--)
        ok = perfetto_end_slice(calls->packets, calls->track, time, error);
    return ok;
}

/* Inlined calls are left out: only a range's first instruction says which it is in. */
static void list_functions(struct perfetto_calls *calls, size_t path)
{
    frame_table_expand(calls->packets->frames, path, &calls->path);
    calls->wanted.count = 0;
    for (size_t i = calls->path.all.count; i--;)
        if (!calls->path.all.at[i].inlined)
            VEC_PUSH(calls->wanted, calls->path.all.at[i].function);
    calls->is_too_deep |= calls->wanted.count > DEPTH_LIMIT;
    calls->wanted.count = MIN(calls->wanted.count, DEPTH_LIMIT);
}

static bool is_same_call(const struct frame_table *frames, size_t one, size_t other)
{
    return frame_table_caller(frames, one) == frame_table_caller(frames, other) &&
           frames->locations[frame_table_location(frames, one)].function ==
               frames->locations[frame_table_location(frames, other)].function;
}

static bool move_to_path(struct perfetto_calls *calls, const uint64_t *row, uint64_t time,
                         struct error *error)
{
    if (calls->open.count && is_same_call(calls->packets->frames, calls->last[PATH], row[PATH]))
        return true;
    list_functions(calls, row[PATH]);
    size_t kept = 0;
    while (kept < MIN(calls->open.count, calls->wanted.count) &&
           calls->open.at[kept] == calls->wanted.at[kept])
        kept++;
    bool ok = close_calls(calls, kept, time, error);
    calls->track = perfetto_threads_track(calls->threads, (uint32_t)(row[THREAD] / 2), NULL);
    for (; ok && kept < calls->wanted.count; kept++) {
        VEC_PUSH(calls->open, calls->wanted.at[kept]);
        perfetto_start(calls->packets, PERFETTO_BEGIN, calls->track, time);
        perfetto_name_function(calls->packets, calls->wanted.at[kept]);
        ok = perfetto_finish(calls->packets, error);
    }
    return ok;
}

static void begin_run(struct perfetto_calls *calls, const uint64_t *row)
{
    bool goes_on = calls->last[THREAD] == row[THREAD];
    calls->start = calls->timed ? row[STAMP] : goes_on ? calls->end : 0;
    calls->instructions = row[INSTRUCTIONS];
    calls->length = calls->timed ? MIN(row[INSTRUCTIONS], row[NEXT_STAMP] - row[STAMP]) : row[INSTRUCTIONS];
    calls->done = 0;
}

static uint64_t time_reached(const struct perfetto_calls *calls)
{
    if (calls->done >= calls->instructions)
        return calls->start + calls->length;
    return calls->start +
           (uint64_t)((double)calls->done * ((double)calls->length / (double)calls->instructions));
}

static bool write_row(void *context, const uint64_t *row, struct error *error)
{
    struct perfetto_calls *calls = context;
    bool is_context = row[POSITION] % 2;
    if (row[THREAD] % 2 != calls->timed || (is_context && row[POSITION] == calls->last[POSITION] + 1))
        return true;
    if (row[POSITION] == RUN_POSITION) {
        begin_run(calls, row);
        return true;
    }
    uint64_t time = time_reached(calls);
    bool ok = (follows_last(calls, row) || close_calls(calls, 0, calls->end, error)) &&
              (is_context ? close_calls(calls, 0, time, error) : move_to_path(calls, row, time, error));
    calls->done += row[INSTRUCTIONS];
    calls->end = time_reached(calls);
    memcpy(calls->last, row, sizeof calls->last);
    return ok;
}

bool perfetto_calls_write(struct perfetto_calls *calls, bool timed, struct error *error)
{
    struct document *document = calls->packets->document;
    calls->timed = timed;
    bool ok = (!calls->needs_context || add_context(calls, error)) && add_part_of_run(calls, error);
    calls->run[INSTRUCTIONS] = 0;
    ok = ok && sorter_drain(calls->runs, join_parts_of_run, calls, document->progress, error) &&
         add_run(calls, UINT64_MAX, error) &&
         sorter_drain(calls->ranges, write_row, calls, document->progress, error) &&
         close_calls(calls, 0, calls->end, error);
    notes_say(document->table,
              timed ? "The times of calls between two timestamps of the trace are estimates."
                    : "This trace has no times, so the time axis counts each thread's instructions, one to a "
                      "nanosecond. The health view says why.");
    if (calls->is_too_deep)
        notes_say(document->table, "Calls more than %d deep are left out.", DEPTH_LIMIT);
    return ok;
}
