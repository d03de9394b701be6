/* Converts many timestamps at once. */
#pragma once

#include "decode/model/clock.h"

#include <stddef.h>

/* Gives what clock_ns does for each. `count` is at least 1, and the arrays do not overlap. */
void clock_convert_all(const struct clock *clock, const uint64_t *ticks, size_t count, uint64_t *times);
