/* The parts of a query that only show with more data than fits in memory, tried here on little. */
#include "check.h"
#include "store_maker.h"

#include "store/table/page.h"
#include "store/views/views.h"

enum {
    BLOCKS = 12,
    SAMPLES = BLOCKS * BATCH_ROWS,
    ADDRESSES = 20011,
};

/* Sample n has the data address n % ADDRESSES and the latency n % 1000. Times overlap between blocks. */
static struct session *make_store(void)
{
    struct catalog catalog;
    struct store_maker maker = store_maker_begin();
    struct batch *batch = maker.batch;
    for (uint64_t n = 0; n < SAMPLES; n++) {
        size_t row = batch->count++;
        batch->present[row] = 1 << FIELD_WEIGHT | 1 << FIELD_VADDR | 1 << FIELD_TOTAL_LAT | 1 << FIELD_TIME;
        batch->values[FIELD_WEIGHT][row] = 1;
        batch->values[FIELD_VADDR][row] = n % ADDRESSES;
        batch->values[FIELD_TOTAL_LAT][row] = n % 1000;
        batch->values[FIELD_TIME][row] = n / BATCH_ROWS * 1000 + row / 3;
        store_maker_flush_at(&maker, BATCH_ROWS);
    }
    catalog_init(&catalog);
    return store_maker_open(&maker, &catalog, 3);
}

static bool check_group(void *context, const uint64_t *key, const struct measured *group, struct error *error)
{
    (void)error;
    uint8_t *seen = context;
    struct sum expected = {0};
    uint64_t largest = 0;
    for (uint64_t n = key[1]; n < SAMPLES; n += ADDRESSES) {
        expected = (struct sum){expected.total + n % 1000, expected.count + 1};
        largest = MAX(largest, n % 1000);
    }
    CHECK_EQUAL(group->aggregate->latency.total, expected.total);
    CHECK_EQUAL(group->aggregate->weight.count, expected.count);
    CHECK_EQUAL(group->all->weight.count, SAMPLES);
    CHECK_EQUAL(histograms_percentile(group->histograms, group->group, expected.count, 100), largest);
    seen[key[1]]++;
    return true;
}

TEST(groups_that_overflow_memory_come_out_once_each)
{
    struct error error;
    struct session *session = make_store();
    const struct filter everything = {0};
    struct grouping grouping = {
        &everything, {COLUMN_VADDR}, 1, NEEDS_LATENCY | NEEDS_HISTOGRAM | NEEDS_BODY, .memory = 1 << 20};
    uint8_t seen[ADDRESSES] = {0};
    CHECK(groups_run(session, &grouping, check_group, seen, NULL, &error));
    for (size_t address = 0; address < ADDRESSES; address++)
        CHECK_EQUAL(seen[address], 1);
    session_close(session);
}

struct census {
    uint64_t groups, samples, cycles, limit;
};

static bool count_group(void *context, const uint64_t *key, const struct measured *group, struct error *error)
{
    struct census *census = context;
    CHECK_EQUAL(key[0], 3);
    CHECK_EQUAL(group->aggregate->latency.total, key[2]);
    census->samples += group->aggregate->weight.count;
    census->cycles += group->aggregate->latency.total;
    return ++census->groups != census->limit || FAIL(error, "enough");
}

TEST(a_slice_that_overflows_memory_is_split)
{
    struct error error;
    struct session *session = make_store();
    const struct filter everything = {0};
    struct grouping grouping = {&everything, {COLUMN_VADDR, COLUMN_TOTAL_LAT}, 2, NEEDS_LATENCY, .memory = 1};
    struct census census = {0};
    CHECK(groups_run(session, &grouping, count_group, &census, NULL, &error));
    CHECK_EQUAL(census.groups, SAMPLES);
    CHECK_EQUAL(census.samples, SAMPLES);
    for (uint64_t n = 0; n < SAMPLES; n++)
        census.cycles -= n % 1000;
    CHECK_EQUAL(census.cycles, 0);

    census = (struct census){.limit = 5000};
    CHECK(!groups_run(session, &grouping, count_group, &census, NULL, &error));
    CHECK_TEXT(error.text, "enough");
    CHECK_EQUAL(census.groups, census.limit);
    session_close(session);
}

static void check_windows(struct session *session, const struct query *query)
{
    struct error error;
    struct page whole, part;
    uint64_t random = 0;
    CHECK(page_query(&whole, session, query, &(struct window){0}, NULL, &error));
    CHECK(whole.count > 1000 && whole.count == whole.totals.rows);
    for (size_t attempt = 0; attempt < 12; attempt++) {
        size_t at = random_below(&random, whole.count), limit = 1 + random_below(&random, 3000);
        struct window window = {page_row(&whole, at), attempt & 1, attempt & 2, limit, NULL};
        size_t first = window.backwards ? at + !window.exclusive - MIN(limit, at + !window.exclusive)
                                        : at + window.exclusive;
        size_t end = window.backwards ? at + !window.exclusive : MIN(first + limit, whole.count);
        CHECK(page_query(&part, session, query, &window, NULL, &error));
        CHECK_EQUAL(part.first, first);
        CHECK_EQUAL(part.count, end - first);
        CHECK_EQUAL(part.totals.rows, whole.count);
        CHECK(!part.count || memcmp(page_row(&part, 0), page_row(&whole, first), 8 * part.words.count) == 0);
        page_free(&part);
    }
    page_free(&whole);
}

TEST(a_window_is_a_slice_of_the_whole_table)
{
    struct error error;
    struct session *session = make_store();
    struct filter filter = {0};
    const struct view *samples = view_find("samples", &error);
    CHECK(filter_parse(&filter, "total_lat>300", &error));
    check_windows(session, &(struct query){.view = samples});
    check_windows(session, &(struct query){.view = samples, .filter = &filter, .direction = DESCENDING});
    check_windows(session, &(struct query){.view = samples, .sort = "total_lat"});
    check_windows(session, &(struct query){.view = &groups_view, .group_by = "vaddr"});
    filter_free(&filter);
    session_close(session);
}

TEST(a_cancelled_query_stops)
{
    struct error error;
    struct page page;
    struct progress progress = {.cancelled = true};
    struct session *session = make_store();
    CHECK(!page_query(&page, session, &(struct query){.view = view_at(0)}, &(struct window){0}, &progress,
                      &error));
    CHECK_TEXT(error.text, "cancelled");
    page_free(&page);
    session_close(session);
}
