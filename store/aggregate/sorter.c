#include "store/aggregate/sorter.h"

#include "decode/base/hot.h"
#include "decode/os/parallel.h"
#include "store/aggregate/spill.h"

enum {
    BUFFER_BYTES = 24 << 20, /* for all lanes together, and again for merging */
    FEW_ROWS = 16384,
    SHORTEST_RUN = 2048, /* rows */
    MERGE_WAYS = 1024,
    WRITE_BYTES = 1 << 20,
};

/* The first word settles most comparisons without a look at the row. */
struct sort_item {
    uint64_t first;
    const uint64_t *row;
};

struct lane {
    uint64_t *rows;
    size_t count;
    bool is_read;      /* so `items` are in order */
    uint64_t *ceiling; /* once there are `limit` rows, the key of the last */
    struct sort_item *items, *spare;
    struct spill_writer writer;
};

struct sorter {
    struct sorter_setup setup;
    uint64_t flip; /* reverses the order of words when going backwards */
    size_t full;   /* rows at which a lane is trimmed or spilled */
    struct lane *lanes;
    struct spill spill;
};

static bool wants_few(struct window window)
{
    return window.limit && window.limit <= FEW_ROWS;
}

static size_t buffer_bytes(const struct sorter_setup *setup)
{
    return BUFFER_BYTES - MIN(setup->taken / 3, (size_t)BUFFER_BYTES / 6 * 5);
}

static size_t rows_in_memory(const struct sorter_setup *setup)
{
    return buffer_bytes(setup) / (8 * setup->row_words + 2 * sizeof(struct sort_item));
}

size_t sorter_capacity(struct sorter_setup setup)
{
    size_t limit = setup.window.limit, rows = rows_in_memory(&setup);
    return wants_few(setup.window) ? MIN(2 * limit, MAX(rows, limit + limit / 4 + 1))
                                   : MAX(rows / setup.lanes, SHORTEST_RUN);
}

struct sorter *sorter_create(struct sorter_setup setup)
{
    struct sorter *sorter = alloc_zeroed(1, sizeof *sorter);
    sorter->setup = setup;
    sorter->flip = setup.window.backwards ? UINT64_MAX : 0;
    sorter->full = sorter_capacity(setup);
    sorter->lanes = alloc_zeroed(setup.lanes, sizeof *sorter->lanes);
    spill_init(&sorter->spill, setup.row_words);
    return sorter;
}

size_t sorter_add_lanes(struct sorter *sorter, size_t lanes)
{
    struct sorter_setup *setup = &sorter->setup;
    size_t least = wants_few(setup->window) ? sorter->full : 2 * (size_t)SHORTEST_RUN;
    lanes = MIN(lanes, MAX(rows_in_memory(setup) / least, 1));
    if (lanes > setup->lanes) {
        sorter->lanes = alloc_resize(sorter->lanes, lanes, sizeof *sorter->lanes);
        memset(sorter->lanes + setup->lanes, 0, (lanes - setup->lanes) * sizeof *sorter->lanes);
        setup->lanes = lanes;
        sorter->full = sorter_capacity(*setup);
    }
    return lanes;
}

static void drop_runs(struct sorter *sorter)
{
    spill_free(&sorter->spill);
    spill_init(&sorter->spill, sorter->setup.row_words);
}

void sorter_clear(struct sorter *sorter)
{
    for (struct lane *lane = sorter->lanes; lane < sorter->lanes + sorter->setup.lanes; lane++) {
        free(lane->rows);
        free(lane->ceiling);
        free(lane->items);
        free(lane->spare);
        buffer_free(&lane->writer.bytes);
        *lane = (struct lane){0};
    }
    drop_runs(sorter);
}

void sorter_destroy(struct sorter *sorter)
{
    sorter_clear(sorter);
    free(sorter->lanes);
    free(sorter);
}

static int compare(const struct sorter *sorter, const uint64_t *a, const uint64_t *b)
{
    for (size_t i = 0; i < sorter->setup.key_words; i++)
        if (a[i] != b[i])
            return (a[i] ^ sorter->flip) < (b[i] ^ sorter->flip) ? -1 : 1;
    return 0;
}

static inline bool precedes(const struct sorter *sorter, struct sort_item a, struct sort_item b)
{
    return a.first != b.first ? a.first < b.first : compare(sorter, a.row, b.row) < 0;
}

static struct sort_item item_of(const struct sorter *sorter, const uint64_t *row)
{
    return (struct sort_item){row[0] ^ sorter->flip, row};
}

enum placing sorter_place(const struct sorter *sorter, size_t lane, const uint64_t *key)
{
    const struct window *window = &sorter->setup.window;
    const uint64_t *ceiling = sorter->lanes[lane].ceiling;
    if (window->from && compare(sorter, key, window->from) < window->exclusive)
        return PLACED_BEFORE;
    return ceiling && compare(sorter, key, ceiling) > 0 ? PLACED_BEYOND : PLACED_WITHIN;
}

enum placing sorter_place_range(const struct sorter *sorter, size_t lane, uint64_t one, uint64_t other)
{
    const uint64_t *from = sorter->setup.window.from, *ceiling = sorter->lanes[lane].ceiling;
    one ^= sorter->flip;
    other ^= sorter->flip;
    if (from && MAX(one, other) < (from[0] ^ sorter->flip))
        return PLACED_BEFORE;
    return ceiling && MIN(one, other) > (ceiling[0] ^ sorter->flip) ? PLACED_BEYOND : PLACED_WITHIN;
}

/* Finds where the sorted run that begins at `start` ends. One in reverse order is turned round. */
static size_t run_end(const struct sorter *sorter, struct sort_item *items, size_t start, size_t count)
{
    size_t end = MIN(start + 2, count);
    bool falling = end - start == 2 && precedes(sorter, items[start + 1], items[start]);
    while (end < count && precedes(sorter, items[end], items[end - 1]) == falling)
        end++;
    for (size_t low = start, high = end; falling && low + 1 < high; low++, high--) {
        struct sort_item swapped = items[low];
        items[low] = items[high - 1];
        items[high - 1] = swapped;
    }
    return end;
}

static void merge_two(const struct sorter *sorter, const struct sort_item *from, struct sort_item *to,
                      size_t start, size_t middle, size_t end)
{
    size_t left = start, right = middle;
    while (left < middle && right < end) {
        bool take_right = precedes(sorter, from[right], from[left]);
        to[start++] = from[take_right ? right : left];
        right += take_right;
        left += !take_right;
    }
    memcpy(to + start, from + (left < middle ? left : right), (end - start) * sizeof *to);
}

/* A merge sort that uses whatever order is there already: in time order, each block is one run. */
static void sort_lane(const struct sorter *sorter, struct lane *lane)
{
    for (size_t i = 0; i < lane->count; i++)
        lane->items[i] = item_of(sorter, lane->rows + i * sorter->setup.row_words);
    VEC(size_t) ends = {0};
    for (size_t start = 0; start < lane->count; start = VEC_LAST(ends))
        VEC_PUSH(ends, run_end(sorter, lane->items, start, lane->count));
    for (; ends.count > 1; ends.count = (ends.count + 1) / 2) {
        for (size_t i = 0, start = 0; i < ends.count; i += 2) {
            size_t end = ends.at[MIN(i + 1, ends.count - 1)];
            merge_two(sorter, lane->items, lane->spare, start, ends.at[i], end);
            start = ends.at[i / 2] = end;
        }
        struct sort_item *merged = lane->spare;
        lane->spare = lane->items;
        lane->items = merged;
    }
    VEC_FREE(ends);
}

static void trim_lane(const struct sorter *sorter, struct lane *lane)
{
    size_t words = sorter->setup.row_words, limit = sorter->setup.window.limit;
    uint64_t *best = alloc_resize(NULL, limit, 8 * words);
    for (size_t i = 0; i < limit; i++)
        memcpy(best + i * words, lane->items[i].row, 8 * words);
    memcpy(lane->rows, best, limit * 8 * words);
    lane->count = limit;
    free(lane->ceiling);
    lane->ceiling = alloc_copy(best + (limit - 1) * words, sorter->setup.key_words, 8);
    free(best);
}

/* Rows in order lie all over their lane. */
static ALWAYS_INLINE void fetch_ahead(const struct sorter *sorter, const struct sort_item *item,
                                      const struct sort_item *end)
{
    enum {
        AHEAD = 8
    };
    for (size_t words = sorter->setup.row_words, word = 0; end - item > AHEAD && word < words + 7; word += 8)
        __builtin_prefetch(item[AHEAD].row + MIN(word, words - 1));
}

static bool spill_lane(struct sorter *sorter, struct lane *lane, struct error *error)
{
    for (size_t i = 0; i < lane->count; i++) {
        fetch_ahead(sorter, lane->items + i, lane->items + lane->count);
        spill_put(&sorter->spill, &lane->writer, lane->items[i].row);
    }
    lane->count = 0;
    return spill_finish_run(&sorter->spill, &lane->writer, error);
}

uint64_t *sorter_room(struct sorter *sorter, size_t index)
{
    struct lane *lane = &sorter->lanes[index];
    if (!lane->rows) {
        size_t capacity = sorter->full + SORTER_BATCH;
        lane->rows = alloc_resize(NULL, capacity, 8 * sorter->setup.row_words);
        lane->items = alloc_resize(NULL, capacity, sizeof *lane->items);
        lane->spare = alloc_resize(NULL, capacity, sizeof *lane->spare);
    }
    return lane->rows + lane->count * sorter->setup.row_words;
}

bool sorter_add(struct sorter *sorter, size_t index, size_t count, struct error *error)
{
    const struct sorter_setup *setup = &sorter->setup;
    struct lane *lane = &sorter->lanes[index];
    const uint64_t *row = sorter_room(sorter, index);
    lane->is_read = false;
    lane->count += setup->keep ? 0 : count;
    for (; setup->keep && count; count--, row += setup->row_words)
        if (setup->keep(setup->context, row))
            memmove(lane->rows + lane->count++ * setup->row_words, row, 8 * setup->row_words);
    if (lane->count < sorter->full)
        return true;
    sort_lane(sorter, lane);
    if (!wants_few(setup->window))
        return spill_lane(sorter, lane, error);
    trim_lane(sorter, lane);
    return true;
}

/* A lane or a spilled run, in the heap by its next row. */
struct merge_input {
    struct sort_item next;
    const struct sort_item *rest, *end;
    struct spill_reader *reader;
};

/* Sets feed->next.row to NULL at the end. */
static bool advance(const struct sorter *sorter, struct merge_input *input, struct error *error)
{
    input->next.row = NULL;
    if (input->rest != input->end) {
        fetch_ahead(sorter, input->rest, input->end);
        input->next = *input->rest++;
    } else if (input->reader && input->reader->left.rows) {
        if (!spill_next(input->reader, error))
            return false;
        input->next = item_of(sorter, input->reader->row);
    }
    return true;
}

static void sift_down(const struct sorter *sorter, struct merge_input *heap, size_t count, size_t at)
{
    struct merge_input moving = heap[at];
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && precedes(sorter, heap[child + 1].next, heap[child].next);
        if (!precedes(sorter, heap[child].next, moving.next))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moving;
}

static bool merge_inputs(const struct sorter *sorter, struct merge_input *heap, size_t count, row_sink *sink,
                         void *context, struct progress *progress, struct error *error)
{
    enum {
        REPORT_ROWS = 4096
    };
    for (size_t i = count; i--;)
        if (!advance(sorter, &heap[i], error))
            return false;
    for (size_t i = count; i--;)
        sift_down(sorter, heap, count, i);
    for (uint64_t rows = 1; count; rows++) {
        if (!sink(context, heap[0].next.row, error) || !advance(sorter, &heap[0], error) ||
            (rows % REPORT_ROWS == 0 && !progress_step(progress, REPORT_ROWS, error)))
            return false;
        if (rows == sorter->setup.window.limit)
            break;
        if (!heap[0].next.row)
            heap[0] = heap[--count];
        sift_down(sorter, heap, count, 0);
    }
    return true;
}

/* Merges some of the runs, and with `lanes` the rows in memory too. */
static bool merge_runs(const struct sorter *sorter, size_t first, size_t runs, size_t lanes, row_sink *sink,
                       void *context, struct progress *progress, struct error *error)
{
    struct merge_input *heap = alloc_zeroed(runs + lanes, sizeof *heap);
    struct spill_reader *readers = alloc_zeroed(runs, sizeof *readers);
    size_t count = 0;
    uint64_t rows = 0;
    for (; count < runs; count++) {
        spill_read_run(&sorter->spill, first + count, MIN(buffer_bytes(&sorter->setup) / runs, 1 << 16),
                       &readers[count]);
        heap[count].reader = &readers[count];
        rows += readers[count].left.rows;
    }
    for (const struct lane *lane = sorter->lanes; lane < sorter->lanes + lanes; lane++) {
        if (lane->count)
            heap[count++] = (struct merge_input){.rest = lane->items, .end = lane->items + lane->count};
        rows += lane->count;
    }
    progress_begin(progress, "Merging", rows);
    bool ok = merge_inputs(sorter, heap, count, sink, context, progress, error);
    for (size_t run = 0; run < runs; run++)
        free(readers[run].bytes);
    free(readers);
    free(heap);
    return ok;
}

struct long_run {
    struct spill *spill;
    struct spill_writer writer;
};

static bool extend_run(void *context, const uint64_t *row, struct error *error)
{
    struct long_run *run = context;
    spill_put(run->spill, &run->writer, row);
    return run->writer.bytes.count < WRITE_BYTES || spill_flush(run->spill, &run->writer, error);
}

/* Each run that is being merged needs a buffer, so the oldest are merged into longer ones first. */
static bool reduce_runs(struct sorter *sorter, struct progress *progress, struct error *error)
{
    struct long_run run = {.spill = &sorter->spill};
    bool ok = true;
    while (ok && sorter->spill.runs.count > MERGE_WAYS) {
        size_t runs = MIN(sorter->spill.runs.count - MERGE_WAYS + 1, MERGE_WAYS);
        ok = merge_runs(sorter, 0, runs, 0, extend_run, &run, progress, error) &&
             spill_finish_run(&sorter->spill, &run.writer, error);
        if (ok)
            spill_drop_runs(&sorter->spill, runs);
    }
    buffer_free(&run.writer.bytes);
    return ok;
}

static bool sort_for_reading(void *context, size_t thread, size_t index, struct error *error)
{
    (void)thread, (void)error;
    struct sorter *sorter = context;
    if (!sorter->lanes[index].is_read)
        sort_lane(sorter, &sorter->lanes[index]);
    sorter->lanes[index].is_read = true;
    return true;
}

bool sorter_read(struct sorter *sorter, row_sink *sink, void *context, struct progress *progress,
                 struct error *error)
{
    size_t lanes = sorter->setup.lanes, unsorted = 0;
    for (const struct lane *lane = sorter->lanes; lane < sorter->lanes + lanes; lane++)
        unsorted += lane->is_read ? 0 : lane->count;
    return parallel_run(MIN(lanes, 1 + unsorted / FEW_ROWS), lanes, sort_for_reading, sorter, error) &&
           reduce_runs(sorter, progress, error) &&
           merge_runs(sorter, 0, sorter->spill.runs.count, lanes, sink, context, progress, error);
}

bool sorter_drain(struct sorter *sorter, row_sink *sink, void *context, struct progress *progress,
                  struct error *error)
{
    bool ok = sorter_read(sorter, sink, context, progress, error);
    for (size_t lane = 0; lane < sorter->setup.lanes; lane++)
        sorter->lanes[lane].count = 0;
    drop_runs(sorter);
    return ok;
}
