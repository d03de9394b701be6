/* The command line's options: one table, which parsing and --help both read. */
#pragma once

#include "import/load.h"
#include "record/host/request.h"
#include "store/export/export.h"

enum {
    FOR_RAW = 1,
    FOR_READING = 2,
    FOR_FILTERING = 4,
    FOR_VIEWING = 8,
    FOR_PRINTING = 16,
    FOR_OUTPUT = 32,
    FOR_SCREEN = 64,
    FOR_RECORDING = 128,
    FOR_COMPARING = 256,
    FOR_ASKING = 512,
    FOR_CHECKING = 1024,
    FOR_PACKING = 16384,
};

struct diff_options {
    VEC(const char *) files;
    size_t before_count; /* of those files */
    double limit;
    bool has_versus, gated, totals, browse;
};

/* Strings that are const point into the arguments. */
struct options {
    struct load_options load;
    struct request request;
    struct query query;
    struct diff_options diff;
    struct filter filter, shorthand, before, after;
    const char *second; /* the word after FILE, for a command that takes two; or doctor's one */
    char *sort;
    const char *output, *theme;
    const struct export_format *format; /* NULL unless one was named */
    uint64_t limit;
    bool redact, list; /* of pack */
    bool live, self_test, asks_to_record, has_view, has_limit, help, version;
};

struct option_definition {
    const char *name;     /* NULL if it has only a letter */
    const char *argument; /* what to call it, or NULL if it takes none */
    unsigned group;       /* 0: every command takes it */
    char letter;          /* 0 if it has no short form */
    bool (*take)(struct options *options, const struct option_definition *option, const char *value,
                 struct error *error);
    const char *help;
};

/* Counts from 0; NULL past the last. */
const struct option_definition *option_at(size_t index);
/* Free the options even if this fails. argv[0] is skipped. */
bool options_parse(struct options *options, const char *command, unsigned groups, int argc, char **argv,
                   struct error *error);
void options_free(struct options *options);
