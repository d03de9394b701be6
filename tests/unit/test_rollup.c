/* Rollups must give exactly the groups that a scan does, for any samples, keys and filter. */
#include "check.h"

#include "decode/base/hash.h"
#include "decode/model/symbol_names.h"
#include "decode/os/file.h"
#include "store/aggregate/groups.h"
#include "store/file/db.h"
#include "store/file/writer.h"
#include "store/rollup/build.h"
#include "store/rollup/merge.h"
#include "store/rollup/query/plan.h"
#include "store/rollup/storage.h"
#include "store/rollup/upkeep.h"

#include <stdio.h>
#include <unistd.h>

enum {
    ORIGINS = 7,
    TASKS = 13,
    KINDS = 9,
    SYMBOLS = 40,
    LOCATIONS = 300,
    BLOCK_NS = 1000,
    ALL_NEEDS =
        NEEDS_LATENCY | NEEDS_EVENTS | NEEDS_OPS | NEEDS_WAITS | NEEDS_SQUARES | NEEDS_HISTOGRAM | NEEDS_BODY,
};

struct recording {
    uint64_t random;
    bool weights_vary;
    size_t blocks, most_rows;
    char *path;
    struct catalog catalog;
    struct writer *writer;
};

static void fill_catalog(struct catalog *catalog, uint64_t *random)
{
    catalog_init(catalog);
    for (int64_t row = 1; row < ORIGINS; row++)
        VEC_PUSH(catalog->origins, (struct origin){row, ABSENT, alloc_string(row < 6 ? "spe" : "loads"),
                                                   .latency_limit = row % 2 ? 0xFFF : 0xFFFF});
    for (int64_t row = 1; row < TASKS; row++)
        VEC_PUSH(catalog->tasks,
                 (struct task){10 + row / 3, 100 + row, .comm = alloc_format("c%d", (int)row / 6)});
    for (int64_t row = 1; row < KINDS; row++) {
        struct kind kind = KIND_UNKNOWN;
        kind.op = row % OP_UNKNOWN;
        kind.has_events = 1;
        kind.events = (int64_t)random_below(random, 1 << 11);
        kind.source = kind.op == OP_LOAD ? SOURCE_DRAM - row : ABSENT;
        VEC_PUSH(catalog->kinds, kind);
    }
    for (int row = 1; row < 3; row++)
        VEC_PUSH(catalog->objects, (struct object){.path = alloc_format("/lib%d", row)});
    for (uint32_t row = 1; row < SYMBOLS; row++) {
        char name[16];
        snprintf(name, sizeof name, "f%u", row % 30);
        symbol_add(catalog, 1 + row % 2, 64 * (uint64_t)row, (struct symbol_names){name, NULL});
    }
    for (uint32_t row = 1; row < LOCATIONS; row++) {
        uint32_t symbol = (uint32_t)random_below(random, SYMBOLS);
        VEC_PUSH(catalog->locations,
                 (struct location){4 * (uint64_t)row, 1 + (symbol ? symbol : row) % 2, symbol});
    }
}

static void set(struct batch *batch, enum field field, uint64_t value, bool present)
{
    batch->values[field][batch->count] = value;
    batch->present[batch->count] |= (uint32_t)present << field;
}

/* Mostly the lower numbers. */
static uint64_t skewed(uint64_t *random, uint64_t limit)
{
    return random_below(random, 1 + random_below(random, limit));
}

static uint64_t random_latency(uint64_t *random, bool may_be_huge)
{
    static const uint64_t edges[] = {0, 63, 64, 0xFFE, 0xFFF, 0x1000, 0xFFFF, 0x10000};
    switch (random_below(random, 20)) {
    case 0: return edges[random_below(random, LENGTH(edges) - !may_be_huge)];
    case 1: return random_below(random, 5000);
    case 2: return random_below(random, 100);
    default: return 7 + random_below(random, 2);
    }
}

/* Some blocks are of off-CPU time or of branch stacks, lack times, last long, or have what no rollup holds.
 */
static void add_block(struct recording *recording)
{
    uint64_t *random = &recording->random, origin = random_below(random, ORIGINS),
             sort = random_below(random, 24);
    uint64_t start = recording->blocks * BLOCK_NS, length = sort == 0 ? 30 * BLOCK_NS : 2 * BLOCK_NS;
    struct batch *batch = alloc_zeroed(1, sizeof *batch);
    for (size_t rows = 1 + random_below(random, recording->most_rows); batch->count < rows; batch->count++) {
        uint64_t cycles = random_latency(random, sort == 1);
        set(batch, FIELD_ORIGIN, sort < 8 ? random_below(random, ORIGINS) : origin, true);
        set(batch, FIELD_TASK, TASKS - 1 - skewed(random, TASKS), true);
        set(batch, FIELD_KIND, skewed(random, KINDS), true);
        set(batch, FIELD_LOCATION, skewed(random, 1 + skewed(random, LOCATIONS)), true);
        set(batch, FIELD_WEIGHT, recording->weights_vary ? random_word(random) >> 24 : 3, true);
        set(batch, FIELD_TIME, start + random_below(random, length), sort != 2 || random_below(random, 2));
        set(batch, FIELD_TOTAL_LAT, sort > 16 ? MIN(cycles, 4000) : cycles,
            sort != 3 && random_below(random, 9));
        set(batch, FIELD_ISSUE_LAT, skewed(random, 12), random_below(random, 9));
        set(batch, FIELD_XLAT_LAT, random_below(random, 3), !random_below(random, 9));
        set(batch, FIELD_SPAN, 8, sort == 4 && random_below(random, 2));
        set(batch, FIELD_STATE, THREAD_BLOCKED, sort == 5);
        set(batch, FIELD_BRANCH_INDEX, 0, sort == 6);
    }
    struct buffer scratch = {0};
    CHECK(writer_add(recording->writer, batch, recording->blocks++, &scratch, &(struct error){""}));
    buffer_free(&scratch);
    free(batch);
}

static struct recording begin(uint64_t seed, size_t blocks, size_t most_rows)
{
    struct error error;
    struct recording recording = {seed, seed % 3 == 2, .most_rows = most_rows};
    close(file_scratch(&recording.path, &error));
    CHECK(recording.writer = writer_open(recording.path, NULL, &error));
    fill_catalog(&recording.catalog, &recording.random);
    while (recording.blocks < blocks)
        add_block(&recording);
    return recording;
}

static struct session *commit(struct recording *recording)
{
    struct error error;
    CHECK(writer_commit(recording->writer, &recording->catalog,
                        &(struct metadata){.id = "test", .content = "test"}, &error));
    struct session *session = session_open(store_open(recording->path, 3, &error));
    CHECK(session);
    return session;
}

static void end(struct recording *recording, struct session *session)
{
    session_close(session);
    writer_close(recording->writer);
    catalog_free(&recording->catalog);
    unlink(recording->path);
    free(recording->path);
}

static struct rollup_limits limits_of(const struct session *session, uint64_t slabs)
{
    return (struct rollup_limits){session->store->samples / slabs, 1, UINT64_MAX, 3, 1};
}

/* The sum of a hash of each group, so that their order does not matter. */
struct digest {
    const struct grouping *grouping;
    uint64_t groups, hash;
};

static bool digest_group(void *context, const uint64_t *key, const struct measured *group,
                         struct error *error)
{
    (void)error;
    struct digest *digest = context;
    uint64_t hash = hash_words(key, 1 + digest->grouping->key_count), cell;
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        if (!(measures[measure].needs & ~digest->grouping->needs) && measure_cell(measure, group, &cell))
            hash = hash_mix(hash_mix(hash, measure), cell);
    hash = hash_mix(hash_mix(hash, measure_caveats(group->aggregate)), (uint64_t)group->aggregate->squares);
    digest->hash += hash;
    digest->groups++;
    return true;
}

static struct digest digest_of(struct session *session, const struct grouping *grouping)
{
    struct digest digest = {grouping, 0, 0};
    CHECK(groups_run(session, grouping, digest_group, &digest, NULL, &(struct error){""}));
    return digest;
}

static void check_against_scan(struct session *session, const struct grouping *grouping)
{
    struct rollups *rollups = session->rollups;
    struct digest found = digest_of(session, grouping);
    session->rollups = NULL;
    struct digest expected = digest_of(session, grouping);
    session->rollups = rollups;
    CHECK_EQUAL(found.groups, expected.groups);
    CHECK_EQUAL(found.hash, expected.hash);
}

static void add_random_term(struct filter *filter, const struct recording *recording, uint64_t *random)
{
    static const char *const terms[] = {"op=load",     "op=branch",       "events=l1d-miss", "source!=none",
                                        "pid=13",      "pid!=13",         "pid!=10",         "pid=none",
                                        "tid!=101",    "tid=112",         "comm=c1",         "cpu!=1",
                                        "cpu=2",       "cpu!=none",       "event=spe",       "event!=spe",
                                        "symbol=f3",   "symbol!~f1",      "dso=lib1",        "state=none",
                                        "total_lat>7", "span=none",       "total_lat=none",  "total_lat<4095",
                                        "issue_lat>3", "file_offset<100", "snapshot=none",   "weight>2"};
    uint64_t span = recording->blocks * BLOCK_NS, from = skewed(random, span / 2),
             to = span - skewed(random, span / 2);
    if (random_below(random, 4))
        CHECK(filter_parse(filter, terms[random_below(random, LENGTH(terms))], &(struct error){""}));
    else if (random_below(random, 4))
        filter_add_range(filter, COLUMN_TIME, IS, from, random_below(random, 2) ? to : 2 * span, false);
    else
        filter_add_range(filter, COLUMN_TIME, IS_NOT, from, from + BLOCK_NS, false);
}

/* How the queries were answered, so that a test can tell that it tried each way. */
struct ways {
    size_t shapes[ROLLUP_SHAPES], scanned, subtracted, within_blocks, of_slabs, by_latency;
};

static void note_way(struct ways *ways, struct session *session, const struct grouping *grouping)
{
    struct rollup_query query = {grouping->filter, grouping->keys, grouping->key_count,
                                 grouping->needs & NEEDS_STAGES};
    struct rollup_plan *plan = rollup_plan_create(session, &query, NULL);
    ways->scanned += !plan;
    if (plan) {
        const struct rollup *first = plan->chosen.at;
        ways->shapes[first->shape]++;
        ways->subtracted += plan->subtracts;
        ways->within_blocks +=
            memchr(plan->subtracted, SELECT_ROWS_AND_TIMES, session->store->blocks.count) != NULL;
        ways->of_slabs +=
            !plan->subtracts && first->end_slab - first->first_slab < session->rollups->slabs.count;
        ways->by_latency += plan->fits[first->shape].by_latency;
    }
    rollup_plan_destroy(plan);
}

static void check_random_query(struct session *session, struct recording *recording, struct ways *ways)
{
    static const enum column keys[] = {
        COLUMN_SYMBOL, COLUMN_SYMBOL,     COLUMN_SYMBOL_START, COLUMN_DSO,         COLUMN_UNKNOWN_DSO,
        COLUMN_OP,     COLUMN_SOURCE,     COLUMN_EVENTS,       COLUMN_EVENT,       COLUMN_PID,
        COLUMN_TID,    COLUMN_COMM,       COLUMN_CPU,          COLUMN_LATENCY_LOW, COLUMN_TOTAL_LAT,
        COLUMN_STATE,  COLUMN_WRITE_MISS, COLUMN_FILE_OFFSET};
    static const unsigned needs[] = {0, NEEDS_LATENCY, NEEDS_LATENCY | NEEDS_HISTOGRAM, ALL_NEEDS,
                                     ALL_NEEDS | NEEDS_STAGES};
    uint64_t *random = &recording->random;
    struct filter filter = {.off_cpu = random_below(random, 4) ? OFF_CPU_UNSAID : OFF_CPU_INCLUDED};
    struct grouping grouping = {&filter, .needs = needs[random_below(random, LENGTH(needs))]};
    for (uint64_t count = random_below(random, 3); count--;)
        add_random_term(&filter, recording, random);
    for (uint64_t count = 1 + random_below(random, 2); count--;)
        grouping.keys[grouping.key_count++] = keys[random_below(random, LENGTH(keys))];
    check_against_scan(session, &grouping);
    note_way(ways, session, &grouping);
    filter_free(&filter);
}

TEST(rollups_give_the_groups_of_a_scan)
{
    struct ways ways = {0};
    for (uint64_t seed = 0; seed < 3; seed++) {
        struct error error;
        struct recording recording = begin(seed, 80, 1500);
        struct session *session = commit(&recording);
        struct rollups *built = rollups_build(session, limits_of(session, seed ? 10 : 1), NULL, &error);
        CHECK(built && rollups_save(session->store, built, &error));
        rollups_release(built);
        CHECK(session->rollups = rollups_load(session->store));
        for (size_t i = 0; i < 120; i++)
            check_random_query(session, &recording, &ways);
        CHECK(built = rollups_load(session->store)); /* no query took them for damaged */
        rollups_release(built);
        end(&recording, session);
    }
    for (enum rollup_shape shape = 0; shape < ROLLUP_SHAPES; shape++)
        CHECK(ways.shapes[shape] >= 5);
    CHECK(ways.scanned >= 5 && ways.subtracted >= 5 && ways.within_blocks >= 3 && ways.of_slabs >= 5 &&
          ways.by_latency >= 5);
}

/* With the least memory, so many samples make more runs than one merge takes. */
TEST(rollups_of_many_runs_give_the_groups_of_a_scan)
{
    const struct filter everything = {0};
    struct recording recording = begin(7, 0, BATCH_ROWS);
    struct batch *batch = alloc_zeroed(1, sizeof *batch);
    struct buffer scratch = {0};
    for (size_t block = 0; block < 40; block++) {
        for (batch->count = 0; batch->count < BATCH_ROWS; batch->count++) {
            set(batch, FIELD_WEIGHT, 1, true);
            set(batch, FIELD_LOCATION, batch->count % 3 ? random_below(&recording.random, LOCATIONS) : 1,
                true);
            set(batch, FIELD_TOTAL_LAT, batch->count % 3 ? random_below(&recording.random, 0x10000) : 5,
                true);
        }
        CHECK(writer_add(recording.writer, batch, block, &scratch, &(struct error){""}));
    }
    struct session *session = commit(&recording);
    CHECK(session->rollups = rollups_build(session, limits_of(session, 1), NULL, &(struct error){""}));
    struct grouping grouping = {&everything, {COLUMN_SYMBOL}, 1, .needs = ALL_NEEDS};
    CHECK(!groups_need_scan(session, &grouping));
    check_against_scan(session, &grouping);
    end(&recording, session);
    buffer_free(&scratch);
    free(batch);
}

static struct session *view_of(struct recording *recording)
{
    return session_open(
        writer_read_view(recording->writer, &recording->catalog, &(struct metadata){.id = "test"}, 2));
}

TEST(rollups_follow_a_growing_store)
{
    struct recording recording = begin(3, 0, 40);
    struct rollup_follower follower = {0};
    struct ways ways = {0};
    size_t covered = 0, extensions = 0, without = 0;
    for (size_t refresh = 0; refresh < 24; refresh++) {
        for (size_t i = 0; i < 50; i++)
            add_block(&recording);
        if (refresh == 3 || refresh == 12) /* a name arrives late */
            recording.catalog.locations.at[refresh] = (struct location){4 * refresh, 2, SYMBOLS - 1};
        VEC_PUSH(recording.catalog.locations, (struct location){4 * (LOCATIONS + refresh), 2, 1});
        struct session *session = view_of(&recording);
        rollups_follow(&follower, session, NULL);
        const struct rollups *latest = session->rollups;
        without += covered && !latest;
        if (latest) {
            extensions += latest->slab_of.count != covered;
            covered = latest->slab_of.count;
            CHECK(recording.blocks - covered < 150);
            for (size_t i = 0; i < 3; i++)
                check_random_query(session, &recording, &ways);
        }
        session_close(session);
    }
    CHECK(extensions >= 5 && without >= 1 && ways.shapes[ROLLUP_BY_TASK] && ways.shapes[ROLLUP_BY_FUNCTION]);
    rollups_release(follower.latest);
    end(&recording, NULL);
}

static bool keep_group(void *context, const uint64_t *key, const struct measured *group, struct error *error)
{
    (void)error;
    uint64_t *cells = context;
    for (enum measure measure = 0; key[0] && key[1] == OP_LOAD && measure < MEASURE_COUNT; measure++)
        measure_cell(measure, group, &cells[measure]);
    return true;
}

TEST(counts_pass_four_billion_by_merging)
{
    enum {
        DOUBLINGS = 33 /* so that even one sample passes it */
    };
    const struct filter everything = {0};
    struct error error;
    struct recording recording = begin(0, 4, BATCH_ROWS);
    struct session *session = commit(&recording);
    struct rollups *rollups = session->rollups = rollups_build(session, limits_of(session, 1), NULL, &error);
    CHECK(rollups);
    for (size_t id = 0; id < rollups->slab_of.count; id++)
        CHECK(rollups->slab_of.at[id] != NO_SLAB ||
              session->store->blocks.at[id].fields & ROLLUP_UNFIT_FIELDS);
    struct grouping grouping = {&everything, {COLUMN_OP}, 1, .needs = ALL_NEEDS | NEEDS_STAGES};
    uint64_t before[MEASURE_COUNT] = {0}, after[MEASURE_COUNT] = {0};
    CHECK(groups_run(session, &grouping, keep_group, before, NULL, &error));
    VEC_EACH (rollup, rollups->list.all) {
        for (size_t i = 0; i < DOUBLINGS; i++) {
            struct rollup both[2] = {*rollup, *rollup};
            *rollup = (struct rollup){rollup->shape, 0, 1, .bytes = 0};
            CHECK(rollup_merge(&(struct merge_setup){session->store, 1, &rollups->file, DROP_NOTHING, NULL},
                               (struct rollup_span){both, 2}, (struct rollup_span){0}, rollup, &error));
            VEC_FREE(both[0].pages);
        }
    }
    CHECK(groups_run(session, &grouping, keep_group, after, NULL, &error));
    CHECK(before[MEASURE_LOADS] && before[MEASURE_SATURATED] && before[MEASURE_P99_LAT]);
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        bool adds_up =
            measures[measure].heading.type == CELL_COUNT && !(measures[measure].needs & NEEDS_HISTOGRAM);
        CHECK_EQUAL(after[measure], before[measure] << (adds_up ? DOUBLINGS : 0));
    }
    end(&recording, session);
}

static bool run_sql(void *sql, sqlite3 *db, struct error *error)
{
    return db_run(db, sql, error);
}

TEST(each_job_reads_rollups_that_were_saved_after_it_read_blocks)
{
    struct error error;
    struct recording recording = begin(1, 20, 1000);
    struct session *session = commit(&recording);
    struct store *store = session->store;
    struct buffer bytes = {0};
    CHECK(store->jobs > 1 && store_read_block(store, 1, 0, 1, &(struct block){0}, &bytes, &error));
    struct rollups *built = rollups_build(session, limits_of(session, 1), NULL, &error);
    for (size_t again = 0; again < 2; again++) {
        CHECK(built && rollups_save(store, built, &error));
        struct rollups *kept = rollups_load(store);
        for (size_t job = 0; job < store->jobs; job++)
            CHECK(kept && rollup_read_page(store, job, kept->list.all.at, 0, &bytes, &error));
        rollups_discard(store, kept);
        rollups_release(kept);
    }
    rollups_release(built);
    buffer_free(&bytes);
    end(&recording, session);
}

TEST(rollups_that_no_longer_hold_are_not_used)
{
    const struct filter everything = {0};
    struct error error;
    struct recording recording = begin(1, 20, 1000);
    struct session *session = commit(&recording);
    struct store *store = session->store;
    struct rollups *built = rollups_build(session, limits_of(session, 1), NULL, &error);
    CHECK(built && rollups_save(store, built, &error));
    CHECK(session->rollups = rollups_load(store));

    CHECK(store_change(store, run_sql, "UPDATE rollup_pages SET data = zeroblob(length(data))", &error));
    check_against_scan(session, &(struct grouping){&everything, {COLUMN_SYMBOL}, 1, .needs = ALL_NEEDS});
    CHECK(!rollups_load(store) && rollups_save(store, built, &error));
    CHECK(store_change(store, run_sql, "DROP TABLE rollup_pages", &error));
    check_against_scan(session, &(struct grouping){&everything, {COLUMN_TID}, 1, .needs = ALL_NEEDS});

    CHECK(rollups_save(store, built, &error));
    store->catalog.locations.at[LOCATIONS - 1].symbol ^= 2;
    CHECK(!rollups_load(store));
    store->catalog.locations.at[LOCATIONS - 1].symbol ^= 2;
    CHECK(store_change(store, run_sql, "UPDATE rollups SET directory = substr(directory, 2)", &error));
    CHECK(!rollups_load(store));
    rollups_release(built);
    end(&recording, session);
}

TEST(rollups_keep_within_their_share_of_the_store)
{
    struct recording recording = begin(4, 40, 1000);
    struct session *session = commit(&recording);
    struct rollup_limits limits = limits_of(session, 4);
    struct ways ways = {0};
    uint64_t bytes = 0, whole = 0;
    limits.bytes = 60000;
    CHECK(session->rollups = rollups_build(session, limits, NULL, &(struct error){""}));
    VEC_EACH (rollup, session->rollups->list.all) {
        bytes += rollup->bytes;
        whole += rollup->end_slab - rollup->first_slab == 4;
    }
    CHECK(whole && bytes <= limits.bytes && session->rollups->list.all.count < 15);
    for (size_t i = 0; i < 40; i++)
        check_random_query(session, &recording, &ways);
    end(&recording, session);
}
