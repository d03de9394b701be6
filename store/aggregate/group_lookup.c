#include "store/aggregate/group_lookup.h"

#include "store/query/dictionary.h"

static bool is_of_one_table(const struct grouping *grouping)
{
    for (size_t k = 0; k < grouping->key_count; k++)
        if (!column_at(grouping->keys[k])->in_catalog ||
            column_at(grouping->keys[k])->field != column_at(grouping->keys[0])->field)
            return false;
    return true;
}

static void number_catalog_rows(struct group_lookup *lookup, struct session *session)
{
    const struct grouping *grouping = &lookup->grouping;
    const struct property *properties[GROUP_KEYS_LIMIT];
    for (size_t k = 0; k < grouping->key_count; k++)
        properties[k] = dictionary_property(session->dictionary, grouping->keys[k]);
    size_t rows = dictionary_rows(&session->store->catalog, column_at(grouping->keys[0])->field);
    lookup->of_catalog_row = alloc_zeroed(rows, sizeof *lookup->of_catalog_row);
    for (size_t row = 0; row < rows; row++) {
        uint64_t key[1 + GROUP_KEYS_LIMIT] = {0};
        for (size_t k = 0; k < grouping->key_count; k++) {
            key[0] |= (uint64_t)properties[k]->present[property_row(properties[k], row)] << k;
            key[1 + k] = properties[k]->cells[property_row(properties[k], row)];
        }
        lookup->of_catalog_row[row] = hash_index_find(&lookup->groups, key);
    }
}

bool group_lookup_prepare(struct group_lookup *lookup, struct session *session, struct progress *progress,
                          struct error *error)
{
    for (size_t k = 0; k < lookup->grouping.key_count; k++)
        if (!column_prepare(session, lookup->grouping.keys[k], progress, error))
            return false;
    if (is_of_one_table(&lookup->grouping))
        number_catalog_rows(lookup, session);
    return true;
}

void group_lookup_free(struct group_lookup *lookup)
{
    hash_index_free(&lookup->groups);
    free(lookup->of_catalog_row);
    *lookup = (struct group_lookup){0};
}

static void find_keys(const struct group_lookup *lookup, struct scan *scan, uint32_t *numbers)
{
    size_t width = lookup->groups.width, count = scan->count;
    uint64_t *keys = alloc_resize(NULL, count, 8 * width);
    for (size_t k = 0; k + 1 < width; k++) {
        struct vector cells = scan_column(scan, lookup->grouping.keys[k], &scan->scratch);
        for (size_t i = 0; i < count; i++) {
            keys[i * width] = (k ? keys[i * width] : 0) | (uint64_t)cells.present[i] << k;
            keys[i * width + 1 + k] = cells.values[i];
        }
    }
    hash_index_find_all(&lookup->groups, keys, count, numbers);
    free(keys);
}

void group_lookup_select(const struct group_lookup *lookup, struct scan *scan, uint32_t numbers[BLOCK_ROWS])
{
    if (!scan->count)
        return;
    if (lookup->of_catalog_row) {
        const uint64_t *rows = scan_field(scan, column_at(lookup->grouping.keys[0])->field).values;
        for (size_t i = 0, count = scan->count; i < count; i++)
            numbers[i] = lookup->of_catalog_row[rows[i]];
    } else {
        find_keys(lookup, scan, numbers);
    }
    for (size_t i = 0, kept = 0, count = scan->count; i < count; i++) {
        scan->keep[i] = numbers[i] != HASH_INDEX_NONE;
        numbers[kept] = numbers[i];
        kept += scan->keep[i];
    }
    scan_narrow(scan);
}
