/* Gives the catalog's locations their symbols. */
#pragma once

#include "base/progress.h"
#include "decode/catalog.h"

/* Tries every object that has samples and is not yet resolved; `symfs` may be NULL. Sets *changed if the
 * catalog differs afterwards. Fails only when cancelled. */
bool resolve_symbols(struct catalog *catalog, const char *symfs, bool *changed, struct progress *progress,
                     struct error *error);
/* Forgets all that was resolved. */
void resolve_reset(struct catalog *catalog);
