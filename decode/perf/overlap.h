/* Successive copies of a ring that overwrites itself repeat whatever was not overwritten in between. */
#pragma once

#include "decode/perf/rings.h"

/* How many of `later`'s first bytes were in the copies up to `earlier`. It goes by content, because the
 * offset of such a copy says nothing about laps. */
uint64_t overlap_of_chunks(int fd, const struct chunk *earlier, const struct chunk *later);
