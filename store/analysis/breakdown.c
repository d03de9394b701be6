#include "store/analysis/breakdown.h"

uint64_t breakdown_bin_start(size_t bin)
{
    return bin < 2 ? bin : (2 + bin % 2) << (bin / 2 - 1);
}

enum {
    OP,
    SOURCE,
    INFERRED,
};

/* No bucket of a histogram lies in two bins. */
static void take_bucket(void *context, uint64_t largest, uint64_t count)
{
    struct breakdown *breakdown = context;
    size_t bin = 0;
    while (bin + 1 < BREAKDOWN_BINS && breakdown_bin_start(bin + 1) <= largest)
        bin++;
    breakdown->latencies[bin] += count;
}

static bool take_group(void *context, const uint64_t *key, const struct measured *group, struct error *error)
{
    (void)error;
    struct breakdown *breakdown = context;
    const uint64_t *cells = key + 1;
    breakdown->all = *group->all;
    if (key[0] >> OP & 1)
        breakdown->ops[cells[OP]] += group->aggregate->weight.count;
    if ((key[0] >> SOURCE & 1) && cells[OP] == OP_LOAD) {
        aggregate_add(&breakdown->loads[cells[SOURCE]], group->aggregate);
        breakdown->inferred[cells[SOURCE]] |= cells[INFERRED] != 0;
    }
    histograms_each(group->histograms, group->group, take_bucket, breakdown);
    return true;
}

static struct grouping grouping_of(const struct filter *filter)
{
    return (struct grouping){
        .filter = filter,
        .keys = {[OP] = COLUMN_OP, [SOURCE] = COLUMN_SOURCE, [INFERRED] = COLUMN_INFERRED},
        .key_count = 3,
        .needs = NEEDS_LATENCY | NEEDS_EVENTS | NEEDS_STAGES | NEEDS_HISTOGRAM | NEEDS_BODY,
    };
}

bool breakdown_read(struct session *session, const struct filter *filter, struct breakdown *breakdown,
                    struct progress *progress, struct error *error)
{
    struct grouping grouping = grouping_of(filter);
    *breakdown = (struct breakdown){0};
    return groups_run(session, &grouping, take_group, breakdown, progress, error);
}

bool breakdown_needs_scan(struct session *session, const struct filter *filter)
{
    struct grouping grouping = grouping_of(filter);
    return groups_need_scan(session, &grouping);
}
