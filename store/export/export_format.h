/* The output formats. Each is defined in a file of its own, and listed in export_format.c. The options, the
 * help, the completions and the explorer's prompt all follow from that list. */
#pragma once

#include "decode/os/output.h"
#include "store/export/row_cursor.h"

struct document;

/* What a format's functions work with. */
struct formatter {
    const struct export_format *format;
    const struct row_cursor *cursor;
    struct output *output;
    struct progress *progress;
    struct buffer text; /* a format adds to this, and it is written out from time to time */
    uint64_t rows;      /* before this one; not kept for independent rows until the end */
    void *state;        /* the format's own, zeroed at first */
};

struct export_format {
    const char *name, *ending;
    const char *help;
    const struct view *default_view; /* for `export`, if not the usual one */
    const char *needs;               /* a list of columns, which the default view has */
    bool for_people;                 /* it prints a table's notes itself, and a report keeps it short */
    bool binary;                     /* it is never written to a terminal */
    /* A row's text depends on no other row. Several threads may then format rows, each with its own state,
     * and without a call to `begin`. */
    bool independent_rows;
    const char *separator; /* goes between rows */
    size_t state_size;

    /* Only `row` is required. `begin` comes once the columns' types are known, even if there is no row. */
    bool (*begin)(struct formatter *formatter, struct error *error);
    bool (*row)(struct formatter *formatter, const uint64_t *row, struct error *error);
    bool (*end)(struct formatter *formatter, struct error *error);
    /* Frees what the state holds. `begin` may not have run. */
    void (*release)(void *state);

    /* In place of those four, for a format that is not made of one view's rows: see document.h. Its filter
     * treats time off the CPU as `default_view` does. */
    bool (*write)(struct document *document, struct error *error);
    bool writes_diff; /* `write` also takes a diff */
    /* Optional: stands in for it where the user names a view, or gives SQL. */
    const struct export_format *of_rows;
    /* How every file of a binary format begins, by which an export knows that it may replace one. */
    const char *magic;
    size_t magic_size;
};

/* Counts from 0, the default for a report; NULL past the last. */
const struct export_format *export_format_at(size_t index);
/* NULL if there is none. */
const struct export_format *export_format_named(const char *name);
/* By the name's ending: CSV if it has none, and NULL if it is no format's. */
const struct export_format *export_format_of_path(const char *path);
/* "table, csv or json", and ".txt, .csv or .json". The caller frees them. */
char *export_format_names(void);
char *export_format_endings(void);

void formatter_free(struct formatter *formatter);
