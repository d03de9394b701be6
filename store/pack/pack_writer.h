/* Writes a pack: a store of the samples that match a filter, which needs no capture, binary or source. */
#pragma once

#include "store/query/filter.h"
#include "store/query/session.h"

struct pack_request {
    const char *input; /* the capture or store that the user named */
    const char *output;
    const struct filter *filter;
    const char *source_dir; /* or NULL */
    bool redact;
};

/* The pack appears whole or not at all, and replaces nothing but another pack. `notes` gets sentences, not
 * yet safe to print, on what it had to do without. */
bool pack_write(struct session *session, const struct pack_request *request, struct buffer *notes,
                struct progress *progress, struct error *error);
