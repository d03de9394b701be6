#include "store/scan/sample_counts.h"

#include "decode/base/vec.h"

#include <pthread.h>
#include <string.h>

enum {
    LEAST_MEMORY = 32 << 20,
    MEMORY_PER_JOB = 1 << 20,
};

struct copy {
    pthread_mutex_t lock;
    uint64_t samples; /* in `narrow` */
    uint32_t *narrow;
    uint64_t *wide; /* NULL until it is needed */
};

struct sample_counts {
    size_t size, count;
    struct copy copies[];
};

struct sample_counts *sample_counts_create(size_t jobs, size_t size)
{
    size_t fitting = MAX(jobs * MEMORY_PER_JOB, LEAST_MEMORY) / (size * sizeof(uint32_t) + 1);
    size_t count = MIN(jobs, MAX(fitting, 1));
    struct sample_counts *counts = alloc_zeroed(1, sizeof *counts + count * sizeof *counts->copies);
    counts->size = size;
    counts->count = count;
    for (size_t i = 0; i < count; i++)
        pthread_mutex_init(&counts->copies[i].lock, NULL);
    return counts;
}

void sample_counts_destroy(struct sample_counts *counts)
{
    for (size_t i = 0; i < counts->count; i++) {
        free(counts->copies[i].narrow);
        free(counts->copies[i].wide);
    }
    free(counts);
}

static void widen(struct copy *copy, size_t size)
{
    if (!copy->wide)
        copy->wide = alloc_zeroed(size, sizeof *copy->wide);
    for (size_t i = 0; i < size; i++)
        copy->wide[i] += copy->narrow[i];
    memset(copy->narrow, 0, size * sizeof *copy->narrow);
    copy->samples = 0;
}

uint32_t *sample_counts_lock(struct sample_counts *counts, size_t job, size_t samples)
{
    struct copy *copy = &counts->copies[job % counts->count];
    pthread_mutex_lock(&copy->lock);
    if (!copy->narrow)
        copy->narrow = alloc_zeroed(counts->size, sizeof *copy->narrow);
    if (copy->samples + samples > UINT32_MAX)
        widen(copy, counts->size);
    copy->samples += samples;
    return copy->narrow;
}

void sample_counts_unlock(struct sample_counts *counts, size_t job)
{
    pthread_mutex_unlock(&counts->copies[job % counts->count].lock);
}

void sample_counts_merge(struct sample_counts *counts)
{
    struct copy *first = counts->copies;
    for (struct copy *copy = first + 1; first->narrow && copy < first + counts->count; copy++) {
        if (!copy->narrow || first->samples + copy->samples > UINT32_MAX)
            continue;
        for (size_t i = 0; i < counts->size; i++)
            if (copy->narrow[i]) /* pages that were never written take no memory */
                first->narrow[i] += copy->narrow[i];
        first->samples += copy->samples;
        free(copy->narrow);
        copy->narrow = NULL;
        copy->samples = 0;
    }
}

uint64_t sample_counts_total(const struct sample_counts *counts, size_t index)
{
    uint64_t total = 0;
    for (const struct copy *copy = counts->copies; copy < counts->copies + counts->count; copy++)
        total += (copy->narrow ? copy->narrow[index] : 0) + (copy->wide ? copy->wide[index] : 0);
    return total;
}
