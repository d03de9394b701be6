/* The columns of a sample: what can be shown in the samples view, filtered on and grouped by. Each is a
 * definition in a file of its own or its relatives', and a line in column_list.h. */
#pragma once

#include "decode/base/error.h"
#include "decode/model/catalog.h"
#include "decode/model/sample.h"
#include "store/query/cell.h"
#include "store/query/column_list.h"

#define KERNEL_NAME "[kernel]"

#define COLUMN_NUMBER(number, definition) number,
enum column {
    SAMPLE_COLUMNS(COLUMN_NUMBER) COLUMN_COUNT
};
#undef COLUMN_NUMBER

/* What a column's texts are, which decides how people may shorten them in a filter: see filter_names.h. */
enum name_style {
    NAMES_PLAIN,
    NAMES_FUNCTIONS,
    NAMES_EVENTS,
    NAMES_THREADS,
    NAMES_BINARIES,
    NAMES_PATHS,
    NAMES_SOURCE_FILES,
    NAMES_CALL_PATHS,
    NAMES_TYPES,
};

struct catalog;
struct progress;
struct property;
struct scan;
struct session;
struct store;
struct term;
struct vector_room;

/* A column with `fill` is computed for each sample. One that is `in_catalog` is computed once for each
 * catalog row, by `number`, `text`, `dictionary` or `prepare`. Any other is its field, as stored. */
struct column_definition {
    struct heading heading; /* has texts here only if they are the same in every capture */
    enum field field;
    uint32_t reads;  /* the other fields that `fill` reads, as 1 << field */
    bool in_catalog; /* the field is a row number, and the column a property of that row */
    bool
        by_function; /* its rows are the symbols, and then one for the code without a symbol in each object */
    bool by_object;  /* and a symbol has the value of that row of its object */
    bool always;     /* never absent: reads UNKNOWN_NAME instead */
    bool only_filters; /* a sample has several values, so none is shown */
    enum name_style names;
    const char *short_name;     /* if it has another as the key of a view */
    const char *filter_instead; /* if it is only for grouping: the column to filter on */

    /* The value of one catalog row, or ABSENT or NULL. */
    int64_t (*number)(const struct catalog *catalog, size_t row);
    const char *(*text)(const struct store *store, size_t row);
    /* Or the values of all rows at once, beginning with property_allocate. */
    void (*dictionary)(const struct store *store, struct property *property);
    /* Slow work, such as reading binaries, for the first query that wants the column. It may prepare other
     * columns, and hands any cells and texts to dictionary_adopt. What it leaves in *state on success is kept
     * for column_state, and given to `release` when the session closes. */
    bool (*prepare)(struct session *session, void **state, struct progress *progress, struct error *error);
    void (*release)(void *state);
    /* Sets the values of the selected samples. */
    void (*fill)(struct scan *scan, struct vector_room *room);
    /* Optional: whether a term names a row by more than its text. */
    bool (*also_matches)(const struct store *store, const struct term *term, size_t row);
    /* Optional: a flag for each path of the frame table, if a term, before any negation, goes by that alone.
     */
    uint8_t *(*match_paths)(struct session *session, const struct term *term);
    /* Optional: whether no sample has a value, though some have the field. */
    bool (*is_lacking)(struct session *session);
};

extern const struct column_definition *const column_list[COLUMN_COUNT];

static inline const struct column_definition *column_at(enum column column)
{
    return column_list[column];
}

/* COLUMN_COUNT if there is none of this name. */
enum column column_find(const char *name);
/* The same, with an error that lists the names. */
bool column_require(const char *name, enum column *column, struct error *error);
/* The fields that a column is made from, as 1 << field. */
uint32_t column_fields(enum column column);

/* Call before using a column. It is quick for one that has no `prepare`, or is ready. */
bool column_prepare(struct session *session, enum column column, struct progress *progress,
                    struct error *error);
/* These three are for a column that is ready. The heading has the store's texts. */
struct heading column_heading(struct session *session, enum column column);
void *column_state(const struct session *session, enum column column);
/* Whether no sample can have a value. */
bool column_is_lacking(struct session *session, enum column column);
