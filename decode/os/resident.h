/* How much of the process's memory is already in use, so that a query can make do with the rest. */
#pragma once

#include <stddef.h>

/* The bytes that are resident beyond what the budgets of queries allow for: large catalogs, binaries, types
 * and whatever else earlier queries have left. It may change the speed of a query, and never its result. */
size_t resident_excess_bytes(void);
