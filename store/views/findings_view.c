/* Rows that are findings. */
#include "store/table/row_builder.h"

#include "store/analysis/damage.h"
#include "store/analysis/findings.h"
#include "store/file/pack.h"
#include "store/scan/scan.h"
#include "store/table/notes.h"
#include "store/views/definition.h"

static const struct heading headings[] = {
    {.name = "kind", "KIND", CELL_TEXT, "what is wrong"},
    {.name = "symbol", "SYMBOL", CELL_TEXT, "in which function"},
    {.name = "file", "FILE", CELL_TEXT, "in which source file"},
    {.name = "line", "LINE", CELL_NUMBER, "on which line"},
    {.name = "lat_percent", "AT STAKE", CELL_PERCENT, "the share of all latency that it accounts for"},
    {.name = "detail", "DETAIL", CELL_TEXT, "the evidence, and what to try"},
    {.name = "view", "VIEW", CELL_TEXT, "the view that shows it", .kind = FOOTNOTE},
    {.name = "filter", "FILTER", CELL_TEXT, "under this filter", .kind = FOOTNOTE},
    {.name = "file_offset", "OFFSET", CELL_ADDRESS, "its instruction's place in the file", .kind = FOOTNOTE},
    {.name = "cause", "CAUSE", CELL_TEXT, "what in the data brings it about"},
    {.name = "data_type", "TYPE", CELL_TEXT, "the type of the data"},
    {.name = "data_field", "FIELD", CELL_TEXT, "the member of it that costs most"},
    {.name = "samples", "SAMPLES", CELL_COUNT, "the samples that show it", .kind = FOOTNOTE},
    {.name = "total_lat", "CYCLES", CELL_COUNT, "their latency", .kind = FOOTNOTE},
    {0},
};

static void find_damage(const struct session *session, struct findings *findings)
{
    struct buffer text = {0};
    buffer_text(&text, "The capture may be too damaged to trust: ");
    size_t start = text.count;
    damage_list_heavy(session->store, &text);
    if (text.count == start) {
        buffer_free(&text);
        return;
    }
    buffer_text(&text, ", against ");
    buffer_thousands(&text, pack_capture_samples(session->store));
    buffer_text(&text, " samples. The health view says what that means, and how to record better.");
    VEC_PUSH(findings->all,
             (struct finding){FINDING_DAMAGE, .detail = buffer_take(&text), .cycles = UINT64_MAX});
}

static int by_stake(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    if (a->cycles != b->cycles || a->samples != b->samples)
        return a->cycles != b->cycles ? COMPARE(b->cycles, a->cycles) : COMPARE(b->samples, a->samples);
    return strcmp(a->detail, b->detail);
}

static bool repeats_a_cause(const struct findings *findings, const struct finding *finding)
{
    for (const struct finding *other = findings->all.at; finding->merged_by && other < finding; other++)
        if (other->kind == finding->kind && other->merged_by == finding->merged_by)
            return true;
    return false;
}

static void list_finding(struct row_builder *builder, const struct findings *findings,
                         const struct finding *finding)
{
    const struct rule *rule = &finding_rules[finding->kind];
    const char *advice = finding->advice ? finding->advice : rule->advice;
    char *detail = alloc_format("%s%s%s", finding->detail, advice ? " " : "", advice ? advice : "");
    row_builder_text(builder, rule->name);
    row_builder_text(builder, finding->symbol);
    row_builder_text(builder, finding->file);
    row_builder_number(builder, finding->line, finding->file != NULL);
    row_builder_ratio(builder, 100 * (double)finding->cycles,
                      finding->kind == FINDING_DAMAGE ? 0 : findings->cycles);
    row_builder_text(builder, detail);
    row_builder_text(builder, finding->view ? finding->view : rule->view);
    row_builder_text(builder, finding->filter);
    row_builder_number(builder, finding->offset, finding->symbol != NULL);
    row_builder_text(builder, cause_names[finding->cause]);
    row_builder_text(builder, field_cells_type(findings->session, finding->data));
    row_builder_text(builder, field_cells_path(findings->session, finding->data));
    row_builder_number(builder, finding->samples, finding->kind != FINDING_DAMAGE);
    row_builder_number(builder, finding->cycles, finding->kind != FINDING_DAMAGE && findings->cycles);
    free(detail);
}

static bool produce(struct execution *execution, struct error *error)
{
    struct table *table = execution->table;
    struct progress *progress = execution->progress;
    struct findings findings = {
        table->session, &table->filter,
        .explained = alloc_zeroed(table->session->store->catalog.locations.count, sizeof(uint64_t)),
        .diagnoses = alloc_zeroed(table->session->store->catalog.locations.count, 1)};
    struct row_builder builder = row_builder_begin(table);
    bool ok = findings_scan_code(&findings, progress, error) &&
              findings_in_sharing(&findings, progress, error) &&
              findings_in_layouts(&findings, progress, error) && findings_in_code(&findings, progress, error);
    findings_free_search(&findings);
    find_damage(table->session, &findings);
    VEC_SORT(findings.all, by_stake);
    size_t shown = 0;
    VEC_EACH (finding, findings.all) {
        bool matters = finding->kind == FINDING_DAMAGE ||
                       findings_matter(&findings, finding->kind, finding->samples, finding->cycles);
        if (ok && matters && !repeats_a_cause(&findings, finding) && shown < FINDINGS_SHOWN) {
            ok = finding->kind != FINDING_TLB || findings_count_pages(&findings, finding, progress, error);
            if (!repeats_a_cause(&findings, finding)) {
                list_finding(&builder, &findings, finding);
                shown++;
            }
        }
        free(finding->advice);
        free(finding->symbol);
        free(finding->file);
        free(finding->detail);
        free(finding->filter);
    }
    execution->totals->samples =
        scan_branch_fields(table->session, &table->filter) ? findings.branches : findings.samples;
    if (measure_is_lacking(MEASURE_TLB_MISS, table->session) &&
        measure_is_lacking(MEASURE_DATA_FROM, table->session) && !findings.branches)
        notes_say(table, "These samples have no data sources or events, so only damage could be found.");
    if (pack_sharing_caveat(table->session->store->pack))
        notes_say(table, "%s", pack_sharing_caveat(table->session->store->pack));
    if (findings.lacks_writes)
        notes_say(table,
                  "Many loads came from other cores' caches, but it takes stores to tell contention from "
                  "shared reading, and the capture has none: record both.");
    VEC_FREE(findings.all);
    free(findings.explained);
    free(findings.diagnoses);
    return row_builder_finish(&builder, ok, execution, error);
}

static const char *why_empty(const struct table *table)
{
    if (table->note.count)
        return "Nothing was found.";
    return "Nothing stands out: no instruction passes the thresholds for DRAM, sharing, TLB walks, remote "
           "memory or mispredicts.";
}

static const struct view *next_view(const struct table *table, const uint64_t *row)
{
    const char *name = table_text(table, row, "view");
    return name ? view_find(name, &(struct error){""}) : NULL;
}

/* A finding's terms include those that it was found under. */
static void select_finding(const struct table *table, const uint64_t *row, struct filter *filter)
{
    const char *terms = table_text(table, row, "filter");
    if (!terms)
        return;
    filter_free(filter);
    filter_parse(filter, terms, &(struct error){""});
}

const struct view findings_view = {
    .name = "findings",
    .title = "Findings",
    .help = "something worth fixing",
    .key = '5',
    .produce = produce,
    .headings = headings,
    .columns = "kind,symbol,file,line,lat_percent,detail,view,filter",
    .later_columns = "cause,data_type,data_field",
    .screen = "lat_percent,kind,symbol,file,line,data_type,cause,detail",
    .whole = true,
    .is_kept = true,
    .report = "lat_percent,kind,detail",
    .why_empty = why_empty,
    .next = next_view,
    .select = select_finding,
    .selects_exactly = true,
};
