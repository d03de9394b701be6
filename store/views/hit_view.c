/* Rows that are a function and an event in the unusual stretch around a trigger's hits, beside its share of
 * the ordinary time. */
#include "store/query/event_units.h"
#include "store/table/row_builder.h"

#include "store/views/definition.h"
#include "store/views/drill.h"

enum {
    KEYS = 6,
    STATE_KEY = 4,
    EVENT_CELL = KEYS, /* the last of them, after the word that says which are present */
};

static const struct heading headings[] = {
    {.name = "samples", "SAMPLES", CELL_COUNT, "how many it has around the hit"},
    {.name = "weight", "WEIGHT", CELL_COUNT, "their weight; for off-cpu, nanoseconds"},
    {.name = "percent", "AT HIT", CELL_PERCENT, "its share of the event's weight around the hit"},
    {.name = "usual_percent", "USUALLY", CELL_PERCENT, "its share in ordinary time"},
    {.name = "unusual_percent",
     "UNUSUAL",
     CELL_PERCENT,
     "what ordinary time does not explain, of the time or the event"},
    {.name = "usual_wait_ns", "USUAL WAIT", CELL_COUNT, "the mean length of its ordinary stays off the CPU"},
    {.name = "mean_lat", "MEAN", CELL_MEAN, "its mean latency around the hit", .kind = LATENCY_SUM},
    {.name = "usual_mean_lat", "USUAL MEAN", CELL_MEAN, "and in ordinary time", .kind = LATENCY_SUM},
    {0},
};

struct group {
    uint64_t key[1 + KEYS];
    struct sum weight, latency;
    bool saturated;
};

struct side {
    VEC(struct group) groups;
    VEC(uint64_t) totals;      /* by event */
    uint64_t running, waiting; /* nanoseconds, where an event counts them */
};

static bool take_group(void *context, const uint64_t *key, const struct measured *measured,
                       struct error *error)
{
    (void)error;
    struct side *side = context;
    const struct aggregate *sums = measured->aggregate;
    struct group group = {.weight = sums->weight, .latency = sums->latency, .saturated = sums->saturated};
    memcpy(group.key, key, sizeof group.key);
    VEC_PUSH(side->groups, group);
    while (side->totals.count <= key[EVENT_CELL])
        VEC_PUSH(side->totals, 0);
    side->totals.at[key[EVENT_CELL]] += sums->weight.total;
    return true;
}

static int by_key(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    size_t k = 0;
    while (k < KEYS && a->key[k] == b->key[k])
        k++;
    return COMPARE(a->key[k], b->key[k]);
}

static bool chooses_hits(const struct term *term)
{
    return term->column == COLUMN_SNAPSHOT || term->column == COLUMN_HIT || term->column == COLUMN_BASELINE;
}

/* A hit's samples may lie in an earlier snapshot, so terms that name snapshots are turned to `column`. */
static struct filter filter_on(const struct filter *given, enum column column)
{
    struct filter filter = {0};
    VEC_EACH (term, given->terms) {
        filter_append_term(&filter, term);
        if (chooses_hits(term))
            VEC_LAST(filter.terms).column = column;
    }
    if (!filter_find(&filter, column))
        filter_add_absent(&filter, column, IS_NOT, false);
    return filter;
}

static bool read_side(struct execution *execution, enum column column, struct side *side, struct error *error)
{
    struct filter filter = filter_on(&execution->table->filter, column);
    filter_add_absent(&filter, column, IS_NOT, false);
    filter.off_cpu = execution->table->filter.off_cpu;
    struct grouping grouping = execution->table->grouping;
    grouping.filter = &filter;
    grouping.needs |= measures[MEASURE_WEIGHT].needs | measures[MEASURE_MEAN_LAT].needs;
    bool ok = groups_run(execution->table->session, &grouping, take_group, side, execution->progress, error);
    VEC_SORT(side->groups, by_key);
    filter_free(&filter);
    return ok;
}

static uint64_t total_of(const struct side *side, const struct group *group)
{
    return group->key[EVENT_CELL] < side->totals.count ? side->totals.at[group->key[EVENT_CELL]] : 0;
}

static bool is_off_cpu(const struct group *group)
{
    return group->key[0] >> STATE_KEY & 1;
}

static bool is_in_nanoseconds(struct session *session, const struct group *group)
{
    if (!(group->key[0] >> (EVENT_CELL - 1) & 1))
        return false;
    const char *event = column_heading(session, COLUMN_EVENT).texts[group->key[EVENT_CELL]];
    return strcmp(event_weight_unit(session, event), "ns") == 0;
}

/* Two clocks count the same time, so they are not added. */
static void measure_time(struct session *session, struct side *side)
{
    VEC_EACH (group, side->groups) {
        uint64_t *time = is_off_cpu(group) ? &side->waiting : &side->running;
        if (is_in_nanoseconds(session, group))
            *time = MAX(*time, total_of(side, group));
    }
}

static double ratio(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

/* What it has beyond its usual share; or, if that is more, what its waits have beyond their usual length. A
 * thread may well spend all its time off the CPU in one function, whether it is idle or stuck. */
static double unusual_weight(const struct group *group, uint64_t total, const struct group *usual,
                             uint64_t usual_total)
{
    double expected = ratio(usual->weight.total, usual_total) * (double)total;
    if (is_off_cpu(group))
        expected =
            MIN(expected, ratio(usual->weight.total, usual->weight.count) * (double)group->weight.count);
    return MAX((double)group->weight.total - expected, 0);
}

static void add_row(struct session *session, struct row_builder *builder, const struct group *group,
                    const struct side *near, const struct side *ordinary)
{
    static const struct group unseen;
    const struct group *usual =
        ordinary->groups.count
            ? bsearch(group, ordinary->groups.at, ordinary->groups.count, sizeof *group, by_key)
            : NULL;
    usual = usual ? usual : &unseen;
    uint64_t total = total_of(near, group), usual_total = total_of(ordinary, group);
    double weight = 100.0 * (double)group->weight.total, usual_weight = 100.0 * (double)usual->weight.total;
    row_builder_keys(builder, group->key, KEYS);
    row_builder_number(builder, group->weight.count, true);
    row_builder_number(builder, group->weight.total, true);
    row_builder_ratio(builder, weight, total);
    row_builder_ratio(builder, usual_weight, usual_total);
    /* Of all the time, or the only sample of a thread that hardly ran would outrank its long waits. */
    row_builder_ratio(builder, 100 * unusual_weight(group, total, usual, usual_total),
                      is_in_nanoseconds(session, group) ? near->running + near->waiting : total);
    row_builder_number(builder, (uint64_t)ratio(usual->weight.total, usual->weight.count),
                       is_off_cpu(group) && usual->weight.count);
    row_builder_ratio(builder, (double)group->latency.total, group->latency.count);
    row_builder_ratio(builder, (double)usual->latency.total, usual->latency.count);
    row_builder_caveats(builder, group->saturated || usual->saturated ? ROW_SATURATED : 0);
}

static bool produce(struct execution *execution, struct error *error)
{
    struct side sides[2] = {0};
    struct row_builder builder = row_builder_begin(execution->table);
    bool ok = !execution->table->session->store->catalog.hits.count ||
              (read_side(execution, COLUMN_HIT, &sides[0], error) &&
               read_side(execution, COLUMN_BASELINE, &sides[1], error));
    measure_time(execution->table->session, &sides[0]);
    VEC_EACH (group, sides[0].groups) {
        add_row(execution->table->session, &builder, group, &sides[0], &sides[1]);
        execution->totals->samples += group->weight.count;
    }
    for (size_t i = 0; i < LENGTH(sides); i++) {
        VEC_FREE(sides[i].groups);
        VEC_FREE(sides[i].totals);
    }
    return row_builder_finish(&builder, ok, execution, error);
}

static void select_function(const struct table *table, const uint64_t *row, struct filter *filter)
{
    struct filter near = filter_on(filter, COLUMN_HIT);
    filter_free(filter);
    *filter = near;
    drill_by_keys(table, row, filter);
}

static const struct view *next_view(const struct table *table, const uint64_t *row)
{
    (void)row;
    return store_has(table->session->store, FIELD_STACK) ? &callers_view : &annotate_view;
}

static const char *why_empty(const struct table *table)
{
    return table->session->store->catalog.hits.count
               ? "No hit of the trigger has samples of its thread under this filter."
               : "The capture has no hit of a trigger. Record with -S --trigger SYMBOL.";
}

const struct view hit_view = {
    .name = "hit",
    .title = "Around the hit",
    .help = "a function around a trigger's hit, against ordinary time",
    .produce = produce,
    .keys = FUNCTION_KEY_NAMES ",state,event",
    .headings = headings,
    .columns = "symbol,dso,event,state,samples,weight,percent,usual_percent,unusual_percent,usual_wait_ns,"
               "mean_lat,usual_mean_lat",
    .screen = "percent,usual_percent,event,state,weight,symbol,usual_wait_ns,mean_lat,usual_mean_lat,dso,"
              "samples,unusual_percent",
    .sort = "unusual_percent",
    .why_empty = why_empty,
    .drill = &callers_view,
    .next = next_view,
    .select = select_function,
    .shows_off_cpu = true,
};
