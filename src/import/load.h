/* From what the user named to an open store: reuses one that is up to date, and otherwise imports. */
#pragma once

#include "decode/capture.h"
#include "store/store.h"

enum demangling {
    DEMANGLE_AS_STORED,
    DEMANGLE_YES,
    DEMANGLE_NO,
};

struct load_options {
    const char *file;  /* a capture or a store; "-" for standard input */
    const char *store; /* NULL: beside the capture, or in the cache */
    const char *symfs; /* NULL: as stored; "": none */
    enum demangling demangling;
    struct capture_options capture;
    size_t jobs;
    bool rebuild;
};

struct loaded {
    struct store *store;
    bool imported;
    bool temporary;       /* the store is gone once it is closed */
    struct error warning; /* empty if there is none */
};

bool load_store(const struct load_options *options, struct loaded *loaded, struct progress *progress,
                struct error *error);
