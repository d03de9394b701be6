/* An SQLite VFS for a database that only grows at its end. SQLite writes a page at a time, under its user's
 * lock. This keeps the newest pages in memory, so that they reach the kernel in large writes, outside that
 * lock. It takes no file locks, and never syncs. */
#pragma once

#include "decode/base/error.h"

struct write_behind;

/* `fd` is an empty file. It stays the caller's, and is the main database whatever name SQLite is given. */
struct write_behind *write_behind_create(int fd);
/* Once the connection is closed. Accepts NULL. */
void write_behind_destroy(struct write_behind *file);
/* The name to open the database with. */
const char *write_behind_vfs(const struct write_behind *file);
/* Writes what SQLite has moved past, unless another thread is doing so. Any thread may call it at any time.
 * A failure is reported by SQLite's next write. */
void write_behind_drain(struct write_behind *file);
/* Writes everything, and lets later writes straight through. No other thread may be using the connection. */
bool write_behind_finish(struct write_behind *file, struct error *error);
