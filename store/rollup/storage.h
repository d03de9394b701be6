/* Rollups as two tables of the store: a directory, and pages. */
#pragma once

#include "store/rollup/rollups.h"

/* NULL unless the store has rollups that still hold. */
struct rollups *rollups_load(struct store *store);
/* One transaction, which does nothing if another process has been quicker. */
bool rollups_save(struct store *store, const struct rollups *rollups, struct error *error);
