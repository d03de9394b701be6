/* The steps of writing a pack. Only this folder uses them. */
#pragma once

#include "store/file/pack.h"
#include "store/pack/redactor.h"
#include "store/pack/selection.h"

struct packing {
    struct session *session;
    struct selection selection;
    struct redactor redactor;
    struct pack summary;
    const char *source_dir;
    struct buffer *notes; /* for the user: what was wanted and could not be had */
    struct sqlite3 *db;
    struct progress *progress;
};

/* Fills zeroed structures with the rows that were selected. The caller frees them, even on failure. */
bool packing_make_catalog(struct packing *packing, struct catalog *catalog, struct error *error);
void packing_make_health(struct packing *packing, struct catalog *catalog);
struct metadata packing_make_metadata(const struct packing *packing);

/* These add parts to the database. */
bool packing_add_binaries(struct packing *packing, struct error *error);
bool packing_add_types(struct packing *packing, const struct catalog *packed, struct error *error);
