/* What the explorer keeps gives the same rows and panes as a new query, and a live view keeps them for long
 * enough. */
#include "check.h"
#include "store_maker.h"

#include "store/cache/cached_table.h"
#include "store/cache/row_details.h"
#include "store/views/drill.h"
#include "store/views/views.h"
#include "ui/model/pacing.h"

enum {
    BLOCKS = 5,
    SAMPLES = BLOCKS * BATCH_ROWS, /* too many to keep whole */
    ADDRESSES = 30000,             /* of which more occur than the first reading keeps */
    TASKS = 7,
    KINDS = 24,
    PAGE = 300,
};

static void fill_catalog(struct catalog *catalog, uint64_t *seed)
{
    catalog_init(catalog);
    for (int64_t i = 1; i < TASKS; i++)
        VEC_PUSH(catalog->tasks, (struct task){i / 2, i, 0, alloc_format("worker-%d", (int)i % 3), NULL, 0});
    for (int64_t i = 1; i < KINDS; i++) {
        struct kind kind = KIND_UNKNOWN;
        kind.op = i % 2 ? OP_LOAD : i / 2 % OP_UNKNOWN;
        kind.has_events = 1;
        kind.events = (int64_t)random_below(seed, 1024);
        kind.source = kind.op == OP_LOAD && i % 5 ? i % 4 : ABSENT;
        kind.inferred = kind.source == ABSENT ? ABSENT : i % 3 == 0;
        VEC_PUSH(catalog->kinds, kind);
    }
}

/* Times tie and overlap between blocks, and some samples have no latency. */
static void add_sample(struct batch *batch, uint64_t block, uint64_t *seed)
{
    size_t row = batch->count++;
    uint64_t values[FIELD_COUNT] = {[FIELD_WEIGHT] = 1,
                                    [FIELD_TASK] = 1 + random_below(seed, TASKS - 1),
                                    [FIELD_KIND] = random_below(seed, KINDS),
                                    [FIELD_VADDR] = random_below(seed, ADDRESSES),
                                    [FIELD_TIME] = block * 1000 + row / 3};
    batch->present[row] =
        1 << FIELD_WEIGHT | 1 << FIELD_TASK | 1 << FIELD_KIND | 1 << FIELD_VADDR | 1 << FIELD_TIME;
    if (random_below(seed, 8)) {
        batch->present[row] |= 1 << FIELD_TOTAL_LAT | 1 << FIELD_ISSUE_LAT | 1 << FIELD_XLAT_LAT;
        values[FIELD_TOTAL_LAT] = random_below(seed, 1 << 17) >> random_below(seed, 17);
        values[FIELD_ISSUE_LAT] = random_below(seed, 9);
        values[FIELD_XLAT_LAT] = random_below(seed, 5);
    }
    for (enum field field = 0; field < FIELD_COUNT; field++)
        batch->values[field][row] = values[field];
}

static struct session *make_store(void)
{
    struct catalog catalog;
    uint64_t seed = 1;
    struct store_maker maker = store_maker_begin();
    struct batch *batch = maker.batch;
    for (uint64_t block = 0; block < BLOCKS; block++) {
        while (batch->count < BATCH_ROWS)
            add_sample(batch, block, &seed);
        store_maker_flush_at(&maker, BATCH_ROWS);
    }
    fill_catalog(&catalog, &seed);
    return store_maker_open(&maker, &catalog, 3);
}

static void check_rows(const struct page *found, const struct page *all)
{
    const struct table *table = all->table;
    struct buffer one = {0}, other = {0};
    CHECK_EQUAL(found->totals.rows, all->count);
    CHECK_EQUAL(found->totals.samples, all->totals.samples);
    CHECK_EQUAL(found->count, MIN(all->count, PAGE));
    CHECK(found->table->count == table->count && found->table->chosen == table->chosen);
    CHECK(found->table->sort == table->sort && found->table->descending == table->descending);
    for (size_t i = 0; i < found->count; i++) {
        const uint64_t *row = page_row(found, i), *expected = page_row(all, found->first + i);
        CHECK(memcmp(row, expected, 8 * table->key_words) == 0);
        for (size_t column = 0; column < table->count; column++) {
            one.count = other.count = 0;
            table_show(found->table, row, column, ">", &one);
            table_show(table, expected, column, ">", &other);
            CHECK_TEXT(buffer_string(&one), buffer_string(&other));
        }
    }
    buffer_free(&one);
    buffer_free(&other);
}

static void check_search(struct cached_table *cached, const struct query *query, const struct page *all,
                         struct row_finding finding, struct progress *progress)
{
    struct error error;
    uint64_t expected = finding.index, address = strtoull(finding.text, NULL, 10), tried = 0;
    size_t column = table_find(all->table, "vaddr");
    do
        expected = (expected + (finding.backwards ? all->count - 1 : 1)) % all->count;
    while (table_cell(all->table, page_row(all, expected), column) != address && ++tried < all->count);
    bool wraps = finding.backwards ? expected >= finding.index : expected <= finding.index;
    CHECK(cached_table_search(cached, query, &finding, progress, &error));
    CHECK_EQUAL(finding.found, tried < all->count);
    CHECK(!finding.found || (finding.index == expected && finding.wrapped == wraps));
}

/* Returns whether any of it read the store. */
static bool browse(struct cached_table *cached, struct query query, uint64_t *seed)
{
    struct error error;
    struct progress progress = {.done = 0};
    struct page all, page;
    query.extra = CHEAP_COLUMNS;
    CHECK(page_query(&all, cached->session, &query, &(struct window){0}, NULL, &error));
    CHECK(cached_table_select(cached, &query, 0, NULL, &progress, &error));
    uint64_t places[] = {0, all.count - 1, random_below(seed, all.count), random_below(seed, all.count)};
    for (size_t i = 0; i < LENGTH(places); i++) {
        CHECK(cached_table_page(cached, &query, places[i], PAGE, &page, &progress, &error));
        CHECK(places[i] - page.first < page.count);
        check_rows(&page, &all);
        cached_table_free_page(&page);
        char *text = alloc_format("%d", (int)random_below(seed, ADDRESSES));
        check_search(cached, &query, &all, (struct row_finding){text, places[i], true, i % 2, .found = false},
                     &progress);
        free(text);
    }
    page_free(&all);
    return progress.stage != NULL;
}

static void release(struct cached_table *cached)
{
    cache_put(&(struct cache_slot){0}, cached_table_item(cached));
}

TEST(a_cached_table_is_sorted_and_searched_without_the_store)
{
    struct session *session = make_store();
    struct cached_table *cached = cached_table_create(session);
    struct query query = {&groups_view, "vaddr", .columns = NULL};
    uint64_t seed = 2;
    CHECK(browse(cached, query, &seed));
    query.sort = "mean_lat";
    CHECK(!browse(cached, query, &seed));
    query.direction = ASCENDING;
    query.columns = "p99_lat,vaddr";
    CHECK(!browse(cached, query, &seed));
    query.columns = "vaddr,p50_lat";
    CHECK(browse(cached, query, &seed));
    CHECK(!browse(cached, (struct query){&groups_view, "vaddr", .columns = "samples,vaddr"}, &seed));
    release(cached);
    session_close(session);
}

TEST(cached_samples_are_those_of_a_new_query)
{
    static const char *const filters[] = {"", "total_lat!=3", "tid=2"};
    struct session *session = make_store();
    uint64_t seed = 3;
    for (size_t i = 0; i < LENGTH(filters); i++) {
        struct cached_table *cached = cached_table_create(session);
        struct filter filter = {0};
        CHECK(filter_parse(&filter, filters[i], &(struct error){""}));
        struct query query = {&samples_view, .filter = &filter, .columns = "vaddr",
                              .sort = i ? "total_lat" : NULL};
        browse(cached, query, &seed);
        query.sort = i ? "time_ns" : "op";
        query.direction = DESCENDING;
        CHECK_EQUAL(browse(cached, query, &seed), i < 2); /* one thread's are few enough to keep */
        release(cached);
        filter_free(&filter);
    }
    session_close(session);
}

TEST(a_cached_table_does_without_a_temporary_file)
{
    struct session *session = make_store();
    struct cached_table *cached = cached_table_create(session);
    struct query query = {&samples_view, .columns = "vaddr", .extra = CHEAP_COLUMNS};
    struct error error;
    struct page all, page;
    CHECK(page_query(&all, session, &query, &(struct window){0}, NULL, &error));
    char *folder = alloc_optional(getenv("TMPDIR"));
    setenv("TMPDIR", "/dev/null/none", 1);
    CHECK(cached_table_select(cached, &query, 0, NULL, NULL, &error));
    for (uint64_t index = SAMPLES / 2; index; index /= 16) {
        CHECK(cached_table_page(cached, &query, index, PAGE, &page, NULL, &error));
        check_rows(&page, &all);
        cached_table_free_page(&page);
    }
    CHECK(cached->sets.at[0]->rows.cannot_write);
    folder ? setenv("TMPDIR", folder, 1) : unsetenv("TMPDIR");
    free(folder);
    page_free(&all);
    release(cached);
    session_close(session);
}

static void check_charts(const struct row_details *details, const struct page *page, size_t index,
                         const struct filter *of_table)
{
    struct error error;
    struct filter filter = {0};
    struct breakdown breakdown;
    struct row_detail detail;
    uint64_t key[1 + GROUP_KEYS_LIMIT];
    filter_append(&filter, of_table);
    drill_select(page->table, page_row(page, index), &filter);
    CHECK(breakdown_read(details->session, &filter, &breakdown, NULL, &error));
    struct chart_counts expected = chart_counts_of(&breakdown);
    row_details_key(details, page->table, page_row(page, index), key);
    CHECK(row_details_copy(details, key, &detail, &error));
    CHECK(expected.samples && memcmp(&detail.charts, &expected, sizeof expected) == 0);
    row_detail_free(&detail);
    filter_free(&filter);
}

TEST(the_charts_of_many_rows_are_those_of_each)
{
    struct session *session = make_store();
    struct error error;
    struct filter filter = {0};
    CHECK(filter_parse(&filter, "tid!=3 time_ns>500", &error));
    static const struct {
        const struct view *view;
        const char *group_by;
    } tables[] = {{&tasks_view, NULL},
                  {&memory_view, NULL},
                  {&latency_view, NULL},
                  {&groups_view, "comm,source"},
                  {&groups_view, "issue_lat,vaddr"}};
    for (size_t n = 0; n < LENGTH(tables); n++) {
        struct query query = {tables[n].view, tables[n].group_by, &filter, .extra = CHEAP_COLUMNS};
        struct page page;
        uint64_t key[1 + GROUP_KEYS_LIMIT];
        CHECK(page_query(&page, session, &query, &(struct window){.limit = PAGE}, NULL, &error));
        CHECK(page.count > 1 && row_details_suit(page.table, &filter));
        struct row_details *details = row_details_create(page.table, &filter);
        for (size_t i = 0; i < page.count; i++) {
            row_details_key(details, page.table, page_row(&page, i), key);
            row_details_want(details, key);
            if (i == page.count / 2 - 1 || i == page.count - 1)
                CHECK(row_details_read(details, NULL, &error));
        }
        for (size_t i = 0; i < page.count; i += 1 + page.count / 20)
            check_charts(details, &page, i, &filter);
        cache_put(&(struct cache_slot){0}, row_details_item(details));
        page_free(&page);
    }
    filter_free(&filter);
    session_close(session);
}

static bool keep_counts(void *kept, uint32_t group, const struct chart_counts *counts, struct error *error)
{
    (void)error;
    ((struct chart_counts *)kept)[group] = *counts;
    return true;
}

TEST(charts_that_have_no_room_in_memory_come_out_the_same)
{
    enum {
        GROUPS = 11
    };
    struct session *session = make_store();
    struct error error;
    struct filter everything = {0};
    struct group_lookup lookup = {
        .grouping = {.filter = &everything, .keys = {COLUMN_TOTAL_LAT}, .key_count = 1}, .groups.width = 2};
    for (uint64_t cycles = 1; cycles <= GROUPS; cycles++)
        hash_index_add(&lookup.groups, (uint64_t[]){1, cycles});
    CHECK(group_lookup_prepare(&lookup, session, NULL, &error));
    struct chart_counts expected[GROUPS] = {0};
    CHECK(chart_counts_read(session, &lookup, GROUPS, keep_counts, expected, NULL, &error));
    CHECK(expected[GROUPS - 1].samples);
    for (size_t room = 1; room < GROUPS; room += 3) {
        struct chart_counts found[GROUPS] = {0};
        CHECK(chart_counts_read(session, &lookup, room, keep_counts, found, NULL, &error));
        CHECK(memcmp(found, expected, sizeof found) == 0);
    }
    group_lookup_free(&lookup);
    session_close(session);
}

static void mark_released(void *value)
{
    *(bool *)value = true;
}

TEST(a_cache_drops_the_least_recently_used_and_what_was_out_when_it_was_emptied)
{
    struct cache cache = {.memory_limit = 250};
    struct cache_slot slot;
    bool released[3] = {false};
    for (const char *key = "abac"; *key; key++) {
        cache_take(&cache, NULL, (char[]){*key, 0}, &slot);
        cache_put(&slot, (struct cache_item){&released[*key - 'a'], mark_released, {.memory = 100}});
    }
    CHECK(!released[0] && released[1] && !released[2]);
    CHECK(cache_take(&cache, NULL, "a", &slot) == released);
    cache_clear(&cache);
    CHECK(!released[0] && released[2]);
    cache_put(&slot, (struct cache_item){released, mark_released, {0}});
    CHECK(released[0] && !cache.entries.count);
    cache_free(&cache);
}

/* A store is on offer at every tick, and reading one takes a twentieth of the recording's length so far. */
TEST(pacing_keeps_a_scanning_view_to_a_fifth_of_the_time_and_gives_its_age)
{
    struct pacing pacing = {0};
    double reading = 0, ends_at = 0, shown_at = 0, now = 0;
    for (int tick = 1; tick <= 36000; tick++) {
        now = tick / 10.0;
        if (pacing.is_reading && now >= ends_at) {
            shown_at = pacing.taken_at;
            pacing_show(&pacing);
            pacing_end(&pacing, now);
        }
        if (pacing_is_due(&pacing, now)) {
            pacing_begin(&pacing, now);
            ends_at = now + now / 20;
            reading += now / 20;
        }
        double lag = pacing_lag(&pacing, now);
        CHECK(lag ? now > 5 && lag == now - shown_at : now < 12 || now - pacing.taken_at < 0.5);
    }
    CHECK(reading > now / 6 && reading < now / 4);
}
