/* Latency histograms for many groups at once. Below 128 each value has its own bucket; above, a bucket spans
 * a 64th of its values and remembers the largest. So a percentile is a latency that occurred, and is at most
 * 1.6% above the exact one. Pages of buckets are made when first used. Zeroed, it is empty. */
#pragma once

#include "base/vec.h"

#include <stdint.h>

enum {
    HISTOGRAM_PAGE = 16,
    HISTOGRAM_PAGES = 44, /* up to 65535, the most that SPE counts */
};

struct histogram_page {
    struct bucket {
        uint32_t count, largest;
    } buckets[HISTOGRAM_PAGE];
};

struct histogram {
    uint32_t pages[HISTOGRAM_PAGES]; /* each a number in `histograms.pages` plus one */
};

struct histograms {
    VEC(struct histogram) groups;
    VEC(struct histogram_page) pages;
};

void histograms_add_group(struct histograms *histograms);
/* Counts each value that is present for the group at the same index. */
void histograms_count(struct histograms *histograms, const uint32_t *groups, const uint64_t *values,
                      const uint8_t *present, size_t count);
void histograms_merge(struct histograms *into, size_t into_group, const struct histograms *from,
                      size_t from_group);
/* By nearest rank. `total` is the group's count, and not 0. */
uint64_t histograms_percentile(const struct histograms *histograms, size_t group, uint64_t total,
                               unsigned percent);
size_t histograms_bytes(const struct histograms *histograms);
void histograms_free(struct histograms *histograms);
