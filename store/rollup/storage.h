/* Rollups as two tables of the store: a directory, and pages. */
#pragma once

#include "store/rollup/rollups.h"

/* NULL unless the store has rollups that still hold. */
struct rollups *rollups_load(struct store *store);
/* Whether that is likely to work for so many bytes. It spares making them for nothing, at every opening. */
bool rollups_can_be_saved(struct store *store, uint64_t bytes, struct error *error);
/* One transaction, which does nothing if another process has been quicker. */
bool rollups_save(struct store *store, const struct rollups *rollups, struct error *error);
/* For those that turn out to be damaged, so that the next opening makes them anew. */
void rollups_discard(struct store *store, const struct rollups *rollups);
