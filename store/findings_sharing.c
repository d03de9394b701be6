/* Findings about contended cache lines. */
#include "store/findings.h"

#include "base/text.h"
#include "store/contention.h"
#include "store/dictionary.h"
#include "store/inspector.h"
#include "store/prepared.h"

#include <inttypes.h>

enum {
    LINES_EXAMINED = 4096,
    PLACES_NAMED = 3,
    NOTABLE = 50, /* one with fewer than one in so many of the first's samples is not named */
};

/* What waited longest; then what wrote most, since a writer need not wait at all. */
static bool is_hotter(const struct catalog *catalog, const struct access *a, const struct access *b)
{
    uint64_t one[] = {a->peer_cycles, a->peer_loads, a->writes * a->samples,
                      ~catalog->locations.at[a->location].offset};
    uint64_t other[] = {b->peer_cycles, b->peer_loads, b->writes * b->samples,
                        ~catalog->locations.at[b->location].offset};
    size_t i = 0;
    while (i + 1 < LENGTH(one) && one[i] == other[i])
        i++;
    return one[i] > other[i];
}

/* The hottest access that differs from those already named, in its byte or else in its thread. */
static const struct access *next_to_name(const struct catalog *catalog, const struct contended_line *line,
                                         const struct access *const *named, size_t count)
{
    const struct access *best = NULL;
    for (const struct access *access = line->accesses; access < line->accesses + line->access_count;
         access++) {
        bool fresh = (access->peer_loads || access->writes) &&
                     (!count || NOTABLE * access->samples >= named[0]->samples);
        for (size_t i = 0; i < count; i++)
            fresh &= line->verdict != VERDICT_TRUE ? access->offset != named[i]->offset
                                                   : access->tid != named[i]->tid;
        best = fresh && (!best || is_hotter(catalog, access, best)) ? access : best;
    }
    return best;
}

static void name_place(struct store *store, const struct access *access, struct fault *finding,
                       struct buffer *text)
{
    const struct location *location = &store->catalog.locations.at[access->location];
    const char *symbol = dictionary_symbol_name(store->dictionary, location->symbol);
    struct source_line line =
        binary_line(inspector_binary(store->inspector, location->object), location->offset);
    contention_name(store, access, text);
    buffer_format(text, " (byte %u, thread %" PRId64 " in %s", access->offset, access->tid,
                  symbol ? symbol : UNKNOWN_NAME);
    buffer_format(text, line.file ? " at %s:%" PRIu64 ")" : ")", line.file ? text_basename(line.file) : "",
                  line.line);
    if (!finding->symbol) {
        finding->symbol = alloc_string(symbol ? symbol : UNKNOWN_NAME);
        finding->file = alloc_optional(line.file);
        finding->line = line.line;
        finding->offset = location->offset;
    }
}

static char *filter_for(struct store *store, const struct contended_line *line)
{
    static const enum column keys[LINE_KEYS] = {COLUMN_DATA_PID, COLUMN_MAPPING, COLUMN_CACHE_LINE};
    struct filter filter = {0};
    struct buffer text = {0};
    for (size_t k = 0; k < LINE_KEYS; k++) {
        struct heading heading = prepared_heading(store, keys[k]);
        if (line->key[0] >> k & 1)
            filter_add_cell(&filter, keys[k], &heading, line->key[1 + k], true);
    }
    filter_write(&filter, &text);
    filter_free(&filter);
    return buffer_take(&text);
}

/* Lines that the same code contends for, such as the elements of one array. */
struct family {
    const struct contended_line *first; /* which has the most peer loads */
    uint64_t lines, peer_loads, cycles;
    bool saturated;
};

static size_t choose_places(const struct catalog *catalog, const struct contended_line *line,
                            const struct access *named[PLACES_NAMED])
{
    size_t count = 0;
    while (count < PLACES_NAMED && (named[count] = next_to_name(catalog, line, named, count)))
        count++;
    return count;
}

static struct fault describe(struct store *store, const struct family *family)
{
    const struct contended_line *line = family->first;
    enum finding_kind kind = (enum finding_kind)(FINDING_FALSE_SHARING + line->verdict - VERDICT_FALSE);
    struct fault finding = {kind, .filter = filter_for(store, line), .samples = family->peer_loads,
                            .cycles = family->cycles};
    const struct access *named[PLACES_NAMED];
    struct buffer text = {0};
    buffer_format(&text, "%zu threads %s: ", line->threads, finding_rules[kind].fault);
    for (size_t i = 0, count = choose_places(&store->catalog, line, named); i < count; i++) {
        buffer_text(&text, i ? " and " : "");
        name_place(store, named[i], &finding, &text);
    }
    if (family->lines > 1)
        buffer_format(&text, "; so too on %" PRIu64 " more line%s", family->lines - 1,
                      text_plural(family->lines - 1));
    buffer_text(&text, ". ");
    buffer_thousands(&text, family->peer_loads);
    buffer_text(&text, " sampled loads took a line from another core");
    if (family->cycles)
        buffer_format(&text, ", for %s%" PRIu64 " cycles each", family->saturated ? "at least " : "",
                      (family->cycles + family->peer_loads / 2) / family->peer_loads);
    buffer_format(&text, ". %s", finding_rules[kind].advice);
    finding.detail = buffer_take(&text);
    return finding;
}

/* Which of two threads waits longer is chance, so a family goes by the first of their instructions. */
static uint32_t family_of(const struct catalog *catalog, const struct contended_line *line,
                          struct keymap *keys)
{
    const struct access *named[PLACES_NAMED];
    uint64_t key[] = {line->verdict, 0, UINT64_MAX};
    for (size_t i = 0, count = choose_places(catalog, line, named); i < MIN(count, 2); i++) {
        const struct location *location = &catalog->locations.at[named[i]->location];
        key[1] = location->offset < key[2] ? location->object : key[1];
        key[2] = MIN(key[2], location->offset);
    }
    return keymap_add(keys, key);
}

bool findings_in_sharing(struct store *store, const struct filter *filter, struct findings *findings,
                         struct progress *progress, struct error *error)
{
    struct contention contention;
    struct keymap keys = {.width = 3};
    VEC(struct family) families = {0};
    bool ok = contention_read(store, (struct contention_request){filter, LINES_EXAMINED, false}, &contention,
                              progress, error) &&
              inspector_enter(store->inspector, progress, error);
    VEC_EACH (line, contention.lines) {
        if (!ok || line->verdict == VERDICT_UNCLEAR)
            continue;
        uint32_t number = family_of(&store->catalog, line, &keys);
        if (number >= families.count)
            VEC_PUSH(families, (struct family){.first = line});
        struct family *family = &families.at[number];
        *family = (struct family){family->first, family->lines + 1, family->peer_loads + line->peer_loads,
                                  family->cycles + line->peer_cycles, family->saturated || line->saturated};
        for (size_t i = 0; i < line->access_count; i++)
            findings->explained[line->accesses[i].location] += (uint32_t)line->accesses[i].peer_loads;
    }
    VEC_EACH (family, families)
        VEC_PUSH(findings->all, describe(store, family));
    if (ok)
        inspector_leave(store->inspector);
    VEC_FREE(families);
    keymap_free(&keys);
    contention_free(&contention);
    return ok;
}
