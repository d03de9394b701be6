/* Findings about contended cache lines. */
#include "store/analysis/findings.h"

#include "decode/base/text.h"
#include "store/analysis/line_groups.h"
#include "store/analysis/sharing_advice.h"
#include "store/dimensions/binary_cache.h"

#include <inttypes.h>

enum {
    WRITE_SLACK = 4, /* how far short of its code's write misses those on a group's lines may fall */
    MANY_PERCENT = 5,
    RECOUNTS = 12, /* each reads the samples again */
};

static void name_place(struct session *session, const struct access *access, struct finding *finding,
                       struct buffer *text)
{
    contention_name(session, access, text);
    buffer_format(text, " (byte %u, thread %" PRId32 " in ", access->offset, access->tid);
    findings_name_code(session, access->location, finding, text);
    buffer_char(text, ')');
}

static enum finding_kind kind_of(const struct line_group *group)
{
    return (enum finding_kind)(FINDING_FALSE_SHARING + group->verdict - VERDICT_FALSE);
}

static void describe(struct session *session, const struct line_group *group,
                     const struct line_group_counts *counts, struct finding *finding)
{
    static const char *const transfers[TRANSFERS] = {"loads took a line from another core",
                                                     "writes had to wait for their line"};
    struct buffer text = {0};
    buffer_format(&text, "%zu threads %s: ", group->example->threads, finding_rules[finding->kind].symptom);
    for (size_t i = 0; i < group->named_count; i++) {
        buffer_text(&text, i ? " and " : "");
        name_place(session, group->named[i], finding, &text);
    }
    if (counts->lines > 1) {
        buffer_text(&text,
                    counts->by_code ? "; the same instructions also wait on " : "; they do the same on ");
        buffer_thousands(&text, counts->lines - 1);
        buffer_format(&text, " more cache line%s", text_plural(counts->lines - 1));
    }
    buffer_text(&text, ". ");
    buffer_thousands(&text, counts->samples);
    buffer_format(&text, " sampled %s", transfers[group->transfer]);
    if (counts->cycles)
        buffer_format(&text, ", for %s%" PRIu64 " cycles each", counts->saturated ? "at least " : "",
                      (counts->cycles + counts->samples / 2) / counts->samples);
    buffer_char(&text, '.');
    finding->detail = buffer_take(&text);
}

static bool count_line(void *context, const uint64_t *key, const struct measured *group, struct error *error)
{
    (void)key, (void)error;
    struct line_group_counts *counts = context;
    counts->lines++;
    counts->samples += group->aggregate->weight.count;
    counts->cycles += group->aggregate->latency.total;
    counts->saturated |= group->aggregate->saturated != 0;
    return true;
}

static bool recount(struct session *session, const struct filter *filter, struct line_group_counts *counts,
                    struct progress *progress, struct error *error)
{
    struct filter addressed = {0};
    struct grouping grouping = {.filter = &addressed, .key_count = LINE_KEYS, .needs = NEEDS_LATENCY};
    memcpy(grouping.keys, line_keys, sizeof line_keys);
    filter_append(&addressed, filter);
    *counts = (struct line_group_counts){.by_code = true};
    bool ok = filter_parse(&addressed, "vaddr!=none", error) &&
              groups_run(session, &grouping, count_line, counts, progress, error);
    filter_free(&addressed);
    return ok;
}

/* A finding counts what its filter selects. Where that cannot list the lines, it goes by their code. */
static bool add_finding(struct findings *findings, const struct contention *contention,
                        const struct line_group *group, size_t *recounts, struct progress *progress,
                        struct error *error)
{
    struct session *session = findings->session;
    struct filter filter = {0};
    struct line_group_counts counts = {false, group->lines.count, group->transfers.samples[group->transfer],
                                       group->transfers.cycles[group->transfer], group->saturated};
    filter_append(&filter, findings->filter);
    bool ok = true;
    if (!line_group_select_lines(session, contention, group, &filter) &&
        !line_group_select_code(session, contention, group, &filter, &counts)) {
        counts.samples = 0;
        ok = ++*recounts > RECOUNTS || recount(session, &filter, &counts, progress, error);
    }
    if (ok && group->transfer == WRITE_MISS && group->lines.count > 1 &&
        counts.samples > WRITE_SLACK * group->transfers.samples[WRITE_MISS]) {
        /* Its code misses far more widely, as on data that exceeds the caches. Only the busiest line counts.
         */
        struct line_group alone = *group;
        alone.lines.count = 1;
        alone.transfers = group->example->transfers;
        alone.saturated = group->example->saturated;
        ok = add_finding(findings, contention, &alone, recounts, progress, error);
    } else if (ok && counts.samples && (ok = binary_cache_enter(session->binary_cache, progress, error))) {
        struct buffer terms = {0};
        filter_write(&filter, &terms);
        struct finding finding = {kind_of(group), .filter = buffer_take(&terms), .samples = counts.samples,
                                  .cycles = counts.cycles, .view = counts.by_code ? "cachelines" : NULL};
        describe(session, group, &counts, &finding);
        sharing_advice_give(session, contention, group, &finding);
        binary_cache_leave(session->binary_cache);
        VEC_PUSH(findings->all, finding);
    }
    filter_free(&filter);
    return ok;
}

static void explain_loads(const struct contention *contention, uint64_t *explained)
{
    VEC_EACH (line, contention->lines)
        for (size_t i = 0; (line->verdict || line->was_contended) && i < line->access_count; i++)
            explained[line->accesses[i].location] += line->accesses[i].transfers.samples[PEER_LOAD];
    VEC_EACH (instruction, contention->instructions)
        if (instruction->transfer == PEER_LOAD)
            explained[instruction->location] = instruction->samples;
}

static uint64_t least_peer_loads(const struct contention *contention)
{
    uint64_t loads = contention->left_out;
    VEC_EACH (line, contention->lines)
        loads += line->transfers.samples[PEER_LOAD];
    return loads;
}

bool findings_in_sharing(struct findings *findings, struct progress *progress, struct error *error)
{
    struct contention contention;
    struct line_groups groups = {0};
    struct contention_request request = {.filter = findings->filter, .lines = CONTENTION_LINES};
    bool ok = contention_read(findings->session, request, &contention, progress, error);
    if (ok) {
        findings->lacks_writes = !contention_has_writes(findings->session) &&
                                 100 * least_peer_loads(&contention) > MANY_PERCENT * findings->samples;
        explain_loads(&contention, findings->explained);
        line_groups_build(findings->session, &contention, &groups);
    }
    size_t recounts = 0;
    uint64_t scale =
        1 + contention.left_out / MAX(contention.lines.count, 1); /* a recount may find so many more */
    VEC_EACH (group, groups.all)
        if (findings_matter(findings, kind_of(group), group->transfers.samples[group->transfer],
                            group->transfers.cycles[group->transfer] * scale))
            ok = ok && add_finding(findings, &contention, group, &recounts, progress, error);
    line_groups_free(&groups);
    contention_free(&contention);
    return ok;
}
