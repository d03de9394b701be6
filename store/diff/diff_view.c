/* Rows that are one group of samples on two sides, matched by name. The groups of all runs are sorted by key
 * and joined, so that they need not fit in memory. */
#include "store/diff/diff.h"

#include "decode/base/bytes.h"
#include "store/diff/changes.h"
#include "store/diff/gate.h"
#include "store/diff/names.h"

enum {
    GROUP_BYTES = 48 << 20, /* less than usual, since several stores are open */
};

/* What follows a key in the sorter. */
struct run_group {
    uint64_t run, place; /* the second is that of its event's total */
    struct run_sums sums;
};

struct diff {
    struct execution *execution;
    struct grouping grouping;
    struct runs runs;
    struct matched_names names;
    struct event_totals totals;
    struct change_texts texts;
    struct sorter *groups;
    struct row_builder builder;
    size_t run; /* that is being read */

    bool has_row; /* the rest is the row being joined */
    uint64_t key[1 + GROUP_KEYS_LIMIT], place;
    struct run_sums by_run[SIDES * DIFF_RUNS_LIMIT];
};

static bool take_group(void *context, const uint64_t *cells, const struct measured *measured,
                       struct error *error)
{
    struct diff *diff = context;
    const struct grouping *grouping = &diff->grouping;
    const uint64_t *event = NULL;
    uint64_t *row = sorter_room(diff->groups, 0);
    row[0] = ~cells[0]; /* rows that lack a key come after those that have it */
    for (size_t k = 0; k < grouping->key_count; k++) {
        bool present = cells[0] >> k & 1;
        row[1 + k] = present ? names_cell(&diff->names, grouping, k, diff->run, cells[1 + k]) : cells[1 + k];
        event = present && grouping->keys[k] == COLUMN_EVENT ? &cells[1 + k] : event;
    }
    struct run_group group = {diff->run, .sums = run_sums_of(measured->aggregate)};
    group.place = totals_add(&diff->totals, diff->run, event, &group.sums);
    memcpy(row + 1 + grouping->key_count, &group, sizeof group);
    return sorter_add(diff->groups, 0, 1, error);
}

/* The caller frees it. */
static char *name_row(const struct diff *diff)
{
    const struct table *table = diff->execution->table;
    struct buffer name = {0};
    for (size_t k = 0; k < diff->grouping.key_count; k++) {
        size_t column = table_find_sample_column(table, diff->grouping.keys[k]);
        if (column < table->count && diff->key[0] >> k & 1) {
            buffer_text(&name, name.count ? " " : "");
            cell_show(&table->columns[column].heading, diff->key[1 + k], &name);
        }
    }
    buffer_text(&name, name.count ? "" : UNKNOWN_NAME);
    return buffer_take(&name);
}

static void consider_blame(struct diff *diff, const struct event_total *total)
{
    struct estimate costs[SIDES];
    total_estimate(&diff->runs, total, diff->by_run, total->by_latency, costs);
    if (gate_suspects(diff->execution->table, total, costs))
        gate_blame(diff->execution->table, total, costs, true, name_row(diff));
}

/* Rows go by impact, largest first, but those of an event that only one side has come after all others. */
static bool emit_row(struct diff *diff, struct error *error)
{
    const struct event_total *total = diff->totals.by_event[diff->place];
    struct compared_group group = {&diff->runs, total, diff->by_run};
    bool one_sided = !total->pooled[BEFORE].weight.count || !total->pooled[AFTER].weight.count;
    double impact = changes_impact(group);
    uint64_t impact_bits = bytes_u64(&impact); /* never negative, so these are in its order */
    diff->key[0] = ~diff->key[0];
    if (total->has_failed)
        consider_blame(diff, total);
    row_builder_keys(&diff->builder, diff->key, diff->grouping.key_count);
    changes_push(&diff->builder, group, diff->texts.changes, diff->texts.units[diff->place]);
    return row_builder_emit(&diff->builder, diff->execution,
                            (uint64_t)one_sided << 63 | (INT64_MAX - impact_bits), error);
}

/* One run can have several groups with a key, since different names may be matched as one. */
static bool join_group(void *context, const uint64_t *row, struct error *error)
{
    struct diff *diff = context;
    size_t key_words = 1 + diff->grouping.key_count;
    struct run_group group;
    memcpy(&group, row + key_words, sizeof group);
    if (!diff->has_row || memcmp(diff->key, row, 8 * key_words) != 0) {
        if (diff->has_row && !emit_row(diff, error))
            return false;
        memcpy(diff->key, row, 8 * key_words);
        memset(diff->by_run, 0, diff->runs.count * sizeof *diff->by_run);
        diff->place = group.place;
        diff->has_row = true;
    }
    run_sums_add(&diff->by_run[group.run], &group.sums);
    return true;
}

static bool read_groups(struct diff *diff, struct error *error)
{
    struct execution *execution = diff->execution;
    bool by_event = false;
    for (size_t k = 0; k < diff->grouping.key_count; k++)
        by_event |= diff->grouping.keys[k] == COLUMN_EVENT;
    bool ok = runs_open(&diff->runs, execution, error) &&
              names_match_keys(&diff->names, &diff->runs, execution, error) &&
              totals_begin(&diff->totals, &diff->runs, by_event, execution->progress, error);
    diff->grouping.needs = NEEDS_LATENCY | NEEDS_SQUARES;
    diff->grouping.memory = GROUP_BYTES;
    for (; ok && diff->run < diff->runs.count; diff->run++) {
        const struct run *run = &diff->runs.at[diff->run];
        diff->grouping.filter = &run->filter;
        ok = (!execution->table->compared->splits_ranges || !store_has(run->session->store, FIELD_SPAN) ||
              FAIL(error, "the lines of an instruction trace cannot be compared; compare its profile")) &&
             groups_run(run->session, &diff->grouping, take_group, diff, execution->progress, error);
    }
    return ok;
}

static bool produce(struct execution *execution, struct error *error)
{
    struct table *table = execution->table;
    size_t key_words = 1 + table->grouping.key_count;
    struct diff diff = {
        execution, table->grouping,
        .groups = sorter_create((struct sorter_setup){
            .key_words = key_words, .row_words = key_words + sizeof(struct run_group) / 8, .lanes = 1}),
        .builder = row_builder_begin(table)};
    bool ok = read_groups(&diff, error);
    if (ok) {
        totals_settle(&diff.totals, execution);
        diff.texts = changes_adopt_texts(table, &diff.totals);
    }
    ok = ok && sorter_drain(diff.groups, join_group, &diff, execution->progress, error) &&
         (!diff.has_row || emit_row(&diff, error));
    sorter_destroy(diff.groups);
    free(diff.texts.changes);
    free(diff.texts.units);
    totals_free(&diff.totals);
    names_free(&diff.names);
    runs_free(&diff.runs);
    return row_builder_finish(&diff.builder, ok, execution, error);
}

const struct view diff_view = {
    .name = "diff",
    .title = "Diff",
    .help = "a row of the compared view, before and after",
    .produce = produce,
    .headings = change_headings,
    .columns = "before_samples,after_samples,before_percent,after_percent,percent_change,before_mean_lat,"
               "after_mean_lat,mean_lat_change,change,noise",
    .later_columns = "weight_change",
    .last_columns = COST_COLUMNS ",cost_unit",
    .screen = "after_percent,percent_change,cost_change,mean_lat_change,change,*,after_cost,before_cost,"
              "weight_change,after_mean_lat,before_percent,before_mean_lat",
    .report = "before_cost,after_cost,cost_change,after_percent,percent_change,mean_lat_change,change,*",
    .empty = "Neither side has samples that this view shows.",
    .keys_from_query = true,
    .groups_by_event = true,
};

const struct view *diff_view_of(const struct view *compared)
{
    if (compared == &findings_view)
        return &findings_diff_view;
    if (compared == &sharing_view || compared == &type_sharing_view || compared == &function_sharing_view)
        return &sharing_diff_view;
    return compared->matched_by || compared->keys_from_query ? &diff_view : NULL;
}
