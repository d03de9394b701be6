/* Builds a store under a locked temporary name, and renames it only when it is whole. */
#pragma once

#include "decode/base/buffer.h"
#include "decode/model/catalog.h"
#include "decode/model/sample.h"
#include "decode/os/progress.h"
#include "store/file/store.h"

struct writer;

/* Waits while another process is building the same store. */
struct writer *writer_open(const char *path, struct progress *progress, struct error *error);
/* The same with small pages, for one that is to be sent. */
struct writer *writer_open_small(const char *path, struct progress *progress, struct error *error);
/* For a store that is only peeked at, and leaves no file behind. */
struct writer *writer_open_scratch(struct error *error);
/* Any number of threads may add at once, each with a `scratch` of its own. Of samples with the same time,
 * those with the lower `position` come first, whatever order they were added in. */
bool writer_add(struct writer *writer, const struct batch *batch, uint64_t position, struct buffer *scratch,
                struct error *error);
/* Forgets every block. No thread may be adding, and no view open. */
bool writer_restart(struct writer *writer, struct error *error);
/* The blocks so far, as a store that can be read while more are added, and after the writer is closed. */
struct store *writer_read_view(struct writer *writer, const struct catalog *catalog,
                               const struct metadata *metadata, size_t jobs);
/* For tables of the caller's own, while no thread is adding. */
struct sqlite3 *writer_connection(struct writer *writer);
bool writer_commit(struct writer *writer, const struct catalog *catalog, const struct metadata *metadata,
                   struct error *error);
/* Removes the temporary file unless it was committed. */
void writer_close(struct writer *writer);
