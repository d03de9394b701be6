#include "store/sharing/contention.h"

#include "store/aggregate/counters.h"
#include "store/dimensions/data_names.h"
#include "store/sharing/access_widths.h"
#include "store/sharing/concurrency.h"
#include "store/sharing/false_sharing.h"
#include "store/sharing/line_choice.h"
#include "store/sharing/line_set.h"
#include "store/sharing/partial_lines.h"
#include "store/sharing/sparse_lines.h"
#include "store/types/data_types.h"

enum {
    ACCESSES_LIMIT = 1 << 18,
    RECENT_LIMIT = 1 << 16, /* accesses, among all threads */
    BATCH = 128,            /* accesses that are looked up together */
    NAMES_SHOWN = 4,
};

const enum column line_keys[LINE_KEYS] = {COLUMN_DATA_PID, COLUMN_MAPPING, COLUMN_CACHE_LINE};

enum {
    SAMPLES,
    TRANSFER_SAMPLES, /* these two by enum transfer */
    TRANSFER_CYCLES = TRANSFER_SAMPLES + TRANSFERS,
    CYCLES = TRANSFER_CYCLES + TRANSFERS,
    TIMED,
    SATURATED,
    NOT_FIRST_NS, /* from here on, maxima */
    LAST_NS,
    REFERENCE,
    DATA, /* its field_cells */
    DATA_OFFSET,
    FIRST_STAMP,
    WORDS = FIRST_STAMP + STAMPS,
};

struct access_scan {
    struct contention_request request;
    struct contention *contention;
    struct line_choice choices[TRANSFERS];
    struct line_set lines;
    uint64_t *place_of_kind;  /* its form and its use */
    bool *is_peer_load;       /* by kind */
    struct counters accesses; /* (line, thread, place) */
    struct counters recent;   /* the same, of each thread until it flushes them */
    pthread_mutex_t lock;     /* of `accesses` */
    atomic_bool overflowed;
    bool has_types;
};

/* A place is an offset, a form and a use, above a location. */
enum {
    PLACE_WRITES = 32,
    PLACE_UNKNOWN,
    PLACE_FORM,
    PLACE_OFFSET = PLACE_FORM + 8,
};

static uint64_t place_of(const struct kind *kind)
{
    uint64_t use = kind_writes(kind) ? BIT(PLACE_WRITES) : kind->op == OP_LOAD ? 0 : BIT(PLACE_UNKNOWN);
    return (uint64_t)access_form(kind) << PLACE_FORM | use;
}

static void flush_recent(struct access_scan *search, size_t job)
{
    pthread_mutex_lock(&search->lock);
    if (!search->overflowed)
        counters_move(&search->accesses, &search->recent, job);
    if (search->accesses.parts->keys.count > ACCESSES_LIMIT && search->lines.keys.count > 1)
        search->overflowed = true;
    pthread_mutex_unlock(&search->lock);
}

static void keep_type(const struct session *session, const struct sample_type *typed, uint64_t *words)
{
    words[DATA] =
        MAX(words[DATA], (uint64_t)data_types_cell_of_type(session, typed->type) << 32 | typed->field);
    words[DATA_OFFSET] = MAX(words[DATA_OFFSET], typed->is_exact ? typed->offset + 1 : 0);
}

static bool visit_block(void *context, struct scan *scan, struct error *error)
{
    struct access_scan *search = context;
    const struct catalog *catalog = &scan->session->store->catalog;
    uint32_t lines[BLOCK_ROWS + 1];
    bool missed[BLOCK_ROWS] = {0};
    if (!scan_load(scan,
                   DATA_SPACES_FIELDS | column_fields(COLUMN_WRITE_MISS) | 1U << FIELD_ORIGIN |
                       1U << FIELD_LOCATION | (search->has_types ? DATA_TYPES_FIELDS : 0),
                   error))
        return false;
    line_set_select(&search->lines, scan, lines);
    if (!scan->count)
        return true;
    const uint64_t *misses = scan_column(scan, COLUMN_WRITE_MISS, &scan->scratch).values;
    for (size_t i = 0; i < scan->count; i++)
        missed[i] = misses[i];
    const struct sample_type *typed = search->has_types ? data_types_of_samples(scan) : NULL;
    data_names_refer(data_names_of(scan->session), scan, scan->scratch.values);
    struct vector cycles = scan_field(scan, FIELD_TOTAL_LAT), times = scan_field(scan, FIELD_TIME);
    const uint64_t *tasks = scan_field(scan, FIELD_TASK).values, *kinds = scan_field(scan, FIELD_KIND).values,
                   *addresses = scan_field(scan, FIELD_VADDR).values,
                   *origins = scan_field(scan, FIELD_ORIGIN).values,
                   *locations = scan_field(scan, FIELD_LOCATION).values;
    uint64_t mask = granule_of_line(scan->session->store) - 1;
    uint64_t *batch = NULL, keys[BATCH][3];
    uint32_t places[BATCH];
    for (size_t i = 0, count = scan->count; i < count; i++) {
        if (i % BATCH == 0) {
            for (size_t k = i; k < MIN(i + BATCH, count); k++) {
                const struct task *task = &catalog->tasks.at[tasks[k]];
                keys[k - i][0] = lines[k];
                keys[k - i][1] = (uint64_t)task->tid << 32 | (uint32_t)task->pid;
                keys[k - i][2] =
                    search->place_of_kind[kinds[k]] | (addresses[k] & mask) << PLACE_OFFSET | locations[k];
            }
            batch = counters_at_all(&search->recent, scan->job, *keys, MIN(BATCH, count - i), places);
            for (size_t k = 0; k < MIN(BATCH, count - i); k++)
                __builtin_prefetch(batch + places[k] + WORDS - 1, 1);
        }
        uint64_t *words = batch + places[i % BATCH];
        uint64_t moved = missed[i] || search->is_peer_load[kinds[i]],
                 transfer = missed[i] ? WRITE_MISS : PEER_LOAD;
        words[SAMPLES]++;
        words[TRANSFER_SAMPLES + transfer] += moved;
        words[TRANSFER_CYCLES + transfer] += moved * cycles.values[i];
        words[CYCLES] += cycles.values[i];
        words[TIMED] += cycles.present[i];
        words[SATURATED] += (int64_t)cycles.values[i] == catalog->origins.at[origins[i]].latency_limit;
        words[NOT_FIRST_NS] = MAX(words[NOT_FIRST_NS], times.present[i] ? ~times.values[i] : 0);
        words[LAST_NS] = MAX(words[LAST_NS], times.values[i]);
        words[REFERENCE] = MAX(words[REFERENCE], scan->scratch.values[i]);
        if (typed && typed[i].type)
            keep_type(scan->session, &typed[i], words);
        stamp_keep(words + FIRST_STAMP,
                   stamp_of(scan->session->store, times.present[i], times.values[i],
                            catalog->origins.at[origins[i]].cpu),
                   hash_mix(hash_mix(times.values[i], keys[i % BATCH][1]), addresses[i]), moved,
                   moved && !missed[i]);
    }
    if (search->recent.parts[scan->job].keys.count > MAX(RECENT_LIMIT / search->recent.jobs, BLOCK_ROWS / 4))
        flush_recent(search, scan->job);
    return !search->overflowed || FAIL(error, "too many accesses");
}

static struct transfers transfers_in(const uint64_t *words)
{
    struct transfers transfers;
    memcpy(transfers.samples, words + TRANSFER_SAMPLES, sizeof transfers.samples);
    memcpy(transfers.cycles, words + TRANSFER_CYCLES, sizeof transfers.cycles);
    return transfers;
}

static void add_up(struct access_scan *search, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t *words = counters_words(&search->accesses, i);
        struct contended_line *line = &search->contention->lines.at[*counters_key(&search->accesses, i)];
        struct transfers transfers = transfers_in(words);
        line->samples += words[SAMPLES];
        transfers_add(&line->transfers, &transfers);
        line->latency = (struct sum){line->latency.total + words[CYCLES], line->latency.count + words[TIMED]};
        line->saturated += words[SATURATED];
    }
}

static void list_accesses(struct access_scan *search, uint32_t count)
{
    struct contention *contention = search->contention;
    VEC_RESERVE(contention->accesses, count);
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t *key = counters_key(&search->accesses, i),
                       *words = counters_words(&search->accesses, i);
        struct contended_line *line = &contention->lines.at[key[0]];
        struct access *access = &contention->accesses.at[contention->accesses.count++];
        *access = (struct access){
            .pid = (int32_t)key[1],
            .tid = (int32_t)(key[1] >> 32),
            .location = (uint32_t)key[2],
            .offset = (uint8_t)(key[2] >> PLACE_OFFSET),
            .form = (uint8_t)(key[2] >> PLACE_FORM),
            .writes = key[2] >> PLACE_WRITES & 1,
            .unknown = key[2] >> PLACE_UNKNOWN & 1,
            .samples = words[SAMPLES],
            .transfers = transfers_in(words),
            .first_ns = ~words[NOT_FIRST_NS],
            .last_ns = words[LAST_NS],
            .reference = words[REFERENCE],
            .data = {(uint32_t)(words[DATA] >> 32), (uint32_t)words[DATA]},
            .data_offset = words[DATA_OFFSET],
        };
        memcpy(access->stamps, words + FIRST_STAMP, sizeof access->stamps);
        line->accesses = line->access_count++ ? line->accesses : access;
    }
}

/* The second scan, if there is one, is of fewer samples than the first. Sets reading->overflowed, and
 * fails, if the lines have more accesses than fit in memory. */
static bool read_accesses(struct session *session, struct access_scan *search, const struct filter *filter,
                          struct progress *progress, struct error *error)
{
    struct contention *contention = search->contention;
    search->lines = line_set_create();
    search->accesses = counters_create(1, 3, NOT_FIRST_NS, WORDS - NOT_FIRST_NS);
    search->recent = counters_create(session->store->jobs, 3, NOT_FIRST_NS, WORDS - NOT_FIRST_NS);
    search->overflowed = false;
    VEC_EACH (line, contention->lines)
        line_set_add(&search->lines, line->key);
    struct scan_plan plan = {.filter = filter, .visit = visit_block, .context = search};
    bool ok = scan_run(session, &plan, progress, error);
    for (size_t job = 0; ok && job < session->store->jobs; job++)
        flush_recent(search, job);
    counters_free(&search->recent);
    ok = ok && !search->overflowed;
    uint32_t count = ok ? counters_merge(&search->accesses) : 0;
    if (ok && !contention->accesses.count)
        list_accesses(search, count);
    if (ok && filter->terms.count == search->request.filter->terms.count)
        add_up(search, count);
    counters_free(&search->accesses);
    line_set_free(&search->lines);
    return ok;
}

/* Makes the lines those of both choices, once each. */
static void list_lines(struct access_scan *search)
{
    struct hash_index listed = {.width = 1 + LINE_KEYS};
    search->contention->lines.count = 0;
    for (size_t transfer = 0; transfer < TRANSFERS; transfer++) {
        VEC_EACH (candidate, search->choices[transfer].best) {
            struct contended_line line = {0};
            memcpy(line.key, candidate->key, sizeof line.key);
            if (hash_index_add(&listed, line.key) == search->contention->lines.count)
                VEC_PUSH(search->contention->lines, line);
        }
    }
    hash_index_free(&listed);
}

/* Of as many of the chosen lines as fit in memory. */
static bool read_lines(struct session *session, struct access_scan *search, const struct filter *wide,
                       struct progress *progress, struct error *error)
{
    for (;;) {
        if (read_accesses(session, search, wide, progress, error))
            return search->contention->unfiltered ||
                   read_accesses(session, search, search->request.filter, progress, error);
        if (!search->overflowed)
            return false;
        size_t loaded = search->choices[PEER_LOAD].best.count,
               most = MAX(loaded, search->choices[WRITE_MISS].best.count);
        line_choice_keep(&search->choices[PEER_LOAD], (most + 3) / 4);
        line_choice_keep(&search->choices[WRITE_MISS], most == 1 ? 0 : (most + 3) / 4);
        list_lines(search);
    }
}

static int most_transfers_first(const void *left, const void *right)
{
    const struct contended_line *a = left, *b = right;
    uint64_t one = transfers_count(&a->transfers), other = transfers_count(&b->transfers);
    for (size_t i = LINE_KEYS; one == other && i + 1; i--)
        if (a->key[i] != b->key[i])
            return COMPARE(a->key[i], b->key[i]);
    return COMPARE(other, one);
}

/* Write misses alone are no contention unless they were found to be. */
static void drop_uncontended(const struct access_scan *search)
{
    struct contention *contention = search->contention;
    const struct line_choice *loaded = &search->choices[PEER_LOAD], *written = &search->choices[WRITE_MISS];
    size_t kept = 0, with_loads = 0;
    VEC_EACH (line, contention->lines) {
        contention->in_turns += line->in_turns && !line->transfers.samples[PEER_LOAD];
        bool by_writes =
            line->transfers.samples[WRITE_MISS] && (line->verdict || line->pooled || line->was_contended);
        contention->written_left_out |= by_writes && written->left_out;
        with_loads += line->transfers.samples[PEER_LOAD] || search->request.any_line;
        if (line->transfers.samples[PEER_LOAD] || search->request.any_line || by_writes ||
            search->request.keeps_uncontended)
            contention->lines.at[kept++] = *line;
    }
    contention->lines.count = kept;
    contention->left_out = loaded->left_out + loaded->best.count - with_loads;
    contention->most_left_out = loaded->best.count ? VEC_LAST(loaded->best).transfers : 0;
}

static bool classify_lines(struct session *session, struct access_scan *search, struct progress *progress,
                           struct error *error)
{
    struct contention *contention = search->contention;
    struct filter wide = {0};
    filter_append(&wide, search->request.filter);
    contention_widen(&wide);
    contention->unfiltered = wide.terms.count == search->request.filter->terms.count;
    const struct catalog *catalog = &session->store->catalog;
    search->place_of_kind = alloc_zeroed(catalog->kinds.count, sizeof *search->place_of_kind);
    search->is_peer_load = alloc_zeroed(catalog->kinds.count, sizeof *search->is_peer_load);
    for (size_t i = 0; i < catalog->kinds.count; i++) {
        search->place_of_kind[i] = place_of(&catalog->kinds.at[i]);
        search->is_peer_load[i] = kind_is_peer_load(&catalog->kinds.at[i]);
    }
    bool ok = column_prepare(session, COLUMN_OBJECT, progress, error) &&
              column_prepare(session, COLUMN_DATA_TYPE, progress, error) &&
              column_prepare(session, COLUMN_DATA_FIELD, progress, error);
    search->has_types = ok && !column_is_lacking(session, COLUMN_DATA_TYPE);
    ok = ok && read_lines(session, search, &wide, progress, error) &&
         access_widths_find(session, contention, progress, error);
    if (ok) {
        VEC_SORT(contention->lines, most_transfers_first);
        VEC_EACH (line, contention->lines)
            false_sharing_classify(line, granule_of_line(session->store));
        ok = concurrency_check_lines(session, &wide, contention, progress, error);
        partial_lines_overrule(session, &wide, contention);
        ok = ok && (search->request.keys || sparse_lines_pool(session, &wide, contention, progress, error));
        drop_uncontended(search);
    }
    filter_free(&wide);
    free(search->place_of_kind);
    free(search->is_peer_load);
    return ok;
}

bool contention_has_writes(const struct session *session)
{
    VEC_EACH (kind, session->store->catalog.kinds)
        if (kind_writes(kind))
            return true;
    return false;
}

void contention_widen(struct filter *filter)
{
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        if (column != COLUMN_TIME && column != COLUMN_WALL_TIME && column != COLUMN_SNAPSHOT &&
            column != COLUMN_DATA_PID && column != COLUMN_MAPPING && column != COLUMN_CACHE_LINE)
            filter_remove(filter, column);
}

/* They count as having ever fewer transfers, so that the last are the first to be left out. */
static void choose_given_lines(struct access_scan *search)
{
    for (size_t i = 0; i < search->request.lines; i++) {
        struct candidate candidate = {.transfers = search->request.lines - i};
        memcpy(candidate.key, search->request.keys + i * (1 + LINE_KEYS), sizeof candidate.key);
        VEC_PUSH(search->choices[PEER_LOAD].best, candidate);
    }
}

bool contention_read(struct session *session, struct contention_request request,
                     struct contention *contention, struct progress *progress, struct error *error)
{
    struct access_scan search = {
        .request = request, .contention = contention, .lock = PTHREAD_MUTEX_INITIALIZER};
    *contention = (struct contention){0};
    if (request.keys)
        choose_given_lines(&search);
    bool ok =
        request.keys
            ? column_prepare(session, COLUMN_CACHE_LINE, progress, error)
            : line_choice_by_loads(session, &request, &search.choices[PEER_LOAD], progress, error) &&
                  (request.any_line ||
                   line_choice_by_writes(session, &request, &search.choices[WRITE_MISS], progress, error));
    list_lines(&search);
    ok = ok && (!contention->lines.count || classify_lines(session, &search, progress, error));
    VEC_FREE(search.choices[PEER_LOAD].best);
    VEC_FREE(search.choices[WRITE_MISS].best);
    return ok;
}

void contention_free(struct contention *contention)
{
    VEC_FREE(contention->lines);
    VEC_FREE(contention->accesses);
    VEC_FREE(contention->instructions);
}

static bool is_to_member(struct session *session, const struct access *access)
{
    return path_has_member(field_cells_path(session, access->data));
}

void contention_name(struct session *session, const struct access *access, struct buffer *out)
{
    size_t length = out->count;
    if (!data_names_exact(data_names_of(session), access->reference, out) && is_to_member(session, access)) {
        out->count = length;
        field_cells_write(session, access->data, out);
    }
}

/* Beside the names of fields, the region of a rare access, such as the allocator's, says nothing. */
static bool is_stray(struct session *session, const struct access *access, uint64_t typed_samples)
{
    enum {
        RARE = 10
    };
    struct buffer name = {0};
    bool stray = !is_to_member(session, access) && RARE * access->samples <= typed_samples &&
                 !data_names_exact(data_names_of(session), access->reference, &name);
    buffer_free(&name);
    return stray;
}

void contention_name_line(struct session *session, const struct contended_line *line, struct buffer *out)
{
    const struct access *at[LONGEST_LINE] = {0};
    uint64_t typed = 0;
    for (const struct access *access = line->accesses; access < line->accesses + line->access_count;
         access++) {
        if (!at[access->offset] || access->samples >= at[access->offset]->samples)
            at[access->offset] = access;
        typed += is_to_member(session, access) ? access->samples : 0;
    }
    struct string_pool names = {0};
    struct buffer name = {0};
    for (size_t offset = 0; offset < LONGEST_LINE && names.texts.count <= NAMES_SHOWN; offset++) {
        name.count = 0;
        if (at[offset] && !is_stray(session, at[offset], typed)) {
            contention_name(session, at[offset], &name);
            string_pool_add(&names, buffer_string(&name));
        }
    }
    for (size_t i = 0; i < names.texts.count; i++)
        buffer_format(out, "%s%s", i ? ", " : "", i < NAMES_SHOWN ? string_pool_text(&names, i) : "...");
    string_pool_free(&names);
    buffer_free(&name);
}
