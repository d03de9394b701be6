/* What a report says, apart from how Markdown or HTML spells it. It owns all its texts. Each is safe to print
 * and of bounded length, and any may hold names from the traced system. A zeroed report is empty. */
#pragma once

#include "store/export/row_cursor.h"

enum {
    REPORT_EVENTS_LIMIT = 16, /* in a diff's headline */
    REPORT_ROWS_LIMIT = 1000, /* in a section */
    REPORT_NAME_BYTES = 400,
    REPORT_PROSE_BYTES = 1600,
};

typedef VEC(char *) report_texts;

struct report_column {
    char *name;
    const char *help; /* may be NULL */
    enum report_style {
        REPORT_NAME,   /* from the traced system */
        REPORT_PROSE,  /* words of ours, perhaps around such names */
        REPORT_NUMBER, /* made by us */
        REPORT_PERCENT,
        REPORT_CHANGE,
        REPORT_MIX,
    } style;
};

struct report_cell {
    char *text;    /* NULL if there is no value */
    uint64_t word; /* as a table has it, which gives the order */
    bool has_word;
    unsigned caveats;
    char *whole; /* of a function's name that was shortened; otherwise NULL */
};

struct report_section {
    const char *title;
    enum report_kind {
        REPORT_TABLE,
        REPORT_FINDINGS, /* its columns are kind, detail and, if any row has one, lat_percent */
        REPORT_LISTING,  /* the order of its rows means something */
    } kind;
    char *subject; /* the function or type that it is about, or NULL */
    VEC(struct report_column) columns;
    VEC(struct report_cell) cells;
    VEC(const char *) parts; /* of a layout: for each row, "member", "hole" and so on */
    size_t rows;
    report_texts notes;
};

struct report_flame {
    char *title, *unit;
    bool by_source; /* its samples say where their data came from */
    bool is_pruned;
    /* A line for each frame in preorder, with tabs between its depth, width, samples, the name of its colour,
     * loads from each distance, object and name. */
    struct buffer frames;
    report_texts notes;
};

struct report_capture {
    const char *side; /* "Before" or "After"; NULL unless it is a diff */
    char *name, *description;
    char *filter, *matches; /* NULL without a filter */
};

struct report {
    VEC(struct report_capture) captures;
    report_texts warnings;
    const struct diff_summary *diff; /* borrowed; NULL unless it is one */
    report_texts diff_notes;         /* on its headline */
    VEC(struct report_section) sections;
    VEC(struct report_flame) flames;
    size_t flames_after; /* so many sections */
};

/* A copy of text that is safe to print, ending in an ellipsis if it had to be cut. */
char *report_clip(const char *text, size_t bytes);
/* The same for any text. */
char *report_name(const char *text);
/* The arguments must be safe to print. */
PRINTF(2, 3) void report_say(report_texts *texts, const char *format, ...);
/* Good until the next is added. */
struct report_section *report_add_section(struct report *report, const char *title, enum report_kind kind);
void report_add_column(struct report_section *section, const char *name, const char *help,
                       enum report_style style);
void report_free(struct report *report);

static inline const struct report_cell *report_row(const struct report_section *section, size_t row)
{
    return section->cells.at + row * section->columns.count;
}

struct report_finding {
    const char *kind, *detail;
    const char *share; /* of all latency; may be NULL */
};

static inline struct report_finding report_finding(const struct report_section *section, size_t row)
{
    const struct report_cell *cells = report_row(section, row);
    return (struct report_finding){cells[0].text, cells[1].text,
                                   section->columns.count > 2 ? cells[2].text : NULL};
}

static inline bool report_is_numeric(enum report_style style)
{
    return style == REPORT_NUMBER || style == REPORT_PERCENT || style == REPORT_CHANGE;
}
