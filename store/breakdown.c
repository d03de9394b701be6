#include "store/breakdown.h"

#include "store/dictionary.h"

/* Whether the keys before `k` that come from the same catalog table settle this one. */
static bool is_implied(const struct table *table, const uint64_t *row, size_t k)
{
    const enum column *keys = table->grouping.keys;
    if (!columns[keys[k]].in_catalog)
        return false;
    size_t rows = dictionary_rows(&table->store->catalog, columns[keys[k]].field), left = rows;
    uint8_t *differs = alloc_zeroed(rows, 1);
    bool implied = true;
    for (size_t earlier = 0; earlier <= k; earlier++) {
        if (!columns[keys[earlier]].in_catalog || columns[keys[earlier]].field != columns[keys[k]].field)
            continue;
        const struct property *property = dictionary_property(table->store->dictionary, keys[earlier]);
        size_t column = table_find(table, property->heading.name), before = left;
        for (size_t i = 0; i < rows; i++) {
            bool other = property->present[i] != table_has(table, row, column) ||
                         property->cells[i] != table_cell(table, row, column);
            left -= other && !differs[i];
            differs[i] |= other;
        }
        implied = left == before;
    }
    free(differs);
    return implied;
}

void breakdown_filter(const struct table *table, const uint64_t *row, struct filter *filter)
{
    for (size_t k = 0; k < table->grouping.key_count; k++) {
        if (k && is_implied(table, row, k))
            continue;
        enum column key = table->grouping.keys[k];
        size_t column = table_find(table, columns[key].heading.name);
        filter_remove(filter, key); /* the row's own value is narrower than any earlier term */
        filter_add_cell(filter, key, &table->columns[column].heading, table_cell(table, row, column),
                        table_has(table, row, column));
    }
}

uint64_t breakdown_bin_start(size_t bin)
{
    return bin < 2 ? bin : (2 + bin % 2) << (bin / 2 - 1);
}

enum {
    OP,
    SOURCE,
    INFERRED,
    LATENCY,
};

static bool take_group(void *context, const uint64_t *key, const struct measured *group, struct error *error)
{
    (void)error;
    struct breakdown *breakdown = context;
    const uint64_t *cells = key + 1;
    breakdown->all = *group->all;
    if (key[0] >> OP & 1)
        breakdown->ops[cells[OP]] += group->tally->weight.count;
    if ((key[0] >> SOURCE & 1) && cells[OP] == OP_LOAD) {
        tally_add(&breakdown->loads[cells[SOURCE]], group->tally);
        breakdown->inferred[cells[SOURCE]] |= cells[INFERRED] != 0;
    }
    size_t bin = 0;
    while (bin + 1 < BREAKDOWN_BINS && breakdown_bin_start(bin + 1) <= cells[LATENCY])
        bin++;
    breakdown->latencies[bin] += group->tally->latency.count;
    return true;
}

bool breakdown_read(struct store *store, const struct filter *filter, struct breakdown *breakdown,
                    struct progress *progress, struct error *error)
{
    struct grouping grouping = {
        .filter = filter,
        .keys = {[OP] = COLUMN_OP,
                 [SOURCE] = COLUMN_SOURCE,
                 [INFERRED] = COLUMN_INFERRED,
                 [LATENCY] = COLUMN_TOTAL_LAT},
        .key_count = 4,
        .needs = NEEDS_LATENCY | NEEDS_MARKS | NEEDS_STAGES,
    };
    *breakdown = (struct breakdown){0};
    return groups_run(store, &grouping, take_group, breakdown, progress, error);
}
