#include "store/aggregate/group_set.h"

#include "store/query/dictionary.h"
#include "store/rollup/row.h"

/* Keys that are properties of one catalog row make one part, whose value is a small number for their cells.
 * Any other key is a part of its own. */
struct key_part {
    size_t first_key;
    const struct property *property; /* of that key, if it is in the catalog */
    uint32_t *number_of_row;         /* plus one */
    struct hash_index numbers;
    struct vector_room room;
};

struct key_cache {
    size_t part_count;
    struct key_part parts[GROUP_KEYS_LIMIT];
    size_t part_of_key[GROUP_KEYS_LIMIT];
    const struct property *property_of_key[GROUP_KEYS_LIMIT];
    struct hash_index
        combinations; /* of the parts' values, numbered as the groups; unless those are the keys */
    uint64_t rows[BLOCK_ROWS * (1 + GROUP_KEYS_LIMIT)];
    uint32_t groups[BLOCK_ROWS];
};

struct group_set group_set_create(const struct grouping *grouping, bool tails_only)
{
    return (struct group_set){grouping, .keys.width = 1 + grouping->key_count,
                              .histograms.tails_only = tails_only};
}

static void drop_key_cache(struct group_set *set)
{
    for (size_t i = 0; set->key_cache && i < set->key_cache->part_count; i++) {
        free(set->key_cache->parts[i].number_of_row);
        hash_index_free(&set->key_cache->parts[i].numbers);
    }
    if (set->key_cache)
        hash_index_free(&set->key_cache->combinations);
    free(set->key_cache);
    set->key_cache = NULL;
}

void group_set_clear(struct group_set *set)
{
    drop_key_cache(set);
    hash_index_free(&set->keys);
    sums_free(&set->sums);
    histograms_free(&set->histograms);
    set->samples = 0;
}

void group_set_reset(struct group_set *set)
{
    drop_key_cache(set);
    hash_index_reset(&set->keys);
    set->sums.compacts.count = set->sums.aggregate_of.count = set->sums.aggregates.count = 0;
    histograms_reset(&set->histograms);
    set->samples = 0;
}

size_t group_set_bytes(const struct group_set *set)
{
    size_t combinations = set->key_cache ? hash_index_bytes(&set->key_cache->combinations) : 0;
    return hash_index_bytes(&set->keys) + combinations + sums_bytes(&set->sums) +
           histograms_bytes(&set->histograms);
}

static void extend_to_keys(struct group_set *set)
{
    while (set->sums.compacts.count < set->keys.count) {
        sums_add_group(&set->sums);
        if (set->grouping->needs & NEEDS_HISTOGRAM)
            histograms_add_group(&set->histograms);
    }
}

static struct key_cache *make_key_cache(const struct grouping *grouping, struct session *session)
{
    struct key_cache *key_cache = alloc_zeroed(1, sizeof *key_cache);
    for (size_t k = 0; k < grouping->key_count; k++) {
        const struct column_definition *key = column_at(grouping->keys[k]);
        const struct property *property =
            key->in_catalog ? dictionary_property(session->dictionary, grouping->keys[k]) : NULL;
        struct key_part *part = key_cache->parts, *end = part + key_cache->part_count;
        while (part < end && !(property && part->property &&
                               column_at(grouping->keys[part->first_key])->field == key->field &&
                               part->property->through == property->through))
            part++;
        key_cache->property_of_key[k] = property;
        key_cache->part_of_key[k] = (size_t)(part - key_cache->parts);
        if (part < end)
            continue;
        key_cache->part_count++;
        part->first_key = k;
        part->property = property;
        part->numbers.width = 1 + grouping->key_count;
        part->number_of_row = property ? alloc_zeroed(property->rows, sizeof(uint32_t)) : NULL;
    }
    key_cache->combinations.width = 1 + key_cache->part_count;
    return key_cache;
}

/* Its key is a group's, with only this part's cells. */
__attribute__((noinline)) static uint32_t number_row(struct group_set *set, struct key_part *part,
                                                     struct hash_index *numbers, size_t row)
{
    uint64_t key[1 + GROUP_KEYS_LIMIT] = {0};
    for (size_t k = 0; k < set->grouping->key_count; k++) {
        if (&set->key_cache->parts[set->key_cache->part_of_key[k]] == part) {
            const struct property *property = set->key_cache->property_of_key[k];
            key[0] |= (uint64_t)property->present[row] << k;
            key[1 + k] = property->cells[row];
        }
    }
    return part->number_of_row[row] = hash_index_add(numbers, key) + 1;
}

static void number_samples(struct group_set *set, struct scan *scan, struct key_part *part,
                           struct hash_index *numbers, uint32_t *restrict out)
{
    const uint64_t *rows = scan_field(scan, column_at(set->grouping->keys[part->first_key])->field).values;
    const uint32_t *through = part->property->through, *known = part->number_of_row;
    size_t count = scan->count;
    for (size_t i = 0; i < count; i++)
        out[i] = through ? through[rows[i]] : (uint32_t)rows[i];
    for (size_t i = 0; i < count; i++) {
        uint32_t number = known[out[i]];
        out[i] = (__builtin_expect(number, 1) ? number : number_row(set, part, numbers, out[i])) - 1;
    }
}

static void fill_part(struct group_set *set, struct scan *scan, size_t index)
{
    struct key_cache *key_cache = set->key_cache;
    struct key_part *part = &key_cache->parts[index];
    size_t width = key_cache->combinations.width, count = scan->count;
    uint64_t *row = key_cache->rows;
    if (part->property) {
        number_samples(set, scan, part, &part->numbers, key_cache->groups);
        for (size_t i = 0; i < count; i++, row += width) {
            row[0] = index ? row[0] : 0;
            row[1 + index] = key_cache->groups[i];
        }
        return;
    }
    struct vector cells = scan_column(scan, set->grouping->keys[part->first_key], &part->room);
    for (size_t i = 0, key = part->first_key; i < count; i++, row += width) {
        row[0] = (index ? row[0] : 0) | (uint64_t)cells.present[i] << key;
        row[1 + index] = cells.values[i];
    }
}

static void add_combination(struct group_set *set, const uint64_t *combination)
{
    uint64_t key[1 + GROUP_KEYS_LIMIT] = {combination[0]};
    for (size_t k = 0; k < set->grouping->key_count; k++) {
        size_t index = set->key_cache->part_of_key[k];
        const struct key_part *part = &set->key_cache->parts[index];
        const uint64_t *cells =
            part->property ? hash_index_key(&part->numbers, (uint32_t)combination[1 + index]) : NULL;
        key[0] |= cells ? cells[0] : 0;
        key[1 + k] = cells ? cells[1 + k] : combination[1 + index];
    }
    hash_index_add(&set->keys, key);
}

const uint32_t *group_set_assign(struct group_set *set, struct scan *scan)
{
    if (!set->key_cache)
        set->key_cache = make_key_cache(set->grouping, scan->session);
    struct key_cache *key_cache = set->key_cache;
    bool in_catalog = false;
    for (size_t i = 0; i < key_cache->part_count; i++)
        in_catalog |= key_cache->parts[i].property != NULL;
    if (in_catalog && key_cache->part_count == 1) {
        number_samples(set, scan, key_cache->parts, &set->keys, key_cache->groups);
    } else {
        for (size_t i = 0; i < key_cache->part_count; i++)
            fill_part(set, scan, i);
        hash_index_add_all(in_catalog ? &key_cache->combinations : &set->keys, key_cache->rows, scan->count,
                           key_cache->groups);
        while (set->keys.count < key_cache->combinations.count)
            add_combination(set, hash_index_key(&key_cache->combinations, set->keys.count));
    }
    extend_to_keys(set);
    return key_cache->groups;
}

void group_set_number(struct group_set *set, const uint64_t *keys, size_t count, uint32_t *groups)
{
    hash_index_add_all(&set->keys, keys, count, groups);
    extend_to_keys(set);
}

void group_set_add(struct group_set *set, const struct accumulator *accumulator,
                   const struct vector inputs[INPUTS], size_t count, const uint32_t *groups)
{
    set->samples += count;
    accumulator_add(accumulator, inputs, count, groups, &set->sums);
    if (set->grouping->needs & NEEDS_HISTOGRAM)
        histograms_count(&set->histograms, groups, inputs[INPUT_LATENCY].values,
                         inputs[INPUT_LATENCY].present, count);
}

void group_set_add_rows(struct group_set *set, const struct accumulator *accumulator, struct scan *scan,
                        const struct rollup_row *rows)
{
    const uint32_t *groups = group_set_assign(set, scan);
    accumulator_add_rows(accumulator, scan, rows, groups, &set->sums);
    for (size_t i = 0; i < scan->count; i++) {
        const struct rollup_row *row = &rows[scan_row(scan, i)];
        set->samples += row->samples;
        if (set->grouping->needs & NEEDS_HISTOGRAM)
            histograms_add(&set->histograms, groups[i], row, sums_samples(&set->sums, groups[i]));
    }
}

void group_set_copy(struct group_set *into, const struct group_set *from, uint32_t group)
{
    uint32_t same;
    group_set_number(into, hash_index_key(&from->keys, group), 1, &same);
    sums_merge(&into->sums, same, &from->sums, group);
    if (into->grouping->needs & NEEDS_HISTOGRAM)
        histograms_merge(&into->histograms, same, &from->histograms, group);
}

void group_set_merge(struct group_set *into, struct group_set *from)
{
    uint32_t same[1024];
    drop_key_cache(from);
    if (into->keys.count < from->keys.count) {
        struct group_set larger = *from;
        *from = *into;
        *into = larger;
    }
    into->samples += from->samples;
    for (uint32_t first = 0; first < from->keys.count; first += LENGTH(same)) {
        uint32_t count = MIN(from->keys.count - first, (uint32_t)LENGTH(same));
        group_set_number(into, hash_index_key(&from->keys, first), count, same);
        for (uint32_t i = 0; i < count; i++) {
            sums_merge(&into->sums, same[i], &from->sums, first + i);
            if (into->grouping->needs & NEEDS_HISTOGRAM)
                histograms_merge(&into->histograms, same[i], &from->histograms, first + i);
        }
    }
    group_set_clear(from);
}
