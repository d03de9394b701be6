#include "store/table/table.h"

#include "decode/base/text.h"
#include "decode/os/resident.h"
#include "store/aggregate/spill.h"
#include "store/frames/stack_texts.h"
#include "store/query/dictionary.h"
#include "store/query/event_units.h"
#include "store/query/filter_names.h"
#include "store/query/off_cpu.h"
#include "store/query/snapshots.h"
#include "store/query/times.h"
#include "store/scan/scan.h"
#include "store/table/kept_rows.h"
#include "store/table/notes.h"
#include "store/table/row_search.h"
#include "store/table/rows.h"

#include <stdio.h>

/* A row is its key, a word that says which cells it has, the cells, and perhaps a second such word. */
#define KEY_WORDS(keys) (ORDER_WORDS + (keys) + 2)
#define ROW_WORDS(keys, cells) (KEY_WORDS(keys) + 1 + (cells) + ((cells) > NARROW_COLUMNS))
#define MOST_KEYS (GROUP_BY_LIMIT + 2) /* with event and unknown_dso */

_Static_assert(MOST_KEYS + MEASURE_COUNT <= TABLE_COLUMNS, "a grouping has too many columns for a table");
_Static_assert(BIT(NARROW_COLUMNS) <= ROW_SAME_COST, "the bits for a row's cells reach its ROW_ flags");
_Static_assert(TABLE_COLUMNS <= NARROW_COLUMNS + 64, "the bits for a row's cells need a third word");
_Static_assert(ROW_WORDS(0, TABLE_COLUMNS) <= SPILL_ROW_WORDS, "a sample's row is too long to spill");
_Static_assert(ROW_WORDS(MOST_KEYS, MOST_KEYS + MEASURE_COUNT) <= SPILL_ROW_WORDS,
               "a group's row is too long to spill");

enum {
    USUAL_TIME_BUCKETS = 100,
    UNITS_LISTED = 8,
};

struct table *table_create(const struct query *query, struct error *error)
{
    struct table *table = alloc_zeroed(1, sizeof *table);
    const struct view *basis = query->compared ? query->compared : query->view;
    *table = (struct table){
        .view = query->view, .compared = query->compared, .settings = query->settings, .focus = query->focus};
    table->grouping.filter = &table->filter;
    table->side_by_side = query->settings.side_by_side && !query->columns;
    if (query->filter)
        filter_append(&table->filter, query->filter);
    if (query->before)
        filter_append(&table->before.filter, query->before);
    table->filtered = table->filter.terms.count;
    if (!filter_parse(&table->filter, basis->only ? basis->only : "", error) ||
        !filter_parse(&table->before.filter, basis->only ? basis->only : "", error) ||
        !table_choose_columns(table, query, error)) {
        table_destroy(table);
        return NULL;
    }
    for (size_t i = 0; i < table->count; i++)
        table->grouping.needs |=
            table->columns[i].source == FROM_MEASURE ? measures[table->columns[i].id].needs : 0;
    /* After the order come the keys, one spare for the event, and which are present; or a sample's place. */
    table->key_words = KEY_WORDS(table->grouping.key_count);
    table->row_words = ROW_WORDS(table->grouping.key_count, table->count);
    return table;
}

void table_destroy(struct table *table)
{
    if (!table)
        return;
    for (size_t i = 0; i < TABLE_COLUMNS; i++)
        string_pool_free(&table->texts[i]);
    stack_texts_destroy(table->stacks);
    free(table->kept_texts);
    filter_free(&table->filter);
    filter_free(&table->before.filter);
    filter_free(&table->as_typed[BEFORE]);
    filter_free(&table->as_typed[AFTER]);
    diff_summary_free(&table->diff);
    buffer_free(&table->note);
    buffer_free(&table->weight_unit);
    session_close(table->session);
    session_close(table->before.session);
    free(table);
}

size_t table_find(const struct table *table, const char *name)
{
    for (size_t i = 0; i < table->count; i++)
        if (strcmp(table->columns[i].heading.name, name) == 0)
            return i;
    return TABLE_COLUMNS;
}

size_t table_find_sample_column(const struct table *table, enum column column)
{
    for (size_t i = 0; i < table->count; i++)
        if (table->columns[i].source == FROM_SAMPLE && table->columns[i].id == column)
            return i;
    return TABLE_COLUMNS;
}

bool table_lacks(const struct table *table, enum column column)
{
    size_t found = table_find_sample_column(table, column);
    return found < table->chosen && table->columns[found].lacking;
}

const char *table_text(const struct table *table, const uint64_t *row, const char *name)
{
    size_t column = table_find(table, name);
    return column < table->count && table_has(table, row, column)
               ? table->columns[column].heading.texts[table_cell(table, row, column)]
               : NULL;
}

unsigned table_show(const struct table *table, const uint64_t *row, size_t column, const char *at_least,
                    struct buffer *out)
{
    if (column >= table->count || !table_has(table, row, column))
        return 0;
    const struct heading *heading = &table->columns[column].heading;
    uint64_t cell = table_cell(table, row, column);
    unsigned caveats = cell_caveats(heading, cell, row[table->key_words]);
    buffer_text(out, caveats & CAVEAT_THIN ? "~" : "");
    buffer_text(out, caveats & CAVEAT_AT_LEAST ? at_least : "");
    cell_show(heading, cell, out);
    return caveats;
}

static bool shows(const struct table *table, const char *name)
{
    return table_find(table, name) < table->chosen;
}

/* Two events are compared with each other only if a filter on each side asks for that. */
static bool sides_differ_in_event(const struct table *table)
{
    if (event_of_filter(&table->filter) && event_of_filter(&table->before.filter))
        return false;
    const char *before = event_of_samples(table->before.session, &table->before.filter),
               *after = event_of_samples(table->session, &table->filter);
    return before && after && !event_units_are_alike(before, after);
}

bool table_sides_mix_events(const struct table *table)
{
    return groups_mix_events(table->session, &table->filter) ||
           groups_mix_events(table->before.session, &table->before.filter) || sides_differ_in_event(table);
}

static bool needs_event_column(const struct table *table)
{
    const struct view *view = table->view;
    bool grouped =
        view->groups_by_event && !(view->splits_ranges && store_has(table->session->store, FIELD_SPAN));
    bool weighs = shows(table, "weight") || shows(table, "percent");
    if (view->lists_samples || view->mixes_events ? !weighs : !grouped)
        return false;
    return table->compared ? table_sides_mix_events(table)
                           : groups_mix_events(table->session, &table->filter);
}

/* Moves a column that follows the chosen ones to a place among them. */
static void choose_column(struct table *table, size_t from, size_t to)
{
    struct table_column column = table->columns[from];
    memmove(&table->columns[to + 1], &table->columns[to], (from - to) * sizeof *table->columns);
    table->columns[to] = column;
    table->chosen++;
    table->sort = table->sort == from ? to : table->sort + (table->sort >= to && table->sort < from);
}

/* Several events are kept apart by one more key, whose column joins those that were chosen. */
static void add_event_column(struct table *table)
{
    size_t from = table_find_sample_column(table, COLUMN_EVENT);
    if (from < table->chosen)
        return;
    if (from == TABLE_COLUMNS) {
        from = table->count++;
        table->row_words = table->key_words + 1 + table->count + (table->count > NARROW_COLUMNS);
    }
    table->columns[from] =
        (struct table_column){column_at(COLUMN_EVENT)->heading, FROM_SAMPLE, COLUMN_EVENT, .lacking = false};
    choose_column(table, from, table->event_column);
    if (!table->view->lists_samples)
        table_group_by_event(table);
}

/* Resolves the terms on the event, or else all. A name that one capture of two lacks is nothing to remark on.
 */
static bool resolve_names(struct table *table, bool only_events, struct progress *progress,
                          struct error *error)
{
    struct name_notes notes = {0};
    bool ok = true;
    for (int side = table->compared ? 0 : 1; side < 2; side++) {
        struct filter *filter = side ? &table->filter : &table->before.filter;
        const char *doubt = times_choose_unit(side ? table->session : table->before.session, filter);
        if (doubt && !only_events)
            notes_say(table, "%s", doubt);
        VEC_EACH (term, filter->terms) {
            enum column column = term->column;
            if (column == COLUMN_SYMBOL && table->view->names_any_frame && !term_is_negated(term))
                term->column = COLUMN_FUNCTION; /* which has the names of inlined functions too */
            if (ok && (column == COLUMN_EVENT || !only_events))
                ok = term_resolve_names(side ? table->session : table->before.session, term, &notes, progress,
                                        error);
            term->column = column;
        }
    }
    VEC_EACH (note, notes.left_out)
        notes_say(table, "%s", *note);
    VEC_EACH (note, notes.unknown)
        if (!table->session->store->growing && (!table->compared || table->before.session == table->session))
            notes_say(table, "%s", *note);
    name_notes_free(&notes);
    return ok;
}

/* Whether code without symbols lies in several objects, on one side or between the two. */
static bool has_several_unknown_dsos(const struct table *table)
{
    struct heading own = column_heading(table->session, COLUMN_UNKNOWN_DSO), other = own;
    if (table->before.session)
        other = column_heading(table->before.session, COLUMN_UNKNOWN_DSO);
    return own.text_count > 1 || other.text_count > 1 ||
           (own.text_count && other.text_count && strcmp(own.texts[0], other.texts[0]) != 0);
}

void table_attach(struct table *table, struct session *session)
{
    table->session = session_hold(session);
    if (table->compared) {
        table->before.session =
            session_hold(table->settings.diff ? table->settings.diff->runs[BEFORE][0] : session);
        filter_append(&table->as_typed[BEFORE], &table->before.filter);
    }
    filter_append(&table->as_typed[AFTER], &table->filter);
    snapshots_expand(session, &table->filter);
    if (table->compared)
        snapshots_expand(table->before.session, &table->before.filter);
    resolve_names(table, true, NULL, &(struct error){""}); /* table_read fails in the same way */
    off_cpu_settle(session, &table->filter, table->view->shows_off_cpu);
    if (table->compared)
        off_cpu_settle(table->before.session, &table->before.filter, table->view->shows_off_cpu);
    table->side_by_side &= table->view->attach != NULL;
    if (table->view->attach)
        table->view->attach(table);
    if (!table->side_by_side && needs_event_column(table))
        add_event_column(table);
    if (table->chosen < table->count && !table->view->lists_samples &&
        table_find_sample_column(table, COLUMN_UNKNOWN_DSO) == table->chosen &&
        has_several_unknown_dsos(table))
        choose_column(table, table->chosen, table->chosen - table->last_columns);
    table->grouping.interval = table->settings.interval
                                   ? table->settings.interval
                                   : times_interval(times_span(session, &table->filter), USUAL_TIME_BUCKETS);
}

bool table_prepare_column(struct table *table, struct table_column *column, struct progress *progress,
                          struct error *error)
{
    struct session *session = table->session;
    uint32_t branch_fields = scan_branch_fields(session, &table->filter);
    if (column->source == FROM_MEASURE) {
        column->lacking = measure_is_lacking_with(column->id, session, branch_fields);
    } else if (column->source == FROM_SAMPLE) {
        if (!column_prepare(session, column->id, progress, error))
            return false;
        struct heading known = column_heading(session, column->id);
        column->heading.texts = known.texts;
        column->heading.text_count = known.text_count;
        column->heading.stacks = known.stacks;
        column->heading.heap = known.heap;
        column->lacking = column_is_lacking(session, column->id);
        if (column->id == COLUMN_TARGET || column->id == COLUMN_TOTAL_LAT)
            column->lacking &= !(branch_fields >> column_at(column->id)->field & 1);
    }
    if (column->heading.type == CELL_TIME && table->settings.wall_clock) {
        column->heading.type = CELL_DATE;
        column->heading.shift = session->store->metadata.wall_clock;
        return session->store->metadata.wall_clock ||
               FAIL(error, "the capture has no clock data, so its times cannot be shown as wall-clock times");
    }
    return true;
}

/* Says what the weights count: in the column's title if that is one thing, and in table->weight_unit. */
static void name_weight_unit(struct table *table)
{
    size_t column = table_find(table, "weight");
    struct heading events = column_heading(table->session, COLUMN_EVENT);
    struct buffer *text = &table->weight_unit;
    const char *only = NULL;
    bool one_unit = true, of_branches = scan_branch_fields(table->session, &table->filter);
    for (size_t i = 0; column < table->count && i < MIN(events.text_count, UNITS_LISTED); i++) {
        const char *event =
            event_of_filter(&table->filter) ? event_of_filter(&table->filter) : events.texts[i];
        if (off_cpu_is_excluded(&table->filter) && strcmp(event, OFF_CPU_EVENT) == 0)
            continue;
        const char *unit = of_branches ? "branches" : event_weight_unit(table->session, event);
        one_unit &= !only || strcmp(only, unit) == 0;
        only = unit;
        buffer_format(text, "%s%s for ", text->count ? ", " : "", unit);
        text_escape(text, event);
    }
    if (events.text_count > UNITS_LISTED && !event_of_filter(&table->filter)) {
        buffer_text(text, ", and so on");
    } else if (only && one_unit) {
        text->count = 0;
        buffer_text(text, only);
        snprintf(table->weight_title, sizeof table->weight_title, "WEIGHT (%s)", only);
        /* That title would push an instruction trace's main column off a narrow screen. */
        table->columns[column].heading.title =
            strcmp(only, "instructions") == 0 ? INSTRUCTIONS_TITLE : table->weight_title;
    }
}

/* The rows go by the number of samples instead, if the view's own order would be none. */
static void settle_order(struct table *table)
{
    size_t samples = table_find(table, "samples");
    if (table->own_order && table->sort < TABLE_COLUMNS && table->columns[table->sort].lacking &&
        samples < TABLE_COLUMNS) {
        table->sort = samples;
        table->descending = true;
    }
}

bool table_resolve_filter(struct table *table, struct progress *progress, struct error *error)
{
    return table->view->ignores_filter || resolve_names(table, false, progress, error);
}

bool table_read(struct table *table, const struct window *window, struct sink sink, struct totals *totals,
                struct progress *progress, struct error *error)
{
    *totals = (struct totals){0};
    if (!table_resolve_filter(table, progress, error))
        return false;
    bool is_kept = kept_rows_apply(table);
    for (size_t i = 0; i < table->count; i++)
        if ((!is_kept || table->columns[i].source != FROM_SAMPLE) &&
            !table_prepare_column(table, &table->columns[i], progress, error))
            return false;
    settle_order(table);
    name_weight_unit(table);
    notes_add(table);
    struct row_search *search = window->search ? row_search_create(table, window->search) : NULL;
    struct execution execution = {
        .table = table, .window = window, .sink = sink, .totals = totals, .progress = progress};
    size_t resident = resident_excess_bytes();
    execution.sorter = sorter_create((struct sorter_setup){
        .key_words = table->key_words,
        .row_words = table->row_words,
        .lanes = table->view->lists_samples ? table->session->store->jobs : 1,
        .window = *window,
        .keep = search ? row_search_matches : NULL,
        .context = search,
        .taken = MAX(dictionary_excess_bytes(&table->session->store->catalog), resident),
    });
    bool ok = (is_kept ? kept_rows_produce : table->view->produce)(&execution, error) &&
              sorter_drain(execution.sorter, sink.sink, sink.context, progress, error);
    sorter_destroy(execution.sorter);
    row_search_destroy(search);
    return ok;
}
