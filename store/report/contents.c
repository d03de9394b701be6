#include "store/report/contents.h"

#include "decode/base/text.h"
#include "store/diff/diff.h"
#include "store/report/section_rows.h"
#include "store/table/summary.h"
#include "store/views/drill.h"
#include "store/views/unresolved.h"

enum {
    SUMMARY_ROWS = 10,
    FULL_ROWS = 100,
    WARNINGS_LIMIT = 40,
    HOT_FUNCTIONS = 5,
    FUNCTIONS_TRIED = 12,
    ALWAYS_SHOWN = 2, /* after these, functions without lines make way for the user's own */
    HOT_TYPES = 4,
    TYPES_TRIED = 12, /* some are not structs */
    LAYOUT_ROWS = 200,
};

struct gathering {
    struct report *report;
    struct document *document;
    enum report_extent extent;
    uint64_t rows; /* of each table */
    struct error *error;
};

struct warned {
    struct report *report;
    const char *capture; /* NULL if the report has only one */
};

static void add_warning(void *context, const char *label, const char *advice, const char *detail)
{
    (void)advice; /* the detail has it too */
    struct warned *warned = context;
    report_texts *warnings = &warned->report->warnings;
    if (warnings->count < WARNINGS_LIMIT)
        report_say(warnings, "%s%s%s: %s", warned->capture ? warned->capture : "",
                   warned->capture ? ": " : "", label, detail);
    else if (warnings->count == WARNINGS_LIMIT)
        report_say(warnings, "There are more warnings: see the health view.");
}

static const char *capture_name(const struct session *session)
{
    return session->store->metadata.capture ? session->store->metadata.capture : UNKNOWN_NAME;
}

static void add_capture(struct report *report, const char *side, const struct session *session,
                        const struct filter *filter, uint64_t samples, size_t runs)
{
    struct report_capture capture = {side, .name = report_name(capture_name(session))};
    struct buffer text = {0};
    text_escape(&text, capture_name(session));
    size_t name_bytes = text.count + strlen(", ");
    text.count = 0;
    summary_of_capture(session, ", ", &text);
    if (runs > 1)
        buffer_format(&text, "; and %zu more run%s", runs - 1, text_plural(runs - 1));
    capture.description = report_clip(buffer_string(&text) + name_bytes, REPORT_NAME_BYTES);
    if (filter->terms.count) {
        text.count = 0;
        filter_write(filter, &text);
        capture.filter = report_clip(buffer_string(&text), REPORT_PROSE_BYTES);
        text.count = 0;
        summary_of_filtered(session, filter, samples, &text);
        capture.matches = buffer_take(&text);
    }
    buffer_free(&text);
    VEC_PUSH(report->captures, capture);
}

void contents_describe(struct report *report, const struct table *table, uint64_t samples)
{
    const struct diff_setup *setup = table->settings.diff;
    if (table->compared)
        add_capture(report, "Before", table->before.session, &table->before.filter, table->before.samples,
                    table->diff.runs[BEFORE]);
    add_capture(report, table->compared ? "After" : NULL, table->session,
                table->view->ignores_filter ? &(struct filter){0} : &table->filter, samples,
                table->diff.runs[AFTER]);
    if (!table->compared || !setup || table->before.session == table->session) {
        summary_warnings(table->session, add_warning, &(struct warned){report, NULL});
        return;
    }
    for (size_t side = 0; side < SIDES; side++) {
        for (size_t run = 0; run < setup->run_count[side]; run++) {
            const struct session *session = setup->runs[side][run];
            char *name = alloc_format("%s (%s)", capture_name(session), side == BEFORE ? "before" : "after");
            summary_warnings(session, add_warning, &(struct warned){report, name});
            free(name);
        }
    }
}

static bool warn_of_unresolved(struct gathering *gathering, uint64_t samples)
{
    struct document *document = gathering->document;
    uint64_t *counts =
        unresolved_count(document->session, document->filter, false, document->progress, gathering->error);
    uint64_t total = 0;
    if (!counts)
        return false;
    for (size_t i = 0; i < document->session->store->catalog.objects.count; i++)
        total += counts[i];
    free(counts);
    if (total && total <= samples && total >= samples / 100)
        report_say(&gathering->report->warnings,
                   "%.1f%% of the samples have no symbol. The health view says where they are, and why.",
                   100.0 * (double)total / (double)samples);
    return true;
}

/* `page` is to be freed even if this fails. */
static bool read_view(struct gathering *gathering, const struct view *view, const struct filter *filter,
                      uint64_t rows, struct page *page)
{
    struct document *document = gathering->document;
    struct query query = {view, .filter = filter, .extra = CHEAP_COLUMNS,
                          .settings = document->table->settings};
    query.settings.side_by_side = true;
    query.settings.diff = NULL;
    return page_query(page, document->session, &query, &(struct window){.limit = rows}, document->progress,
                      gathering->error);
}

static struct report_section *add_page(struct report *report, const char *title, enum report_kind kind,
                                       struct page *page, const char *columns)
{
    struct row_cursor cursor = row_cursor_of_table(page->table, &page->totals);
    struct section_rows rows = section_rows_begin(report_add_section(report, title, kind), &cursor, columns);
    for (size_t i = 0; i < page->count; i++)
        section_rows_add(&rows, page_row(page, i));
    section_rows_end(&rows);
    return rows.section;
}

static bool add_findings(struct gathering *gathering)
{
    struct page page;
    bool ok = read_view(gathering, &findings_view, gathering->document->typed, gathering->rows, &page);
    if (ok)
        add_page(gathering->report, "Findings", REPORT_FINDINGS, &page, "kind,detail,lat_percent");
    page_free(&page);
    return ok;
}

/* A view that the capture has nothing for is left out. */
static bool add_view(struct gathering *gathering, const struct view *view)
{
    struct page page;
    uint64_t rows = view->whole ? MAX(gathering->rows, FULL_ROWS) : gathering->rows;
    bool ok = read_view(gathering, view, gathering->document->typed, rows, &page);
    if (ok && page.count)
        add_page(gathering->report, view->title, REPORT_TABLE, &page, view->screen);
    page_free(&page);
    return ok;
}

/* The next row by latency, or in the page's order if there is none. NULL after the last. */
static const uint64_t *take_hottest(const struct page *page, bool *taken)
{
    size_t column = table_find(page->table, "total_lat"), best = page->count;
    uint64_t most = 0;
    for (size_t i = 0; i < page->count; i++) {
        const uint64_t *row = page_row(page, i);
        uint64_t latency = table_has(page->table, row, column) ? table_cell(page->table, row, column) : 0;
        if (!taken[i] && (best == page->count || latency > most)) {
            best = i;
            most = latency;
        }
    }
    if (best == page->count)
        return NULL;
    taken[best] = true;
    return page_row(page, best);
}

static bool add_sources(struct gathering *gathering, const struct page *profile)
{
    bool *taken = alloc_zeroed(profile->count + 1, sizeof *taken), ok = true;
    const uint64_t *row;
    size_t last = gathering->report->sections.count + HOT_FUNCTIONS;
    for (size_t tried = 0; ok && tried < FUNCTIONS_TRIED && gathering->report->sections.count < last &&
                           (row = take_hottest(profile, taken));) {
        const char *name = table_text(profile->table, row, "symbol");
        if (!name || strcmp(name, UNKNOWN_NAME) == 0)
            continue;
        struct filter filter = {0};
        filter_append(&filter, gathering->document->typed);
        drill_select(profile->table, row, &filter);
        ok = hot_source_add(gathering->report, gathering->document, &filter, name, tried >= ALWAYS_SHOWN,
                            gathering->error);
        filter_free(&filter);
        tried++;
    }
    free(taken);
    return ok;
}

static bool add_layout(struct gathering *gathering, const char *type)
{
    struct filter filter = {0};
    struct page page;
    filter_append(&filter, gathering->document->typed);
    filter_add_name(&filter, COLUMN_DATA_TYPE, type, false);
    bool ok = read_view(gathering, &layout_view, &filter, LAYOUT_ROWS, &page);
    if (ok && page.count)
        add_page(gathering->report, "Struct layouts", REPORT_LISTING, &page, layout_view.screen)->subject =
            report_name(type);
    page_free(&page);
    filter_free(&filter);
    return ok;
}

static bool add_layouts(struct gathering *gathering)
{
    struct page types;
    size_t last = gathering->report->sections.count + HOT_TYPES;
    bool ok = read_view(gathering, &types_view, gathering->document->typed, TYPES_TRIED, &types);
    for (size_t i = 0; ok && i < types.count && gathering->report->sections.count < last; i++) {
        const char *type = table_text(types.table, page_row(&types, i), "data_type");
        ok = !type || add_layout(gathering, type);
    }
    page_free(&types);
    return ok;
}

static bool has_addresses(const struct gathering *gathering)
{
    return store_has(gathering->document->session->store, FIELD_VADDR);
}

static bool add_details(struct gathering *gathering, const struct page *profile)
{
    static const struct view *const of_data[] = {&fields_view, &data_view, &sharing_view, &allocations_view};
    struct document *document = gathering->document;
    gathering->report->flames_after = 1;
    bool ok = flames_add(gathering->report, document->session, document->filter, NULL, document->progress,
                         gathering->error) &&
              add_sources(gathering, profile) && (!has_addresses(gathering) || add_layouts(gathering));
    for (size_t i = 0; ok && has_addresses(gathering) && i < LENGTH(of_data); i++)
        ok = add_view(gathering, of_data[i]);
    return ok && add_view(gathering, &memory_view) && add_view(gathering, &tasks_view) &&
           add_view(gathering, &health_view);
}

/* The columns of the screen, up to the one after which a summary's table would be too wide. */
static char *profile_columns(enum report_extent extent)
{
    const char *all = profile_view.screen, *last = strstr(all, "samples");
    return extent == REPORT_FULL || !last ? alloc_string(all)
                                          : alloc_substring(all, (size_t)(last - all) + strlen("samples"));
}

static bool gather_capture(struct gathering *gathering)
{
    struct page profile;
    bool ok = read_view(gathering, &profile_view, gathering->document->typed, gathering->rows, &profile);
    if (ok)
        contents_describe(gathering->report, profile.table, profile.totals.samples);
    ok = ok && warn_of_unresolved(gathering, profile.totals.samples) && add_findings(gathering);
    if (ok) {
        char *columns = profile_columns(gathering->extent);
        struct report_section *section =
            add_page(gathering->report, "Functions", REPORT_TABLE, &profile, columns);
        if (table_find(profile.table, "inclusive_percent") < profile.table->chosen)
            flames_note_short_stacks(&section->notes, profile.table->session);
        free(columns);
    }
    ok = ok && (gathering->extent == REPORT_SUMMARY || add_details(gathering, &profile));
    page_free(&profile);
    return ok;
}

static bool add_diff_of(struct gathering *gathering, const struct view *view)
{
    struct document *document = gathering->document;
    const struct table *table = document->table;
    struct diff_setup setup = table->settings.diff ? *table->settings.diff : (struct diff_setup){0};
    setup.gated = false;
    struct query query = {diff_view_of(view), .filter = &table->as_typed[AFTER], .settings = table->settings,
                          .compared = view, .before = &table->as_typed[BEFORE]};
    query.settings.diff = table->settings.diff ? &setup : NULL;
    struct page page;
    bool ok = page_query(&page, document->session, &query, &(struct window){.limit = gathering->rows},
                         document->progress, gathering->error);
    if (ok && page.count)
        add_page(gathering->report, view->title, REPORT_TABLE, &page, NULL);
    page_free(&page);
    return ok;
}

static bool add_diff_details(struct gathering *gathering)
{
    struct report *report = gathering->report;
    struct document *document = gathering->document;
    struct table *table = document->table;
    struct page profile = {0};
    report->flames_after = report->sections.count;
    bool ok =
        flames_add(report, table->session, &table->filter, "After", document->progress, gathering->error) &&
        flames_add(report, table->before.session, &table->before.filter, "Before", document->progress,
                   gathering->error) &&
        (!has_addresses(gathering) ||
         (add_diff_of(gathering, &fields_view) && add_diff_of(gathering, &sharing_view)));
    size_t first = report->sections.count;
    ok = ok && read_view(gathering, &profile_view, document->typed, gathering->rows, &profile) &&
         add_sources(gathering, &profile) && (!has_addresses(gathering) || add_layouts(gathering));
    for (size_t i = first; i < report->sections.count; i++)
        report->sections.at[i].title =
            report->sections.at[i].parts.count ? "Struct layouts, after" : "Hot source, after";
    page_free(&profile);
    return ok;
}

static void add_cost(struct report_section *section, double cost, const char *unit)
{
    struct buffer text = {0};
    diff_write_cost(cost, unit, &text);
    VEC_PUSH(section->cells,
             (struct report_cell){buffer_take(&text), cell_from_real(cost), .has_word = true});
}

static void add_culprits(struct report *report)
{
    struct report_section *section = report_add_section(report, "Rows to blame", REPORT_TABLE);
    bool are_proven = true;
    report_add_column(section, "name", NULL, REPORT_NAME);
    report_add_column(section, "before", NULL, REPORT_NUMBER);
    report_add_column(section, "after", NULL, REPORT_NUMBER);
    report_add_column(section, "of the total", "its rise, as a share of the total before", REPORT_CHANGE);
    VEC_EACH (culprit, report->diff->culprits) {
        VEC_PUSH(section->cells, (struct report_cell){.text = report_name(culprit->name)});
        add_cost(section, culprit->costs[BEFORE], culprit->unit);
        add_cost(section, culprit->costs[AFTER], culprit->unit);
        VEC_PUSH(section->cells,
                 (struct report_cell){alloc_format("%s%+.1f%%", culprit->is_proven ? "" : "~", culprit->part),
                                      cell_from_change(culprit->part), true,
                                      .caveats = culprit->is_proven ? 0 : CAVEAT_THIN});
        are_proven &= culprit->is_proven;
        section->rows++;
    }
    if (!are_proven)
        report_say(&section->notes, "A number marked ~ is within that row's own noise.");
}

static void add_summary(struct report *report, const struct table *table)
{
    const struct diff_summary *summary = report->diff = &table->diff;
    for (size_t i = 0; i < MIN(summary->totals.count, REPORT_EVENTS_LIMIT); i++)
        if (summary->totals.at[i].obstacle)
            report_say(&report->warnings, "%s cannot be compared: %s", summary->totals.at[i].event,
                       summary->totals.at[i].obstacle);
    if (summary->totals.count > REPORT_EVENTS_LIMIT)
        report_say(&report->diff_notes, "%zu more events are not shown.",
                   summary->totals.count - REPORT_EVENTS_LIMIT);
    if (summary->totals.count && table->before.session != table->session)
        report_say(&report->diff_notes, "%s", diff_noise_caveat(summary));
    if (table->view == &totals_diff_view && table->note.count)
        report_say(&report->diff_notes, "%.*s", (int)table->note.count, table->note.at);
    if (summary->culprits.count)
        add_culprits(report);
}

/* The document's table stays the caller's, who takes the exit status from it. */
static bool gather_diff(struct gathering *gathering)
{
    struct table *table = gathering->document->table;
    bool is_usual = table->compared == &profile_view && table->view == &diff_view;
    struct page page;
    bool ok = page_read(&page, table, &(struct window){.limit = gathering->rows},
                        gathering->document->progress, gathering->error);
    if (ok) {
        add_summary(gathering->report, table);
        contents_describe(gathering->report, table, page.totals.samples);
    }
    if (ok && table->view != &totals_diff_view)
        add_page(gathering->report, is_usual ? "Functions" : table->compared->title, REPORT_TABLE, &page,
                 NULL);
    page.table = NULL;
    page_free(&page);
    return ok && (!is_usual || (add_diff_of(gathering, &findings_view) &&
                                (gathering->extent == REPORT_SUMMARY || add_diff_details(gathering))));
}

bool contents_gather(struct report *report, struct document *document, enum report_extent extent,
                     struct error *error)
{
    uint64_t usual = extent == REPORT_FULL ? FULL_ROWS : SUMMARY_ROWS;
    struct gathering gathering = {report, document, extent,
                                  document->limit ? MIN(document->limit, REPORT_ROWS_LIMIT) : usual, error};
    return document->table->compared ? gather_diff(&gathering) : gather_capture(&gathering);
}
