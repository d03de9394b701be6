/* What a view is: a definition of its columns, and the operations that make and follow its rows. The screen,
 * reports and exports only render the table that a view makes. The views themselves are in store/views/. */
#pragma once

#include "decode/base/error.h"
#include "store/query/columns.h"

struct execution;
struct filter;
struct query;
struct table;

/* What the explorer draws for the selected row. */
enum view_pane {
    VIEW_PANE_CHARTS,        /* latencies and data sources; without measures, the row's own text or values */
    VIEW_PANE_ROW_LINE,      /* the row's cache line, with all its users */
    VIEW_PANE_FILTERED_LINE, /* the same for the line that the filter selects, whatever the row */
    VIEW_PANE_TARGETS,       /* where the branch went */
    VIEW_PANE_TIMELINE,      /* a chart of time by `lane`, in place of the rows */
};

/* Lists are of column names, separated by commas. A table can have the view's keys, its own headings and,
 * with `has_measures`, any measure. Only name, title, help, produce, columns and screen are required. */
struct view {
    const char *name, *title;
    const char *help; /* what a row is */
    int key;          /* that shows it in the explorer */

    /* Rows and columns. */
    bool (*produce)(struct execution *execution, struct error *error); /* see rows.h */
    const char *keys;
    const struct heading *headings; /* ending with one that has no name */
    const char *only;               /* a filter that always applies */
    const char *columns;
    const char *later_columns; /* follow those and any event column, which must keep its place in CSV */
    const char *last_columns;  /* follow those and any dso column, likewise */
    const char *screen;        /* the order on screen, most useful first; the other columns follow */
    const char *report;        /* the columns of a text report, if not `columns`; * is the keys */
    const char *sort;
    void (*attach)(struct table *table); /* fits the columns to the capture, once the table has one */
    const char *matched_by; /* the keys that mean the same in two captures; without them there is no diff */

    /* What to say. */
    const char *empty; /* what to record instead, if a capture with samples leaves it empty */
    const char *(*why_empty)(const struct table *table); /* if that depends on the table */
    void (*add_notes)(struct table *table);              /* called before `produce` */

    /* Drilling down from a row; see drill.h. */
    const struct view *drill; /* where Enter leads */
    const struct view *(*next)(const struct table *table,
                               const uint64_t *row); /* if that depends on the row */
    const char *selected_by;                         /* the keys that select a row's samples, if not all */
    /* Narrows the filter to a row's samples, if the keys alone do not. */
    void (*select)(const struct table *table, const uint64_t *row, struct filter *filter);
    /* Adjusts the query that opens this view from a row of another. `filter` is the query's. */
    void (*enter)(const struct table *from, const uint64_t *row, struct query *query, struct filter *filter);

    /* In the explorer. */
    enum view_pane pane;
    enum column lane;               /* of a timeline: what each of its lines is */
    const struct view *other_lanes; /* the timeline that has the other kind */
    const char *caption;            /* shown in place of the filter, with `ignores_filter` */

    bool has_measures;
    bool keys_from_query; /* so its columns are not the same from one query to the next */
    bool groups_by_event; /* the event can be one more key, and is one if there are several */
    bool mixes_events;    /* except that, while no weights are shown, several events may share a row */
    bool splits_ranges; /* a range of traced instructions is shared out among rows, which are of one event */
    bool lists_samples; /* a row is one sample, and can have any sample column */
    bool lists_code;    /* a row is an instruction, with its source line */
    bool lists_snapshots; /* a row is a snapshot */
    bool ignores_filter;  /* the rows are about the whole capture */
    bool selects_exactly; /* the view that a row opens shows its samples and no others */
    bool names_any_frame; /* a term that asks for a symbol means a function anywhere on the call path */
    bool shows_off_cpu;   /* time off the CPU is among its events, though the filter does not ask for it */
    bool is_kept;         /* its rows cost scans and are few, so the store keeps them: see kept_rows.h */
    bool needs_types;     /* `next` or `why_empty` look at them, though the rows were kept */
    bool whole;           /* a report prints every row */
};

/* The list in store/views/views.h. Counts from 0, the default; NULL past the last. */
const struct view *view_at(size_t index);
const struct view *view_find(const char *name, struct error *error);
