/* What a view of call paths says of how far they can be trusted. */
#pragma once

#include "store/paths/coverage.h"
#include "store/table/table.h"

void notes_on_paths(struct table *table, const struct path_coverage *coverage);
