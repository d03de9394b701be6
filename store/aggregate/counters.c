#include "store/aggregate/counters.h"

#include "decode/os/parallel.h"
#include "decode/os/resident.h"
#include "store/aggregate/spill.h"

#include <string.h>

enum {
    TABLE_BYTES = 40 << 20,    /* for all jobs together */
    LEAST_TABLE = 2 << 20,     /* for each: with less, the same keys are spilled over and over */
    KEYS_FOR_A_THREAD = 16384, /* fewer are not worth starting one */
};

struct counters counters_create(size_t jobs, size_t key_words, size_t sums, size_t maxima)
{
    size_t taken = resident_excess_bytes();
    struct counters counters = {sums, maxima, jobs, .parts = alloc_zeroed(jobs, sizeof *counters.parts),
                                .table_bytes = TABLE_BYTES - MIN(taken / 3 * 2, TABLE_BYTES)};
    for (size_t job = 0; job < jobs; job++)
        counters.parts[job].keys.width = key_words;
    counters.sorter = sorter_create((struct sorter_setup){
        .key_words = key_words, .row_words = key_words + sums + maxima, .lanes = jobs, .taken = taken});
    return counters;
}

static void part_free(struct counter_part *part)
{
    hash_index_free(&part->keys);
    VEC_FREE(part->words);
}

void counters_free(struct counters *counters)
{
    for (size_t job = 0; job < counters->jobs; job++)
        part_free(&counters->parts[job]);
    free(counters->parts);
    if (counters->sorter)
        sorter_destroy(counters->sorter);
    *counters = (struct counters){0};
}

static void extend_to_keys(struct counter_part *part, size_t width)
{
    size_t more = part->keys.count * width - part->words.count;
    VEC_RESERVE(part->words, more);
    if (more)
        memset(part->words.at + part->words.count, 0, 8 * more);
    part->words.count += more;
}

static uint64_t *part_at(struct counter_part *part, size_t width, const uint64_t *key)
{
    size_t at = hash_index_add(&part->keys, key) * width;
    extend_to_keys(part, width);
    return part->words.at + at;
}

uint64_t *counters_at(struct counters *counters, size_t job, const uint64_t *key)
{
    return part_at(&counters->parts[job], counters->sums + counters->maxima, key);
}

uint64_t *counters_at_all(struct counters *counters, size_t job, const uint64_t *keys, size_t count,
                          uint32_t *places)
{
    struct counter_part *part = &counters->parts[job];
    size_t width = counters->sums + counters->maxima;
    hash_index_add_all(&part->keys, keys, count, places);
    extend_to_keys(part, width);
    for (size_t i = 0; i < count; i++) {
        places[i] *= (uint32_t)width;
        __builtin_prefetch(part->words.at + places[i], 1);
    }
    return part->words.at;
}

static void add_words(const struct counters *counters, uint64_t *words, const uint64_t *more)
{
    for (size_t i = 0; i < counters->sums + counters->maxima; i++)
        words[i] = i < counters->sums ? words[i] + more[i] : MAX(words[i], more[i]);
}

static void add_part(struct counters *counters, size_t job, const struct counter_part *part)
{
    uint32_t places[256];
    for (uint32_t first = 0; first < part->keys.count; first += LENGTH(places)) {
        size_t count = MIN(part->keys.count - first, LENGTH(places)),
               width = counters->sums + counters->maxima;
        uint64_t *words = counters_at_all(counters, job, hash_index_key(&part->keys, first), count, places);
        for (size_t i = 0; i < count; i++)
            add_words(counters, words + places[i], part->words.at + (first + i) * width);
    }
}

void counters_move(struct counters *to, struct counters *from, size_t job)
{
    struct counter_part *part = &from->parts[job];
    add_part(to, 0, part);
    hash_index_reset(&part->keys);
    part->words.count = 0;
}

static size_t threads_for(const struct counters *counters)
{
    size_t keys = 0;
    for (size_t job = 0; job < counters->jobs; job++)
        keys += counters->parts[job].keys.count;
    return MIN(counters->jobs, 1 + keys / KEYS_FOR_A_THREAD);
}

static bool spill_part(struct counters *counters, size_t job, struct error *error)
{
    struct counter_part *part = &counters->parts[job];
    size_t key_words = part->keys.width, width = counters->sums + counters->maxima;
    bool ok = true;
    for (uint32_t i = 0; ok && i < part->keys.count; i++) {
        uint64_t *row = sorter_room(counters->sorter, job);
        memcpy(row, hash_index_key(&part->keys, i), 8 * key_words);
        memcpy(row + key_words, part->words.at + i * width, 8 * width);
        ok = sorter_add(counters->sorter, job, 1, error);
    }
    part_free(part);
    return ok;
}

bool counters_spill(struct counters *counters, size_t job, struct error *error)
{
    const struct counter_part *part = &counters->parts[job];
    size_t room = counters->table_bytes - MIN(counters->callers_bytes, counters->table_bytes / 2);
    return hash_index_bytes(&part->keys) + 8 * part->words.count <= MAX(room / counters->jobs, LEAST_TABLE) ||
           spill_part(counters, job, error);
}

/* Adds up the sorter's rows that have one key. */
struct combiner {
    const struct counters *counters;
    row_sink *sink;
    void *context;
    bool has_row;
    uint64_t row[SPILL_ROW_WORDS];
};

static bool combine(void *context, const uint64_t *row, struct error *error)
{
    struct combiner *combiner = context;
    const struct counters *counters = combiner->counters;
    size_t key_words = counters->parts->keys.width;
    if (combiner->has_row && memcmp(combiner->row, row, 8 * key_words) == 0) {
        add_words(counters, combiner->row + key_words, row + key_words);
        return true;
    }
    bool ok = !combiner->has_row || combiner->sink(combiner->context, combiner->row, error);
    memcpy(combiner->row, row, 8 * (key_words + counters->sums + counters->maxima));
    combiner->has_row = true;
    return ok;
}

static bool spill_last(void *context, size_t thread, size_t job, struct error *error)
{
    (void)thread;
    return spill_part(context, job, error);
}

bool counters_read(struct counters *counters, row_sink *sink, void *context, struct progress *progress,
                   struct error *error)
{
    struct combiner combiner = {counters, sink, context, .has_row = false};
    return parallel_run(threads_for(counters), counters->jobs, spill_last, counters, error) &&
           sorter_read(counters->sorter, combine, &combiner, progress, error) &&
           (!combiner.has_row || sink(context, combiner.row, error));
}

struct counter_entry {
    const uint64_t *key, *words;
};

static int by_key(const void *left, const void *right, void *width)
{
    const struct counter_entry *a = left, *b = right;
    for (size_t i = 0; i < *(size_t *)width; i++)
        if (a->key[i] != b->key[i])
            return COMPARE(a->key[i], b->key[i]);
    return 0;
}

/* One round of a merge by halves: each of the first parts takes in the one that lies `half` after it. */
struct merge_round {
    struct counters *counters;
    size_t half;
};

static bool merge_pair(void *context, size_t thread, size_t job, struct error *error)
{
    (void)thread, (void)error;
    const struct merge_round *round = context;
    add_part(round->counters, job, &round->counters->parts[job + round->half]);
    part_free(&round->counters->parts[job + round->half]);
    return true;
}

uint32_t counters_merge(struct counters *counters)
{
    for (size_t left = counters->jobs; left > 1; left -= left / 2)
        parallel_run(threads_for(counters), left / 2, merge_pair,
                     &(struct merge_round){counters, left - left / 2}, &(struct error){""});
    size_t width = counters->sums + counters->maxima;
    struct counter_part *part = counters->parts, sorted = {.keys.width = part->keys.width};
    VEC(struct counter_entry) entries = {0};
    for (uint32_t i = 0; i < part->keys.count; i++)
        VEC_PUSH(entries, (struct counter_entry){hash_index_key(&part->keys, i), part->words.at + i * width});
    if (entries.count)
        qsort_r(entries.at, entries.count, sizeof *entries.at, by_key, &sorted.keys.width);
    VEC_EACH (entry, entries)
        add_words(counters, part_at(&sorted, width, entry->key), entry->words);
    VEC_FREE(entries);
    part_free(part);
    *part = sorted;
    return sorted.keys.count;
}
