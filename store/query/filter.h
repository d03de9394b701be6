/* Filters, as in `pid=12,13 op=load total_lat>100 symbol~alloc`. docs/commands.md has the grammar.
 * A zeroed filter matches everything. */
#pragma once

#include "store/query/columns.h"

#define FILTER_NONE "none"

enum comparison {
    IS,
    IS_NOT,
    BELOW,
    AT_MOST,
    ABOVE,
    AT_LEAST,
    CONTAINS,
    LACKS,
};

/* A cell matches if its masked bits lie in the range. */
struct range {
    uint64_t mask, low, high;
};

struct term {
    enum column column;
    enum comparison comparison;
    VEC(char *) values;       /* as given */
    VEC(struct range) ranges; /* what they mean, unless the column is text */
    bool accepts_absent;      /* a value was `none` */
    bool exact;               /* its values are not as someone typed them: see filter_names.h */
};

struct filter {
    VEC(struct term) terms;
    /* What becomes of time off the CPU where no term says: see off_cpu.h. */
    enum {
        OFF_CPU_UNSAID,
        OFF_CPU_INCLUDED,
        OFF_CPU_EXCLUDED,
    } off_cpu;
};

/* Appends the terms of `text`. On failure the filter is as it was. */
bool filter_parse(struct filter *filter, const char *text, struct error *error);
/* The same for what filter_write wrote, in any version. Nothing in it is taken for a typing mistake. */
bool filter_parse_saved(struct filter *filter, const char *text, struct error *error);
/* Adds values with commas or lines between them, as alternatives to the last = term of the column. */
bool filter_add_list(struct filter *filter, enum column column, const char *list, struct error *error);
/* As column_require, for a name in any letter case. */
bool filter_find_column(const char *name, enum column *column, struct error *error);
/* Appends a term with one value as someone typed it, which needs no quoting; or, with `widen`, adds the value
 * as an alternative to the last term of the same column and comparison. */
bool filter_add(struct filter *filter, enum column column, enum comparison comparison, const char *value,
                bool widen, struct error *error);
/* These three do the same for values that the program has, and cannot fail. This one is for a column of
 * numbers; `low` and `high` are equal unless the comparison is IS or IS_NOT. */
void filter_add_range(struct filter *filter, enum column column, enum comparison comparison, uint64_t low,
                      uint64_t high, bool widen);
/* For a column of texts: exactly this one. */
void filter_add_name(struct filter *filter, enum column column, const char *name, bool widen);
/* `none`, with IS or IS_NOT. */
void filter_add_absent(struct filter *filter, enum column column, enum comparison comparison, bool widen);
/* Appends a term that matches exactly this cell. */
void filter_add_cell(struct filter *filter, enum column column, const struct heading *heading, uint64_t cell,
                     bool present);
void filter_append_term(struct filter *filter, const struct term *term);
void filter_append(struct filter *filter, const struct filter *more);
void filter_remove(struct filter *filter, enum column column);
/* The same, but terms such as symbol!=idle stay. */
void filter_remove_positive(struct filter *filter, enum column column);
/* The first term on the column, or NULL. */
const struct term *filter_find(const struct filter *filter, enum column column);
/* Nanoseconds, seconds with a point, or either with a unit. */
bool filter_parse_time(const char *text, uint64_t *ns);
void filter_free(struct filter *filter);
/* In a form that both parsers read back, and that is safe to print. */
void filter_write(const struct filter *filter, struct buffer *out);
void term_write(const struct term *term, struct buffer *out);

/* IS_NOT and LACKS match exactly what IS and CONTAINS do not, absent values included. */
static inline bool term_is_negated(const struct term *term)
{
    return term->comparison == IS_NOT || term->comparison == LACKS;
}

/* These two leave negation to the caller. */
bool term_matches_number(const struct term *term, uint64_t cell);
bool term_matches_text(const struct term *term, const char *text);
