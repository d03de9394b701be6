#include "store/feedback/profiled_binary.h"

#include "decode/base/text.h"
#include "store/aggregate/counters.h"
#include "store/analysis/damage.h"
#include "store/query/event_units.h"
#include "store/table/notes.h"
#include "store/table/summary.h"

#include <elf.h>

#define RECORD_BRANCHES "record with -e arm_spe/branch_filter=1/, or with perf record -b"

enum {
    SPE_MIN_LATENCY_MASK = 0xFFF, /* of the attr's config2; config1 has the events that a record must have */
    NAMES_LISTED = 6,
};

enum {
    KEY_OBJECT,
    KEY_EVIDENCE,
    KEY_ORIGIN,
    KEY_WORDS,
};

struct tally {
    uint64_t object, evidence, origin, samples, weight;
};

struct survey {
    struct profiled_binary *profiled;
    const struct catalog *catalog;
    bool of_stacks; /* which blocks this scan reads */
    struct counters counters;
    atomic_bool *selected; /* by location */
    VEC(struct tally) tallies;
};

static enum evidence evidence_of_origin(const struct session *session, const struct origin *origin)
{
    if (!origin->event || strcmp(origin->event, OFF_CPU_EVENT) == 0)
        return EVIDENCE_OTHER_EVENT;
    const char *unit = event_weight_unit(session, origin->event);
    if (strcmp(unit, "records") != 0)
        return strcmp(unit, "events") == 0 ? EVIDENCE_OTHER_EVENT : EVIDENCE_SAMPLE;
    bool filtered = (origin->config1 & ~BIT(EVENT_RETIRED)) || (origin->config2 & SPE_MIN_LATENCY_MASK);
    return filtered ? EVIDENCE_SPE_FILTERED : EVIDENCE_SPE_BRANCH;
}

bool evidence_is_stacked(const struct scan *scan)
{
    return scan->session->store->blocks.at[scan->id].fields >> FIELD_BRANCH_INDEX & 1;
}

/* SPE also samples operations on a mispredicted path, which never ran. */
static bool is_retired_branch(const struct kind *kind)
{
    return kind->op == OP_BRANCH && (!kind->has_events || ((uint64_t)kind->events & BIT(EVENT_RETIRED)));
}

void evidence_of_rows(const struct profiled_binary *profiled, struct scan *scan, uint8_t *evidence)
{
    const struct kind *all_kinds = scan->session->store->catalog.kinds.at;
    const uint64_t *origins = scan_field(scan, FIELD_ORIGIN).values;
    const uint64_t *kinds = scan_field(scan, FIELD_KIND).values;
    const uint8_t *traced = scan_field(scan, FIELD_SPAN).present;
    bool stacked = evidence_is_stacked(scan);
    for (size_t i = 0; i < scan->count; i++) {
        enum evidence own = profiled->of_origin[origins[i]];
        if (own == EVIDENCE_SPE_BRANCH && !is_retired_branch(&all_kinds[kinds[i]]))
            own = EVIDENCE_SPE_OTHER;
        evidence[i] = (uint8_t)(stacked ? EVIDENCE_BRANCH_STACK : traced[i] ? EVIDENCE_TRACE : own);
    }
}

static bool survey_block(void *context, struct scan *scan, struct error *error)
{
    struct survey *survey = context;
    if (evidence_is_stacked(scan) != survey->of_stacks)
        return true;
    if (!scan_load(scan, EVIDENCE_FIELDS, error))
        return false;
    uint8_t evidence[BLOCK_ROWS];
    evidence_of_rows(survey->profiled, scan, evidence);
    const uint64_t *locations = scan_field(scan, FIELD_LOCATION).values;
    const uint64_t *origins = scan_field(scan, FIELD_ORIGIN).values;
    const uint64_t *weights = scan_field(scan, FIELD_WEIGHT).values;
    for (size_t i = 0; i < scan->count; i++) {
        uint64_t key[KEY_WORDS] = {survey->catalog->locations.at[locations[i]].object, evidence[i],
                                   origins[i]};
        uint64_t *sums = counters_at(&survey->counters, scan->job, key);
        sums[0]++;
        sums[1] += weights[i];
        if (survey->selected)
            atomic_store_explicit(&survey->selected[locations[i]], true, memory_order_relaxed);
    }
    return counters_spill(&survey->counters, scan->job, error);
}

static bool take_tally(void *context, const uint64_t *row, struct error *error)
{
    (void)error;
    struct survey *survey = context;
    VEC_PUSH(survey->tallies, (struct tally){row[KEY_OBJECT], row[KEY_EVIDENCE], row[KEY_ORIGIN],
                                             row[KEY_WORDS], row[KEY_WORDS + 1]});
    return true;
}

static bool run_survey(struct survey *survey, struct error *error)
{
    const struct document *document = survey->profiled->document;
    struct filter filter = {0};
    struct scan_plan plan = {.filter = &filter, .visit = survey_block, .context = survey};
    filter_append(&filter, document->filter);
    bool ok = scan_run(document->session, &plan, document->progress, error);
    filter_add_name(&filter, COLUMN_OP, op_names[OP_BRANCH], false);
    survey->of_stacks = scan_branch_fields(document->session, &filter);
    ok = ok && (!survey->of_stacks || scan_run(document->session, &plan, document->progress, error)) &&
         counters_read(&survey->counters, take_tally, survey, document->progress, error);
    filter_free(&filter);
    return ok;
}

static bool is_about_code(enum column column)
{
    uint32_t fields = column_fields(column) & ~(1U << FIELD_MAP | 1U << FIELD_SPAN);
    return fields == 1U << FIELD_LOCATION;
}

/* Returns whether a term on code selects less than whole binaries. */
static bool split_filter(struct profiled_binary *profiled)
{
    bool narrows = false;
    VEC_EACH (term, profiled->document->filter->terms) {
        if (is_about_code(term->column))
            narrows |= term->column != COLUMN_DSO && term->column != COLUMN_PATH;
        else
            filter_append_term(&profiled->filter, term);
    }
    return narrows;
}

struct candidates {
    VEC(uint32_t) objects;
};

static bool fail_for_several(const struct catalog *catalog, const struct candidates *found,
                             struct error *error)
{
    const struct object *first = &catalog->objects.at[found->objects.at[0]];
    bool one_name = true, one_path = true;
    VEC_EACH (row, found->objects) {
        const struct object *object = &catalog->objects.at[*row];
        one_name &= text_same(catalog_object_name(object), catalog_object_name(first));
        one_path &= text_same(object->path, first->path);
    }
    if (one_path)
        return FAIL(error, "a profile is of one binary, and several builds of %s ran; choose one with --pid",
                    first->path);
    struct buffer names = {0};
    for (size_t i = 0; i < MIN(found->objects.count, NAMES_LISTED); i++) {
        const struct object *object = &catalog->objects.at[found->objects.at[i]];
        buffer_join(&names, ", ", one_name ? object->path : catalog_object_name(object));
    }
    error_format(error, "a profile is of one binary; choose it with %s from %s%s",
                 one_name ? "--filter path=PATH" : "--dso", buffer_string(&names),
                 found->objects.count > NAMES_LISTED ? " and others (see report --group-by dso)" : "");
    buffer_free(&names);
    return false;
}

/* Only a binary with lines can be meant, which usually leaves the program without its libraries. */
static bool keep_those_with_lines(const struct survey *survey, struct candidates *found)
{
    const struct document *document = survey->profiled->document;
    size_t kept = 0;
    VEC_EACH (object, found->objects)
        if (source_lines_are_known(
                binary_lines(binary_cache_binary(document->session->binary_cache, *object))))
            found->objects.at[kept++] = *object;
    if (kept == 1)
        notes_say(document->table, "The profile is of %s, the only binary whose source lines were found.",
                  catalog_object_name(&survey->catalog->objects.at[found->objects.at[0]]));
    found->objects.count = kept ? kept : found->objects.count;
    return kept;
}

static bool choose_object(struct survey *survey, bool needs_lines, struct error *error)
{
    struct profiled_binary *profiled = survey->profiled;
    struct candidates found = {0};
    VEC_EACH (tally, survey->tallies) {
        const struct object *object = &survey->catalog->objects.at[tally->object];
        if (object->kind != OBJECT_JIT &&
            (catalog_object_is_file(object) || catalog_object_is_kernel(object)) &&
            (!found.objects.count || VEC_LAST(found.objects) != tally->object))
            VEC_PUSH(found.objects, (uint32_t)tally->object);
    }
    bool lacks_lines = needs_lines && found.objects.count > 1 && !keep_those_with_lines(survey, &found);
    bool ok = found.objects.count == 1;
    if (ok)
        profiled->object = found.objects.at[0];
    else if (found.objects.count)
        fail_for_several(survey->catalog, &found, error);
    else if (survey->tallies.count)
        error_format(error, "none of the samples is in a program or library; see report --group-by dso");
    else
        error_format(error, "%s", summary_why_empty(profiled->document->table));
    if (lacks_lines)
        error_prefix(error, "no binary was found with source lines (build with -g, or give --symfs DIR)");
    VEC_FREE(found.objects);
    return ok;
}

static bool open_binary(struct profiled_binary *profiled, bool needs_lines, struct error *error)
{
    struct session *session = profiled->document->session;
    struct binary *binary = profiled->binary = binary_cache_binary(session->binary_cache, profiled->object);
    if (binary->trouble)
        return FAIL(error, "the profile needs the binary that ran (--symfs DIR finds it elsewhere). %s",
                    binary->trouble);
    if (binary->machine != EM_AARCH64 && binary->machine != EM_X86_64)
        return FAIL(error, "%s is neither AArch64 nor x86-64 code", profiled->name);
    if (needs_lines && !source_lines_are_known(binary_lines(binary)))
        return FAIL(error,
                    "%s has no source lines; build it with -g -fdebug-info-for-profiling, and record again",
                    profiled->name);
    profiled->decoder = effects_open(binary->machine, error);
    return profiled->decoder;
}

/* Weights of different events cannot be added. Instructions come closest to counting executions. */
static void choose_event(struct profiled_binary *profiled, const struct tally *first, const struct tally *end)
{
    const struct session *session = profiled->document->session;
    const struct catalog *catalog = &session->store->catalog;
    for (const struct tally *tally = first; tally < end; tally++) {
        const char *event = catalog->origins.at[tally->origin].event;
        uint64_t rank = strcmp(event_weight_unit(session, event), "instructions") == 0;
        uint64_t best =
            profiled->event && strcmp(event_weight_unit(session, profiled->event), "instructions") == 0;
        if (!profiled->event || rank > best || (rank == best && strcmp(event, profiled->event) < 0))
            profiled->event = event;
    }
    uint64_t samples = 0, weight = 0;
    for (const struct tally *tally = first; tally < end; tally++) {
        if (event_units_are_alike(catalog->origins.at[tally->origin].event, profiled->event)) {
            profiled->scales[tally->origin] = 1;
            samples += tally->samples;
            weight += tally->weight;
        }
    }
    profiled->unit = MAX(weight / MAX(samples, 1), 1);
}

/* Counts stay in samples, of the shortest period: clang cuts the weight of a branch off at 2^32. */
static void scale_by_period(struct profiled_binary *profiled, const struct catalog *catalog)
{
    bool by_period = profiled->evidence == EVIDENCE_SPE_BRANCH;
    uint64_t shortest = UINT64_MAX;
    for (size_t i = 0; i < catalog->origins.count; i++)
        if (profiled->of_origin[i] == EVIDENCE_SPE_BRANCH)
            shortest = MIN(shortest, catalog->origins.at[i].period);
    by_period = by_period && shortest;
    profiled->unit = by_period ? shortest : 1;
    for (size_t i = 0; i < catalog->origins.count; i++)
        profiled->scales[i] = by_period ? catalog->origins.at[i].period : 1;
}

static bool choose_evidence(struct survey *survey, struct error *error)
{
    struct profiled_binary *profiled = survey->profiled;
    const struct tally *first = survey->tallies.at, *last = &VEC_LAST(survey->tallies);
    while (first->object != profiled->object)
        first++;
    const struct tally *end = first;
    while (end <= last && end->object == first->object && end->evidence == first->evidence)
        end++;
    profiled->evidence = (enum evidence)first->evidence;
    const char *event = survey->catalog->origins.at[first->origin].event;
    switch (profiled->evidence) {
    case EVIDENCE_SPE_FILTERED:
        return FAIL(error,
                    "SPE's event_filter or min_latency kept only some operations, so they do not say how "
                    "often code ran; " RECORD_BRANCHES);
    case EVIDENCE_SPE_OTHER:
        return FAIL(error, "no branches of %s are among the samples; " RECORD_BRANCHES, profiled->name);
    case EVIDENCE_OTHER_EVENT:
        return FAIL(error,
                    "samples of %s do not say how often code ran; " RECORD_BRANCHES ", or sample cycles",
                    event ? event : "this event");
    case EVIDENCE_SAMPLE: choose_event(profiled, first, end); return true;
    default: scale_by_period(profiled, survey->catalog); return true;
    }
}

static void choose_functions(struct survey *survey)
{
    struct profiled_binary *profiled = survey->profiled;
    const struct image *image = profiled->binary->image;
    profiled->chosen = alloc_zeroed(image_function_count(image) + 1, sizeof *profiled->chosen);
    for (size_t i = 0; i < survey->catalog->locations.count; i++) {
        const struct location *location = &survey->catalog->locations.at[i];
        size_t function = survey->selected[i] && location->object == profiled->object
                              ? image_find(image, location->offset)
                              : SIZE_MAX;
        if (function != SIZE_MAX)
            profiled->chosen[function] = true;
    }
}

static void say_caveats(const struct profiled_binary *profiled)
{
    static const enum column outcomes[] = {COLUMN_EVENTS, COLUMN_OP_FLAGS, COLUMN_TOTAL_LAT, COLUMN_ISSUE_LAT,
                                           COLUMN_TARGET};
    struct table *table = profiled->document->table;
    for (size_t i = 0; i < LENGTH(outcomes); i++)
        if (filter_find(&profiled->filter, outcomes[i]))
            notes_say(table,
                      "The filter keeps only some branches, so the counts do not say how often code ran.");
    if (profiled->evidence == EVIDENCE_SAMPLE)
        notes_say(table, "There are no branches, so the counts are samples of %s. For a better profile, %s.",
                  profiled->event, RECORD_BRANCHES);
    struct buffer losses = {0};
    if (damage_list_losses(table->session->store, &losses))
        notes_say(table, "The capture lost much (%s), so some code may look colder than it is.",
                  buffer_string(&losses));
    buffer_free(&losses);
}

static bool choose_from(struct survey *survey, bool needs_lines, struct error *error)
{
    struct profiled_binary *profiled = survey->profiled;
    if (!choose_object(survey, needs_lines, error))
        return false;
    profiled->name = catalog_object_name(&survey->catalog->objects.at[profiled->object]);
    if (!choose_evidence(survey, error) || !open_binary(profiled, needs_lines, error))
        return false;
    if (survey->selected)
        choose_functions(survey);
    if (profiled->evidence == EVIDENCE_BRANCH_STACK)
        filter_add_name(&profiled->filter, COLUMN_OP, op_names[OP_BRANCH], false);
    say_caveats(profiled);
    return true;
}

bool profiled_binary_choose(struct profiled_binary *profiled, struct document *document, bool needs_lines,
                            struct error *error)
{
    struct session *session = document->session;
    const struct catalog *catalog = &session->store->catalog;
    *profiled = (struct profiled_binary){
        document, .of_origin = alloc_zeroed(catalog->origins.count, sizeof *profiled->of_origin),
        .scales = alloc_zeroed(catalog->origins.count, sizeof *profiled->scales)};
    if (session->store->pack)
        return FAIL(error, "a pack holds too little of a binary for this profile; export from the capture");
    for (size_t i = 0; i < catalog->origins.count; i++)
        profiled->of_origin[i] = evidence_of_origin(session, &catalog->origins.at[i]);
    struct survey survey = {profiled, catalog,
                            .counters = counters_create(session->store->jobs, KEY_WORDS, 2, 0)};
    if (split_filter(profiled))
        survey.selected = alloc_zeroed(catalog->locations.count, sizeof *survey.selected);
    bool ok =
        run_survey(&survey, error) && binary_cache_enter(session->binary_cache, document->progress, error);
    if (ok) {
        ok = choose_from(&survey, needs_lines, error);
        binary_cache_leave(session->binary_cache);
    }
    counters_free(&survey.counters);
    free(survey.selected);
    VEC_FREE(survey.tallies);
    return ok;
}

void profiled_binary_close(struct profiled_binary *profiled)
{
    effects_close(profiled->decoder);
    filter_free(&profiled->filter);
    free(profiled->of_origin);
    free(profiled->scales);
    free(profiled->chosen);
}
