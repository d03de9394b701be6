#include "store/sql/partial_measures.h"

static const struct measured_column {
    enum column column;
    unsigned needs;
    size_t offset; /* of its struct sum */
} measured_columns[] = {
    {COLUMN_WEIGHT, 0, offsetof(struct aggregate, weight)},
    {COLUMN_TOTAL_LAT, NEEDS_LATENCY, offsetof(struct aggregate, latency)},
    {COLUMN_ISSUE_LAT, NEEDS_LATENCY | NEEDS_STAGES, offsetof(struct aggregate, issue)},
    {COLUMN_XLAT_LAT, NEEDS_LATENCY | NEEDS_STAGES, offsetof(struct aggregate, translation)},
};

static const struct measured_column *find_measured(enum column column)
{
    for (size_t i = 0; i < LENGTH(measured_columns); i++)
        if (measured_columns[i].column == column)
            return &measured_columns[i];
    return NULL;
}

/* The engine's sums are unsigned and wrap, where SQL's are signed and fail. */
static bool sums_fit(struct store *store, const struct partial_plan *plan)
{
    struct buffer bytes = {0};
    struct block block;
    __uint128_t bound = 0;
    bool ok = true;
    for (size_t id = 0; ok && plan->input_count && id < store->blocks.count; id++) {
        ok = store_read_block(store, 0, id, 0, &block, &bytes, &(struct error){""}) &&
             block_is_dense(&block, FIELD_WEIGHT);
        for (size_t i = 0; ok && i < plan->input_count; i++) {
            enum field field = column_at(plan->inputs[i])->field;
            bound += block.fields >> field & 1 ? (__uint128_t)block.columns[field].greatest * block.rows : 0;
        }
    }
    store_end_reading(store, 0);
    buffer_free(&bytes);
    return ok && bound <= INT64_MAX;
}

/* The engine clips intervals to the times that a filter allows. */
static bool may_clip(const struct store *store, const struct filter *filter)
{
    return store_has(store, FIELD_STATE) &&
           (filter_find(filter, COLUMN_TIME) || filter_find(filter, COLUMN_WALL_TIME) ||
            filter_find(filter, COLUMN_SNAPSHOT) || !partials_times_fit(store));
}

bool partial_measures_suffice(struct session *session, const struct partial_plan *plan,
                              struct grouping *grouping)
{
    if (plan->in_order || plan->needs_extremes || may_clip(session->store, grouping->filter))
        return false;
    /* By event, the engine would make a pass for each. */
    for (size_t i = 0; i < grouping->key_count; i++)
        if (!partials_key_is_coarse(grouping->keys[i]) ||
            (grouping->keys[i] == COLUMN_EVENT && groups_mix_events(session, grouping->filter)))
            return false;
    for (size_t i = 0; i < plan->input_count; i++) {
        const struct measured_column *measured = find_measured(plan->inputs[i]);
        if (!measured)
            return false;
        grouping->needs |= measured->needs;
    }
    return sums_fit(session->store, plan);
}

void partial_measures_read(const struct partial_plan *plan, const struct aggregate *aggregate,
                           struct partial_sums *sums)
{
    sums->samples = aggregate->weight.count;
    for (size_t i = 0; i < plan->input_count; i++) {
        const struct sum *sum =
            (const struct sum *)((const char *)aggregate + find_measured(plan->inputs[i])->offset);
        memcpy(sums->inputs[i], (int64_t[PARTIALS]){(int64_t)sum->count, (int64_t)sum->total},
               sizeof sums->inputs[i]);
    }
}
