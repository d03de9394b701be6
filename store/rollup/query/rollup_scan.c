#include "store/rollup/query/rollup_scan.h"

#include "decode/os/parallel.h"
#include "store/query/dictionary.h"
#include "store/rollup/classes.h"
#include "store/rollup/storage.h"
#include "store/scan/predicate.h"

enum {
    ROWS = 1024,
    JOB_PAGES = 48, /* fewer are read sooner than another thread's groups are merged */
};

#define KEY_FIELDS (1U << FIELD_ORIGIN | 1U << FIELD_TASK | 1U << FIELD_KIND | 1U << FIELD_LOCATION)

struct wanted_page {
    const struct rollup *rollup;
    size_t page;
};

struct reader {
    struct buffer bytes;
    size_t count;
    struct rollup_row rows[ROWS];
};

struct rollup_scan {
    struct rollup_plan *plan;
    rollup_visit *visit;
    void *context;
    struct progress *progress;
    VEC(struct wanted_page) pages;
    struct reader *readers; /* by job */
    atomic_bool is_damaged;
};

static enum field subject_of(enum rollup_shape shape)
{
    return shape == ROLLUP_BY_TASK ? FIELD_TASK : FIELD_LOCATION;
}

/* False if a key has a row that the catalog lacks. */
static bool fill_fields(const struct reader *reader, enum rollup_shape shape, const struct fit *fit,
                        struct scan *scan)
{
    const struct catalog *catalog = &scan->session->store->catalog;
    struct vector_room *fields = scan->fields;
    uint64_t subjects = dictionary_rows(catalog, subject_of(shape));
    for (size_t i = 0; i < reader->count; i++) {
        uint64_t key = reader->rows[i].key;
        if (key_subject(key) >= subjects || key_origin(key) >= catalog->origins.count ||
            key_kind(key) >= catalog->kinds.count)
            return false;
        fields[FIELD_ORIGIN].values[i] = fit->stands_for[FIELD_ORIGIN][key_origin(key)];
        fields[FIELD_KIND].values[i] = key_kind(key);
        fields[FIELD_TASK].values[i] =
            fit->stands_for[FIELD_TASK][shape == ROLLUP_BY_TASK ? key_subject(key) : key_process(key)];
        fields[FIELD_LOCATION].values[i] = shape == ROLLUP_BY_TASK ? 0 : key_subject(key);
    }
    for (size_t i = 0; fit->by_latency && i < reader->count; i++)
        vector_set(&fields[FIELD_TOTAL_LAT], i, reader->rows[i].longest,
                   reader->rows[i].key & KEY_HAS_LATENCY);
    return true;
}

static bool visit_rows(const struct rollup_scan *state, size_t job, enum rollup_shape shape,
                       struct error *error)
{
    struct reader *reader = &state->readers[job];
    const struct fit *fit = &state->plan->fits[shape];
    struct scan *scan = scan_block(state->plan->cursor, job, 0);
    if (!reader->count)
        return true;
    if (!fill_fields(reader, shape, fit, scan))
        return FAIL(error, "a rollup contradicts the catalog");
    uint32_t latency = (uint32_t)fit->by_latency << FIELD_TOTAL_LAT;
    scan_supply(scan, reader->count, KEY_FIELDS | latency, latency);
    reader->count = 0;
    scan_select(scan);
    return !scan->count || state->visit(state->context, scan, reader->rows, error);
}

static bool add_row(const struct rollup_scan *state, size_t job, enum rollup_shape shape,
                    const struct rollup_row *row, struct error *error)
{
    struct reader *reader = &state->readers[job];
    bool is_full =
        reader->count >= ROWS / 2 &&
        (reader->count == ROWS || key_subject(row->key) != key_subject(reader->rows[reader->count - 1].key));
    if (is_full && !visit_rows(state, job, shape, error))
        return false;
    reader->rows[reader->count++] = *row;
    return true;
}

/* Each part's list of latencies is just the count that it has in the whole row's. */
static bool add_row_by_latency(const struct rollup_scan *state, size_t job, enum rollup_shape shape,
                               const struct rollup_row *row, struct error *error)
{
    struct latency_cursor cursor = latencies_of(row);
    struct rollup_row part = {row->key, .latencies = cursor.at};
    bool ok = true;
    for (uint16_t latency; ok && latency_next(&cursor, &latency, &part.samples); part.latencies = cursor.at) {
        part.weight = part.samples * state->plan->session->rollups->weight;
        part.cycles = part.samples * latency;
        part.longest = latency;
        part.end = part.latencies;
        rollup_varint(&part.end);
        ok = add_row(state, job, shape, &part, error);
    }
    return ok;
}

static bool visit_page(void *context, size_t job, size_t index, struct error *error)
{
    struct rollup_scan *state = context;
    const struct wanted_page *wanted = &state->pages.at[index];
    enum rollup_shape shape = wanted->rollup->shape;
    struct buffer *bytes = &state->readers[job].bytes;
    if (!rollup_read_page(state->plan->session->store, job, wanted->rollup, wanted->page, bytes, error)) {
        state->is_damaged = true;
        return false;
    }
    struct rollup_row row = {0};
    bool ok = true, by_latency = state->plan->fits[shape].by_latency;
    for (const uint8_t *at = (const uint8_t *)bytes->at, *end = at + bytes->count; ok && at < end;) {
        if (!rollup_row_read(&row, &at, end))
            return FAIL(error, "a row of a rollup is damaged");
        ok = by_latency && row.key & KEY_HAS_LATENCY ? add_row_by_latency(state, job, shape, &row, error)
                                                     : add_row(state, job, shape, &row, error);
    }
    return ok && visit_rows(state, job, shape, error) && progress_step(state->progress, 1, error);
}

/* A flag for each subject that the filter matches, or NULL for all. Of locations, only the first in each
 * function is one. */
static uint8_t *matching_subjects(const struct scan *scan, enum field field)
{
    const struct catalog *catalog = &scan->session->store->catalog;
    const uint8_t *matches = predicate_rows(scan->predicate, field);
    uint8_t *subjects = matches ? alloc_copy(matches, dictionary_rows(catalog, field), 1) : NULL;
    if (matches && field == FIELD_LOCATION)
        classes_keep_first_locations(catalog, subjects);
    return subjects;
}

static void list_pages(struct rollup_scan *state, enum field field)
{
    const struct scan *scan = scan_block(state->plan->cursor, 0, 0);
    size_t rows = dictionary_rows(&scan->session->store->catalog, field);
    uint8_t *subjects = matching_subjects(scan, field);
    VEC_EACH (rollup, state->plan->chosen) {
        for (size_t page = 0; subject_of(rollup->shape) == field && page < rollup->pages.count; page++) {
            size_t end = MIN(key_subject(rollup->pages.at[page].last_key) + 1, rows),
                   first = MIN(key_subject(rollup->pages.at[page].first_key), end);
            if (!subjects || memchr(subjects + first, 1, end - first))
                VEC_PUSH(state->pages, (struct wanted_page){rollup, page});
        }
    }
    free(subjects);
}

bool rollup_scan_run(struct rollup_plan *plan, rollup_visit *visit, void *context, struct progress *progress,
                     struct error *error)
{
    struct rollup_scan state = {plan, visit, context, .progress = progress};
    list_pages(&state, FIELD_TASK);
    list_pages(&state, FIELD_LOCATION);
    size_t jobs = MIN(plan->session->store->jobs, 1 + state.pages.count / JOB_PAGES);
    state.readers = alloc_zeroed(jobs, sizeof *state.readers);
    progress_begin(progress, "Reading rollups", state.pages.count);
    bool ok = parallel_run(jobs, state.pages.count, visit_page, &state, error);
    for (size_t job = 0; job < jobs; job++)
        buffer_free(&state.readers[job].bytes);
    if (state.is_damaged)
        rollups_discard(plan->session->store, plan->session->rollups);
    free(state.readers);
    VEC_FREE(state.pages);
    return ok;
}
