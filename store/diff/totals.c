#include "store/diff/totals.h"

#include "decode/base/text.h"
#include "store/diff/gate.h"
#include "store/diff/names.h"
#include "store/diff/obstacles.h"
#include "store/query/event_units.h"
#include "store/query/off_cpu.h"
#include "store/scan/scan.h"
#include "store/table/notes.h"

#include <math.h>

bool totals_begin(struct event_totals *totals, const struct runs *runs, bool is_key,
                  struct progress *progress, struct error *error)
{
    struct string_pool names = {0};
    *totals = (struct event_totals){runs, .is_key = is_key};
    if (is_key && !names_match(runs, COLUMN_EVENT, &names, totals->numbers, progress, error))
        return false;
    totals->count = 1 + names.texts.count;
    totals->by_event = alloc_zeroed(totals->count, sizeof(struct event_total *));
    string_pool_free(&names);
    return true;
}

static void name_total(const struct event_totals *totals, size_t place)
{
    struct event_total *total = totals->by_event[place];
    for (size_t i = 0; i < totals->runs->count; i++) {
        const struct run *run = &totals->runs->at[i];
        struct heading events = column_heading(run->session, COLUMN_EVENT);
        for (size_t event = 0; place && event < events.text_count; event++)
            if (1 + totals->numbers[i][event] == place)
                total->events[i] = events.texts[event];
        if (!totals->is_key)
            total->events[i] = event_of_samples(run->session, &run->filter);
        total->recorded[run->side] |= !totals->is_key || total->events[i];
    }
}

size_t totals_add(struct event_totals *totals, size_t run, const uint64_t *event, const struct run_sums *sums)
{
    size_t place = event ? 1 + totals->numbers[run][*event] : 0;
    if (!totals->by_event[place])
        totals->by_event[place] = alloc_zeroed(1, sizeof(struct event_total));
    run_sums_add(&totals->by_event[place]->sums[run], sums);
    return place;
}

/* What a typical sample adds to a sum: its expected square over its mean. */
static double step_of(const struct run_sums *sums, bool of_latency)
{
    return sum_mean(sums->weight) * (of_latency ? ratio_of(sums->squares, (double)sums->latency.total) : 1);
}

void total_estimate(const struct runs *runs, const struct event_total *total, const struct run_sums *by_run,
                    bool of_latency, struct estimate sides[SIDES])
{
    struct run_sums all = {0};
    double variances[SIDES] = {0}, usual[SIDES] = {0};
    for (size_t i = 0; i < runs->count; i++)
        run_sums_add(&all, &by_run[i]);
    sides[BEFORE] = sides[AFTER] = (struct estimate){0};
    for (size_t i = 0; i < runs->count; i++) {
        const struct run_sums *sums = &by_run[i];
        size_t side = runs->at[i].side;
        double amount = total->scales[i] * (of_latency ? sum_mean(sums->weight) * (double)sums->latency.total
                                                       : (double)sums->weight.total);
        spread_add(&sides[side].spread, amount);
        variances[side] += amount * total->scales[i] * step_of(sums, of_latency);
        /* What a sample of the group would have added, had this run had one. */
        struct run_sums missing = {total->sums[i].weight.count ? total->sums[i].weight : all.weight,
                                   all.latency, .squares = all.squares};
        usual[side] += total->scales[i] * step_of(&missing, of_latency);
    }
    for (size_t side = 0; side < SIDES && !total->is_exact; side++) {
        double count = (double)runs->of_side[side], mean = sides[side].spread.mean;
        sides[side].step = (mean > 0 ? variances[side] / mean : usual[side]) / (count * count);
    }
}

static const char *event_of(const struct runs *runs, const struct event_total *total)
{
    for (size_t i = 0; i < runs->count; i++) {
        size_t run = (runs->of_side[BEFORE] + i) % runs->count;
        if (total->events[run])
            return total->events[run];
    }
    return UNKNOWN_NAME;
}

/* The latency of SPE's operations shows a fix that removes misses but no instructions. */
static void choose_cost(const struct runs *runs, struct event_total *total)
{
    total->is_scaled = total->is_exact = total->by_latency = true;
    for (size_t i = 0; i < runs->count; i++) {
        const struct session *session = runs->at[i].session;
        const struct run_sums *sums = &total->sums[i];
        total->scales[i] = total->events[i] ? (double)event_weight_scale(session, total->events[i]) : 1;
        if (!total->events[i])
            continue;
        total->unit = scan_branch_fields(session, &runs->at[i].filter)
                          ? "branches"
                          : event_weight_unit(session, total->events[i]);
        total->is_off_cpu = event_is_called(total->events[i], OFF_CPU_EVENT);
        total->is_scaled &= total->scales[i] > 0;
        total->is_exact &= (!sums->sampled || total->is_off_cpu) && !run_is_thinned(&runs->at[i]);
        total->by_latency &=
            strcmp(total->unit, "records") == 0 && store_has(session->store, FIELD_TOTAL_LAT);
    }
    total->by_latency &= total->unit != NULL;
    total->unit = !total->unit                          ? "events"
                  : total->by_latency                   ? "cycles"
                  : strcmp(total->unit, "records") == 0 ? "operations"
                                                        : total->unit;
    for (size_t i = 0; !total->is_scaled && i < runs->count; i++)
        total->scales[i] = 1;
}

static struct diff_amount summarize_amount(const struct runs *runs, const struct event_total *total,
                                           bool of_latency, const char *unit)
{
    struct estimate sides[SIDES];
    total_estimate(runs, total, total->sums, of_latency, sides);
    struct diff_amount amount = {unit, {NAN, NAN}, NAN, NAN, NAN, DIFF_UNKNOWN};
    for (size_t side = 0; side < SIDES; side++)
        if (total->is_scaled && total->recorded[side])
            amount.sides[side] = sides[side].spread.mean;
    if (!total->is_comparable)
        return amount;
    double before = sides[BEFORE].spread.mean, after = sides[AFTER].spread.mean, low, high;
    int trend = noise_trend(sides, 1);
    amount.outcome = trend                                        ? (trend > 0 ? DIFF_WORSE : DIFF_BETTER)
                     : total->is_exact && !COMPARE(before, after) ? DIFF_SAME
                                                                  : DIFF_NOISE;
    if (before > 0) {
        noise_bounds(sides, &low, &high);
        amount.change = 100 * (after / before - 1);
        amount.low = 100 * (low - 1);
        amount.high = 100 * (high - 1);
    }
    return amount;
}

static char *escaped(const char *text)
{
    struct buffer safe = {0};
    text_escape(&safe, text);
    return buffer_take(&safe);
}

static void add_headline(const struct diff_total *total, struct buffer *out)
{
    if (total->operations.unit) {
        buffer_text(out, "latency ");
        diff_write_amount(&total->cost, out);
        buffer_text(out, "; ");
        diff_write_amount(&total->operations, out);
    } else {
        buffer_format(out, "%s ", total->event);
        diff_write_amount(&total->cost, out);
    }
    buffer_char(out, '\n');
}

static void settle(const struct runs *runs, struct event_total *total, struct execution *execution)
{
    struct table *table = execution->table;
    for (size_t side = 0; side < SIDES; side++)
        total->pooled[side] = runs_pool(runs, total->sums, side);
    choose_cost(runs, total);
    char *obstacle = obstacles_find(runs, total, table);
    total->is_comparable = !obstacle;
    total_estimate(runs, total, total->sums, total->by_latency, total->costs);
    struct diff_total summary = {escaped(event_of(runs, total)),
                                 {total->pooled[BEFORE].weight.count, total->pooled[AFTER].weight.count},
                                 summarize_amount(runs, total, total->by_latency, total->unit),
                                 .obstacle = obstacle ? escaped(obstacle) : NULL};
    if (total->by_latency)
        summary.operations = summarize_amount(runs, total, false, "operations");
    if (obstacle)
        notes_say(table, "Costs cannot be compared: %s.", obstacle);
    free(obstacle);
    add_headline(&summary, &table->diff.headline);
    VEC_PUSH(table->diff.totals, summary);
    table->before.samples += total->sums[0].weight.count;
    execution->totals->samples += total->sums[runs->of_side[BEFORE]].weight.count;
}

void totals_settle(struct event_totals *totals, struct execution *execution)
{
    struct diff_summary *summary = &execution->table->diff;
    memcpy(summary->runs, totals->runs->of_side, sizeof summary->runs);
    for (size_t place = 0; place < totals->count; place++) {
        if (!totals->by_event[place])
            continue;
        name_total(totals, place);
        settle(totals->runs, totals->by_event[place], execution);
    }
    const struct run *after = runs_first(totals->runs, AFTER);
    if (off_cpu_is_excluded(&after->filter) &&
        store_has(runs_first(totals->runs, BEFORE)->session->store, FIELD_STATE))
        notes_say(execution->table, "Time off the CPU is left out; the filter event=off-cpu compares it.");
    gate_judge(totals, execution->table);
}

struct total_reader {
    struct event_totals *totals;
    size_t run;
};

static bool take_total(void *context, const uint64_t *key, const struct measured *group, struct error *error)
{
    (void)error;
    struct total_reader *reader = context;
    struct run_sums sums = run_sums_of(group->aggregate);
    totals_add(reader->totals, reader->run, reader->totals->is_key && (key[0] & 1) ? key + 1 : NULL, &sums);
    return true;
}

bool totals_read(struct event_totals *totals, const struct runs *runs, struct execution *execution,
                 struct error *error)
{
    bool is_key = table_sides_mix_events(execution->table);
    bool ok = totals_begin(totals, runs, is_key, execution->progress, error);
    for (struct total_reader reader = {.totals = totals}; ok && reader.run < runs->count; reader.run++) {
        const struct run *run = &runs->at[reader.run];
        struct grouping grouping = {&run->filter,
                                    {is_key ? COLUMN_EVENT : COLUMN_CPU},
                                    .key_count = 1,
                                    .needs = NEEDS_LATENCY | NEEDS_SQUARES};
        ok = groups_run(run->session, &grouping, take_total, &reader, execution->progress, error);
    }
    if (ok)
        totals_settle(totals, execution);
    return ok;
}

void totals_free(struct event_totals *totals)
{
    for (size_t place = 0; place < totals->count; place++)
        free(totals->by_event[place]);
    for (size_t run = 0; run < LENGTH(totals->numbers); run++)
        free(totals->numbers[run]);
    free(totals->by_event);
}
