#include "store/histogram.h"

#include <string.h>

enum {
    STRETCH = 256,
    /* The highest 15 of n values in no special order change about 15 * (1 + ln(n / 15)) times. So this comes
     * at some 170 values, and leaves a floor that about a tenth reach: far from the hundredth that is needed.
     */
    CHANGES_LIMIT = 50,
};

void histograms_add_group(struct histograms *histograms)
{
    VEC_PUSH(histograms->floors, 0);
    VEC_PUSH(histograms->numbers, 0);
    if (histograms->tails_only) {
        VEC_PUSH(histograms->starts, (struct histogram_start){0});
    } else {
        VEC_PUSH(histograms->all, (struct histogram){{0}});
        VEC_LAST(histograms->numbers) = (uint32_t)histograms->all.count;
    }
}

static inline size_t bucket_of(uint64_t value)
{
    uint32_t bounded = (uint32_t)MIN(value, UINT16_MAX);
    unsigned shift = 25 - (unsigned)__builtin_clz(bounded | 127);
    return 64 * shift + (bounded >> shift);
}

/* Returns its place among all the pages' buckets. */
static inline size_t reach_bucket(struct histograms *histograms, size_t histogram, size_t bucket)
{
    uint32_t *number = &histograms->all.at[histogram].pages[bucket / HISTOGRAM_PAGE];
    if (__builtin_expect(!*number, 0)) {
        VEC_PUSH(histograms->pages, (struct histogram_page){{{0}}});
        *number = (uint32_t)histograms->pages.count;
    }
    return (size_t)(*number - 1) * HISTOGRAM_PAGE + bucket % HISTOGRAM_PAGE;
}

static inline struct bucket *bucket_at(const struct histograms *histograms, size_t place)
{
    return &histograms->pages.at[place / HISTOGRAM_PAGE].buckets[place % HISTOGRAM_PAGE];
}

static inline void add_to(struct bucket *bucket, uint32_t count, uint64_t largest)
{
    bucket->count += count;
    bucket->largest = MAX(bucket->largest, (uint32_t)MIN(largest, UINT32_MAX));
}

/* Finding a stretch of buckets before counting in any lets their cache misses overlap. */
static void count_stretch(struct histograms *histograms, const uint32_t *groups, const uint64_t *values,
                          const uint8_t *present, size_t count)
{
    size_t places[STRETCH];
    for (size_t i = 0; i < count; i++) {
        places[i] = reach_bucket(histograms, histograms->numbers.at[groups[i]] - 1, bucket_of(values[i]));
        __builtin_prefetch(bucket_at(histograms, places[i]), 1);
    }
    for (size_t i = 0; i < count; i++)
        add_to(bucket_at(histograms, places[i]), present ? present[i] : 1, values[i]);
}

static void count_start(struct histograms *histograms, size_t group, const struct histogram_start *start)
{
    for (size_t i = 0; i < HISTOGRAM_HIGHEST && start->highest[i]; i++) {
        size_t place =
            reach_bucket(histograms, histograms->numbers.at[group] - 1, bucket_of(start->highest[i] - 1U));
        add_to(bucket_at(histograms, place), 1, start->highest[i] - 1U);
    }
}

static void outgrow_start(struct histograms *histograms, size_t group)
{
    if (histograms->numbers.at[group])
        return;
    VEC_PUSH(histograms->all, (struct histogram){{0}});
    histograms->numbers.at[group] = (uint32_t)histograms->all.count;
    count_start(histograms, group, &histograms->starts.at[group]);
}

/* `value` is plus one. Each place takes the value if that lies between its own and its neighbour's. */
static inline void insert(struct histograms *histograms, size_t group, uint16_t value)
{
    uint16_t *highest = histograms->starts.at[group].highest, above = UINT16_MAX;
#pragma GCC unroll 15
    for (size_t i = 0; i < HISTOGRAM_HIGHEST; i++) {
        uint16_t own = highest[i], offered = MIN(value, above);
        highest[i] = MAX(own, offered);
        above = own;
    }
    histograms->floors.at[group] = (uint16_t)(MAX(highest[HISTOGRAM_HIGHEST - 1], 1) - 1);
}

static void count_tails(struct histograms *histograms, const uint32_t *groups, const uint64_t *values,
                        const uint8_t *present, size_t count)
{
    uint32_t high_groups[STRETCH];
    uint64_t high_values[STRETCH];
    uint8_t places[STRETCH] = {0};
    size_t high = 0, large = 0;
    const uint16_t *floors = histograms->floors.at;
    for (size_t i = 0; i < count; i++) {
        places[high] = (uint8_t)i;
        high += (values[i] >= floors[groups[i]]) & present[i];
    }
    for (size_t k = 0; k < high; k++) {
        uint32_t group = groups[places[k]];
        uint64_t value = values[places[k]];
        if (!histograms->numbers.at[group] && value < UINT16_MAX &&
            histograms->starts.at[group].changes++ < CHANGES_LIMIT) {
            insert(histograms, group, (uint16_t)(value + 1));
        } else {
            outgrow_start(histograms, group);
            high_groups[large] = group;
            high_values[large++] = value;
        }
    }
    count_stretch(histograms, high_groups, high_values, NULL, large);
}

void histograms_count(struct histograms *histograms, const uint32_t *groups, const uint64_t *values,
                      const uint8_t *present, size_t count)
{
    for (size_t i = 0; i < count; i += STRETCH)
        (histograms->tails_only ? count_tails : count_stretch)(histograms, groups + i, values + i,
                                                               present + i, MIN(count - i, STRETCH));
}

void histograms_merge(struct histograms *into, size_t into_group, const struct histograms *from,
                      size_t from_group)
{
    uint32_t number = from->numbers.at[from_group];
    for (size_t i = 0; !number && !into->numbers.at[into_group] && i < HISTOGRAM_HIGHEST; i++)
        insert(into, into_group, from->starts.at[from_group].highest[i]);
    if (number)
        outgrow_start(into, into_group);
    else if (into->numbers.at[into_group])
        count_start(into, into_group, &from->starts.at[from_group]);
    into->floors.at[into_group] = MAX(into->floors.at[into_group], from->floors.at[from_group]);
    for (size_t page = 0; number && page < HISTOGRAM_PAGES; page++) {
        uint32_t theirs = from->all.at[number - 1].pages[page];
        size_t place =
            theirs ? reach_bucket(into, into->numbers.at[into_group] - 1, page * HISTOGRAM_PAGE) : 0;
        for (size_t i = 0; theirs && i < HISTOGRAM_PAGE; i++)
            add_to(bucket_at(into, place + i), from->pages.at[theirs - 1].buckets[i].count,
                   from->pages.at[theirs - 1].buckets[i].largest);
    }
}

/* The largest value in the bucket of the one that has `above` others above it, or -1 if too few were counted.
 * It counts down from the top, where the percentiles of interest are. */
static int64_t find_rank(const struct histograms *histograms, size_t group, uint64_t above)
{
    uint32_t histogram = histograms->numbers.at[group];
    if (!histogram) {
        const uint16_t *highest = histograms->starts.at[group].highest;
        if (above >= HISTOGRAM_HIGHEST || !highest[above])
            return -1;
        while (above && bucket_of(highest[above - 1] - 1U) == bucket_of(highest[above] - 1U))
            above--;
        return highest[above] - 1;
    }
    for (size_t page = HISTOGRAM_PAGES; page--;) {
        uint32_t number = histograms->all.at[histogram - 1].pages[page];
        for (size_t i = HISTOGRAM_PAGE; number && i--;) {
            const struct bucket *bucket = &histograms->pages.at[number - 1].buckets[i];
            if (bucket->count > above)
                return bucket->largest;
            above -= bucket->count;
        }
    }
    return -1;
}

bool histograms_reach(const struct histograms *histograms, size_t group, uint64_t total)
{
    return !total || find_rank(histograms, group, total / 100) >= histograms->floors.at[group];
}

uint64_t histograms_percentile(const struct histograms *histograms, size_t group, uint64_t total,
                               unsigned percent)
{
    return (uint64_t)MAX(find_rank(histograms, group, total - (total * percent + 99) / 100), 0);
}

size_t histograms_bytes(const struct histograms *histograms)
{
    return histograms->starts.count * sizeof(struct histogram_start) +
           histograms->all.count * sizeof(struct histogram) +
           histograms->pages.count * sizeof(struct histogram_page);
}

void histograms_reset(struct histograms *histograms)
{
    histograms->floors.count = histograms->numbers.count = histograms->starts.count = 0;
    histograms->all.count = histograms->pages.count = 0;
}

void histograms_free(struct histograms *histograms)
{
    VEC_FREE(histograms->floors);
    VEC_FREE(histograms->numbers);
    VEC_FREE(histograms->starts);
    VEC_FREE(histograms->all);
    VEC_FREE(histograms->pages);
}
