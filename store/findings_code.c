/* Findings about single instructions, gathered by source line. */
#include "store/findings.h"

#include "base/text.h"
#include "store/counters.h"
#include "store/derived.h"
#include "store/dictionary.h"
#include "store/inspector.h"

#include <inttypes.h>

#define FIELDS                                                                                               \
    (1U << FIELD_ORIGIN | 1U << FIELD_KIND | 1U << FIELD_LOCATION | 1U << FIELD_TOTAL_LAT |                  \
     1U << FIELD_XLAT_LAT | 1U << FIELD_PADDR)

enum {
    SAMPLES,
    CYCLES,
    SATURATED,
    OUT_OF, /* only of lines: all samples of their instructions */
    NOT_OFFSET,
    WORDS,
};

/* An instruction with this percent of all latency at stake needs only a quarter of its rule's rate. */
enum {
    GLARING_STAKE = 20
};

struct search {
    uint8_t *faults_of_kind; /* 1 << finding_kind */
    uint32_t *samples;       /* by job, then by location */
    struct counters faults;  /* (location, finding_kind) */
    _Atomic uint64_t all_samples, all_cycles;
};

static uint8_t faults_of(const struct kind *kind)
{
    uint64_t events = (uint64_t)kind->events;
    bool load = kind->op == OP_LOAD, remote = derived_is_remote(kind) && load;
    bool dram = load && !remote && (kind->source == SOURCE_DRAM || kind->source == SOURCE_LLC_MISS);
    bool walked = (load || kind->op == OP_STORE) && (events & BIT(EVENT_TLB_MISS));
    bool mispredicted = kind->op == OP_BRANCH && (events & BIT(EVENT_MISPREDICT));
    return (uint8_t)(dram << FINDING_DRAM | remote << FINDING_REMOTE | walked << FINDING_TLB |
                     mispredicted << FINDING_MISPREDICT);
}

static void count_fault(struct search *search, size_t job, uint64_t location, unsigned kind, uint64_t cycles,
                        bool saturated)
{
    uint64_t *words = counters_at(&search->faults, job, &(uint64_t){location << 8 | kind});
    words[SAMPLES]++;
    words[CYCLES] += cycles;
    words[SATURATED] += saturated;
}

/* A walk accounts for the translation and a miss for the rest, so that no cycle is at stake twice. */
static void count_faults(struct search *search, struct scan *scan)
{
    const struct catalog *catalog = &scan->store->catalog;
    struct vector physical = scan_field(scan, FIELD_PADDR), translation = scan_field(scan, FIELD_XLAT_LAT);
    const uint64_t *kinds = scan_field(scan, FIELD_KIND).values,
                   *origins = scan_field(scan, FIELD_ORIGIN).values,
                   *locations = scan_field(scan, FIELD_LOCATION).values,
                   *cycles = scan_field(scan, FIELD_TOTAL_LAT).values;
    for (size_t i = 0; i < scan->count; i++) {
        unsigned faults = search->faults_of_kind[kinds[i]],
                 misses = faults & (BIT(FINDING_DRAM) | BIT(FINDING_REMOTE));
        bool saturated = (int64_t)cycles[i] == catalog->origins.at[origins[i]].latency_limit;
        int64_t own = catalog->origins.at[origins[i]].node;
        int64_t node =
            misses && physical.present[i] ? derived_memory_node(catalog, physical.values[i]) : ABSENT;
        bool remote = (faults & BIT(FINDING_REMOTE)) || (node != ABSENT && own != ABSENT && node != own);
        uint64_t walk = !(faults & BIT(FINDING_TLB)) ? 0
                        : translation.present[i]     ? MIN(translation.values[i], cycles[i])
                        : misses                     ? 0
                                                     : cycles[i];
        if (misses)
            count_fault(search, scan->job, locations[i], remote ? FINDING_REMOTE : FINDING_DRAM,
                        cycles[i] - walk, saturated);
        if (faults & BIT(FINDING_TLB))
            count_fault(search, scan->job, locations[i], FINDING_TLB, walk, saturated);
        if (faults & BIT(FINDING_MISPREDICT))
            count_fault(search, scan->job, locations[i], FINDING_MISPREDICT, cycles[i], saturated);
    }
}

static bool visit_block(void *context, struct scan *scan, struct error *error)
{
    struct search *search = context;
    if (!scan_load(scan, FIELDS, error))
        return false;
    uint32_t *samples = search->samples + scan->job * scan->store->catalog.locations.count;
    const uint64_t *kinds = scan_field(scan, FIELD_KIND).values,
                   *locations = scan_field(scan, FIELD_LOCATION).values,
                   *cycles = scan_field(scan, FIELD_TOTAL_LAT).values;
    uint64_t sum = 0;
    for (size_t i = 0, count = scan->count; i < count; i++) {
        samples[locations[i]]++;
        sum += cycles[i];
        scan->keep[i] = search->faults_of_kind[kinds[i]] && locations[i];
    }
    search->all_samples += scan->count;
    search->all_cycles += sum;
    scan_narrow(scan);
    count_faults(search, scan);
    return true;
}

/* Instructions that have the fault often enough, by (kind, object, symbol, file + 1, line). Without a symbol
 * each stands alone, and its offset takes the line's place. */
static void gather_lines(struct store *store, struct search *search, const struct findings *findings,
                         struct counters *lines, struct names *files)
{
    const struct catalog *catalog = &store->catalog;
    for (uint32_t i = 0, count = counters_merge(&search->faults); i < count; i++) {
        uint64_t row = *counters_key(&search->faults, i) >> 8, kind = *counters_key(&search->faults, i) & 255,
                 out_of = 0;
        const uint64_t *found = counters_words(&search->faults, i);
        for (size_t job = 0; job < store->jobs; job++)
            out_of += search->samples[job * catalog->locations.count + row];
        bool glaring = found[CYCLES] && 100 * found[CYCLES] >= GLARING_STAKE * findings->cycles;
        bool is_sharing = kind == FINDING_REMOTE && 2 * (uint64_t)findings->explained[row] >= found[SAMPLES];
        if (found[SAMPLES] < finding_rules[kind].each || is_sharing ||
            (glaring ? 400 : 100) * found[SAMPLES] < finding_rules[kind].rate * out_of)
            continue;
        const struct location *location = &catalog->locations.at[row];
        struct source_line line =
            binary_line(inspector_binary(store->inspector, location->object), location->offset);
        uint64_t key[] = {kind, location->object, location->symbol,
                          line.file ? names_add(files, line.file) + 1 : 0,
                          line.file || location->symbol ? line.line : location->offset};
        uint64_t *words = counters_at(lines, 0, key);
        words[SAMPLES] += found[SAMPLES];
        words[CYCLES] += found[CYCLES];
        words[SATURATED] += found[SATURATED];
        words[OUT_OF] += out_of;
        words[NOT_OFFSET] = MAX(words[NOT_OFFSET], ~location->offset);
    }
}

static char *filter_for(struct store *store, const struct fault *finding, const uint64_t *key)
{
    const char *dso = catalog_object_name(&store->catalog.objects.at[key[1]]);
    struct filter filter = {0};
    struct buffer text = {0};
    struct error cannot_fail;
    filter_add(&filter, COLUMN_SYMBOL, IS, finding->symbol, false, &cannot_fail);
    if (!key[2])
        filter_add(&filter, COLUMN_DSO, IS, dso ? dso : UNKNOWN_NAME, false, &cannot_fail);
    filter_write(&filter, &text);
    filter_free(&filter);
    return buffer_take(&text);
}

static struct fault describe(struct store *store, const uint64_t *key, const uint64_t *words,
                             const char *file)
{
    const struct rule *rule = &finding_rules[key[0]];
    const char *symbol = dictionary_symbol_name(store->dictionary, key[2]);
    struct fault finding = {(enum finding_kind)key[0],    alloc_string(symbol ? symbol : UNKNOWN_NAME),
                            alloc_optional(file),         .line = key[4],
                            .offset = ~words[NOT_OFFSET], .samples = words[SAMPLES],
                            .cycles = words[CYCLES]};
    struct buffer text = {0};
    buffer_format(&text, "In %s at ", finding.symbol);
    if (file)
        buffer_format(&text, "%s:%" PRIu64 ", ", text_basename(file), key[4]);
    else
        buffer_format(&text, "0x%" PRIx64 ", ",
                      binary_address(inspector_binary(store->inspector, key[1]), ~words[NOT_OFFSET]));
    buffer_thousands(&text, words[SAMPLES]);
    buffer_text(&text, " of ");
    buffer_thousands(&text, words[OUT_OF]);
    buffer_format(&text, " sampled %s (%" PRIu64 "%%)", rule->fault,
                  (100 * words[SAMPLES] + words[OUT_OF] / 2) / words[OUT_OF]);
    if (words[CYCLES])
        buffer_format(&text, ", for %s%" PRIu64 " cycles each", words[SATURATED] ? "at least " : "",
                      (words[CYCLES] + words[SAMPLES] / 2) / words[SAMPLES]);
    buffer_format(&text, ". %s", rule->advice);
    finding.detail = buffer_take(&text);
    finding.filter = filter_for(store, &finding, key);
    return finding;
}

bool findings_in_code(struct store *store, const struct filter *filter, struct findings *findings,
                      struct progress *progress, struct error *error)
{
    const struct catalog *catalog = &store->catalog;
    struct search search = {alloc_zeroed(catalog->kinds.count, 1),
                            alloc_zeroed(store->jobs * catalog->locations.count, sizeof(uint32_t)),
                            .faults = counters_create(store->jobs, 1, OUT_OF, 0)};
    for (size_t kind = 0; kind < catalog->kinds.count; kind++)
        search.faults_of_kind[kind] = faults_of(&catalog->kinds.at[kind]);
    struct scan_plan plan = {.filter = filter, .visit = visit_block, .context = &search};
    bool ok = scan_run(store, &plan, progress, error) && inspector_enter(store->inspector, progress, error);
    findings->samples = search.all_samples;
    findings->cycles = search.all_cycles;
    if (ok) {
        struct counters lines = counters_create(1, 5, NOT_OFFSET, 1);
        struct names files = {0};
        gather_lines(store, &search, findings, &lines, &files);
        for (uint32_t i = 0, count = counters_merge(&lines); i < count; i++) {
            const uint64_t *key = counters_key(&lines, i), *words = counters_words(&lines, i);
            if (findings_matter(findings, (enum finding_kind)key[0], words[SAMPLES], words[CYCLES]))
                VEC_PUSH(findings->all,
                         describe(store, key, words,
                                  key[3] && files.texts.count ? names_text(&files, key[3] - 1) : NULL));
        }
        inspector_leave(store->inspector);
        counters_free(&lines);
        names_free(&files);
    }
    counters_free(&search.faults);
    free(search.faults_of_kind);
    free(search.samples);
    return ok;
}
