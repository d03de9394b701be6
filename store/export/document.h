/* What a format works with that describes all the samples that a filter selects, not the rows of one view. */
#pragma once

#include "store/export/export_format.h"

struct document {
    struct session *session;
    const struct filter *filter; /* ready for scans and groupings */
    const struct filter *typed;  /* as the user gave it, for tables that the format makes */
    /* Attached and not read. It has the settings, and notes_say on it reaches the user. If it has `compared`,
     * it is the diff to render, and the fields above are of the side after. */
    struct table *table;
    uint64_t limit; /* of rows, in a format for people; 0 is all */
    struct output *output;
    struct progress *progress;
    struct buffer text; /* a format adds to this; what is left at the end is written for it */
};

/* Fails if the query chooses what only rows have. */
bool document_check_query(const struct export_format *format, const struct query *query, bool has_view,
                          bool has_limit, struct error *error);
/* The caller commits the output. */
bool document_write(const struct export_format *format, struct table *table, uint64_t limit,
                    struct output *output, struct progress *progress, struct error *error);
/* Writes `text` out and empties it, if it has grown large. */
bool document_flush(struct document *document, struct error *error);
/* For a format that has found no samples: says why, and returns false. */
bool document_fail_empty(const struct document *document, struct error *error);
