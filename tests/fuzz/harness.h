/* What the fuzz targets share. A target aborts when a property fails, and libFuzzer keeps the input. */
#pragma once

#include "decode/base/buffer.h"
#include "store/export/export.h"

#define REQUIRE(condition) ((condition) ? (void)0 : harness_failed(__FILE__, __LINE__, #condition))

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

_Noreturn void harness_failed(const char *file, int line, const char *what);

/* A file in memory, which `path` opens too. The caller closes `fd`. */
struct memory_file {
    int fd;
    char path[32];
};

struct memory_file harness_file(const uint8_t *data, size_t size);
/* It is made the home folder too, and no server is asked for what it lacks. */
const char *harness_empty_folder(void);
/* The one store, with a few rows in each table of its catalog, and a few small blocks. */
struct session *harness_store(void);
/* The path of a new pack, for the caller to remove and free. NULL if the store is too damaged for one. */
char *harness_write_pack(struct session *session, bool redact);
/* The path of the one pack: of that store, with made-up code, lines, variables and types. */
const char *harness_pack(void);
/* Exports the first rows of a query to nowhere. False if the query fails. */
bool harness_export(struct session *session, const struct query *query, const struct export_format *format,
                    struct totals *totals);
/* Exports one of the views, with or without a filter, as `choice` picks. It may fail. */
void harness_query(struct session *session, uint8_t choice, const struct export_format *format);
