/* How far a store that has just been opened may lead us to other files: see store/file/seal.h. `wanted` has
 * the symbol options of this run. Each function adds to `note` what the user does not get, and why. */
#pragma once

#include "store/file/store.h"

/* For a store that the user named. Returns whether there is anywhere to look for its files. */
bool trust_store_alone(struct store *store, const struct metadata *wanted, struct error *note);
/* For a store that was found by its capture, as soon as it is open. One from before there were seals gets
 * back its --symfs and --vmlinux: they lead to no kind of file that the capture could not name. Accepts NULL.
 */
void trust_recall_options(struct store *store);
/* For the store of a capture that the user named, which could name the same files itself. Returns false if
 * the store has names that rest on options which it had to forget. */
bool trust_store_of_capture(struct store *store, const struct metadata *wanted, struct error *note);
