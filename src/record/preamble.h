/* The records that a perf.data of ours begins with. */
#pragma once

#include "record/description.h"

void preamble_records(const struct description *description, struct buffer *out);
