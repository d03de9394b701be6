/* Findings before and after. Lines and addresses change with a rebuild, so they are matched by their kind and
 * their function, or their type where the fault lies in the data. */
#include "store/diff/diff.h"

#include "decode/base/text.h"
#include "store/analysis/findings.h"
#include "store/diff/named_rows.h"
#include "store/query/filter_names.h"
#include "store/table/page.h"

_Static_assert((int)FINDING_KINDS <= FAMILIES, "each kind of finding is a family");

enum {
    OWN_CELLS = 7,
    CELL_VIEW = 5, /* it and the filter are of the first capture after, which the explorer opens */
};

/* The first are those of the findings view. */
static const struct heading headings[] = {
    {.name = "kind", "KIND", CELL_TEXT, "what is wrong"},
    {.name = "symbol", "SYMBOL", CELL_TEXT, "in which function"},
    {.name = "data_type", "TYPE", CELL_TEXT, "the type of the data"},
    {.name = "cause", "CAUSE", CELL_TEXT, "what in the data brings it about"},
    {.name = "detail", "DETAIL", CELL_TEXT, "the evidence, after, or else before"},
    [CELL_VIEW] = {.name = "view", "VIEW", CELL_TEXT, "the view that shows it after", .kind = FOOTNOTE},
    {.name = "filter", "FILTER", CELL_TEXT, "under this filter", .kind = FOOTNOTE},
    [OWN_CELLS] = NAMED_HEADINGS,
    {0},
};

static enum finding_kind kind_named(const char *name)
{
    enum finding_kind kind = FINDING_DRAM;
    while (kind + 1 < FINDING_KINDS && !text_same(finding_rules[kind].name, name))
        kind++;
    return kind;
}

/* Which verdict contention gets, and which of its functions comes first, can turn on a few samples. */
static bool is_sharing(enum finding_kind kind)
{
    return kind >= FINDING_FALSE_SHARING && kind <= FINDING_UNCLEAR_SHARING;
}

static uint64_t count_in(const struct table *table, const uint64_t *row, const char *name)
{
    return table_cell(table, row, table_find(table, name));
}

static void add_finding(struct named_rows *rows, size_t run, const struct table *table, const uint64_t *row)
{
    const char *symbol = table_text(table, row, "symbol"), *type = table_text(table, row, "data_type"),
               *cause = table_text(table, row, "cause");
    enum finding_kind kind = kind_named(table_text(table, row, "kind"));
    bool in_data = type && cause && (is_sharing(kind) || kind == FINDING_CACHE_MISSES);
    const char *name = in_data ? type : symbol ? symbol : "";
    struct listing listing = {.samples = count_in(table, row, "samples"),
                              .cycles = count_in(table, row, "total_lat"),
                              .family = is_sharing(kind) ? FINDING_FALSE_SHARING : kind,
                              .is_unnamed = !in_data && (!symbol || text_same(symbol, UNKNOWN_NAME)),
                              .least_percent = finding_rules[kind].stake};
    char *key = alloc_format("%u %.*s", listing.family,
                             (int)(in_data ? strlen(name) : symbol_stem_length(name)), name),
         *label = alloc_format("%s in %s", finding_rules[kind].name, *name ? name : UNKNOWN_NAME);
    listing.key = key;
    listing.label = label;
    for (size_t i = 0; i < (run == rows->runs.of_side[BEFORE] ? OWN_CELLS : CELL_VIEW); i++)
        listing.cells[i] = table_text(table, row, headings[i].name);
    named_rows_add(rows, run, &listing);
    free(key);
    free(label);
}

static bool list_findings(struct named_rows *rows, size_t run, struct error *error)
{
    const struct run *own = &rows->runs.at[run];
    struct query query = {&findings_view, .filter = &own->filter, .extra = EVERY_COLUMN};
    struct page page = {0};
    bool ok = page_query(&page, own->session, &query, &(struct window){0}, rows->execution->progress, error);
    for (size_t i = 0; ok && i < page.count; i++)
        add_finding(rows, run, page.table, page_row(&page, i));
    if (ok && page.count == FINDINGS_SHOWN)
        rows->least_percent[run] =
            cell_real(count_in(page.table, page_row(&page, page.count - 1), "lat_percent"));
    page_free(&page);
    return ok;
}

static bool produce(struct execution *execution, struct error *error)
{
    return named_rows_produce(execution, list_findings, OWN_CELLS, error);
}

static void select_finding(const struct table *table, const uint64_t *row, struct filter *filter)
{
    findings_view.select(table, row, filter);
}

const struct view findings_diff_view = {
    .name = "diff",
    .title = "Diff",
    .help = "a finding, before and after",
    .produce = produce,
    .headings = headings,
    .columns = "kind,symbol,data_type,cause," NAMED_COLUMNS ",detail,view,filter",
    .screen = "change,kind,symbol,data_type,cost_change,before_lat_percent,after_lat_percent,before_cost,"
              "after_cost,detail",
    .report = "change,kind,before_cost,after_cost,cost_change,symbol,data_type",
    .empty = "Neither side has a finding.",
    .select = select_finding,
    .selects_exactly = true,
    .whole = true,
};
