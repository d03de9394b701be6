/* Samples grouped by the code that they are in. */
#include "store/views/definition.h"

#include "store/table/notes.h"
#include "store/table/path_notes.h"
#include "store/views/profile_rows.h"

/* The inclusive share is spent in callees, and so is all of a function that has no samples. */
static const struct view *view_of_calls(const struct table *table, const uint64_t *row)
{
    size_t inclusive = table_find(table, "inclusive_percent"), own = table_find(table, "percent");
    bool has_own = own == TABLE_COLUMNS || table_cell(table, row, own);
    bool has_more = inclusive < table->count && table_cell(table, row, inclusive) &&
                    (own == TABLE_COLUMNS || table_cell(table, row, inclusive) > table_cell(table, row, own));
    return has_more && (table->sort == inclusive || !has_own) ? &callees_view : &callers_view;
}

static const struct view *after_profile(const struct table *table, const uint64_t *row)
{
    return !table->compared && store_has(table->session->store, FIELD_STACK) ? view_of_calls(table, row)
                                                                             : &annotate_view;
}

static const struct view *after_functions(const struct table *table, const uint64_t *row)
{
    return table->compared ? &lines_view : view_of_calls(table, row);
}

static void note_ranges(struct table *table)
{
    if (store_has(table->session->store, FIELD_SPAN))
        notes_say(table, "A range of traced instructions counts for the inlined function of its first.");
}

/* The samples that have no path are in no row, and are counted for the note. */
static bool produce_stacks(struct execution *execution, struct error *error)
{
    struct table *table = execution->table;
    struct filter filter = {.off_cpu = table->filter.off_cpu};
    struct path_coverage coverage = {0};
    if (!group_rows_produce(execution, error))
        return false;
    VEC_EACH (term, table->filter.terms)
        if (term->column != COLUMN_STACK || term->comparison != IS_NOT || !term->accepts_absent)
            filter_append_term(&filter, term);
    bool ok = !execution->totals->rows ||
              path_coverage_read(table->session, &filter, &coverage, execution->progress, error);
    notes_on_paths(table, &coverage);
    filter_free(&filter);
    return ok;
}

const struct view profile_view = {
    .name = "profile",
    .title = "Profile",
    .help = "a function",
    .key = '1',
    PROFILE_ROWS,
    .keys = FUNCTION_KEY_NAMES,
    .headings = profile_rows_headings,
    .columns = "symbol,dso,samples,weight,percent,total_lat,mean_lat,p99_lat,l1d_miss,llc_miss,tlb_miss,"
               "mispredict,lat_percent,data_from" CAVEAT_COLUMNS,
    .screen = "percent," EVENT_SHARE_NAMES ",inclusive_percent,lat_percent,mean_lat,p99_lat,data_from,symbol,"
              "dso,samples,l1d_miss,llc_miss,tlb_miss,"
              "mispredict",
    .sort = "percent",
    .attach = profile_rows_attach,
    .drill = &annotate_view,
    .next = after_profile,
    .matched_by = "symbol",
};

const struct view functions_view = {
    .name = "functions",
    .title = "Functions",
    .help = "a function on any call path, inlined or not",
    PROFILE_ROWS,
    .keys = "function,dso,path",
    .headings = profile_rows_inclusive_heading,
    .columns =
        "function,dso,samples,weight,percent,inclusive_percent,total_lat,mean_lat,p99_lat,l1d_miss,llc_miss,"
        "tlb_miss,mispredict,lat_percent,data_from" CAVEAT_COLUMNS,
    .screen =
        "inclusive_percent,percent,lat_percent,mean_lat,data_from,function,dso,samples,l1d_miss,llc_miss,"
        "tlb_miss,mispredict",
    .sort = "inclusive_percent",
    .add_notes = note_ranges,
    .drill = &callers_view,
    .next = after_functions,
    .matched_by = "function",
};

const struct view branches_view = {
    .name = "branches",
    .title = "Branches",
    .help = "a branch",
    .key = '8',
    GROUPED_ROWS,
    .keys = "symbol,dso,path,branch_offset",
    .only = "op=branch",
    .columns = "pc,symbol,samples,taken,mispredict,taken_percent,mispredict_percent,target,dso,thin",
    .later_columns = "mean_lat",
    .screen = "samples,taken_percent,mispredict,mispredict_percent,symbol,pc,target,dso,mean_lat",
    .sort = "mispredict",
    .drill = &annotate_view,
    .empty = NO_BRANCHES,
    .pane = VIEW_PANE_TARGETS,
};

const struct view predicates_view = {
    .name = "predicates",
    .title = "SVE predicates",
    .help = "a function with predicated SVE operations",
    GROUPED_ROWS,
    .keys = FUNCTION_KEY_NAMES,
    .only = "op_flags=predicated",
    .columns = "symbol,dso,samples,partial,empty,full_percent,thin",
    .screen = "samples,full_percent,partial,empty,symbol,dso",
    .sort = "samples",
    .drill = &annotate_view,
    .empty = "The capture has no predicated SVE operations. SPE reports them from version 1.1 on.",
};

const struct view stacks_view = {
    .name = "stacks",
    .title = "Stacks",
    .help = "a call path",
    .produce = produce_stacks,
    .has_measures = true,
    .groups_by_event = true,
    .shows_off_cpu = true,
    .keys = "stack",
    .only = "stack!=none",
    .columns = "stack,samples,weight,percent",
    .screen = "percent,stack,samples",
    .sort = "percent",
    .drill = &samples_view,
    .matched_by = "stack",
    .empty = "The capture has no call stacks. Record them with 'spescope record -g'.",
};
