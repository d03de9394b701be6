#include "store/scan/predicate.h"

#include "decode/base/hash.h"
#include "decode/base/hot.h"
#include "store/query/dictionary.h"
#include "store/query/filter_names.h"
#include "store/query/snapshots.h"
#include "store/query/times.h"
#include "store/scan/pruning.h"

struct predicate {
    struct filter filter;
    uint32_t fields;
    uint8_t *blocks;            /* 1 for each that may match */
    uint8_t *rows[FIELD_COUNT]; /* whether each catalog row matches all terms; NULL where none tests it */
    uint8_t *paths;             /* the same for each call path: see frame_table.h */
    /* A sample is in a saved snapshot if it matches its filter. The outermost predicate has one for each of
     * those that it needs, in rising order, and each of them needs only earlier ones. */
    VEC(struct predicate *) saved;
    uint64_t number; /* of the snapshot, in one of those */
};

/* Whether a catalog row, or its call path, decides if a sample matches. */
static bool goes_by_row(const struct term *term)
{
    const struct column_definition *column = column_at(term->column);
    return column->match_paths || (column->in_catalog && term->column != COLUMN_SNAPSHOT);
}

static void eval_on_dictionary(struct predicate *predicate, struct session *session, const struct term *term)
{
    const struct property *property = dictionary_property(session->dictionary, term->column);
    uint8_t **rows = &predicate->rows[column_at(term->column)->field];
    size_t count = dictionary_rows(&session->store->catalog, column_at(term->column)->field);
    if (!*rows)
        *rows = memset(alloc_resize(NULL, count, 1), 1, count);
    bool text = property->heading.type == CELL_TEXT;
    bool *texts = alloc_zeroed(property->heading.text_count, sizeof *texts);
    struct buffer scratch = {0};
    for (size_t i = 0; text && i < property->heading.text_count; i++)
        texts[i] = term_matches_text(term, heading_text(&property->heading, i, &scratch));
    buffer_free(&scratch);
    const struct column_definition *column = column_at(term->column);
    bool *matches = alloc_zeroed(property->rows, sizeof *matches);
    for (size_t row = 0; row < property->rows; row++) {
        uint64_t cell = property->cells[row];
        matches[row] =
            !property->present[row] ? term->accepts_absent
            : text ? texts[cell] || (column->also_matches && column->also_matches(session->store, term, row))
                   : term_matches_number(term, cell);
    }
    for (size_t i = 0; i < count; i++)
        (*rows)[i] &= matches[property_row(property, i)] != term_is_negated(term);
    free(matches);
    free(texts);
}

static void eval_on_paths(struct predicate *predicate, struct session *session, const struct term *term)
{
    const struct catalog *catalog = &session->store->catalog;
    uint8_t *matches = column_at(term->column)->match_paths(session, term), negated = term_is_negated(term);
    for (size_t path = 0; path < catalog->frames.paths + catalog->locations.count; path++)
        matches[path] = (matches[path] ^ negated) && (!predicate->paths || predicate->paths[path]);
    free(predicate->paths);
    predicate->paths = matches;
}

/* Gives a term on a computed text the ranges of the texts' numbers that match. */
static void eval_on_texts(struct session *session, struct term *term)
{
    struct heading heading = column_heading(session, term->column);
    for (size_t i = 0; i < heading.text_count; i++) {
        if (!term_matches_text(term, heading.texts[i]))
            continue;
        if (term->ranges.count && VEC_LAST(term->ranges).high + 1 == i)
            VEC_LAST(term->ranges).high = i;
        else
            VEC_PUSH(term->ranges, (struct range){UINT64_MAX, i, i});
    }
}

static bool add_term(struct predicate *predicate, struct session *session, struct term *term,
                     struct progress *progress, struct error *error)
{
    if (!column_prepare(session, term->column, progress, error) ||
        !term_resolve_names(session, term, NULL, progress, error))
        return false;
    predicate->fields |= column_fields(term->column);
    if (column_at(term->column)->match_paths)
        eval_on_paths(predicate, session, term);
    else if (goes_by_row(term))
        eval_on_dictionary(predicate, session, term);
    else if (column_at(term->column)->heading.type == CELL_TEXT)
        eval_on_texts(session, term);
    return true;
}

static struct predicate *create(struct session *session, const struct filter *filter,
                                struct progress *progress, struct error *error)
{
    struct predicate *predicate = alloc_zeroed(1, sizeof *predicate);
    predicate->blocks =
        memset(alloc_resize(NULL, session->store->blocks.count, 1), 1, session->store->blocks.count);
    bool ok = times_resolve(session, filter, &predicate->filter, error);
    VEC_EACH (term, predicate->filter.terms)
        ok = ok && add_term(predicate, session, term, progress, error);
    if (ok && pruning_apply(session->store, &predicate->filter, predicate->rows, predicate->blocks, error))
        return predicate;
    predicate_destroy(predicate);
    return NULL;
}

static void mark_snapshots(const struct predicate *predicate, bool *needed, size_t count)
{
    VEC_EACH (term, predicate->filter.terms)
        for (size_t i = 0; term->column == COLUMN_SNAPSHOT && i < count; i++)
            needed[i] |= term_matches_number(term, i + 1);
}

static int by_number(const void *a, const void *b)
{
    return COMPARE((*(struct predicate *const *)a)->number, (*(struct predicate *const *)b)->number);
}

static bool add_saved(struct predicate *predicate, struct session *session, struct progress *progress,
                      struct error *error)
{
    struct snapshots snapshots = snapshots_of(session);
    bool *needed = alloc_zeroed(snapshots.all.count, sizeof *needed), ok = true;
    mark_snapshots(predicate, needed, snapshots.all.count);
    for (size_t i = snapshots.all.count; ok && i--;) {
        if (!needed[i] || !snapshots.all.at[i].filter)
            continue;
        struct filter filter = {0};
        struct predicate *saved = snapshots_filter(&snapshots, i + 1, &filter, error)
                                      ? create(session, &filter, progress, error)
                                      : NULL;
        if ((ok = saved != NULL)) {
            saved->number = i + 1;
            predicate->fields |= saved->fields;
            mark_snapshots(saved, needed, i);
            VEC_PUSH(predicate->saved, saved);
        }
        filter_free(&filter);
    }
    VEC_SORT(predicate->saved, by_number);
    free(needed);
    snapshots_free(&snapshots);
    return ok;
}

struct predicate *predicate_create(struct session *session, const struct filter *filter,
                                   struct progress *progress, struct error *error)
{
    struct predicate *predicate = create(session, filter, progress, error);
    if (!predicate || !filter_find(&predicate->filter, COLUMN_SNAPSHOT) ||
        add_saved(predicate, session, progress, error))
        return predicate;
    predicate_destroy(predicate);
    return NULL;
}

void predicate_destroy(struct predicate *predicate)
{
    VEC_EACH (saved, predicate->saved)
        predicate_destroy(*saved);
    VEC_FREE(predicate->saved);
    for (size_t field = 0; field < FIELD_COUNT; field++)
        free(predicate->rows[field]);
    free(predicate->paths);
    free(predicate->blocks);
    filter_free(&predicate->filter);
    free(predicate);
}

bool predicate_may_match(const struct predicate *predicate, size_t block)
{
    return predicate->blocks[block];
}

uint32_t predicate_fields(const struct predicate *predicate)
{
    return predicate->fields;
}

const uint8_t *predicate_rows(const struct predicate *predicate, enum field field)
{
    return predicate->rows[field];
}

static uint64_t hash_own_terms(const struct predicate *predicate, const struct catalog *catalog)
{
    uint64_t hash = predicate->number;
    for (enum field field = 0; field < FIELD_COUNT; field++)
        hash = hash_mix(hash, predicate->rows[field]
                                  ? hash_bytes(predicate->rows[field], dictionary_rows(catalog, field))
                                  : 0);
    if (predicate->paths)
        hash = hash_mix(hash, hash_bytes(predicate->paths, catalog->frames.paths + catalog->locations.count));
    VEC_EACH (term, predicate->filter.terms) {
        const uint64_t words[] = {hash, term->column, term->comparison, term->accepts_absent,
                                  term->ranges.count};
        hash = hash_words(words, LENGTH(words));
        VEC_EACH (range, term->ranges)
            hash = hash_mix(hash_mix(hash_mix(hash, range->mask), range->low), range->high);
    }
    return hash;
}

uint64_t predicate_hash(const struct predicate *predicate, const struct session *session)
{
    uint64_t hash = hash_own_terms(predicate, &session->store->catalog);
    VEC_EACH (saved, predicate->saved)
        hash = hash_mix(hash, hash_own_terms(*saved, &session->store->catalog));
    return hash;
}

static void apply_rows(const uint8_t *matches, const uint64_t *rows, size_t count, uint8_t *restrict keep)
{
    for (size_t i = 0; i < count; i++)
        keep[i] = matches[rows[i]];
}

static void apply_paths(const uint8_t *matches, struct scan *scan)
{
    const uint64_t *stacks = scan_field(scan, FIELD_STACK).values;
    const uint64_t *locations = scan_field(scan, FIELD_LOCATION).values;
    const struct frame_list *frames = &scan->session->store->catalog.frames;
    for (size_t i = 0; i < scan->count; i++)
        scan->keep[i] = matches[frame_list_path_of_sample(frames, stacks[i], locations[i])];
}

HOT static void apply_term(const struct term *term, struct vector cells, size_t count, uint8_t *restrict keep)
{
    memset(keep, 0, count);
    VEC_EACH (range, term->ranges) {
        uint64_t low = range->low, width = range->high - low;
        for (size_t i = 0; i < count; i++)
            keep[i] |= cells.values[i] - low <= width;
    }
    uint8_t absent = term->accepts_absent, negated = term_is_negated(term);
    for (size_t i = 0; i < count; i++)
        keep[i] = ((keep[i] & cells.present[i]) | (absent & ~cells.present[i])) ^ negated;
}

/* Fills scan->keep. `members` has scan->count flags for each of the first `known` saved snapshots. */
static void eval_on_samples(const struct predicate *predicate, const struct term *term, struct scan *scan,
                            const uint8_t *members, size_t known)
{
    size_t count = scan->count;
    uint8_t *keep = scan->keep, negated = term_is_negated(term);
    apply_term(term, scan_column(scan, term->column, &scan->scratch), count, keep);
    for (size_t n = 0; term->column == COLUMN_SNAPSHOT && n < known; n++)
        if (term_matches_number(term, predicate->saved.at[n]->number))
            for (size_t i = 0; i < count; i++)
                keep[i] = ((keep[i] ^ negated) | members[n * count + i]) ^ negated;
}

static void intersect(uint8_t *restrict matches, const uint8_t *restrict more, size_t count)
{
    for (size_t i = 0; i < count; i++)
        matches[i] &= more[i];
}

/* For each saved snapshot, which of the selected samples it has. The caller frees that. */
static uint8_t *find_members(const struct predicate *predicate, struct scan *scan)
{
    size_t count = scan->count;
    uint8_t *members = alloc_resize(NULL, predicate->saved.count, count);
    for (size_t n = 0; n < predicate->saved.count; n++) {
        const struct predicate *saved = predicate->saved.at[n];
        uint8_t *own = memset(members + n * count, 1, count);
        for (enum field field = 0; field < FIELD_COUNT; field++) {
            if (saved->rows[field]) {
                apply_rows(saved->rows[field], scan_field(scan, field).values, count, scan->keep);
                intersect(own, scan->keep, count);
            }
        }
        if (saved->paths) {
            apply_paths(saved->paths, scan);
            intersect(own, scan->keep, count);
        }
        VEC_EACH (term, saved->filter.terms) {
            if (!goes_by_row(term)) {
                eval_on_samples(predicate, term, scan, members, n);
                intersect(own, scan->keep, count);
            }
        }
    }
    return members;
}

void predicate_apply(const struct predicate *predicate, struct scan *scan)
{
    for (enum field field = 0; field < FIELD_COUNT; field++) {
        if (predicate->rows[field] && scan->count &&
            !scan_narrow_by_runs(scan, field, predicate->rows[field])) {
            apply_rows(predicate->rows[field], scan_field(scan, field).values, scan->count, scan->keep);
            scan_narrow(scan);
        }
    }
    if (predicate->paths && scan->count) {
        apply_paths(predicate->paths, scan);
        scan_narrow(scan);
    }
    VEC_EACH (term, predicate->filter.terms) {
        if (!goes_by_row(term) && scan->count) {
            uint8_t *members = term->column == COLUMN_SNAPSHOT && predicate->saved.count
                                   ? find_members(predicate, scan)
                                   : NULL;
            eval_on_samples(predicate, term, scan, members, members ? predicate->saved.count : 0);
            scan_narrow(scan);
            free(members);
        }
    }
}
