#include "store/diff/changes.h"

#include <math.h>

enum {
    HEADING_CHANGE = 8, /* places among the headings */
    HEADING_UNIT = 15,
};

/* clang-format off */
const struct heading change_headings[] = {
    {.name = "before_samples", "SAMPLES BEFORE", CELL_COUNT, "how many samples it had"},
    {.name = "after_samples", "SAMPLES AFTER", CELL_COUNT, "how many it has"},
    {.name = "before_percent", "SHARE BEFORE", CELL_PERCENT, "its share of the weight, before"},
    {.name = "after_percent", "SHARE", CELL_PERCENT, "its share after"},
    {.name = "percent_change", "+-SHARE", CELL_CHANGE, "the difference, in points; ~ is within noise", .kind = RATE},
    {.name = "before_mean_lat", "MEAN BEFORE", CELL_MEAN, "its mean latency, before", .kind = LATENCY_SUM},
    {.name = "after_mean_lat", "MEAN", CELL_MEAN, "its mean latency after", .kind = LATENCY_SUM},
    {.name = "mean_lat_change", "+-MEAN", CELL_CHANGE, "the difference, in cycles; ~ is within noise", .kind = LATENCY_VALUE},
    [HEADING_CHANGE] = {.name = "change", "CHANGE", CELL_TEXT, "new, gone, more or less; slower or faster; else same or noise"},
    {.name = "noise", "NOISE", CELL_NUMBER, "1 if its share, weight and latency are within noise", .kind = FOOTNOTE},
    {.name = "weight_change", "+-WEIGHT%", CELL_CHANGE, "the change in its weight, in percent; ~ is within noise", .kind = WEIGHT_CHANGE},
    COST_HEADINGS,
    [HEADING_UNIT] = {.name = "cost_unit", "UNIT", CELL_TEXT, "what its cost counts", .kind = FOOTNOTE},
    {0},
};
/* clang-format on */

/* The three parts of the `change` column. */
enum amount_change {
    SAME_AMOUNT,
    NEW,
    GONE,
    MORE,
    LESS,
    AMOUNT_CHANGES,
};

enum {
    TRENDS = 3, /* -1, 0 and 1 */
    CHANGE_NOISE = AMOUNT_CHANGES * TRENDS * TRENDS,
};

static size_t change_index(enum amount_change amount, int share_trend, int latency_trend)
{
    return ((size_t)amount * TRENDS + (size_t)(share_trend + 1)) * TRENDS + (size_t)(latency_trend + 1);
}

/* Every text that `change` can have, in the order of change_index. */
static void add_change_texts(struct string_pool *texts)
{
    static const char *const amounts[AMOUNT_CHANGES] = {
        [NEW] = "new", [GONE] = "gone", [MORE] = "more", [LESS] = "less"};
    static const char *const shares[TRENDS] = {"smaller share", NULL, "larger share"};
    static const char *const latencies[TRENDS] = {"faster", NULL, "slower"};
    for (size_t i = 0; i < CHANGE_NOISE; i++) {
        const char *parts[] = {amounts[i / TRENDS / TRENDS], shares[i / TRENDS % TRENDS],
                               latencies[i % TRENDS]};
        struct buffer words = {0};
        for (size_t part = 0; part < LENGTH(parts); part++)
            if (parts[part])
                buffer_join(&words, ", ", parts[part]);
        string_pool_add(texts, words.count ? buffer_string(&words) : "same");
        buffer_free(&words);
    }
    string_pool_add(texts, "noise");
}

struct change_texts changes_adopt_texts(struct table *table, const struct event_totals *totals)
{
    struct string_pool changes = {0}, units = {0};
    struct change_texts texts = {.units = alloc_zeroed(totals->count, sizeof(uint32_t))};
    add_change_texts(&changes);
    texts.changes = row_builder_adopt_texts(table, table->grouping.key_count + HEADING_CHANGE, &changes);
    for (size_t place = 0; place < totals->count; place++)
        texts.units[place] =
            string_pool_add(&units, totals->by_event[place] ? totals->by_event[place]->unit : "");
    uint32_t *sorted = row_builder_adopt_texts(table, table->grouping.key_count + HEADING_UNIT, &units);
    for (size_t place = 0; place < totals->count; place++)
        texts.units[place] = sorted[texts.units[place]];
    free(sorted);
    return texts;
}

/* A group's weight on one side, and that of its event. Runs may differ in period. */
struct part {
    double weight, whole;
};

static struct part part_of(struct compared_group group, size_t side)
{
    struct part part = {0};
    for (size_t i = 0; i < group.runs->count; i++) {
        double scale = group.runs->at[i].side == side ? group.total->scales[i] : 0;
        part.weight += scale * (double)group.by_run[i].weight.total;
        part.whole += scale * (double)group.total->sums[i].weight.total;
    }
    return part;
}

static double share_of(struct compared_group group, size_t side)
{
    struct part part = part_of(group, side);
    return ratio_of(part.weight, part.whole);
}

static bool share_is_noise(struct compared_group group)
{
    struct proportion proportions[SIDES];
    struct spread spreads[SIDES] = {0};
    for (size_t side = 0; side < SIDES; side++)
        proportions[side] =
            (struct proportion){(double)group.total->pooled[side].weight.count, share_of(group, side)};
    if (proportions[BEFORE].count < 1 || proportions[AFTER].count < 1)
        return false;
    for (size_t i = 0; i < group.runs->count; i++)
        if (group.total->sums[i].weight.total)
            spread_add(&spreads[group.runs->at[i].side],
                       (double)group.by_run[i].weight.total / (double)group.total->sums[i].weight.total);
    return (!group.total->is_exact && noise_in_shares(proportions)) || noise_between_runs(spreads);
}

static bool latency_is_noise(struct compared_group group, const struct run_sums sides[SIDES])
{
    struct moments moments[SIDES];
    struct spread spreads[SIDES] = {0};
    for (size_t side = 0; side < SIDES; side++)
        moments[side] = (struct moments){(double)sides[side].latency.count, (double)sides[side].latency.total,
                                         sides[side].squares};
    for (size_t i = 0; i < group.runs->count; i++)
        if (group.by_run[i].latency.count)
            spread_add(&spreads[group.runs->at[i].side], sum_mean(group.by_run[i].latency));
    return noise_in_means(moments) || noise_between_runs(spreads);
}

static int weight_trend(struct compared_group group, const struct run_sums *by_run)
{
    struct estimate weights[SIDES];
    total_estimate(group.runs, group.total, by_run, false, weights);
    return group.total->is_comparable ? noise_trend(weights, 1) : 0;
}

/* Once the total has changed, a row's share no longer says what became of its weight. */
static size_t classify_change(struct compared_group group, const struct run_sums sides[SIDES],
                              int share_trend, int latency_trend)
{
    int trend = weight_trend(group, group.by_run);
    if (!trend && share_trend && !weight_trend(group, group.total->sums))
        trend = share_trend;
    enum amount_change amount = !trend                        ? SAME_AMOUNT
                                : !sides[BEFORE].weight.count ? NEW
                                : !sides[AFTER].weight.count  ? GONE
                                : trend > 0                   ? MORE
                                                              : LESS;
    return change_index(amount, share_trend == trend ? 0 : share_trend, latency_trend);
}

static void push_change(struct row_builder *builder, const struct estimate sides[SIDES], bool is_comparable)
{
    double before = sides[BEFORE].spread.mean, after = sides[AFTER].spread.mean;
    row_builder_number(builder, cell_from_change(100 * (ratio_of(after, before) - 1)),
                       is_comparable && before > 0);
}

/* Exact counts that are equal are the same, not noise. */
static bool is_noise(const struct estimate sides[SIDES])
{
    return !noise_trend(sides, 1) &&
           (sides[BEFORE].step > 0 || COMPARE(sides[BEFORE].spread.mean, sides[AFTER].spread.mean));
}

void changes_push_cost(struct row_builder *builder, double cost)
{
    bool fits = cost < 0x1p63;
    row_builder_number(builder, fits ? (uint64_t)llround(cost) : 0, fits);
}

uint64_t changes_push_costs(struct row_builder *builder, const struct estimate costs[SIDES],
                            const bool is_known[SIDES], bool is_comparable)
{
    for (size_t side = 0; side < SIDES; side++)
        changes_push_cost(builder, is_known[side] ? costs[side].spread.mean : NAN);
    push_change(builder, costs, is_comparable);
    row_builder_number(builder, is_noise(costs), is_comparable);
    return is_noise(costs) ? ROW_SAME_COST : 0;
}

static uint64_t push_amounts(struct row_builder *builder, struct compared_group group, uint32_t unit)
{
    const struct event_total *total = group.total;
    struct estimate weights[SIDES], costs[SIDES];
    bool is_known[SIDES] = {total->is_scaled && total->recorded[BEFORE],
                            total->is_scaled && total->recorded[AFTER]};
    total_estimate(group.runs, total, group.by_run, false, weights);
    total_estimate(group.runs, total, group.by_run, total->by_latency, costs);
    push_change(builder, weights, total->is_comparable);
    uint64_t flags = changes_push_costs(builder, costs, is_known, total->is_comparable);
    row_builder_number(builder, unit, total->is_scaled);
    return flags | (is_noise(weights) ? ROW_SAME_WEIGHT : 0);
}

void changes_push(struct row_builder *builder, struct compared_group group, const uint32_t *changes,
                  uint32_t unit)
{
    const struct run_sums sides[SIDES] = {runs_pool(group.runs, group.by_run, BEFORE),
                                          runs_pool(group.runs, group.by_run, AFTER)};
    const struct run_sums *totals = group.total->pooled;
    double more = share_of(group, AFTER) - share_of(group, BEFORE);
    double slower = sum_mean(sides[AFTER].latency) - sum_mean(sides[BEFORE].latency);
    bool same_share = share_is_noise(group), same_latency = latency_is_noise(group, sides);
    for (size_t side = 0; side < SIDES; side++)
        row_builder_number(builder, sides[side].weight.count, true);
    for (size_t side = 0; side < SIDES; side++)
        row_builder_number(builder, cell_from_real(100 * share_of(group, side)), totals[side].weight.total);
    row_builder_number(builder, cell_from_change(100 * more),
                       totals[BEFORE].weight.total && totals[AFTER].weight.total);
    for (size_t side = 0; side < SIDES; side++)
        row_builder_ratio(builder, (double)sides[side].latency.total, sides[side].latency.count);
    row_builder_number(builder, cell_from_change(slower),
                       sides[BEFORE].latency.count && sides[AFTER].latency.count);
    size_t change = classify_change(group, sides, same_share ? 0 : COMPARE(more, 0),
                                    same_latency ? 0 : COMPARE(slower, 0));
    bool noise = same_share && change == change_index(SAME_AMOUNT, 0, 0);
    /* Otherwise nothing says that it is new or gone. */
    bool recorded = group.total->recorded[BEFORE] == group.total->recorded[AFTER];
    row_builder_number(builder, changes[noise ? CHANGE_NOISE : change], recorded);
    row_builder_number(builder, noise, recorded);
    uint64_t flags = push_amounts(builder, group, unit);
    row_builder_caveats(builder, flags | (same_share ? ROW_FEW_SAMPLES : 0) |
                                     (same_latency ? ROW_FEW_LATENCIES : 0) |
                                     (sides[BEFORE].saturated || sides[AFTER].saturated ? ROW_SATURATED : 0));
}

/* The change in its share and in its weight, and in the cycles that it adds to an average sample. */
double changes_impact(struct compared_group group)
{
    const struct run_sums *totals = group.total->pooled;
    double cycles[SIDES], weights[SIDES], most = 0;
    for (size_t side = 0; side < SIDES; side++) {
        struct part part = part_of(group, side);
        cycles[side] = ratio_of((double)runs_pool(group.runs, group.by_run, side).latency.total,
                                (double)totals[side].latency.count);
        weights[side] = part.weight / (double)group.runs->of_side[side];
        most = MAX(most, part.whole / (double)group.runs->of_side[side]);
    }
    double amount = fabs(share_of(group, AFTER) - share_of(group, BEFORE));
    if (group.total->is_comparable)
        amount = (amount + ratio_of(fabs(weights[AFTER] - weights[BEFORE]), most)) / 2;
    return amount + fabs(cycles[AFTER] - cycles[BEFORE]) / MAX(sum_mean(totals[BEFORE].latency), 1);
}
