/* Rows that are groups of samples. */
#include "store/rows.h"

static bool key_cell(const struct table *table, unsigned column, const uint64_t *key, uint64_t *cell)
{
    size_t k = 0;
    while (table->grouping.keys[k] != column)
        k++;
    *cell = key[1 + k];
    return key[0] >> k & 1;
}

static bool take_group(void *context, const uint64_t *key, const struct measured *group, struct error *error)
{
    struct production *production = context;
    const struct table *table = production->table;
    uint64_t *row = sorter_room(production->sorter, 0), *present = row + table->key_words;
    for (size_t k = 0; k < table->grouping.key_count; k++)
        row[ORDER_WORDS + k] = key[0] >> k & 1 ? key[1 + k] : UINT64_MAX;
    row[table->key_words - 1] = ~key[0];
    *present = 0;
    for (size_t i = 0; i < table->count; i++) {
        const struct table_column *column = &table->columns[i];
        bool has = column->is_measure ? measure_cell(column->id, group, &present[1 + i])
                                      : key_cell(table, column->id, key, &present[1 + i]);
        *present |= (uint64_t)has << i;
    }
    production->totals->samples = group->all->weight.count;
    return rows_offer(production, row, error);
}

bool rows_groups(struct production *production, struct error *error)
{
    struct table *table = production->table;
    return groups_run(table->store, &table->grouping, take_group, production, production->progress, error);
}
