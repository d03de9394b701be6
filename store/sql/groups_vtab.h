/* A virtual table of partial aggregates, which takes the place of `samples` in one SELECT. Its keys have the
 * names and types that they have there. */
#pragma once

#include "store/sql/partials.h"
#include "store/sql/vtab.h"

/* Every name that a rewritten statement gains starts with this. */
#define OWN_PREFIX "spescope_"
#define SAMPLES_COLUMN OWN_PREFIX "samples"

struct groups_table {
    struct vtab_source *source;
    struct filter filter; /* beside the source's */
    struct partial_plan plan;
};

/* The connection takes over the table's filter, even if this fails. Returns SQLite's code. */
int groups_vtab_register(sqlite3 *db, const char *name, struct groups_table table);
/* The name of the column that has this for one of the plan's inputs. */
void groups_vtab_name(enum column input, enum partial partial, struct buffer *out);
