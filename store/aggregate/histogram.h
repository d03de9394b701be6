/* Latency histograms for many groups at once. Below 128 each value has its own bucket; above, a bucket spans
 * a 64th of its values and remembers the largest. So a percentile is a latency that occurred, and is at most
 * 1.6% above the exact one. Pages of buckets are made when first used. Zeroed, it is empty.
 * SPE counts up to 65535. Other samples can have any latency, and the pages for those above are in a list.
 *
 * With `tails_only`, just the 99th percentile can be asked for, and most samples are not counted at all. A
 * group begins with only its highest few latencies. Once it is large, the least of those becomes a floor, and
 * what is not below that goes into buckets. histograms_reach says whether that was enough; the answer is then
 * the same. */
#pragma once

#include "decode/base/vec.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    HISTOGRAM_PAGE = 16,
    HISTOGRAM_PAGES = 44, /* up to 65535, the most that SPE counts */
    HISTOGRAM_HIGHEST = 15,
};

struct histogram_page {
    uint64_t buckets[HISTOGRAM_PAGE]; /* each a count, above the 16 bits of the largest value */
};

struct histogram_high_page {
    uint64_t largest[HISTOGRAM_PAGE];
    uint64_t counts[HISTOGRAM_PAGE];
    uint32_t page;  /* counting on from the HISTOGRAM_PAGES */
    uint32_t lower; /* the next in the list, as a number in `histograms.high_pages` plus one */
};

struct histogram {
    uint32_t pages[HISTOGRAM_PAGES]; /* each a number in `histograms.pages` plus one */
    uint32_t highest;                /* the first of its list of high pages, likewise */
};

struct histogram_start {
    uint16_t highest[HISTOGRAM_HIGHEST]; /* each plus one, in falling order */
    uint16_t changes;
};

struct histograms {
    bool tails_only;
    VEC(uint16_t) floors;  /* these three by group */
    VEC(uint32_t) numbers; /* in `all`, plus one; 0 while it has only its start */
    VEC(struct histogram_start) starts;
    VEC(struct histogram) all;
    VEC(struct histogram_page) pages;
    VEC(struct histogram_high_page) high_pages;
};

struct rollup_row;

typedef void bucket_sink(void *context, uint64_t largest, uint64_t count);

void histograms_add_group(struct histograms *histograms);
/* Counts each value that is present for the group at the same index. */
void histograms_count(struct histograms *histograms, const uint32_t *groups, const uint64_t *values,
                      const uint8_t *present, size_t count);
/* Counts the latencies of a row of a rollup. `total` is how many values the group is known to have. */
void histograms_add(struct histograms *histograms, size_t group, const struct rollup_row *row,
                    uint64_t total);
/* Gives the sink each bucket that is not empty, in no set order. Not for `tails_only`. */
void histograms_each(const struct histograms *histograms, size_t group, bucket_sink *sink, void *context);
void histograms_merge(struct histograms *into, size_t into_group, const struct histograms *from,
                      size_t from_group);
/* For these two, `total` is how many values the group has. */
bool histograms_reach(const struct histograms *histograms, size_t group, uint64_t total);
/* By nearest rank. `total` is not 0. */
uint64_t histograms_percentile(const struct histograms *histograms, size_t group, uint64_t total,
                               unsigned percent);
size_t histograms_bytes(const struct histograms *histograms);
/* Forgets all groups, but keeps the memory. */
void histograms_reset(struct histograms *histograms);
void histograms_free(struct histograms *histograms);
