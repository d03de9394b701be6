#include "store/aggregate/histogram.h"

#include "store/rollup/row.h"

enum {
    BATCH = 256,
    /* The highest 15 of n values in no special order change about 15 * (1 + ln(n / 15)) times. So this comes
     * at some 170 values, and leaves a floor that about a tenth reach: far from the hundredth that is needed.
     */
    CHANGES_LIMIT = 50,
    START_TOTAL_LIMIT = 170,
};

void histograms_add_group(struct histograms *histograms)
{
    VEC_PUSH(histograms->floors, 0);
    VEC_PUSH(histograms->numbers, 0);
    if (histograms->tails_only) {
        VEC_PUSH(histograms->starts, (struct histogram_start){0});
    } else {
        VEC_PUSH(histograms->all, (struct histogram){0});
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
        VEC_PUSH(histograms->pages, (struct histogram_page){{0}});
        *number = (uint32_t)histograms->pages.count;
    }
    return (size_t)(*number - 1) * HISTOGRAM_PAGE + bucket % HISTOGRAM_PAGE;
}

static inline uint64_t *bucket_at(const struct histograms *histograms, size_t place)
{
    return &histograms->pages.at[place / HISTOGRAM_PAGE].buckets[place % HISTOGRAM_PAGE];
}

static inline uint64_t count_of(uint64_t bucket)
{
    return bucket >> 16;
}

static inline uint64_t largest_of(uint64_t bucket)
{
    return bucket & UINT16_MAX;
}

static inline void add_to(uint64_t *bucket, uint64_t count, uint64_t largest)
{
    *bucket = (count_of(*bucket) + count) << 16 | MAX(largest_of(*bucket), largest);
}

/* For values above 65535. */
static void add_high(struct histograms *histograms, size_t histogram, uint64_t count, uint64_t largest)
{
    uint32_t shift = 57 - (uint32_t)__builtin_clzll(largest),
             bucket = 64 * shift + (uint32_t)(largest >> shift);
    uint32_t page = bucket / HISTOGRAM_PAGE, *link = &histograms->all.at[histogram].highest;
    VEC_RESERVE(histograms->high_pages, 1); /* so that `link` stays valid */
    struct histogram_high_page *pages = histograms->high_pages.at;
    while (*link && pages[*link - 1].page > page)
        link = &pages[*link - 1].lower;
    if (!*link || pages[*link - 1].page != page) {
        pages[histograms->high_pages.count++] = (struct histogram_high_page){.page = page, .lower = *link};
        *link = (uint32_t)histograms->high_pages.count;
    }
    struct histogram_high_page *own = &pages[*link - 1];
    own->counts[bucket % HISTOGRAM_PAGE] += count;
    own->largest[bucket % HISTOGRAM_PAGE] = MAX(own->largest[bucket % HISTOGRAM_PAGE], largest);
}

/* Finding a batch of buckets before counting in any lets their cache misses overlap. */
static void count_batch(struct histograms *histograms, const uint32_t *groups, const uint64_t *values,
                        const uint8_t *present, size_t count)
{
    size_t places[BATCH];
    for (size_t i = 0; i < count; i++) {
        places[i] = reach_bucket(histograms, histograms->numbers.at[groups[i]] - 1, bucket_of(values[i]));
        __builtin_prefetch(bucket_at(histograms, places[i]), 1);
    }
    for (size_t i = 0; i < count; i++) {
        if (__builtin_expect(values[i] > UINT16_MAX, 0))
            add_high(histograms, histograms->numbers.at[groups[i]] - 1, present ? present[i] : 1, values[i]);
        else
            add_to(bucket_at(histograms, places[i]), present ? present[i] : 1, values[i]);
    }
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
    VEC_PUSH(histograms->all, (struct histogram){0});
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
    uint32_t high_groups[BATCH];
    uint64_t high_values[BATCH];
    uint8_t places[BATCH] = {0};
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
    count_batch(histograms, high_groups, high_values, NULL, large);
}

void histograms_count(struct histograms *histograms, const uint32_t *groups, const uint64_t *values,
                      const uint8_t *present, size_t count)
{
    for (size_t i = 0; i < count; i += BATCH)
        (histograms->tails_only ? count_tails : count_batch)(histograms, groups + i, values + i, present + i,
                                                             MIN(count - i, BATCH));
}

/* Rows come sorted by latency, so the changes of a start say nothing here. Its total decides. */
void histograms_add(struct histograms *histograms, size_t group, const struct rollup_row *row, uint64_t total)
{
    struct latency_cursor latencies = latencies_of(row);
    uint16_t value;
    uint64_t count;
    if (total >= START_TOTAL_LIMIT || latencies.next == UINT16_MAX)
        outgrow_start(histograms, group);
    size_t number = histograms->numbers.at[group];
    if (number) {
        for (uint16_t floor = histograms->floors.at[group];
             latency_next(&latencies, &value, &count) && value >= floor;)
            add_to(bucket_at(histograms, reach_bucket(histograms, number - 1, bucket_of(value))), count,
                   value);
        return;
    }
    const uint16_t *least = &histograms->starts.at[group].highest[HISTOGRAM_HIGHEST - 1];
    while (latency_next(&latencies, &value, &count) && value >= *least)
        for (count = MIN(count, HISTOGRAM_HIGHEST); count && value >= *least; count--)
            insert(histograms, group, (uint16_t)(value + 1));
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
            add_to(bucket_at(into, place + i), count_of(from->pages.at[theirs - 1].buckets[i]),
                   largest_of(from->pages.at[theirs - 1].buckets[i]));
    }
    for (uint32_t next = number ? from->all.at[number - 1].highest : 0; next;) {
        const struct histogram_high_page *page = &from->high_pages.at[next - 1];
        for (size_t i = 0; i < HISTOGRAM_PAGE; i++)
            if (page->counts[i])
                add_high(into, into->numbers.at[into_group] - 1, page->counts[i], page->largest[i]);
        next = page->lower;
    }
}

/* Finds the largest value in the bucket of the one that has `above` others above it, unless too few were
 * counted. It counts down from the top, where the percentiles of interest are. */
static bool find_rank(const struct histograms *histograms, size_t group, uint64_t above, uint64_t *value)
{
    uint32_t histogram = histograms->numbers.at[group];
    if (!histogram) {
        const uint16_t *highest = histograms->starts.at[group].highest;
        if (above >= HISTOGRAM_HIGHEST || !highest[above])
            return false;
        while (above && bucket_of(highest[above - 1] - 1U) == bucket_of(highest[above] - 1U))
            above--;
        *value = highest[above] - 1U;
        return true;
    }
    for (uint32_t next = histograms->all.at[histogram - 1].highest; next;) {
        const struct histogram_high_page *page = &histograms->high_pages.at[next - 1];
        for (size_t i = HISTOGRAM_PAGE; i--; above -= page->counts[i]) {
            if (page->counts[i] > above) {
                *value = page->largest[i];
                return true;
            }
        }
        next = page->lower;
    }
    for (size_t page = HISTOGRAM_PAGES; page--;) {
        uint32_t number = histograms->all.at[histogram - 1].pages[page];
        for (size_t i = HISTOGRAM_PAGE; number && i--;) {
            uint64_t bucket = histograms->pages.at[number - 1].buckets[i];
            if (count_of(bucket) > above) {
                *value = largest_of(bucket);
                return true;
            }
            above -= count_of(bucket);
        }
    }
    return false;
}

bool histograms_reach(const struct histograms *histograms, size_t group, uint64_t total)
{
    uint64_t value;
    return !total ||
           (find_rank(histograms, group, total / 100, &value) && value >= histograms->floors.at[group]);
}

uint64_t histograms_percentile(const struct histograms *histograms, size_t group, uint64_t total,
                               unsigned percent)
{
    uint64_t value = 0;
    find_rank(histograms, group, total - (total * percent + 99) / 100, &value);
    return value;
}

void histograms_each(const struct histograms *histograms, size_t group, bucket_sink *sink, void *context)
{
    const struct histogram *histogram = &histograms->all.at[histograms->numbers.at[group] - 1];
    for (size_t page = 0; page < HISTOGRAM_PAGES; page++) {
        for (size_t i = 0; histogram->pages[page] && i < HISTOGRAM_PAGE; i++) {
            uint64_t bucket = histograms->pages.at[histogram->pages[page] - 1].buckets[i];
            if (count_of(bucket))
                sink(context, largest_of(bucket), count_of(bucket));
        }
    }
    for (uint32_t next = histogram->highest; next; next = histograms->high_pages.at[next - 1].lower) {
        const struct histogram_high_page *page = &histograms->high_pages.at[next - 1];
        for (size_t i = 0; i < HISTOGRAM_PAGE; i++)
            if (page->counts[i])
                sink(context, page->largest[i], page->counts[i]);
    }
}

size_t histograms_bytes(const struct histograms *histograms)
{
    return histograms->starts.count * sizeof(struct histogram_start) +
           histograms->all.count * sizeof(struct histogram) +
           histograms->pages.count * sizeof(struct histogram_page) +
           histograms->high_pages.count * sizeof(struct histogram_high_page);
}

void histograms_reset(struct histograms *histograms)
{
    histograms->floors.count = histograms->numbers.count = histograms->starts.count = 0;
    histograms->all.count = histograms->pages.count = histograms->high_pages.count = 0;
}

void histograms_free(struct histograms *histograms)
{
    VEC_FREE(histograms->floors);
    VEC_FREE(histograms->numbers);
    VEC_FREE(histograms->starts);
    VEC_FREE(histograms->all);
    VEC_FREE(histograms->pages);
    VEC_FREE(histograms->high_pages);
}
