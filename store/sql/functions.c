#include "store/sql/functions.h"

#include "store/sql/groups_vtab.h"

#include <math.h>

/* Doubles hold every whole number up to this, so the order of additions is of no account. */
#define EXACT_IN_DOUBLES (INT64_C(1) << 53)

struct running_sum {
    int64_t count, sum;
    int64_t magnitude; /* the sum of absolute values, which bounds the sum at any step in any order */
    bool has_reals;
};

static void fail(sqlite3_context *context)
{
    sqlite3_result_error(context, "not exact", -1);
}

static void step_count(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    struct running_sum *running = sqlite3_aggregate_context(context, sizeof *running);
    if (running && sqlite3_value_type(values[0]) != SQLITE_NULL)
        running->count += sqlite3_value_int64(values[1]);
}

bool functions_whole_number(sqlite3_value *value, int64_t *number)
{
    int type = sqlite3_value_type(value);
    *number = sqlite3_value_int64(value);
    return type == SQLITE_INTEGER
               ? *number != INT64_MIN
               : type == SQLITE_FLOAT && fabs(sqlite3_value_double(value)) <= (double)EXACT_IN_DOUBLES &&
                     (double)*number == sqlite3_value_double(value);
}

static void add(sqlite3_context *context, sqlite3_value *value, int64_t times, int64_t count)
{
    struct running_sum *running = sqlite3_aggregate_context(context, sizeof *running);
    int64_t number, magnitude;
    if (!running || sqlite3_value_type(value) == SQLITE_NULL)
        return;
    if (!functions_whole_number(value, &number) || __builtin_mul_overflow(llabs(number), times, &magnitude) ||
        __builtin_add_overflow(running->magnitude, magnitude, &magnitude)) {
        fail(context);
        return;
    }
    running->magnitude = magnitude;
    running->sum += number * times;
    running->count += count;
    running->has_reals |= sqlite3_value_type(value) == SQLITE_FLOAT;
}

static void step_values(sqlite3_context *context, int count, sqlite3_value **values)
{
    int64_t times = count > 1 ? sqlite3_value_int64(values[1]) : 1;
    add(context, values[0], times, times);
}

static void step_sums(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    add(context, values[0], 1, sqlite3_value_int64(values[1]));
}

static struct running_sum final_sum(sqlite3_context *context)
{
    const struct running_sum *running = sqlite3_aggregate_context(context, 0);
    return running ? *running : (struct running_sum){0};
}

static void give_real(sqlite3_context *context, struct running_sum sum, int64_t divisor)
{
    if (sum.magnitude > EXACT_IN_DOUBLES)
        fail(context);
    else if (divisor)
        sqlite3_result_double(context, (double)sum.sum / (double)divisor);
}

static void finish_count(sqlite3_context *context)
{
    sqlite3_result_int64(context, final_sum(context).count);
}

static void finish_sum(sqlite3_context *context)
{
    struct running_sum sum = final_sum(context);
    if (sum.has_reals)
        give_real(context, sum, 1);
    else if (sum.count)
        sqlite3_result_int64(context, sum.sum);
}

static void finish_total(sqlite3_context *context)
{
    give_real(context, final_sum(context), 1);
}

static void finish_avg(sqlite3_context *context)
{
    give_real(context, final_sum(context), final_sum(context).count);
}

static void check_type(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    unsigned *types =
        (unsigned *)sqlite3_user_data(context) + (unsigned)sqlite3_value_int(values[0]) % TYPE_CHECKS_LIMIT;
    *types |= 1U << sqlite3_value_type(values[1]);
    if (*types >> SQLITE_INTEGER & *types >> SQLITE_FLOAT & 1)
        fail(context);
    else
        sqlite3_result_int(context, 1);
}

bool functions_register(sqlite3 *db)
{
    static const struct {
        const char *name;
        int arguments;
        void (*step)(sqlite3_context *, int, sqlite3_value **);
        void (*finish)(sqlite3_context *);
    } aggregates[] = {
        {OWN_PREFIX "count", 2, step_count, finish_count},
        {OWN_PREFIX "sum", -1, step_values, finish_sum},
        {OWN_PREFIX "total", -1, step_values, finish_total},
        {OWN_PREFIX "avg", -1, step_values, finish_avg},
        {OWN_PREFIX "sum_of_sums", 2, step_sums, finish_sum},
        {OWN_PREFIX "total_of_sums", 2, step_sums, finish_total},
        {OWN_PREFIX "avg_of_sums", 2, step_sums, finish_avg},
    };
    int flags = SQLITE_UTF8 | SQLITE_DIRECTONLY;
    bool ok = sqlite3_create_function_v2(db, OWN_PREFIX "one_type", 2, flags,
                                         alloc_zeroed(TYPE_CHECKS_LIMIT, sizeof(unsigned)), check_type, NULL,
                                         NULL, free) == SQLITE_OK;
    for (size_t i = 0; ok && i < LENGTH(aggregates); i++)
        ok = sqlite3_create_function(db, aggregates[i].name, aggregates[i].arguments, flags, NULL, NULL,
                                     aggregates[i].step, aggregates[i].finish) == SQLITE_OK;
    return ok;
}
