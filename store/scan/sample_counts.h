/* Counts of samples in a large array, such as one for each location, that the threads of a scan add to. A
 * copy for each of 192 threads would take gigabytes, so they share as many copies as fit. A copy's counters
 * are narrow, to stay in the cache, and are added to wide ones before any could wrap. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct sample_counts *sample_counts_create(size_t jobs, size_t size);
void sample_counts_destroy(struct sample_counts *counts);
/* Until it unlocks them, the job may add up to `samples` in all to the counters that this returns. */
uint32_t *sample_counts_lock(struct sample_counts *counts, size_t job, size_t samples);
void sample_counts_unlock(struct sample_counts *counts, size_t job);
/* These two are for after the scan. Adding up the copies only saves memory. */
void sample_counts_merge(struct sample_counts *counts);
uint64_t sample_counts_total(const struct sample_counts *counts, size_t index);
