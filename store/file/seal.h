/* Tells the user's own stores from anybody else's. A store names files and folders to read, so it carries an
 * HMAC of those names, under a key that never leaves the user's home folder. */
#pragma once

#include "decode/model/catalog.h"
#include "store/file/metadata.h"

/* For the caller to free. Makes the key if there is none; NULL if there is no place for one. */
char *seal_make(const struct catalog *catalog, const struct metadata *metadata);
/* For what was just read from a store. Unless its seal is the user's, limits its reach, and moves its symbol
 * options to `unheeded`. */
void seal_check(const struct catalog *catalog, struct metadata *metadata);
