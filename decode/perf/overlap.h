/* Successive copies of a ring that overwrites itself repeat whatever was not overwritten in between. */
#pragma once

#include "decode/perf/rings.h"

/* Each is a chunk_overlap. These two go by content, because the offset of such a copy says nothing about
 * laps. */
uint64_t overlap_by_content(int fd, const struct chunk *earlier, const struct chunk *later);
uint64_t overlap_of_spe(int fd, const struct chunk *earlier, const struct chunk *later);
/* For a ring whose positions count up. */
uint64_t overlap_by_position(int fd, const struct chunk *earlier, const struct chunk *later);
