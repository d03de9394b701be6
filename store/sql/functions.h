/* The SQL functions that finish partial aggregates. Each gives exactly what SQLite's own would give for the
 * samples, in whatever order they came, or else fails the statement. After OWN_PREFIX, they are called:
 *
 *   count(X, N), sum(X, N), total(X, N), avg(X, N)  N samples have the value X; without N, one has
 *   sum_of_sums(S, N), and so for total and avg     N values, none negative, add up to S
 *   one_type(K, X)                                  1; fails once X has been an integer and a real for one K,
 *                                                   since 1 and 1.0 are equal, and the first would be shown
 */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    TYPE_CHECKS_LIMIT = 256 /* above any K */
};

bool functions_register(sqlite3 *db);
/* An integer that can be negated, or a real that is exactly one. */
bool functions_whole_number(sqlite3_value *value, int64_t *number);
