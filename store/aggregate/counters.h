/* Sums by key, for groups that are not made of sample columns. Each thread of a scan fills its own hash
 * table. Where the keys have no bound, call counters_spill after each block and then counters_read: the
 * tables spill into the sorter. Where the caller bounds them, counters_merge joins the tables in memory for
 * look-ups. */
#pragma once

#include "decode/base/hash_index.h"
#include "store/aggregate/sorter.h"

struct counter_part {
    struct hash_index keys;
    VEC(uint64_t) words;
};

/* Each key has `sums` words that are added, then `maxima` of which the greatest is kept. All start at 0. */
struct counters {
    size_t sums, maxima, jobs;
    struct counter_part *parts;
    struct sorter *sorter;
    size_t table_bytes;
    size_t callers_bytes; /* that the caller holds during the scan; the tables spill that much sooner */
};

struct counters counters_create(size_t jobs, size_t key_words, size_t sums, size_t maxima);
void counters_free(struct counters *counters);
/* Valid until the job's next call. */
uint64_t *counters_at(struct counters *counters, size_t job, const uint64_t *key);
/* The same for keys that lie one after another, and quicker: key i has the words at result + places[i]. */
uint64_t *counters_at_all(struct counters *counters, size_t job, const uint64_t *keys, size_t count,
                          uint32_t *places);
/* Empties the job's part into the sorter, if it has outgrown its share of memory. */
bool counters_spill(struct counters *counters, size_t job, struct error *error);
/* Gives each key to the sink once, in order, as a row of the key and then its words. It can be called again.
 */
bool counters_read(struct counters *counters, row_sink *sink, void *context, struct progress *progress,
                   struct error *error);
/* Adds a job's part to the first of other counters that have the same shape, and empties it. */
void counters_move(struct counters *to, struct counters *from, size_t job);
/* Returns how many keys there are. They are then numbered in their own order, whatever the threads did. */
uint32_t counters_merge(struct counters *counters);

/* These three are for merged counters. */
static inline const uint64_t *counters_key(const struct counters *counters, uint32_t number)
{
    return hash_index_key(&counters->parts->keys, number);
}

static inline const uint64_t *counters_words(const struct counters *counters, uint32_t number)
{
    return counters->parts->words.at + number * (counters->sums + counters->maxima);
}

static inline uint32_t counters_find(const struct counters *counters, const uint64_t *key)
{
    return hash_index_find(&counters->parts->keys, key);
}
