/* The direct callers and callees of a function. Here the filter's terms on the symbol name that function,
 * wherever it is on a path, and those on its binary narrow the choice. The other terms choose samples. */
#include "store/analysis/code.h"
#include "store/paths/calls.h"
#include "store/paths/path_scan.h"
#include "store/query/event_units.h"
#include "store/table/notes.h"
#include "store/table/path_notes.h"
#include "store/table/row_builder.h"
#include "store/views/definition.h"
#include "store/views/profile_rows.h"

enum {
    SLOT_SYMBOL,
    SLOT_DSO,
};

static const struct heading headings[] = {
    {.name = "symbol", "SYMBOL", CELL_TEXT, "the function at the other end of the call"},
    {.name = "dso", "OBJECT", CELL_TEXT, "its program or library, unless there are several"},
    {.name = "inlined", "INLINED", CELL_NUMBER, "1 if the calls were inlined, and 0 if none was"},
    {0},
};

static bool names_function(const struct term *term)
{
    return !term_is_negated(term) && (term->column == COLUMN_SYMBOL || term->column == COLUMN_DSO ||
                                      term->column == COLUMN_PATH || term->column == COLUMN_SYMBOL_START);
}

static void append_sample_terms(struct filter *filter, const struct filter *from)
{
    filter->off_cpu = from->off_cpu;
    VEC_EACH (term, from->terms)
        if (!names_function(term))
            filter_append_term(filter, term);
}

static struct frame_match match_function(const struct table *table)
{
    struct frame_match match = frame_match_create(frames_of(table->session));
    VEC_EACH (term, table->filter.terms) {
        if (names_function(term) && term->column == COLUMN_SYMBOL)
            frame_match_name(&match, table->session->store, term, false);
        else if (names_function(term))
            frame_match_place(&match, term);
    }
    return match;
}

/* Only the events in which the function appears can be meant. */
static bool list_events(struct execution *execution, const struct filter *samples, struct path_events *events,
                        struct error *error)
{
    struct filter filter = {0};
    filter_append(&filter, samples);
    VEC_EACH (term, execution->table->filter.terms) {
        if (names_function(term) && term->column == COLUMN_SYMBOL) {
            filter_append_term(&filter, term);
            VEC_LAST(filter.terms).column = COLUMN_UNDER;
        }
    }
    bool ok = path_scan_events(execution->table->session, &filter, events, execution->progress, error);
    filter_free(&filter);
    return ok;
}

static bool choose_event(struct execution *execution, struct filter *filter, struct error *error)
{
    struct table *table = execution->table;
    struct path_events events = {0};
    bool ok = !groups_mix_events(table->session, filter) || list_events(execution, filter, &events, error);
    if (events.names.count) {
        filter_add_name(filter, COLUMN_EVENT, events.names.at[0], false);
        filter_remove(&table->filter, COLUMN_EVENT);
        filter_add_name(&table->filter, COLUMN_EVENT, events.names.at[0], false);
        table->filter.off_cpu = OFF_CPU_UNSAID;
        table->weight_unit.count = 0;
        buffer_text(&table->weight_unit, event_weight_unit(table->session, events.names.at[0]));
    }
    if (events.names.count > 1)
        notes_say(table, "Of %s alone; filter on event for another.", events.names.at[0]);
    VEC_FREE(events.names);
    return ok;
}

/* Without a term that names it, the function is the one with the most samples. */
static bool choose_function(struct execution *execution, const struct filter *samples, struct error *error)
{
    struct table *table = execution->table;
    struct filter filter = {0};
    VEC_EACH (term, table->filter.terms)
        if (names_function(term) && term->column == COLUMN_SYMBOL)
            return true;
    filter_append(&filter, &table->filter);
    filter_append(&filter, samples);
    size_t terms = filter.terms.count;
    bool ok = code_pick_hottest(table->session, &filter, &(enum column){COLUMN_SYMBOL}, 1,
                                execution->progress, error);
    if (filter.terms.count > terms) {
        filter_append_term(&table->filter, &VEC_LAST(filter.terms));
        notes_say(table, "Of %s, which has the most samples; filter on symbol for another.",
                  VEC_LAST(filter.terms).values.at[0]);
    }
    filter_free(&filter);
    return ok;
}

struct call_rows {
    struct execution *execution;
    const struct frame_table *frames;
    struct row_builder builder;
    uint32_t *dso_of_object; /* the number of its text */
};

static void list_texts(struct call_rows *rows)
{
    struct table *table = rows->execution->table;
    const struct catalog *catalog = rows->frames->catalog;
    struct string_pool names = {0};
    rows->dso_of_object = alloc_zeroed(catalog->objects.count, sizeof *rows->dso_of_object);
    for (size_t object = 0; object < catalog->objects.count; object++)
        rows->dso_of_object[object] =
            string_pool_add(&names, catalog_object_name(&catalog->objects.at[object]));
    uint32_t *sorted = row_builder_adopt_texts(table, SLOT_DSO, &names);
    for (size_t object = 0; object < catalog->objects.count; object++)
        rows->dso_of_object[object] = sorted[rows->dso_of_object[object]];
    free(sorted);
    row_builder_borrow_texts(table, SLOT_SYMBOL, frames_heading(rows->frames, COLUMN_FUNCTION));
}

static bool add_row(void *context, const struct neighbour *neighbour, const struct measured *sums,
                    struct error *error)
{
    struct call_rows *rows = context;
    bool has_dso = neighbour->object != ABSENT;
    row_builder_number(&rows->builder, neighbour->name_number, true);
    row_builder_number(&rows->builder, has_dso ? rows->dso_of_object[neighbour->object] : 0, has_dso);
    row_builder_number(&rows->builder, (uint64_t)neighbour->is_inlined, neighbour->is_inlined != ABSENT);
    row_builder_measures(&rows->builder, sums);
    return row_builder_emit(&rows->builder, rows->execution, neighbour->name_number, error);
}

static void note_totals(struct table *table, const struct calls_totals *totals)
{
    if (table->view == &callees_view && totals->weight_at_end)
        notes_say(table, "%.1f%% of the weight is in the function itself.",
                  100.0 * (double)totals->weight_at_end / (double)totals->weight);
    else if (totals->weight_at_end && !totals->coverage.without_stack)
        notes_say(table, "For %.1f%% of the weight it is the outermost frame.",
                  100.0 * (double)totals->weight_at_end / (double)totals->weight);
    notes_on_paths(table, &totals->coverage);
}

static bool add_rows(struct execution *execution, const struct filter *samples, struct error *error)
{
    struct table *table = execution->table;
    struct frame_match function = match_function(table);
    struct call_rows rows = {execution, function.table, .builder = row_builder_begin(table)};
    struct calls_query query = {samples, &function, table->view == &callees_view, table->grouping.needs,
                                add_row, &rows,     table->settings.path_weights};
    struct calls_totals totals;
    list_texts(&rows);
    bool ok = calls_read(table->session, &query, &totals, execution->progress, error);
    execution->totals->samples = totals.coverage.samples;
    note_totals(table, &totals);
    free(rows.dso_of_object);
    frame_match_free(&function);
    return row_builder_finish(&rows.builder, ok, execution, error);
}

static bool produce(struct execution *execution, struct error *error)
{
    struct table *table = execution->table;
    struct filter samples = {0};
    append_sample_terms(&samples, &table->filter);
    bool ok = frames_prepare(table->session, execution->progress, error) &&
              choose_event(execution, &samples, error) && choose_function(execution, &samples, error) &&
              add_rows(execution, &samples, error);
    filter_free(&samples);
    return ok;
}

static void add_call(const struct table *table, const char *own, const char *other, struct string_pool *calls)
{
    char *call =
        table->view == &callees_view ? alloc_format("%s;%s", own, other) : alloc_format("%s;%s", other, own);
    string_pool_add(calls, call);
    free(call);
}

/* The samples that have the row's call on their paths. */
static void select_call(const struct table *table, const uint64_t *row, struct filter *filter)
{
    struct frame_match function = match_function(table);
    const char *other = table_text(table, row, "symbol");
    struct string_pool calls = {0};
    struct filter selected = {0};
    for (size_t i = 0; i < function.table->functions.count; i++)
        if (function.functions[i])
            add_call(table, function.table->functions.at[i].name, other, &calls);
    for (size_t i = 1; i < function.table->catalog->symbols.count; i++)
        if (function.symbols[i] && store_symbol_name(table->session->store, i))
            add_call(table, store_symbol_name(table->session->store, i), other, &calls);
    append_sample_terms(&selected, filter);
    if (event_of_filter(&table->filter) && !event_of_filter(&selected))
        filter_add_name(&selected, COLUMN_EVENT, event_of_filter(&table->filter), false);
    VEC_EACH (call, calls.texts)
        filter_add_name(&selected, COLUMN_UNDER, *call, call > calls.texts.at);
    filter_free(filter);
    *filter = selected;
    string_pool_free(&calls);
    frame_match_free(&function);
}

/* The function becomes the row's. The samples stay those of the row, so a walk follows one chain of calls. */
static void enter(const struct table *from, const uint64_t *row, struct query *query, struct filter *filter)
{
    (void)query;
    const char *event = profile_rows_top_event(from, row);
    if (event) {
        filter_remove(filter, COLUMN_EVENT);
        filter_add_name(filter, COLUMN_EVENT, event, false);
    }
    const char *name = table_text(from, row, from->view->names_any_frame ? "symbol" : "function");
    if (!name)
        return;
    filter_remove(filter, COLUMN_FUNCTION);
    filter_remove_positive(filter, COLUMN_SYMBOL);
    filter_add_name(filter, COLUMN_SYMBOL, name, false);
    const char *dso = table_text(from, row, "dso");
    if (dso && strcmp(name, UNKNOWN_NAME) == 0 && !filter_find(filter, COLUMN_DSO))
        filter_add_name(filter, COLUMN_DSO, dso, false);
}

static const char *why_empty(const struct table *table)
{
    if (!store_has(table->session->store, FIELD_STACK))
        return "The capture has no call stacks, and no sample shows an inlined call of this kind. Record "
               "with "
               "'spescope record -g'.";
    return table->view == &callees_view
               ? "No sample that matches the filter is in a callee of this function."
               : "No sample that matches the filter shows a caller of this function.";
}

#define CALL_VIEW                                                                                            \
    .produce = produce, .headings = headings, .has_measures = true, .names_any_frame = true,                 \
    .shows_off_cpu = true,                                                                                   \
    .columns = "symbol,samples,weight,percent,total_lat,mean_lat,lat_percent,l1d_miss,llc_miss,tlb_miss,"    \
               "mispredict,data_from,dso,inlined" CAVEAT_COLUMNS,                                            \
    .screen = "percent,lat_percent,mean_lat,data_from,symbol,dso,samples,l1d_miss,llc_miss,tlb_miss,"        \
              "mispredict,inlined",                                                                          \
    .sort = "percent", .why_empty = why_empty, .select = select_call, .enter = enter

const struct view callers_view = {
    .name = "callers",
    .title = "Callers",
    .help = "a direct caller of --symbol",
    .key = 'c',
    .drill = &callers_view,
    CALL_VIEW,
};

const struct view callees_view = {
    .name = "callees",
    .title = "Callees",
    .help = "a function that --symbol calls directly",
    .key = 'C',
    .drill = &callees_view,
    CALL_VIEW,
};
