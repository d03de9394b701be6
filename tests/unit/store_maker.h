/* Writes a store in a temporary file, for tests that make up its samples. */
#pragma once

#include "store/file/writer.h"
#include "store/query/session.h"

struct store_maker {
    struct batch *batch; /* for the test to fill */
    char *path;
    struct writer *writer;
    struct buffer scratch;
    uint64_t blocks;
};

struct store_maker store_maker_begin(void);
/* Makes the batch a block, and empties it, once it has so many rows. */
void store_maker_flush_at(struct store_maker *maker, size_t rows);
/* These two free the maker and the catalog. The caller removes the file, and frees its path. */
char *store_maker_commit(struct store_maker *maker, struct catalog *catalog, const char *id);
/* The file goes with the session. */
struct session *store_maker_open(struct store_maker *maker, struct catalog *catalog, size_t jobs);
