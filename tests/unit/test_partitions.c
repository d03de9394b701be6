/* Hash partitions, the groupings that go through them, and long sorts, all with very little memory. */
#include "check.h"
#include "store_maker.h"

#include "decode/os/parallel.h"
#include "store/aggregate/hash_partitions.h"
#include "store/aggregate/set_sink.h"
#include "store/table/page.h"
#include "store/views/views.h"

enum {
    ROWS = 24000,
    STEP = 600, /* rows that are added together */
    WRITERS = 3,
};

/* Column 1 is the row's number. The others begin with few bits that vary, and gain more. */
struct trial {
    struct partitioning plan;
    struct hash_partitions *partitions;
    uint64_t values[PACKED_COLUMNS_LIMIT][ROWS];
    uint8_t seen[ROWS];
    _Atomic int64_t to_absorb;
};

static void fill_trial(struct trial *trial, uint64_t *random)
{
    for (size_t c = 0; c < trial->plan.columns; c++) {
        uint64_t base = random_word(random), varying = 0;
        bool constant = random_below(random, 4) == 0;
        for (size_t i = 0; i < ROWS; i++) {
            varying |= !constant && random_below(random, ROWS / 4) == 0 ? BIT(random_below(random, 64)) : 0;
            trial->values[c][i] = c == 1 ? i : base ^ (random_word(random) & varying);
        }
    }
}

static bool see_rows(void *context, const struct partition_batch *batch)
{
    struct trial *trial = context;
    for (size_t i = 0; i < batch->count; i++) {
        uint64_t row[PACKED_COLUMNS_LIMIT] = {0}, number = batch->values[1][i];
        CHECK(number < ROWS);
        for (size_t c = 0; c < trial->plan.columns; c++)
            CHECK_EQUAL(row[c] = batch->values[c][i], trial->values[c][number]);
        CHECK_EQUAL(hash_partitions_hash(row, trial->plan.keys) << trial->plan.spent_bits >>
                        (64 - trial->plan.bits),
                    batch->partition);
        trial->seen[number]++;
    }
    return true;
}

static bool absorb_rows(void *context, const struct partition_batch *batch)
{
    struct trial *trial = context;
    return see_rows(trial, batch) && atomic_fetch_sub(&trial->to_absorb, (int64_t)batch->count) > 0;
}

static bool add_step(void *context, size_t writer, size_t step, struct error *error)
{
    struct trial *trial = context;
    const uint64_t *columns[PACKED_COLUMNS_LIMIT];
    for (size_t c = 0; c < trial->plan.columns; c++)
        columns[c] = trial->values[c] + step * STEP;
    return hash_partitions_add(trial->partitions, writer, columns, STEP, error);
}

TEST(partitioned_rows_come_back_once_each_from_their_own_partition)
{
    struct error error;
    for (uint64_t seed = 0; seed < 12; seed++) {
        uint64_t random = seed, rows = 0;
        struct trial *trial = alloc_zeroed(1, sizeof *trial);
        size_t columns = seed ? 2 + random_below(&random, 10) : PACKED_COLUMNS_LIMIT;
        trial->plan =
            (struct partitioning){columns, .writers = WRITERS, seed % 3 ? absorb_rows : NULL, trial};
        trial->plan.keys = 1 + random_below(&random, columns);
        trial->plan.spent_bits = (unsigned)random_below(&random, 57);
        trial->plan.bits = 1 + seed % PARTITION_BITS_LIMIT;
        trial->plan.memory = BIT(10 + seed);
        trial->to_absorb = (int64_t)random_below(&random, ROWS);
        fill_trial(trial, &random);
        trial->partitions = hash_partitions_create(trial->plan);
        CHECK(parallel_run(WRITERS, ROWS / STEP, add_step, trial, &error));
        for (size_t writer = 0; writer < WRITERS; writer++)
            CHECK(hash_partitions_finish(trial->partitions, writer, &error));
        for (size_t partition = 0; partition < BIT(trial->plan.bits); partition++) {
            CHECK(hash_partitions_read(trial->partitions, partition, see_rows, trial, &error));
            rows += hash_partitions_rows(trial->partitions, partition);
        }
        CHECK_EQUAL(rows, ROWS);
        for (size_t i = 0; i < ROWS; i++)
            CHECK_EQUAL(trial->seen[i], 1);
        hash_partitions_destroy(trial->partitions);
        free(trial);
    }
}

enum {
    BLOCKS = 24,
    SAMPLES = BLOCKS * BATCH_ROWS,
    HOT_ADDRESSES = 16,
};

/* A quarter of the samples share a few addresses, whose first latencies rise far above the later ones: that
 * defeats a histogram's tail. Only the second half has many addresses, so that with enough memory a grouping
 * stays in one table. Towards the end, so many have no address that this is a frequent key. */
static void add_sample(struct batch *batch, uint64_t n, uint64_t *random)
{
    size_t row = batch->count++;
    bool has_address = n < SAMPLES - SAMPLES / 8 || n % 4 == 0 || random_below(random, 3) == 0,
         is_timed = n % 101 != 0;
    uint64_t address =
        n < SAMPLES / 2 ? HOT_ADDRESSES + random_below(random, 2000) : random_word(random) >> (40 - n / 8192);
    uint64_t latency = n < UINT64_C(53) * 4 * HOT_ADDRESSES ? 1000 + n : random_below(random, 300);
    batch->present[row] = 1U << FIELD_WEIGHT | 1U << FIELD_ISSUE_LAT | (uint32_t)has_address << FIELD_VADDR |
                          (uint32_t)is_timed << FIELD_TOTAL_LAT;
    batch->values[FIELD_WEIGHT][row] = 1 + random_below(random, 3);
    batch->values[FIELD_VADDR][row] = (n % 4 ? address : n / 4 % HOT_ADDRESSES) * has_address;
    batch->values[FIELD_TOTAL_LAT][row] = latency * is_timed;
    batch->values[FIELD_ISSUE_LAT][row] = random_below(random, 3000);
}

static struct session *make_store(size_t jobs)
{
    struct catalog catalog;
    struct store_maker maker = store_maker_begin();
    struct batch *batch = maker.batch;
    for (uint64_t n = 0, random = 1; n < SAMPLES; n++) {
        add_sample(batch, n, &random);
        store_maker_flush_at(&maker, BATCH_ROWS);
    }
    catalog_init(&catalog);
    return store_maker_open(&maker, &catalog, jobs);
}

static bool read_within(struct page *page, struct session *session, const struct query *query,
                        const struct window *window, size_t memory, struct error *error)
{
    struct table *table = table_create(query, error);
    CHECK(table);
    table_attach(table, session);
    table->grouping.memory = memory;
    return page_read(page, table, window, NULL, error);
}

static void check_same_rows(struct session *session, const struct query *query, size_t memory)
{
    struct error error;
    struct page whole, part;
    CHECK(read_within(&whole, session, query, &(struct window){0}, (size_t)1 << 34, &error));
    CHECK(whole.count > 1000);
    size_t at = whole.count / 3, row_bytes = 8 * whole.table->row_words;
    CHECK(read_within(&part, session, query, &(struct window){0}, memory, &error));
    CHECK_EQUAL(part.count, whole.count);
    CHECK(memcmp(part.words.at, whole.words.at, whole.count * row_bytes) == 0);
    page_free(&part);
    CHECK(read_within(&part, session, query, &(struct window){page_row(&whole, at), .limit = 50}, memory,
                      &error));
    CHECK_EQUAL(part.first, at);
    CHECK_EQUAL(part.count, 50);
    CHECK_EQUAL(part.totals.rows, whole.count);
    CHECK_EQUAL(part.totals.samples, SAMPLES);
    CHECK(memcmp(part.words.at, page_row(&whole, at), part.count * row_bytes) == 0);
    page_free(&part);
    page_free(&whole);
}

TEST(partitioned_groups_are_those_of_one_table)
{
    struct session *session = make_store(3);
    struct query query = {&groups_view, "vaddr", .columns = "vaddr,samples,percent,p99_lat",
                          .sort = "p99_lat"};
    check_same_rows(session, &query, 1);
    struct session *in_order = make_store(1);
    check_same_rows(in_order, &query, 12 << 20);
    session_close(in_order);
    query =
        (struct query){&groups_view, "vaddr", .columns = "vaddr,lat_percent,mean_exec,thin", .sort = "thin"};
    check_same_rows(session, &query, 300 << 10);
    query =
        (struct query){&groups_view, "issue_lat", .columns = "issue_lat,weight,p50_lat", .sort = "weight"};
    check_same_rows(session, &query, 1 << 20);
    session_close(session);
}

static bool count_groups(void *context, size_t thread, const struct group_set *set,
                         const struct aggregate *all, struct error *error)
{
    (void)thread, (void)error;
    CHECK_EQUAL(all->weight.count, SAMPLES);
    *(_Atomic uint64_t *)context += set->keys.count;
    return true;
}

TEST(partitions_need_a_temporary_file_only_if_their_groups_do_not_fit)
{
    struct error error;
    struct session *session = make_store(3);
    char *folder = alloc_optional(getenv("TMPDIR"));
    setenv("TMPDIR", "/dev/null/absent", 1);
    _Atomic uint64_t groups = 0;
    const struct set_sink sink = {count_groups, .context = &groups};
    const struct filter everything = {0};
    struct grouping few = {&everything, {COLUMN_WEIGHT}, 1, .needs = NEEDS_LATENCY}, many = few;
    many.keys[0] = COLUMN_VADDR;
    bool few_fit = groups_run_partitioned(session, &few, 2 << 20, &sink, NULL, &error);
    bool many_fit = groups_run_partitioned(session, &many, 1 << 20, &sink, NULL, &error);
    CHECK((folder ? setenv("TMPDIR", folder, 1) : unsetenv("TMPDIR")) == 0);
    CHECK(few_fit && !many_fit && strstr(error.text, "/dev/null/absent"));
    CHECK_EQUAL(groups, 3);
    free(folder);
    session_close(session);
}

static bool take_next(void *context, const uint64_t *row, struct error *error)
{
    (void)error;
    CHECK_EQUAL(row[0], ++*(uint64_t *)context);
    return true;
}

TEST(a_sort_of_very_many_runs_takes_two_merges)
{
    struct error error;
    struct sorter_setup setup = {.key_words = 1, .row_words = 1, .lanes = 400};
    struct sorter *sorter = sorter_create(setup);
    uint64_t runs = 1040, rows = sorter_capacity(setup);
    for (uint64_t run = 0; run < runs; run++) {
        uint64_t *room = sorter_room(sorter, run % 3);
        for (uint64_t i = 0; i < rows; i++)
            room[i] = 1 + (i / 512 * runs + run * 7 % runs) * 512 + i % 512;
        CHECK(rows % 512 == 0 && rows <= SORTER_BATCH && sorter_add(sorter, run % 3, rows, &error));
    }
    uint64_t last = 0;
    CHECK(sorter_read(sorter, take_next, &last, NULL, &error));
    CHECK_EQUAL(last, runs * rows);
    sorter_destroy(sorter);
}
