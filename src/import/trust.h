/* How far a store that has just been opened may lead us to other files: see store/file/seal.h. `wanted` has
 * the symbol options of this run. */
#pragma once

#include "store/file/store.h"

/* For a store that the user named. Returns whether there is anywhere to look for its files, and adds to
 * `note` what the user does not get, and why. */
bool trust_store_alone(struct store *store, const struct metadata *wanted, struct error *note);
/* For the store of a capture that the user named, as soon as it is open. Whoever's it is, it gets back its
 * symbol options, since a capture can name files by itself. Accepts NULL. */
void trust_store_of_capture(struct store *store, const struct metadata *wanted);
