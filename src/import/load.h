/* From what the user named to an open store: reuses one that is up to date, and otherwise imports. */
#pragma once

#include "import/import.h"
#include "import/symbols.h"
#include "store/query/session.h"

struct load_options {
    const char *file;  /* a capture or a store; "-" for standard input */
    const char *store; /* NULL: beside the capture, or in the cache */
    struct symbol_options symbols;
    struct capture_options capture;
    size_t jobs;
    bool rebuild;
    bool discards_store; /* the caller will delete it */
    struct preview preview;
};

struct loaded {
    struct session *session;
    bool imported;
    bool temporary;             /* the store is gone once it is closed */
    struct error warning, note; /* empty if there is none */
};

bool load_store(const struct load_options *options, struct loaded *loaded, struct progress *progress,
                struct error *error);
