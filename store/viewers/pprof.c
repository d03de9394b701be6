/* pprof's profile: sums by call path and labels, gzipped. */
#include "decode/base/hash.h"
#include "decode/base/text.h"
#include "store/aggregate/counters.h"
#include "store/aggregate/measures.h"
#include "store/export/document.h"
#include "store/paths/frames.h"
#include "store/paths/path_scan.h"
#include "store/query/event_units.h"
#include "store/query/off_cpu.h"
#include "store/query/times.h"
#include "store/table/notes.h"
#include "store/table/path_notes.h"
#include "store/table/summary.h"
#include "store/viewers/pprof_tables.h"
#include "store/viewers/protobuf.h"
#include "store/views/views.h"

#include <zlib.h>

/* clang-format off */
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_TIME = 9, PROFILE_DURATION, PROFILE_COMMENT = 13,
       PROFILE_DEFAULT_TYPE };
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER, LABEL_UNIT };
/* clang-format on */

/* The event is first. */
static const enum column labels[] = {
    COLUMN_EVENT,  COLUMN_PID,      COLUMN_TID,   COLUMN_COMM,     COLUMN_CGROUP,          COLUMN_OP,
    COLUMN_SOURCE, COLUMN_INFERRED, COLUMN_STATE, COLUMN_SNAPSHOT, COLUMN_STACK_ESTIMATED, COLUMN_CPU};

static const struct value_definition {
    const char *unit;
    enum measure measure;
    enum event event; /* of those that count one */
} values[] = {
    {"count", .measure = MEASURE_SAMPLES},       {"cycles", .measure = MEASURE_TOTAL_LAT},
    {"count", MEASURE_L1D_MISS, EVENT_L1D_MISS}, {"count", MEASURE_LLC_MISS, EVENT_LLC_MISS},
    {"count", MEASURE_TLB_MISS, EVENT_TLB_MISS}, {"count", MEASURE_MISPREDICT, EVENT_MISPREDICT},
};

/* A key is the path's hash, its number, and then 32 bits for each label: its cell plus one, or 0. The hash
 * gives an order that is the same in every import. The sums are the values, and then the weight. */
enum {
    KEY_HASH,
    KEY_PATH,
    KEY_LABELS,
    KEY_WORDS = KEY_LABELS + (LENGTH(labels) + 1) / 2,
    SUM_SAMPLES = 0,
    SUM_LATENCY,
    SUM_FIRST_COUNT,
    SUM_WEIGHT = LENGTH(values),
    SUMS,
    MOST_SAMPLES_WITH_CPU = 1000000,
    CHUNK_BYTES = 64 * 1024,
    GZIP_WINDOW_BITS = 15 + 16,
    GZIP_LEVEL = 3,
    GZIP_MEMORY_LEVEL = 8,
    GZIP_UNKNOWN_SYSTEM = 255,
};

/* The comment in the gzip header tells a profile from a compressed capture. */
#define GZIP_COMMENT "spescope pprof"
static const char magic[] = "\x1f\x8b\x08\x10\0\0\0\0\0\xff" GZIP_COMMENT;

struct profile_job {
    uint64_t keys[BLOCK_ROWS][KEY_WORDS];
    uint32_t places[BLOCK_ROWS];
    struct path_coverage coverage;
    bool has_ranges;
};

struct profile {
    struct document *document;
    struct path_events events;
    struct heading headings[LENGTH(labels)];
    bool has_label[LENGTH(labels)], has_value[LENGTH(values)];
    bool counts_intervals; /* as samples, which views do only if there is nothing else */
    uint32_t fields;
    uint64_t *hashes; /* by path */
    struct profile_job *jobs;
    struct counters counters;
    struct pprof_tables tables;
    struct buffer plain; /* of the profile, not yet compressed */
    struct buffer sample, text;
    uint64_t samples, weight;
    z_stream gzip;
};

static uint64_t label_of(const uint64_t *key, size_t label)
{
    return key[KEY_LABELS + label / 2] >> 32 * (label % 2) & UINT32_MAX;
}

static void make_keys(const struct profile *profile, struct scan *scan, struct profile_job *job)
{
    memset(job->keys, 0, scan->count * sizeof *job->keys);
    const uint64_t *paths = path_scan_numbers(scan, &scan->scratch);
    for (size_t i = 0; i < scan->count; i++) {
        job->keys[i][KEY_HASH] = profile->hashes[paths[i]];
        job->keys[i][KEY_PATH] = paths[i];
    }
    for (size_t label = 0; label < LENGTH(labels); label++) {
        if (!profile->has_label[label])
            continue;
        struct vector cells = scan_column(scan, labels[label], &scan->scratch);
        for (size_t i = 0; i < scan->count; i++)
            if (cells.present[i])
                job->keys[i][KEY_LABELS + label / 2] |= ((cells.values[i] + 1) & UINT32_MAX)
                                                        << 32 * (label % 2);
    }
}

static bool sum_block(void *context, struct scan *scan, struct error *error)
{
    struct profile *profile = context;
    struct profile_job *job = &profile->jobs[scan->job];
    const struct store *store = scan->session->store;
    if (!scan_load(scan, profile->fields, error))
        return false;
    if (!scan->count)
        return true;
    uint32_t fields = store->blocks.at[scan->id].fields;
    bool are_samples = profile->counts_intervals || !(fields >> FIELD_STATE & 1);
    if (are_samples)
        path_coverage_add(&job->coverage, scan);
    job->has_ranges |= fields >> FIELD_SPAN & 1;
    make_keys(profile, scan, job);
    uint64_t *all = counters_at_all(&profile->counters, scan->job, job->keys[0], scan->count, job->places);
    const uint64_t *weights = scan_field(scan, FIELD_WEIGHT).values,
                   *latencies = scan_field(scan, FIELD_TOTAL_LAT).values,
                   *kinds = scan_field(scan, FIELD_KIND).values;
    for (size_t i = 0; i < scan->count; i++) {
        uint64_t *sums = all + job->places[i], events = (uint64_t)store->catalog.kinds.at[kinds[i]].events;
        sums[SUM_SAMPLES] += are_samples;
        sums[SUM_LATENCY] += latencies[i];
        sums[SUM_WEIGHT] += weights[i];
        for (size_t value = SUM_FIRST_COUNT; value < LENGTH(values); value++)
            sums[value] += events >> values[value].event & 1;
    }
    return counters_spill(&profile->counters, scan->job, error);
}

/* Of their functions and offsets, which unlike row numbers do not depend on the import. */
static uint64_t *hash_paths(const struct frame_table *table)
{
    uint64_t *hashes = alloc_zeroed(frame_table_path_count(table), sizeof *hashes);
    const struct catalog *catalog = table->catalog;
    for (size_t frame = 1; frame < catalog->frames.count + catalog->locations.count; frame++) {
        uint32_t row = frame_table_frame_location(table, frame);
        uint64_t callers = hashes[frame_table_path_of_frame(table, frame_table_frame_caller(table, frame))];
        hashes[frame_table_path_of_frame(table, frame)] =
            hash_words((uint64_t[]){callers, 1 + (uint64_t)table->locations[row].function,
                                    catalog->locations.at[row].offset},
                       3);
    }
    return hashes;
}

/* The CPU multiplies the profile's samples, all of which pprof keeps in memory. */
static bool wants_label(const struct document *document, enum column label)
{
    const struct store *store = document->session->store;
    if (label == COLUMN_SNAPSHOT)
        return store->catalog.recorded_snapshots > 0;
    if (label == COLUMN_CPU && store->samples > MOST_SAMPLES_WITH_CPU &&
        !filter_find(document->filter, label))
        return false;
    return !column_is_lacking(document->session, label);
}

static bool sum_samples(struct profile *profile, const struct frame_table *frames, struct error *error)
{
    struct document *document = profile->document;
    profile->fields =
        PATH_FIELDS | path_coverage_fields() | 1U << FIELD_WEIGHT | 1U << FIELD_TOTAL_LAT | 1U << FIELD_KIND;
    for (size_t label = 0; label < LENGTH(labels); label++) {
        if (!column_prepare(document->session, labels[label], document->progress, error))
            return false;
        profile->headings[label] = column_heading(document->session, labels[label]);
        profile->has_label[label] = wants_label(document, labels[label]);
        profile->fields |= column_fields(labels[label]);
    }
    profile->counts_intervals = off_cpu_is_selected(document->filter);
    struct scan_plan plan = {.filter = document->filter, .visit = sum_block, .context = profile};
    profile->hashes = hash_paths(frames);
    profile->counters.callers_bytes = frame_table_path_count(frames) * sizeof *profile->hashes;
    bool ok = scan_run(document->session, &plan, document->progress, error);
    free(profile->hashes);
    return ok;
}

static bool compress_plain(struct profile *profile, int flush, struct error *error)
{
    z_stream *gzip = &profile->gzip;
    struct buffer *out = &profile->document->text;
    gzip->next_in = (Bytef *)profile->plain.at;
    gzip->avail_in = (uInt)profile->plain.count;
    do {
        gzip->next_out = buffer_room(out, CHUNK_BYTES);
        gzip->avail_out = CHUNK_BYTES;
        deflate(gzip, flush);
        out->count += CHUNK_BYTES - gzip->avail_out;
    } while (!gzip->avail_out);
    profile->plain.count = 0;
    return document_flush(profile->document, error);
}

static void write_type(struct profile *profile, const char *name, const char *unit)
{
    uint64_t name_index = pprof_tables_string(&profile->tables, name);
    uint64_t unit_index = pprof_tables_string(&profile->tables, unit);
    size_t type = protobuf_begin(&profile->plain, PROFILE_SAMPLE_TYPE);
    protobuf_number(&profile->plain, TYPE_NAME, name_index);
    protobuf_number(&profile->plain, TYPE_UNIT, unit_index);
    protobuf_end(&profile->plain, type);
}

/* Each event's weight is a value of its own, so that no two are added. */
static void write_types(struct profile *profile)
{
    struct session *session = profile->document->session;
    uint32_t branch_fields = scan_branch_fields(session, profile->document->filter);
    for (size_t i = 0; i < LENGTH(values); i++) {
        profile->has_value[i] = !measure_is_lacking_with(values[i].measure, session, branch_fields);
        if (profile->has_value[i])
            write_type(profile, measures[values[i].measure].heading.name, values[i].unit);
    }
    VEC_EACH (event, profile->events.names) {
        const char *unit = branch_fields ? "count" : event_weight_unit(session, *event);
        write_type(profile, *event, strcmp(unit, "ns") == 0 ? "nanoseconds" : "count");
    }
}

static void add_label(struct profile *profile, const struct heading *heading, uint64_t cell)
{
    struct buffer *sample = &profile->sample;
    uint64_t key = pprof_tables_string(&profile->tables, heading->name);
    size_t label = protobuf_begin(sample, SAMPLE_LABEL);
    protobuf_number(sample, LABEL_KEY, key);
    if (heading->type == CELL_TEXT)
        protobuf_number(sample, LABEL_TEXT, pprof_tables_string(&profile->tables, heading->texts[cell]));
    else if (cell)
        protobuf_number(sample, LABEL_NUMBER, cell);
    else /* pprof drops a 0 that has no unit, and takes the key for the unit of the rest */
        protobuf_number(sample, LABEL_UNIT, key);
    protobuf_end(sample, label);
}

static bool write_sample(void *context, const uint64_t *row, struct error *error)
{
    struct profile *profile = context;
    struct buffer *sample = &profile->sample;
    const uint64_t *sums = row + KEY_WORDS;
    const char *own_event = label_of(row, 0) ? profile->headings[0].texts[label_of(row, 0) - 1] : NULL;
    sample->count = 0;
    size_t list = protobuf_begin(sample, SAMPLE_LOCATIONS);
    pprof_tables_path(&profile->tables, row[KEY_PATH], sums[SUM_SAMPLES], sample);
    protobuf_end(sample, list);
    list = protobuf_begin(sample, SAMPLE_VALUES);
    for (size_t i = 0; i < LENGTH(values); i++)
        if (profile->has_value[i])
            buffer_varint(sample, sums[i]);
    VEC_EACH (event, profile->events.names)
        buffer_varint(sample, text_same(*event, own_event) ? sums[SUM_WEIGHT] : 0);
    protobuf_end(sample, list);
    for (size_t label = 0; label < LENGTH(labels); label++)
        if (label_of(row, label))
            add_label(profile, &profile->headings[label], label_of(row, label) - 1);
    protobuf_bytes(&profile->plain, PROFILE_SAMPLE, sample);
    profile->samples += sums[SUM_SAMPLES];
    profile->weight += sums[SUM_WEIGHT];
    return profile->plain.count < CHUNK_BYTES || compress_plain(profile, Z_NO_FLUSH, error);
}

static void write_string(struct profile *profile, unsigned field, const char *text)
{
    protobuf_number(&profile->plain, field, pprof_tables_string(&profile->tables, text));
}

static void write_description(struct profile *profile)
{
    struct document *document = profile->document;
    struct buffer *text = &profile->text;
    summary_of_capture(document->session, ", ", text);
    if (document->typed->terms.count) {
        buffer_text(text, "; filter: ");
        filter_write(document->typed, text);
    }
    write_string(profile, PROFILE_COMMENT, buffer_string(text));
    if (document->table->note.count)
        write_string(profile, PROFILE_COMMENT, buffer_string(&document->table->note));
    struct time_span span = times_span(document->session, document->filter);
    uint64_t wall_clock = document->session->store->metadata.wall_clock;
    if (span.start <= span.end)
        protobuf_number(&profile->plain, PROFILE_DURATION, span.end - span.start);
    if (span.start <= span.end && wall_clock)
        protobuf_number(&profile->plain, PROFILE_TIME, span.start + wall_clock);
    /* Shares go by the main event's weight, as in the views. */
    bool by_weight = profile->events.names.count > 1 ||
                     (profile->events.names.count && profile->weight != profile->samples);
    write_string(profile, PROFILE_DEFAULT_TYPE, by_weight ? profile->events.names.at[0] : "samples");
}

/* False if no sample matched. */
static bool add_notes(struct profile *profile)
{
    struct path_coverage coverage = {0};
    bool has_ranges = false;
    for (size_t job = 0; job < profile->counters.jobs; job++) {
        path_coverage_merge(&coverage, &profile->jobs[job].coverage);
        has_ranges |= profile->jobs[job].has_ranges;
    }
    notes_on_paths(profile->document->table, &coverage);
    if (has_ranges)
        notes_say(profile->document->table, "A traced range counts at the line of its first instruction.");
    return coverage.samples || profile->events.names.count;
}

static bool write_sums(struct profile *profile, const struct frame_table *frames, struct error *error)
{
    gz_header header = {.os = GZIP_UNKNOWN_SYSTEM, .comment = (Bytef *)GZIP_COMMENT};
    if (deflateInit2(&profile->gzip, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return FAIL(error, "zlib cannot start");
    deflateSetHeader(&profile->gzip, &header);
    profile->tables = pprof_tables_create(frames, &profile->plain);
    write_types(profile);
    bool ok = counters_read(&profile->counters, write_sample, profile, profile->document->progress, error);
    if (ok) {
        pprof_tables_write_mappings(&profile->tables);
        write_description(profile);
        ok = compress_plain(profile, Z_FINISH, error);
    }
    pprof_tables_free(&profile->tables);
    deflateEnd(&profile->gzip);
    return ok;
}

static bool write_profile(struct document *document, struct error *error)
{
    size_t jobs = document->session->store->jobs;
    struct profile profile = {document, .jobs = alloc_zeroed(jobs, sizeof *profile.jobs),
                              .counters = counters_create(jobs, KEY_WORDS, SUMS, 0)};
    const struct frame_table *frames = frames_prepare(document->session, document->progress, error);
    bool ok =
        frames &&
        path_scan_events(document->session, document->filter, &profile.events, document->progress, error) &&
        sum_samples(&profile, frames, error) &&
        (add_notes(&profile) || document_fail_empty(document, error)) && write_sums(&profile, frames, error);
    VEC_FREE(profile.events.names);
    free(profile.jobs);
    counters_free(&profile.counters);
    buffer_free(&profile.plain);
    buffer_free(&profile.sample);
    buffer_free(&profile.text);
    return ok;
}

const struct export_format format_pprof = {
    .name = "pprof",
    .ending = ".pb.gz",
    .help = "a profile for pprof, with stacks, lines and labels",
    .default_view = &tasks_view, /* it has every sample, and time off the CPU */
    .binary = true,
    .write = write_profile,
    .magic = magic,
    .magic_size = sizeof magic,
};
