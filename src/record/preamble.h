/* What a perf.data says about the machine and the events: its first records, and its feature sections. */
#pragma once

#include "record/events.h"

/* The clock must be read before anything is enabled. */
void preamble_records(const struct events *events, struct buffer *out);
/* False, adding nothing, for a feature that we do not write. */
bool preamble_feature(const struct events *events, unsigned feature, bool with_ids, struct buffer *out);
/* The size that every attr has in the file. */
uint32_t preamble_attr_size(const struct events *events);
void preamble_attr(const struct events *events, size_t event, struct buffer *out);
/* Returns how many. */
size_t preamble_ids(const struct events *events, size_t event, struct buffer *out);
