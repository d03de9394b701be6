/* SQL text: any can be split into tokens and rewritten, and the rewritten statement gives the same rows.
 */
#include "harness.h"

#include "decode/base/text.h"
#include "store/sql/addresses.h"
#include "store/sql/pushdown.h"

enum {
    STEPS_LIMIT = 100000, /* of SQLite's virtual machine */
    LENGTH_LIMIT = 10000,
};

static int interrupt(void *context)
{
    (void)context;
    return 1;
}

/* Pragmas take effect as they are prepared, and the connection lasts from one input to the next. */
static int only_read(void *context, int action, const char *a, const char *b, const char *c, const char *d)
{
    (void)context, (void)a, (void)b, (void)c, (void)d;
    return action == SQLITE_PRAGMA || action == SQLITE_ATTACH ? SQLITE_DENY : SQLITE_OK;
}

static void compare_rows(sqlite3_stmt *groups, sqlite3_stmt *samples)
{
    for (int found; (found = sqlite3_step(groups)) == SQLITE_ROW || found == SQLITE_DONE;) {
        int expected = sqlite3_step(samples);
        REQUIRE(expected == found || expected == SQLITE_INTERRUPT || expected == SQLITE_TOOBIG);
        if (expected != SQLITE_ROW)
            return;
        for (int i = 0; i < sqlite3_column_count(samples); i++) {
            REQUIRE(sqlite3_column_type(groups, i) == sqlite3_column_type(samples, i));
            REQUIRE(text_same((const char *)sqlite3_column_text(groups, i),
                              (const char *)sqlite3_column_text(samples, i)));
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct filter everything;
    static struct vtab_source source = {.filter = &everything};
    sqlite3 *db = store_connection(harness_store()->store);
    if (!source.session) {
        source.session = harness_store();
        REQUIRE(vtab_register(db, &source) == SQLITE_OK);
        sqlite3_set_authorizer(db, only_read, NULL);
    }
    char *text = alloc_substring((const char *)data, MIN(size, LENGTH_LIMIT)), *sql = addresses_rewrite(text);
    sqlite3_stmt *samples = db_prepare(db, sql, &(struct error){""}),
                 *groups = pushdown_prepare(db, &source, sql);
    sqlite3_progress_handler(db, STEPS_LIMIT, interrupt, NULL);
    /* A plan names its tables, and outside the grouped SELECT a query may read the clock. */
    if (samples && groups && !sqlite3_stmt_isexplain(samples) && !strcasestr(sql, "current_") &&
        !strcasestr(sql, "now"))
        compare_rows(groups, samples);
    sqlite3_progress_handler(db, 0, NULL, NULL);
    sqlite3_finalize(groups);
    sqlite3_finalize(samples);
    free(sql);
    free(text);
    return 0;
}
