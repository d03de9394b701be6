#include "store/diff/named_rows.h"

#include "decode/base/text.h"
#include "store/diff/gate.h"
#include "store/file/pack.h"
#include "store/table/notes.h"

#include <math.h>

/* In the order of the rows. */
enum presence {
    IS_NEW,
    IS_FIXED,
    IS_STILL_THERE,
    IS_UNCLEAR,
};

struct judged_row {
    const struct named_row *row;
    enum presence presence;
    struct estimate costs[SIDES];
};

static void free_listing(struct listing *listing)
{
    for (size_t i = 0; i < NAMED_CELLS; i++)
        free((char *)listing->cells[i]);
    free((char *)listing->label);
}

void named_rows_add(struct named_rows *rows, size_t run, const struct listing *listing)
{
    uint32_t number = string_pool_add(&rows->keys, listing->key);
    bool is_first = number == rows->all.count;
    if (is_first)
        VEC_PUSH(rows->all,
                 (struct named_row){.by_run = alloc_zeroed(rows->runs.count, sizeof(struct run_sums))});
    struct named_row *row = &rows->all.at[number];
    row->is_listed[rows->runs.at[run].side] = true;
    sum_add(&row->by_run[run].latency, (struct sum){listing->cycles, listing->samples});
    if (!is_first && (row->run == run ? row->listing.cycles >= listing->cycles
                                      : rows->runs.at[row->run].side == rows->runs.at[run].side))
        return;
    free_listing(&row->listing);
    row->run = run;
    row->listing = *listing;
    row->listing.key = string_pool_text(&rows->keys, number);
    row->listing.label = alloc_string(listing->label);
    for (size_t i = 0; i < NAMED_CELLS; i++)
        row->listing.cells[i] = alloc_optional(listing->cells[i]);
}

/* The event that the rows are about: the one with the most latencies, or else with the most samples. */
static const struct event_total *choose_total(const struct event_totals *totals)
{
    const struct event_total *best = NULL;
    uint64_t most[2] = {0};
    for (size_t place = 0; place < totals->count; place++) {
        const struct event_total *total = totals->by_event[place];
        if (!total || total->is_off_cpu)
            continue;
        uint64_t timed = total->pooled[BEFORE].latency.count + total->pooled[AFTER].latency.count,
                 all = total->pooled[BEFORE].weight.count + total->pooled[AFTER].weight.count;
        if (timed > most[0] || (timed == most[0] && all > most[1]))
            best = total, most[0] = timed, most[1] = all;
    }
    return best;
}

/* A list gives only sums, so single latencies are taken to be exponentially distributed. */
static void complete_sums(const struct runs *runs, const struct event_total *total, struct run_sums *by_run)
{
    for (size_t i = 0; i < runs->count; i++) {
        struct sum latency = by_run[i].latency;
        by_run[i].weight = (struct sum){
            (uint64_t)MIN((double)latency.count * sum_mean(total->sums[i].weight), 0x1p63), latency.count};
        by_run[i].squares = 2 * (double)latency.total * sum_mean(latency);
    }
}

static bool knows_sources(const struct run *run)
{
    VEC_EACH (kind, run->session->store->catalog.kinds)
        if (kind->source > SOURCE_UNKNOWN && kind->inferred != 1)
            return true;
    return false;
}

static bool can_show_the_same(const struct named_rows *rows, const struct event_total *total)
{
    for (size_t i = 0; i < rows->runs.count; i++) {
        if (pack_sharing_caveat(rows->runs.at[i].session->store->pack)) {
            notes_say(rows->execution->table, "The pack of %s lacks some who use its contended cache lines.",
                      run_name(&rows->runs.at[i]));
            return false;
        }
        if (knows_sources(&rows->runs.at[i]) != knows_sources(&rows->runs.at[0])) {
            notes_say(rows->execution->table, "Only some of the captures have data sources.");
            return false;
        }
    }
    return total && total->has_same_kind;
}

/* Whether the side that lacks a row would have listed it at the cost that it has on the other side, both
 * outright and in proportion to the work done. */
static bool is_surely_absent(const struct named_rows *rows, const struct event_total *total,
                             const struct named_row *row)
{
    const struct runs *runs = &rows->runs;
    size_t lacking = row->is_listed[BEFORE];
    bool timed = runs_pool(runs, row->by_run, !lacking).latency.total;
    struct estimate costs[SIDES], all[SIDES], work[SIDES];
    total_estimate(runs, total, row->by_run, timed, costs);
    total_estimate(runs, total, total->sums, timed, all);
    total_estimate(runs, total, total->sums, false, work);
    double least = row->listing.least_percent,
           factor = ratio_of(work[AFTER].spread.mean, work[BEFORE].spread.mean);
    for (size_t i = 0; i < runs->count; i++)
        least = MAX(least, runs->at[i].side == lacking ? rows->least_percent[i] : 0);
    costs[lacking].spread.mean = least / 100 * all[lacking].spread.mean;
    int wanted = lacking == AFTER ? -1 : 1;
    return factor > 0 && noise_trend(costs, factor) == wanted &&
           (!total->is_comparable || noise_trend(costs, 1) == wanted);
}

static enum presence judge_presence(const struct named_rows *rows, const struct event_total *total,
                                    const struct named_row *row, bool can_tell)
{
    if (row->is_listed[BEFORE] && row->is_listed[AFTER])
        return IS_STILL_THERE;
    if (row->listing.samples && !(can_tell && is_surely_absent(rows, total, row)))
        return IS_UNCLEAR;
    return row->is_listed[AFTER] ? IS_NEW : IS_FIXED;
}

/* Where one side lacks its symbols, a row would seem fixed under one name and new under another. */
static void doubt_unnamed(struct judged_row *judged, size_t count)
{
    bool alone[FAMILIES][SIDES] = {0}, unnamed[FAMILIES] = {0};
    for (const struct judged_row *one = judged; one < judged + count; one++) {
        if (one->presence != IS_STILL_THERE) {
            alone[one->row->listing.family][one->row->is_listed[AFTER]] = true;
            unnamed[one->row->listing.family] |= one->row->listing.is_unnamed;
        }
    }
    for (struct judged_row *one = judged; one < judged + count; one++) {
        unsigned family = one->row->listing.family;
        if (one->presence != IS_STILL_THERE && unnamed[family] && alone[family][BEFORE] &&
            alone[family][AFTER])
            one->presence = IS_UNCLEAR;
    }
}

static int by_presence_and_cost(const void *left, const void *right)
{
    const struct judged_row *a = left, *b = right;
    int order = a->presence != b->presence ? COMPARE(a->presence, b->presence)
                                           : COMPARE(b->row->listing.cycles, a->row->listing.cycles);
    return order ? order : strcmp(a->row->listing.key, b->row->listing.key);
}

static bool is_counted_on(const struct judged_row *judged, size_t side)
{
    const struct named_row *row = judged->row;
    return row->listing.samples &&
           (row->is_listed[side] || (row->listing.is_always_listed && judged->presence != IS_UNCLEAR));
}

static void push_row(struct row_builder *builder, const struct named_rows *rows,
                     const struct event_total *total, const struct judged_row *judged, size_t cells)
{
    static const char *const names[] = {
        [IS_NEW] = "new", [IS_FIXED] = "fixed", [IS_STILL_THERE] = "still there", [IS_UNCLEAR] = "unclear"};
    const struct named_row *row = judged->row;
    struct sum latencies[SIDES];
    bool is_counted[SIDES], is_known[SIDES];
    for (size_t i = 0; i < cells; i++)
        row_builder_text(builder, row->listing.cells[i]);
    row_builder_text(builder, names[judged->presence]);
    for (size_t side = 0; side < SIDES; side++) {
        latencies[side] = runs_pool(&rows->runs, row->by_run, side).latency;
        is_counted[side] = total && is_counted_on(judged, side);
        is_known[side] = is_counted[side] && total->by_latency && total->is_scaled;
        row_builder_number(builder, latencies[side].count, is_counted[side]);
    }
    for (size_t side = 0; side < SIDES; side++)
        row_builder_ratio(builder, 100 * (double)latencies[side].total,
                          is_counted[side] ? total->pooled[side].latency.total : 0);
    bool is_comparable = is_counted[BEFORE] && is_counted[AFTER] && total->by_latency && total->is_comparable;
    row_builder_caveats(builder, changes_push_costs(builder, judged->costs, is_known, is_comparable));
}

static void consider_blame(struct table *table, const struct event_total *total,
                           const struct judged_row *judged)
{
    if (!total || !total->by_latency || judged->presence == IS_UNCLEAR ||
        !gate_suspects(table, total, judged->costs))
        return;
    struct buffer name = {0};
    text_escape(&name, judged->row->listing.label);
    gate_blame(table, total, judged->costs, is_counted_on(judged, BEFORE), buffer_take(&name));
}

static void push_rows(struct row_builder *builder, struct named_rows *rows, size_t cells)
{
    const struct event_total *total = choose_total(&rows->totals);
    bool can_tell = can_show_the_same(rows, total);
    VEC(struct judged_row) all = {0};
    VEC_EACH (row, rows->all) {
        struct judged_row judged = {.row = row};
        if (total) {
            complete_sums(&rows->runs, total, row->by_run);
            total_estimate(&rows->runs, total, row->by_run, true, judged.costs);
        }
        judged.presence = judge_presence(rows, total, row, can_tell);
        VEC_PUSH(all, judged);
    }
    if (all.count)
        doubt_unnamed(all.at, all.count);
    VEC_SORT(all, by_presence_and_cost);
    VEC_EACH (judged, all) {
        push_row(builder, rows, total, judged, cells);
        consider_blame(rows->execution->table, total, judged);
    }
    VEC_FREE(all);
}

bool named_rows_produce(struct execution *execution, run_lister *list, size_t cells, struct error *error)
{
    struct named_rows rows = {.execution = execution};
    struct row_builder builder = row_builder_begin(execution->table);
    bool ok =
        runs_open(&rows.runs, execution, error) && totals_read(&rows.totals, &rows.runs, execution, error);
    for (size_t run = 0; ok && run < rows.runs.count; run++)
        ok = list(&rows, run, error);
    if (ok)
        push_rows(&builder, &rows, cells);
    VEC_EACH (row, rows.all) {
        free_listing(&row->listing);
        free(row->by_run);
    }
    VEC_FREE(rows.all);
    string_pool_free(&rows.keys);
    totals_free(&rows.totals);
    runs_free(&rows.runs);
    return row_builder_finish(&builder, ok, execution, error);
}
