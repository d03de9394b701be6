/* Scans of a store with many small blocks: which blocks they pass over, and how they use many threads. */
#include "check.h"
#include "store_maker.h"

#include "store/file/db.h"
#include "store/scan/sample_counts.h"
#include "store/scan/scan.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    BLOCKS = 1100,
    ROWS = 24,
    TASKS = 40,
};

static const enum field tested[] = {FIELD_TIME, FIELD_VADDR, FIELD_TOTAL_LAT, FIELD_XLAT_LAT};
static const char *const tested_names[] = {"time_ns", "vaddr", "total_lat", "xlat_lat"};

/* A block's values are near its number. Of the tested fields, it has each in all rows, in some, or in none.
 */
static bool value_of(uint64_t sample, size_t index, uint64_t *value)
{
    uint64_t block = sample / ROWS, state = sample << 8 | index, presence = (block / 3 + index) % 4;
    *value = 1000 + block * 10 + random_below(&state, block % 5 ? 25 : 1);
    return presence > 1 || (presence && random_below(&state, 2));
}

static uint64_t task_of(uint64_t sample)
{
    return 1 + (sample / ROWS + sample % ROWS / 12 * 7) % TASKS;
}

static char *write_store(const char *id, size_t blocks)
{
    struct catalog catalog;
    struct store_maker maker = store_maker_begin();
    struct batch *batch = maker.batch;
    for (uint64_t sample = 0; sample < blocks * ROWS; sample++) {
        size_t row = batch->count++;
        batch->present[row] = 1 << FIELD_TASK | 1 << FIELD_WEIGHT;
        batch->values[FIELD_TASK][row] = task_of(sample);
        batch->values[FIELD_WEIGHT][row] = sample;
        for (size_t i = 0; i < LENGTH(tested); i++)
            batch->present[row] |= (uint32_t)value_of(sample, i, &batch->values[tested[i]][row]) << tested[i];
        store_maker_flush_at(&maker, ROWS);
    }
    catalog_init(&catalog);
    for (int64_t task = 1; task <= TASKS; task++)
        VEC_PUSH(catalog.tasks,
                 (struct task){.pid = task, .tid = task, .comm = alloc_format("t%" PRId64, task)});
    return store_maker_commit(&maker, &catalog, id);
}

static void change_store(const char *path, const char *sql)
{
    struct error error;
    sqlite3 *db = db_open(path, NULL, &error);
    CHECK(db && db_run(db, sql, &error));
    sqlite3_close(db);
}

static void remove_store(char *path)
{
    unlink(path);
    free(path);
}

struct census {
    _Atomic uint64_t blocks, samples, sum;
};

static bool count_block(void *context, struct scan *scan, struct error *error)
{
    struct census *census = context;
    if (!scan_load(scan, 1U << FIELD_WEIGHT, error))
        return false;
    uint64_t sum = 0;
    for (size_t i = 0; i < scan->count; i++)
        sum += scan_field(scan, FIELD_WEIGHT).values[i];
    census->blocks++;
    census->samples += scan->count;
    census->sum += sum;
    return true;
}

static void take_census(struct session *session, const char *text, struct census *census)
{
    struct error error;
    struct filter filter = {0};
    census->blocks = census->samples = census->sum = 0;
    CHECK(filter_parse_saved(&filter, text, &error));
    CHECK(scan_run(session, &(struct scan_plan){&filter, .visit = count_block, .context = census}, NULL,
                   &error));
    filter_free(&filter);
}

static void check_random_term(struct session *session, uint64_t *random)
{
    size_t index = random_below(random, LENGTH(tested));
    uint64_t low = 990 + random_below(random, (uint64_t)BLOCKS * 10), high = low + random_below(random, 60);
    bool negated = random_below(random, 2), absent = random_below(random, 2);
    char *text = alloc_format("%s%s%" PRIu64 "-%" PRIu64 "%s", tested_names[index], negated ? "!=" : "=", low,
                              high, absent ? ",none" : "");
    struct census found;
    uint64_t samples = 0, sum = 0;
    take_census(session, text, &found);
    for (uint64_t sample = 0, value; sample < (uint64_t)BLOCKS * ROWS; sample++) {
        bool matches = (value_of(sample, index, &value) ? value >= low && value <= high : absent) != negated;
        samples += matches;
        sum += matches * sample;
    }
    CHECK_EQUAL(found.samples, samples);
    CHECK_EQUAL(found.sum, sum);
    CHECK(negated || absent || found.blocks <= 9);
    free(text);
}

TEST(pruning_loses_no_sample_and_passes_over_the_other_blocks)
{
    char *path = write_store("one", BLOCKS);
    struct session *session = session_open(store_open(path, 2, &(struct error){""}));
    uint64_t random = 1;
    for (size_t i = 0; i < 80; i++)
        check_random_term(session, &random);
    struct census by_name, by_number;
    take_census(session, "comm=t9", &by_name);
    take_census(session, "tid=9", &by_number);
    CHECK(by_name.samples == by_name.blocks * ROWS / 2 && by_name.samples && by_name.sum == by_number.sum);
    session_close(session);
    remove_store(path);
}

TEST(pruning_does_without_summaries_that_are_damaged_or_missing)
{
    static const char *const changes[] = {
        "SELECT 1", "UPDATE block_summaries SET data = CAST(substr(data, 1, 90) AS BLOB)",
        "DROP TABLE block_summaries"};
    char *path = write_store("one", BLOCKS);
    struct census found[LENGTH(changes)];
    for (size_t i = 0; i < LENGTH(changes); i++) {
        change_store(path, changes[i]);
        struct session *session = session_open(store_open(path, 1, &(struct error){""}));
        take_census(session, "vaddr=5000-5100", &found[i]);
        CHECK_EQUAL(session->store->samples, BLOCKS * ROWS);
        CHECK(found[i].samples && found[i].sum == found[0].sum && (found[i].blocks > 20) == (i > 0));
        session_close(session);
    }
    remove_store(path);
}

enum {
    MANY_JOBS = 30,
    MANY_BLOCKS = 256 * MANY_JOBS,
};

static void check_every_job_reads(struct session *session)
{
    struct error error;
    struct buffer bytes = {0};
    struct block block;
    struct census census;
    CHECK_EQUAL(session->store->jobs, MANY_JOBS);
    for (size_t job = 0; job < session->store->jobs; job++)
        CHECK(
            store_read_block(session->store, job, MANY_BLOCKS - 1 - job, UINT32_MAX, &block, &bytes, &error));
    take_census(session, "", &census);
    CHECK_EQUAL(census.sum, (uint64_t)MANY_BLOCKS * ROWS * (MANY_BLOCKS * ROWS - 1) / 2);
    buffer_free(&bytes);
}

TEST(many_jobs_read_a_store_that_has_been_replaced_or_removed)
{
    char *path = write_store("one", MANY_BLOCKS), *other = write_store("other", 3);
    struct session *sessions[3];
    for (size_t i = 0; i < LENGTH(sessions); i++)
        sessions[i] = session_open(store_open(path, 192, &(struct error){""}));
    check_every_job_reads(sessions[0]);
    CHECK(rename(other, path) == 0);
    check_every_job_reads(sessions[1]);
    remove_store(path);
    check_every_job_reads(sessions[2]);
    for (size_t i = 0; i < LENGTH(sessions); i++)
        session_close(sessions[i]);
    free(other);
}

TEST(many_jobs_leave_files_for_other_uses)
{
    char *path = write_store("one", MANY_BLOCKS);
    struct rlimit before;
    CHECK(getrlimit(RLIMIT_NOFILE, &before) == 0);
    int lowest = dup(STDERR_FILENO);
    close(lowest);
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)lowest + 24, before.rlim_max}) == 0);
    struct session *session = session_open(store_open(path, 192, &(struct error){""}));
    check_every_job_reads(session);
    int spare = dup(STDERR_FILENO);
    CHECK(setrlimit(RLIMIT_NOFILE, &before) == 0 && spare >= 0 && close(spare) == 0);
    session_close(session);
    remove_store(path);
}

TEST(a_store_may_list_more_samples_than_32_bits_hold)
{
    char *path = write_store("one", 1);
    change_store(path, "WITH RECURSIVE n(id) AS (VALUES(1) UNION ALL SELECT id + 1 FROM n WHERE id < 524288) "
                       "INSERT INTO blocks SELECT id, id, 8192, 8, NULL, NULL, 8192 FROM n");
    struct store *store = store_open(path, 1, &(struct error){""});
    CHECK(store);
    CHECK_EQUAL(store->samples, BIT(32) + ROWS);
    store_close(store);
    remove_store(path);
}

TEST(sample_counts_pass_32_bits_within_a_job_and_between_jobs)
{
    const uint32_t step = 3000000000;
    for (size_t jobs = 1; jobs <= 192; jobs += 191) {
        struct sample_counts *counts = sample_counts_create(jobs, 1 << 19);
        for (size_t turn = 0; turn < 5; turn++) {
            uint32_t *narrow = sample_counts_lock(counts, turn * 96 % jobs, step + 1);
            narrow[7] += step;
            narrow[8]++;
            sample_counts_unlock(counts, turn * 96 % jobs);
        }
        sample_counts_merge(counts);
        CHECK_EQUAL(sample_counts_total(counts, 7), 5 * (uint64_t)step);
        CHECK_EQUAL(sample_counts_total(counts, 8), 5);
        CHECK_EQUAL(sample_counts_total(counts, 9), 0);
        sample_counts_destroy(counts);
    }
    struct sample_counts *counts = sample_counts_create(4, 16);
    for (size_t job = 0; job < 4; job += job + 1) {
        sample_counts_lock(counts, job, job)[5] += (uint32_t)job;
        sample_counts_unlock(counts, job);
    }
    sample_counts_merge(counts);
    CHECK_EQUAL(sample_counts_total(counts, 5), 0 + 1 + 3);
    sample_counts_destroy(counts);
}
