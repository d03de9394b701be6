#include "store/histogram.h"

void histograms_add_group(struct histograms *histograms)
{
    VEC_PUSH(histograms->groups, (struct histogram){{0}});
}

static inline struct histogram_page *reach_page(struct histograms *histograms, size_t group, size_t page)
{
    uint32_t *number = &histograms->groups.at[group].pages[page];
    if (__builtin_expect(!*number, 0)) {
        VEC_PUSH(histograms->pages, (struct histogram_page){{{0}}});
        *number = (uint32_t)histograms->pages.count;
    }
    return &histograms->pages.at[*number - 1];
}

static inline size_t bucket_number(struct histograms *histograms, uint32_t group, uint64_t value)
{
    uint32_t bounded = (uint32_t)MIN(value, UINT16_MAX);
    unsigned shift = 25 - (unsigned)__builtin_clz(bounded | 127), index = 64 * shift + (bounded >> shift);
    const struct histogram_page *page = reach_page(histograms, group, index / HISTOGRAM_PAGE);
    __builtin_prefetch(&page->buckets[index % HISTOGRAM_PAGE], 1);
    return (size_t)(page - histograms->pages.at) * HISTOGRAM_PAGE + index % HISTOGRAM_PAGE;
}

/* Finding a stretch of buckets before counting in any lets their cache misses overlap. */
void histograms_count(struct histograms *histograms, const uint32_t *groups, const uint64_t *values,
                      const uint8_t *present, size_t count)
{
    size_t numbers[256];
    for (size_t first = 0; first < count; first += LENGTH(numbers)) {
        size_t stretch = MIN(count - first, LENGTH(numbers));
        for (size_t i = 0; i < stretch; i++)
            numbers[i] = bucket_number(histograms, groups[first + i], values[first + i]);
        for (size_t i = 0; i < stretch; i++) {
            struct bucket *bucket =
                &histograms->pages.at[numbers[i] / HISTOGRAM_PAGE].buckets[numbers[i] % HISTOGRAM_PAGE];
            bucket->count += present[first + i];
            bucket->largest = MAX(bucket->largest, (uint32_t)MIN(values[first + i], UINT32_MAX));
        }
    }
}

void histograms_merge(struct histograms *into, size_t into_group, const struct histograms *from,
                      size_t from_group)
{
    for (size_t page = 0; page < HISTOGRAM_PAGES; page++) {
        uint32_t number = from->groups.at[from_group].pages[page];
        if (!number)
            continue;
        const struct bucket *more = from->pages.at[number - 1].buckets;
        struct bucket *sum = reach_page(into, into_group, page)->buckets;
        for (size_t i = 0; i < HISTOGRAM_PAGE; i++) {
            sum[i].count += more[i].count;
            sum[i].largest = MAX(sum[i].largest, more[i].largest);
        }
    }
}

/* Counts down from the top, where the percentiles of interest are. */
uint64_t histograms_percentile(const struct histograms *histograms, size_t group, uint64_t total,
                               unsigned percent)
{
    uint64_t above = total - (total * percent + 99) / 100;
    for (size_t page = HISTOGRAM_PAGES; page--;) {
        uint32_t number = histograms->groups.at[group].pages[page];
        for (size_t i = HISTOGRAM_PAGE; number && i--;) {
            const struct bucket *bucket = &histograms->pages.at[number - 1].buckets[i];
            if (bucket->count > above)
                return bucket->largest;
            above -= bucket->count;
        }
    }
    return 0;
}

size_t histograms_bytes(const struct histograms *histograms)
{
    return histograms->groups.count * sizeof(struct histogram) +
           histograms->pages.count * sizeof(struct histogram_page);
}

void histograms_free(struct histograms *histograms)
{
    VEC_FREE(histograms->groups);
    VEC_FREE(histograms->pages);
}
