/* Tells the user's own stores from anybody else's. A store names files and folders to read, so its seal has
 * two HMACs of those names. One is under a key that never leaves the user's home folder, and holds for any
 * copy. The other is under the file's inode and time of birth, which nobody who sends a file can know, and
 * holds where there is no lasting home, as in a CI job. */
#pragma once

#include "decode/model/catalog.h"
#include "store/file/metadata.h"

struct buffer;
struct sqlite3;

enum {
    SEAL_SIGNATURE_BYTES = 20
};

/* For the caller to free. Makes the key if there is none, there is a place for one, and the store will last.
 */
char *seal_make(struct sqlite3 *db, const struct catalog *catalog, const struct metadata *metadata);
/* For what was just read from a store. Unless that is the user's, limits its reach, and moves its symbol
 * options to `unheeded`. */
void seal_check(struct sqlite3 *db, const struct catalog *catalog, struct metadata *metadata);
/* An HMAC of other bytes that the store holds, under the user's key or else the file's. It changes the
 * message. False if neither key is to be had. */
bool seal_sign(struct sqlite3 *db, struct buffer *message, uint8_t signature[SEAL_SIGNATURE_BYTES]);
