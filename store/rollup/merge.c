#include "store/rollup/merge.h"

#include "decode/base/search.h"
#include "decode/os/parallel.h"

enum {
    FAN_IN = 16,
    RANGE_PAGES =
        4, /* the least that is worth a range of keys, as each begins within a page of every input */
};

#define NO_KEY UINT64_MAX

struct input_cursor {
    const struct rollup *rollup;
    uint64_t sign; /* 1 or -1 */
    size_t page;   /* the next to read */
    struct buffer bytes;
    const uint8_t *at, *end;
    struct rollup_row row;
    uint64_t key; /* the row's, as the result has it; NO_KEY after the last */
};

/* The count of each latency of one row. Bitmaps lead to the few that are not 0. */
struct tally {
    uint64_t counts[ROLLUP_LATENCIES], used[ROLLUP_LATENCIES / 64], used_words[ROLLUP_LATENCIES / 64 / 64];
    struct latency_list list;
};

/* Threads merge separate ranges of keys. */
struct merge {
    const struct merge_setup *setup;
    struct input_cursor inputs[2 * FAN_IN];
    size_t count;
    uint64_t key_mask;
    VEC(uint64_t) bounds;
    struct rollup_writer *writers; /* by range */
    struct tally **tallies;        /* by job */
};

static bool advance(const struct merge *merge, size_t job, struct input_cursor *cursor, struct error *error)
{
    while (cursor->at == cursor->end) {
        cursor->key = NO_KEY;
        if (cursor->page == cursor->rollup->pages.count)
            return true;
        if (!rollup_read_page(merge->setup->store, job, cursor->rollup, cursor->page++, &cursor->bytes,
                              error))
            return false;
        cursor->at = (const uint8_t *)cursor->bytes.at;
        cursor->end = cursor->at + cursor->bytes.count;
        cursor->row.key = 0;
    }
    if (!rollup_row_read(&cursor->row, &cursor->at, cursor->end))
        return FAIL(error, "a row of a rollup is damaged");
    cursor->key = cursor->row.key & merge->key_mask;
    return true;
}

static bool seek(const struct merge *merge, size_t job, struct input_cursor *cursor, uint64_t key,
                 struct error *error)
{
    cursor->page = LOWER_BOUND(cursor->rollup->pages.at, cursor->rollup->pages.count, last_key, key);
    bool ok;
    do
        ok = advance(merge, job, cursor, error);
    while (ok && cursor->key < key);
    return ok;
}

static void add_row(const struct input_cursor *cursor, struct rollup_row *sum, struct tally *tally)
{
    const struct rollup_row *row = &cursor->row;
    sum->samples += cursor->sign * row->samples;
    sum->weight += cursor->sign * row->weight;
    sum->issue += cursor->sign * row->issue;
    sum->translation += cursor->sign * row->translation;
    struct latency_cursor latencies = latencies_of(row);
    uint16_t latency;
    for (uint64_t count, sign = cursor->sign; latency_next(&latencies, &latency, &count);) {
        tally->counts[latency] += sign * count;
        tally->used[latency / 64] |= BIT(latency % 64);
        tally->used_words[latency / 64 / 64] |= BIT(latency / 64 % 64);
    }
}

static size_t take_highest_bit(uint64_t *word)
{
    size_t bit = 63 - (size_t)__builtin_clzll(*word);
    *word ^= BIT(bit);
    return bit;
}

/* Leaves the tally empty. */
static void list_latencies(struct tally *tally, struct rollup_row *row)
{
    for (size_t top = LENGTH(tally->used_words); top--;) {
        while (tally->used_words[top]) {
            size_t word = 64 * top + take_highest_bit(&tally->used_words[top]);
            for (uint64_t used = tally->used[word]; used;) {
                size_t latency = 64 * word + take_highest_bit(&used);
                if (tally->counts[latency])
                    latency_list_add(&tally->list, latency, tally->counts[latency]);
                tally->counts[latency] = 0;
            }
            tally->used[word] = 0;
        }
    }
    latency_list_finish(&tally->list, row);
}

static bool merge_rows(const struct merge *merge, size_t job, struct input_cursor *cursors, size_t range,
                       struct error *error)
{
    for (bool ok = true; ok;) {
        struct rollup_row sum = {.key = NO_KEY};
        for (size_t i = 0; i < merge->count; i++)
            sum.key = MIN(sum.key, cursors[i].key);
        if (sum.key >= merge->bounds.at[range + 1])
            return true;
        for (struct input_cursor *cursor = cursors; cursor < cursors + merge->count; cursor++) {
            while (ok && cursor->key == sum.key) {
                add_row(cursor, &sum, merge->tallies[job]);
                ok = advance(merge, job, cursor, error);
            }
        }
        list_latencies(merge->tallies[job], &sum);
        ok = ok && (!sum.samples || rollup_writer_add(&merge->writers[range], &sum, error));
    }
    return false;
}

static bool merge_range(void *context, size_t job, size_t range, struct error *error)
{
    struct merge *merge = context;
    struct input_cursor cursors[LENGTH(merge->inputs)];
    memcpy(cursors, merge->inputs, sizeof cursors);
    if (!merge->tallies[job])
        merge->tallies[job] = alloc_zeroed(1, sizeof **merge->tallies);
    merge->writers[range].file = merge->setup->file;
    bool ok = progress_step(merge->setup->progress, 0, error);
    for (size_t i = 0; ok && i < merge->count; i++)
        ok = seek(merge, job, &cursors[i], merge->bounds.at[range], error);
    ok = ok && merge_rows(merge, job, cursors, range, error);
    for (size_t i = 0; i < merge->count; i++)
        buffer_free(&cursors[i].bytes);
    return rollup_writer_finish(&merge->writers[range], ok, error);
}

static void choose_ranges(struct merge *merge)
{
    const struct rollup *largest = &(struct rollup){0};
    for (size_t i = 0; i < merge->count; i++)
        if (merge->inputs[i].rollup->pages.count > largest->pages.count)
            largest = merge->inputs[i].rollup;
    size_t step = MAX(largest->pages.count / (4 * merge->setup->jobs), RANGE_PAGES);
    VEC_PUSH(merge->bounds, 0);
    for (size_t page = step; page < largest->pages.count; page += step)
        VEC_PUSH(merge->bounds, key_subject(largest->pages.at[page].first_key) << KEY_SUBJECT);
    VEC_PUSH(merge->bounds, NO_KEY);
}

static bool merge_at_once(const struct merge_setup *setup, struct rollup_span more, struct rollup_span less,
                          struct rollup *result, struct error *error)
{
    struct merge merge = {setup, .key_mask = BIT(KEY_END) - setup->drops};
    for (size_t i = 0; i < more.count; i++)
        merge.inputs[merge.count++] = (struct input_cursor){&more.at[i], .sign = 1};
    for (size_t i = 0; i < less.count; i++)
        merge.inputs[merge.count++] = (struct input_cursor){&less.at[i], .sign = UINT64_MAX};
    choose_ranges(&merge);
    size_t ranges = merge.bounds.count - 1;
    merge.writers = alloc_zeroed(ranges, sizeof *merge.writers);
    merge.tallies = alloc_zeroed(setup->jobs, sizeof(struct tally *));
    bool ok = parallel_run(setup->jobs, ranges, merge_range, &merge, error);
    result->fd = setup->file->fd;
    for (struct rollup_writer *writer = merge.writers; writer < merge.writers + ranges; writer++) {
        VEC_EACH (page, writer->rollup.pages)
            VEC_PUSH(result->pages, *page);
        result->bytes += writer->rollup.bytes;
        VEC_FREE(writer->rollup.pages);
    }
    for (size_t job = 0; job < setup->jobs; job++) {
        if (merge.tallies[job])
            buffer_free(&merge.tallies[job]->list.bytes);
        free(merge.tallies[job]);
    }
    free(merge.tallies);
    free(merge.writers);
    VEC_FREE(merge.bounds);
    return ok;
}

/* Merges them FAN_IN at a time until so many are left. `owned` then holds those, unless they were so few
 * before. */
static bool make_few(const struct merge_setup *setup, struct rollup_span *inputs, struct rollup_list *owned,
                     struct error *error)
{
    bool ok = true;
    while (ok && inputs->count > FAN_IN) {
        struct rollup_list fewer = {0};
        for (size_t first = 0; ok && first < inputs->count; first += FAN_IN) {
            struct rollup_span some = {inputs->at + first, MIN(inputs->count - first, FAN_IN)};
            VEC_PUSH(fewer.all, (struct rollup){0});
            ok = merge_at_once(setup, some, (struct rollup_span){0}, &VEC_LAST(fewer.all), error);
        }
        rollup_list_free(owned);
        *owned = fewer;
        *inputs = (struct rollup_span){fewer.all.at, fewer.all.count};
    }
    return ok;
}

bool rollup_merge(const struct merge_setup *setup, struct rollup_span more, struct rollup_span less,
                  struct rollup *result, struct error *error)
{
    struct rollup_list owned[2] = {0};
    bool ok = make_few(setup, &more, &owned[0], error) && make_few(setup, &less, &owned[1], error) &&
              merge_at_once(setup, more, less, result, error);
    rollup_list_free(&owned[0]);
    rollup_list_free(&owned[1]);
    return ok;
}
