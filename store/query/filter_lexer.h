/* Finds the words, operators and values in the text of a filter, for reading it and for writing it back. */
#pragma once

#include "store/query/filter.h"

#define DIGITS "0123456789"

enum syntax {
    SYNTAX_TYPED,
    SYNTAX_SAVED, /* a comma always separates values, and white space terms */
    SYNTAX_LIST,  /* values alone, of which a name may have spaces */
};

struct lexer {
    const char *at;
    enum syntax syntax;
    const char *unclosed; /* brackets before this are not looked for again, to keep reading linear */
    const char *examined; /* the same for find_list */
    const char *listed;   /* the commas before this are known to separate values */
};

extern const char *const comparison_operators[];

static inline bool comparison_is_ordering(enum comparison comparison)
{
    return comparison > IS_NOT && comparison < CONTAINS;
}

/* Whether people write its numbers with commas, as in 1,200. They do not in a pid. */
static inline bool lexer_is_amount(enum column column)
{
    return column_at(column)->heading.type == CELL_COUNT || column_at(column)->heading.type == CELL_TIME;
}

/* The length of the word, if it is here in any case and is not the start of a longer one. */
size_t lexer_word(const char *at, const char *word);
/* The length of the operator that is here, or 0. */
size_t lexer_comparison(const char *at, enum comparison *comparison);
/* Whether another term starts here, as it does after the comma in "comm=a,pid=1". */
bool lexer_starts_term(const char *at);
/* As lexer_starts_term, or one whose column is mistyped, as in "comm=a,lat>100". vector<int and operator= are
 * names. */
bool lexer_resembles_term(const char *at);
/* A name goes on while a bracket is open, as in map<int, int>::find, if that is closed before the next term.
 * For an event, so do slashes, as in cpu/mem-loads,ldlat=30/. */
const char *lexer_name_end(struct lexer *lexer, enum column column);
bool lexer_read_value(struct lexer *lexer, const struct term *term, struct buffer *value,
                      struct error *error);
