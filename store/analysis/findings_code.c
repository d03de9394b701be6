/* Findings about single instructions, gathered by the struct that they touch, or else by source line. */
#include "store/analysis/findings.h"

#include "decode/base/text.h"
#include "store/aggregate/counters.h"
#include "store/analysis/misses.h"
#include "store/dimensions/binary_cache.h"
#include "store/dimensions/memory_node.h"
#include "store/query/dictionary.h"
#include "store/scan/sample_counts.h"
#include "store/types/data_types.h"

#include <inttypes.h>

#define FIELDS                                                                                               \
    (1U << FIELD_ORIGIN | 1U << FIELD_KIND | 1U << FIELD_LOCATION | 1U << FIELD_TOTAL_LAT |                  \
     1U << FIELD_XLAT_LAT | 1U << FIELD_PADDR)

enum {
    SAMPLES,
    CYCLES,
    SATURATED,
    OUT_OF, /* only of lines: the samples of their instructions that could have had the problem */
    OTHERS, /* and those that could not */
    WORDS,
};

/* An instruction with this percent of all latency at stake needs only a quarter of its rule's rate. */
enum {
    DOMINANT_STAKE = 20
};

/* An x86 instruction may both load and store, and a capture may have samples of a clock beside either. */
enum {
    ANY_OTHER = OP_BRANCH + 1,
    OP_CLASSES
};

struct code_search {
    uint8_t *problems_of_kind; /* 1 << finding_kind */
    uint8_t *class_of_kind;
    uint8_t *is_slow;              /* by kind: it missed, or needed a walk */
    struct sample_counts *samples; /* by class of op, then by location */
    struct counters problems;      /* (location, finding_kind) */
    bool of_branch_stacks;         /* in a scan for them alone */
    _Atomic uint64_t all_samples, all_cycles, all_branches, slow_samples, slow_cycles;
};

/* As 1 << class. */
static const unsigned ops_affected[] = {
    [FINDING_DRAM] = 1U << OP_LOAD,
    [FINDING_REMOTE] = 1U << OP_LOAD,
    [FINDING_TLB] = 1U << OP_LOAD | 1U << OP_STORE,
    [FINDING_MISPREDICT] = 1U << OP_BRANCH,
};

static uint8_t problems_of(const struct kind *kind)
{
    uint64_t events = (uint64_t)kind->events;
    bool load = kind->op == OP_LOAD, remote = kind_is_remote(kind) && load;
    bool dram = load && !remote && (kind->source == SOURCE_DRAM || kind->source == SOURCE_LLC_MISS);
    bool walked = (load || kind->op == OP_STORE) && (events & BIT(EVENT_TLB_MISS));
    bool mispredicted = kind->op == OP_BRANCH && (events & BIT(EVENT_MISPREDICT));
    return (uint8_t)(dram << FINDING_DRAM | remote << FINDING_REMOTE | walked << FINDING_TLB |
                     mispredicted << FINDING_MISPREDICT);
}

static void count_problem(struct code_search *search, size_t job, uint64_t location, unsigned kind,
                          uint64_t cycles, bool saturated)
{
    uint64_t *words = counters_at(&search->problems, job, &(uint64_t){location << 8 | kind});
    words[SAMPLES]++;
    words[CYCLES] += cycles;
    words[SATURATED] += saturated;
}

static bool holds_branch_stacks(const struct scan *scan)
{
    return scan->session->store->blocks.at[scan->id].fields >> FIELD_BRANCH_INDEX & 1;
}

/* A walk accounts for the translation and a miss for the rest, so that no cycle is at stake twice. */
static void count_problems(struct code_search *search, struct scan *scan)
{
    const struct catalog *catalog = &scan->session->store->catalog;
    struct vector physical = scan_field(scan, FIELD_PADDR), translation = scan_field(scan, FIELD_XLAT_LAT);
    const uint64_t *kinds = scan_field(scan, FIELD_KIND).values,
                   *origins = scan_field(scan, FIELD_ORIGIN).values,
                   *locations = scan_field(scan, FIELD_LOCATION).values,
                   *cycles = scan_field(scan, FIELD_TOTAL_LAT).values;
    for (size_t i = 0; i < scan->count; i++) {
        unsigned problems = search->problems_of_kind[kinds[i]],
                 misses = problems & (BIT(FINDING_DRAM) | BIT(FINDING_REMOTE));
        bool saturated = (int64_t)cycles[i] == catalog->origins.at[origins[i]].latency_limit;
        int64_t own = catalog->origins.at[origins[i]].node;
        int64_t node = misses && physical.present[i] ? memory_node_of(catalog, physical.values[i]) : ABSENT;
        /* As in the numa view. Local memory that another chip had cached is neither kind of problem. */
        bool remote = node != ABSENT && own != ABSENT ? node != own : (problems & BIT(FINDING_REMOTE)) != 0;
        uint64_t walk = !(problems & BIT(FINDING_TLB)) ? 0
                        : translation.present[i]       ? MIN(translation.values[i], cycles[i])
                        : misses                       ? 0
                                                       : cycles[i];
        if (misses && (remote || (problems & BIT(FINDING_DRAM))))
            count_problem(search, scan->job, locations[i], remote ? FINDING_REMOTE : FINDING_DRAM,
                          cycles[i] - walk, saturated);
        if (problems & BIT(FINDING_TLB))
            count_problem(search, scan->job, locations[i], FINDING_TLB, walk, saturated);
        if (problems & BIT(FINDING_MISPREDICT))
            count_problem(search, scan->job, locations[i], FINDING_MISPREDICT,
                          holds_branch_stacks(scan) ? 0 : cycles[i], saturated);
    }
}

static bool visit_block(void *context, struct scan *scan, struct error *error)
{
    struct code_search *search = context;
    if (search->of_branch_stacks && !holds_branch_stacks(scan))
        return true;
    if (!scan_load(scan, FIELDS, error))
        return false;
    size_t rows = scan->session->store->catalog.locations.count;
    uint32_t *samples = sample_counts_lock(search->samples, scan->job, scan->count);
    const uint64_t *kinds = scan_field(scan, FIELD_KIND).values,
                   *locations = scan_field(scan, FIELD_LOCATION).values,
                   *cycles = scan_field(scan, FIELD_TOTAL_LAT).values;
    uint64_t sum = 0, slow_samples = 0, slow_cycles = 0;
    const uint8_t *classes = search->class_of_kind, *is_slow = search->is_slow,
                  *problems = search->problems_of_kind;
    for (size_t i = 0, count = scan->count; i < count; i++) {
        size_t ahead = MIN(i + 16, count - 1);
        __builtin_prefetch(&samples[classes[kinds[ahead]] * rows + locations[ahead]], 1);
        samples[classes[kinds[i]] * rows + locations[i]]++;
        sum += cycles[i];
        slow_samples += is_slow[kinds[i]];
        slow_cycles += is_slow[kinds[i]] * cycles[i];
        scan->keep[i] = (problems[kinds[i]] != 0) & (locations[i] != 0);
    }
    sample_counts_unlock(search->samples, scan->job);
    if (holds_branch_stacks(scan)) {
        search->all_branches += scan->count;
    } else {
        search->all_samples += scan->count;
        search->all_cycles += sum;
        search->slow_samples += slow_samples;
        search->slow_cycles += slow_cycles;
    }
    scan_narrow(scan);
    count_problems(search, scan);
    return true;
}

bool findings_scan_code(struct findings *findings, struct progress *progress, struct error *error)
{
    struct session *session = findings->session;
    const struct catalog *catalog = &session->store->catalog;
    struct code_search *search = findings->search = alloc_zeroed(1, sizeof *search);
    search->problems_of_kind = alloc_zeroed(catalog->kinds.count, 1);
    search->class_of_kind = alloc_zeroed(catalog->kinds.count, 1);
    search->is_slow = alloc_zeroed(catalog->kinds.count, 1);
    search->samples = sample_counts_create(session->store->jobs, OP_CLASSES * catalog->locations.count);
    search->problems = counters_create(session->store->jobs, 1, OUT_OF, 0);
    for (size_t kind = 0; kind < catalog->kinds.count; kind++) {
        search->problems_of_kind[kind] = problems_of(&catalog->kinds.at[kind]);
        search->class_of_kind[kind] = (uint8_t)MIN((uint64_t)catalog->kinds.at[kind].op, ANY_OTHER);
        search->is_slow[kind] = (search->problems_of_kind[kind] & ~BIT(FINDING_MISPREDICT)) ||
                                miss_of_kind(&catalog->kinds.at[kind]);
    }
    struct filter branches = {0};
    filter_append(&branches, findings->filter);
    struct scan_plan plan = {.filter = findings->filter, .visit = visit_block, .context = search};
    bool ok = filter_parse(&branches, "op=branch", error) && scan_run(session, &plan, progress, error);
    search->of_branch_stacks =
        scan_branch_fields(session, &branches) && !scan_branch_fields(session, findings->filter);
    plan.filter = &branches;
    ok = ok && (!search->of_branch_stacks || scan_run(session, &plan, progress, error));
    filter_free(&branches);
    sample_counts_merge(search->samples);
    findings->samples = search->all_samples;
    findings->cycles = search->all_cycles;
    findings->branches = search->all_branches;
    /* Types cost a reading of the binaries, so they are asked for only when they could be named. */
    return ok &&
           (!findings_matter(findings, FINDING_DRAM, search->slow_samples, search->slow_cycles) ||
            type_census_read(session, findings->filter, search->is_slow, &findings->census, progress, error));
}

void findings_free_search(struct findings *findings)
{
    counters_free(&findings->search->problems);
    free(findings->search->problems_of_kind);
    free(findings->search->class_of_kind);
    free(findings->search->is_slow);
    type_census_free(&findings->census);
    sample_counts_destroy(findings->search->samples);
    free(findings->search);
    findings->search = NULL;
}

static uint64_t count_samples(const struct findings *findings, uint64_t location, unsigned classes)
{
    uint64_t samples = 0;
    for (size_t i = 0; i < OP_CLASSES; i++)
        if (classes >> i & 1)
            samples += sample_counts_total(findings->search->samples,
                                           i * findings->session->store->catalog.locations.count + location);
    return samples;
}

enum {
    KEY_KIND,
    KEY_DATA, /* see field_cells_cause; with it, the rest are 0 */
    KEY_OBJECT,
    KEY_SYMBOL,
    KEY_FILE, /* plus one */
    KEY_LINE, /* without a symbol each instruction stands alone, and this is its offset */
    KEY_WORDS,
};

struct member {
    uint64_t key[KEY_WORDS];
    uint32_t location;
    uint64_t samples, cycles;
};

/* Instructions that have a problem often enough. */
struct problem_lines {
    struct counters lines;
    struct string_pool files;
    VEC(struct member) members;
};

static struct field_cells data_of(const struct findings *findings, uint64_t kind, uint64_t location)
{
    return findings->census.of_location && kind != FINDING_MISPREDICT ? findings->census.of_location[location]
                                                                      : (struct field_cells){0};
}

static void make_key(const struct findings *findings, struct problem_lines *by_line, uint64_t kind,
                     struct member *member)
{
    struct session *session = findings->session;
    uint64_t *key = member->key;
    key[KEY_KIND] = kind;
    key[KEY_DATA] = field_cells_cause(session, data_of(findings, kind, member->location), false);
    if (key[KEY_DATA])
        return;
    const struct location *location = &session->store->catalog.locations.at[member->location];
    struct source_line line =
        binary_line(binary_cache_binary(session->binary_cache, location->object), location->offset);
    key[KEY_OBJECT] = location->object;
    key[KEY_SYMBOL] = location->symbol;
    key[KEY_FILE] = line.file ? string_pool_add(&by_line->files, line.file) + 1 : 0;
    key[KEY_LINE] = line.file || location->symbol ? line.line : location->offset;
}

static void gather_lines(const struct findings *findings, struct problem_lines *by_line)
{
    struct counters *problems = &findings->search->problems;
    for (uint32_t i = 0, count = counters_merge(problems); i < count; i++) {
        uint64_t row = *counters_key(problems, i) >> 8, kind = *counters_key(problems, i) & 255;
        const uint64_t *found = counters_words(problems, i);
        uint64_t out_of = count_samples(findings, row, ops_affected[kind]);
        bool dominant = found[CYCLES] && 100 * found[CYCLES] >= DOMINANT_STAKE * findings->cycles;
        bool is_sharing = kind == FINDING_REMOTE && 2 * findings->explained[row] >= found[SAMPLES];
        bool has_cause = kind == FINDING_DRAM && (findings->diagnoses[row] & HAS_CAUSE);
        if (found[SAMPLES] < finding_rules[kind].each || is_sharing || has_cause ||
            (dominant ? 400 : 100) * found[SAMPLES] < finding_rules[kind].rate * out_of)
            continue;
        struct member member = {
            .location = (uint32_t)row, .samples = found[SAMPLES], .cycles = found[CYCLES]};
        make_key(findings, by_line, kind, &member);
        VEC_PUSH(by_line->members, member);
        uint64_t *words = counters_at(&by_line->lines, 0, member.key);
        words[SAMPLES] += found[SAMPLES];
        words[CYCLES] += found[CYCLES];
        words[SATURATED] += found[SATURATED];
        words[OUT_OF] += out_of;
        words[OTHERS] += count_samples(findings, row, ~ops_affected[kind]);
    }
}

static char *filter_for(const struct findings *findings, const struct problem_lines *by_line,
                        const uint64_t *key, const uint64_t *words)
{
    VEC(uint32_t) locations = {0};
    VEC_EACH (member, by_line->members)
        if (memcmp(member->key, key, sizeof member->key) == 0)
            VEC_PUSH(locations, member->location);
    struct filter filter = {0};
    struct buffer text = {0};
    filter_append(&filter, findings->filter);
    findings_select_code(findings->session, locations.at, locations.count, &filter);
    for (unsigned op = 0, added = 0; words[OTHERS] && op < ANY_OTHER; op++)
        if (ops_affected[key[KEY_KIND]] >> op & 1)
            filter_add_name(&filter, COLUMN_OP, op_names[op], added++);
    filter_write(&filter, &text);
    filter_free(&filter);
    VEC_FREE(locations);
    return buffer_take(&text);
}

/* A struct is shown at its costliest instruction, and a source line at its first. */
static const struct member *first_member(const struct catalog *catalog, const struct problem_lines *by_line,
                                         const uint64_t *key, size_t *count)
{
    const struct member *best = NULL;
    VEC_EACH (member, by_line->members) {
        if (memcmp(member->key, key, sizeof member->key) != 0)
            continue;
        int order = !best ? 1
                    : !key[KEY_DATA]
                        ? 0
                        : COMPARE(member->cycles + member->samples, best->cycles + best->samples);
        if (order ? order > 0
                  : catalog->locations.at[member->location].offset <
                        catalog->locations.at[best->location].offset)
            best = member;
        ++*count;
    }
    return best;
}

static void describe_data(struct session *session, const struct finding *finding, uint32_t location,
                          size_t others, struct buffer *text)
{
    const struct named_field *source = &data_types_instruction(session, location)->source;
    const struct type_table *table = &data_types_facts(session)->table;
    struct buffer name = {0};
    field_cells_write(session, finding->data, &name);
    char *shortened = findings_shorten(buffer_string(&name));
    buffer_format(text, " The data is %s", shortened);
    free(shortened);
    buffer_free(&name);
    const struct named_field *own = &data_types_instruction(session, location)->field;
    if (source->type && (source->type != own->type || source->path != own->path) &&
        path_has_member(string_pool_text(&table->names, source->path)))
        buffer_format(text, ", reached through %s.%s", type_at(table, source->type)->name,
                      string_pool_text(&table->names, source->path));
    if (others)
        buffer_format(text, "; the counts include %zu more instruction%s on that type", others,
                      text_plural(others));
    buffer_char(text, '.');
}

static struct finding describe(const struct findings *findings, const struct problem_lines *by_line,
                               const uint64_t *key, const uint64_t *words)
{
    struct session *session = findings->session;
    size_t members = 0;
    uint32_t location = first_member(&session->store->catalog, by_line, key, &members)->location;
    struct finding finding = {(enum finding_kind)key[KEY_KIND], .samples = words[SAMPLES],
                              .cycles = words[CYCLES], .data = data_of(findings, key[KEY_KIND], location)};
    struct buffer text = {0};
    findings_place(session, location, &finding, &text);
    buffer_thousands(&text, words[SAMPLES]);
    buffer_text(&text, " of ");
    buffer_thousands(&text, words[OUT_OF]);
    buffer_format(&text, " sampled %s (%" PRIu64 "%%)", finding_rules[finding.kind].symptom,
                  (100 * words[SAMPLES] + words[OUT_OF] / 2) / words[OUT_OF]);
    if (words[CYCLES])
        buffer_format(&text, ", for %s%" PRIu64 " cycles each", words[SATURATED] ? "at least " : "",
                      (words[CYCLES] + words[SAMPLES] / 2) / words[SAMPLES]);
    buffer_char(&text, '.');
    if (finding.data.type)
        describe_data(session, &finding, location, key[KEY_DATA] ? members - 1 : 0, &text);
    if (finding.kind == FINDING_DRAM && findings->census.of_location &&
        !(findings->diagnoses[location] & SHORT_CHAIN) &&
        data_types_instruction(session, location)->is_chased) {
        finding.cause = CAUSE_POINTER_CHASE;
        finding.advice = alloc_string("This is a pointer chase: " CHASE_REASON " " CHASE_ADVICE);
    }
    finding.detail = buffer_take(&text);
    return finding;
}

bool findings_in_code(struct findings *findings, struct progress *progress, struct error *error)
{
    struct session *session = findings->session;
    if (!binary_cache_enter(session->binary_cache, progress, error))
        return false;
    struct problem_lines by_line = {.lines = counters_create(1, KEY_WORDS, WORDS, 0)};
    gather_lines(findings, &by_line);
    for (uint32_t i = 0, count = counters_merge(&by_line.lines); i < count; i++) {
        const uint64_t *key = counters_key(&by_line.lines, i), *words = counters_words(&by_line.lines, i);
        if (!findings_matter(findings, (enum finding_kind)key[KEY_KIND], words[SAMPLES], words[CYCLES]))
            continue;
        struct finding finding = describe(findings, &by_line, key, words);
        finding.filter = filter_for(findings, &by_line, key, words);
        VEC_PUSH(findings->all, finding);
    }
    binary_cache_leave(session->binary_cache);
    counters_free(&by_line.lines);
    string_pool_free(&by_line.files);
    VEC_FREE(by_line.members);
    return true;
}
