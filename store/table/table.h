/* A view of a store under a filter, as rows of typed cells in a set order. Every view is read the same way,
 * whole or a window at a time, in bounded memory.
 *
 * A row is words: its sort key, then a bit for each column that has a value and the ROW_ flags, then the
 * cells. The bits of a wide table's later columns are in one more word, at the end. A key stays good for any
 * table made from the same query and store. */
#pragma once

#include "decode/base/string_pool.h"
#include "store/aggregate/groups.h"
#include "store/aggregate/sorter.h"
#include "store/table/diff_summary.h"
#include "store/table/view.h"

enum direction {
    NATURAL, /* amounts largest first, all else smallest first */
    ASCENDING,
    DESCENDING,
};

/* The columns that follow those that were asked for. */
enum extra_columns {
    NO_EXTRA_COLUMNS,
    CHEAP_COLUMNS, /* all keys, and whatever else costs next to nothing */
    EVERY_COLUMN,
};

/* What holds from one view to the next. */
struct settings {
    const char *source_dir; /* borrowed for as long as any table lives */
    uint64_t interval;      /* of time buckets; 0 to have one chosen */
    bool wall_clock;        /* times are shown as such */
    bool side_by_side;      /* if the view can, several events share each row, with a column for each */
    /* Borrowed likewise. NULL if a diff is of two parts of one capture. */
    const struct diff_setup *diff;
    struct path_weights *path_weights; /* optional, for callers and callees: see store/paths/path_weights.h */
};

/* Strings are lists of column names; NULL means the view's own. */
struct query {
    const struct view *view;
    const char *group_by; /* with groups_view */
    const struct filter *filter;
    const char *columns;
    enum extra_columns extra;
    const char *sort;
    enum direction direction;
    struct settings settings;
    const struct view *compared; /* these two go with diff_view, whose `filter` is of the side after */
    const struct filter *before;
    uint64_t focus; /* the file offset of the instruction that annotate should open on; 0 for the hottest */
};

#define INSTRUCTIONS_TITLE "INSNS" /* of the weight column, where it counts those */

struct table_column {
    struct heading heading;
    enum {
        FROM_SAMPLE,
        FROM_VIEW,
        FROM_MEASURE,
    } source;
    unsigned id;      /* an enum column, a place among the view's own headings, or an enum measure */
    bool lacking;     /* no sample of the capture has it */
    bool is_of_event; /* a share that stands beside those of other events, and has its event for a title */
};

enum {
    TABLE_COLUMNS = COLUMN_COUNT, /* the samples view is the widest: table.c checks that */
    NARROW_COLUMNS = 56,          /* so many have their bits in the word of the ROW_ flags */
};

struct table {
    const struct view *view, *compared;
    struct settings settings;
    uint64_t focus;
    struct filter filter;
    bool filtered; /* by more than the view itself */
    struct grouping grouping;
    struct table_column columns[TABLE_COLUMNS];
    size_t chosen;       /* columns that the query named, or the view's own */
    size_t event_column; /* where among those the event goes, if it has to be added */
    size_t last_columns; /* how many of those follow the binary of unknown code, likewise */
    size_t count;        /* with those that follow */
    bool own_columns, own_order;
    bool side_by_side;
    bool uncounted; /* its reader knows the totals and where the window lies, so a view need not count rows
                       outside it */
    size_t sort;    /* TABLE_COLUMNS for the rows' own order */
    bool descending;
    size_t key_words, row_words;
    struct session *session;
    struct string_pool texts[TABLE_COLUMNS]; /* of columns whose texts are not the store's */
    struct stack_texts *stacks;              /* likewise, in a diff */
    void *kept_texts;                        /* or those of all columns, if its rows were kept in the store */
    struct buffer note;                      /* a few sentences on what it is short of; safe to print */
    struct buffer weight_unit;               /* what its weights count, if it has any; safe to print */
    char weight_title[32];
    struct {
        struct session *session;
        struct filter filter;
        uint64_t samples;
    } before;
    struct filter as_typed[SIDES]; /* for a diff's further runs, or other tables, to resolve */
    struct diff_summary diff;
};

struct totals {
    uint64_t rows;    /* in the whole table */
    uint64_t before;  /* rows that the window passed over to reach its start */
    uint64_t samples; /* that the rows stand for */
    uint64_t focus;   /* the row to look at first, in the view's own order */
};

/* A table's rows, cut into consecutive partitions that several threads can read at once. */
struct partitions {
    size_t count, workers;
    /* `worker` is below `workers`, and no two calls with the same one overlap. */
    bool (*read)(void *context, size_t worker, size_t partition, row_sink *sink, void *sink_context,
                 struct error *error);
    void *context;
};

/* Where a table's rows go. */
struct sink {
    row_sink *sink;
    void *context;
    /* Optional. Either this or `sink` gets all the rows. */
    bool (*take_partitions)(void *context, const struct partitions *partitions, struct error *error);
};

/* Needs no store, so that a mistake in a query shows before a long import. */
struct table *table_create(const struct query *query, struct error *error);
void table_destroy(struct table *table);
/* Call once, before reading. The table holds the store from then on. */
void table_attach(struct table *table, struct session *session);
/* Of a diff: whether its sides have several events between them. */
bool table_sides_mix_events(const struct table *table);
/* In place of table_read, for those who scan under the table's filter themselves. */
bool table_resolve_filter(struct table *table, struct progress *progress, struct error *error);
/* Call once. `totals`, the note and the columns' texts are ready before the first row reaches the sink. */
bool table_read(struct table *table, const struct window *window, struct sink sink, struct totals *totals,
                struct progress *progress, struct error *error);
/* Makes the event a key, unless it is one. */
void table_group_by_event(struct table *table);
/* TABLE_COLUMNS if the table has no such column. */
size_t table_find(const struct table *table, const char *name);
size_t table_find_sample_column(const struct table *table, enum column column);
/* Whether it shows that column, and no sample has a value for it. */
bool table_lacks(const struct table *table, enum column column);
/* Not escaped; NULL if the table has no such column or the row no value. */
const char *table_text(const struct table *table, const uint64_t *row, const char *name);
/* Appends a cell for people, if the row has one there. "~" comes before one that is thin, and `at_least`
 * before one that is too low. Returns which did, as enum caveat. */
unsigned table_show(const struct table *table, const uint64_t *row, size_t column, const char *at_least,
                    struct buffer *out);

static inline bool table_has(const struct table *table, const uint64_t *row, size_t column)
{
    return column < NARROW_COLUMNS ? row[table->key_words] >> column & 1
                                   : row[table->row_words - 1] >> (column - NARROW_COLUMNS) & 1;
}

static inline uint64_t table_cell(const struct table *table, const uint64_t *row, size_t column)
{
    return row[table->key_words + 1 + column];
}
