/* Findings about contended cache lines. */
#include "store/findings.h"

#include "base/text.h"
#include "store/contention.h"
#include "store/dictionary.h"
#include "store/inspector.h"
#include "store/prepared.h"

#include <inttypes.h>

enum {
    LINES_EXAMINED = 100, /* no more can each have a hundredth of the peer loads */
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
            fresh &= line->verdict == VERDICT_FALSE ? access->offset != named[i]->offset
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

static struct fault describe(struct store *store, const struct contended_line *line, enum finding_kind kind)
{
    struct fault finding = {kind, .filter = filter_for(store, line), .samples = line->peer_loads,
                            .cycles = line->peer_cycles};
    const struct access *named[PLACES_NAMED];
    struct buffer text = {0};
    buffer_format(&text, "%zu threads %s: ", line->threads, finding_rules[kind].fault);
    for (size_t i = 0; i < PLACES_NAMED && (named[i] = next_to_name(&store->catalog, line, named, i)); i++) {
        buffer_text(&text, i ? " and " : "");
        name_place(store, named[i], &finding, &text);
    }
    buffer_text(&text, ". ");
    buffer_thousands(&text, line->peer_loads);
    buffer_text(&text, " sampled loads took the line from another core");
    if (line->peer_cycles)
        buffer_format(&text, ", for %" PRIu64 " cycles each",
                      (line->peer_cycles + line->peer_loads / 2) / line->peer_loads);
    buffer_format(&text, ". %s", finding_rules[kind].advice);
    finding.detail = buffer_take(&text);
    return finding;
}

bool findings_in_sharing(struct store *store, const struct filter *filter, struct findings *findings,
                         struct progress *progress, struct error *error)
{
    struct contention contention;
    struct contention_request request = {.filter = filter, .lines = LINES_EXAMINED, .instructions = true};
    bool ok = contention_read(store, request, &contention, progress, error) &&
              inspector_enter(store->inspector, progress, error);
    for (size_t i = 0; ok && i < contention.lines.count; i++) {
        const struct contended_line *line = &contention.lines.at[i];
        enum finding_kind kind =
            line->verdict == VERDICT_FALSE ? FINDING_FALSE_SHARING : FINDING_TRUE_SHARING;
        if (line->verdict != VERDICT_UNCLEAR &&
            findings_matter(findings, kind, line->peer_loads, line->peer_cycles))
            VEC_PUSH(findings->all, describe(store, line, kind));
    }
    if (ok)
        inspector_leave(store->inspector);
    contention_free(&contention);
    return ok;
}
