/* The clauses of one SELECT that reads the samples table and no other. */
#pragma once

#include "store/query/columns.h"
#include "store/sql/tokens.h"

#define COMPOUND_OPERATORS "union intersect except"

struct result_column {
    struct span expression;
    size_t alias; /* 0 if it has none */
};

/* A clause's span leaves out its keywords, and is empty if the clause is missing. */
struct select {
    struct span all; /* without the ORDER BY and LIMIT of a compound */
    bool distinct, has_star;
    VEC(struct result_column) results;
    struct span table; /* its name */
    struct span from;  /* the same, with any alias */
    struct span where, group_by, having, order_by;
};

/* `at` is the word SELECT. False for one that reads anything else. Free `results` in either case. */
bool select_parse(const struct tokens *tokens, size_t at, struct select *select);
/* The result column that a token is the alias of, or NULL. */
const struct result_column *select_find_alias(const struct tokens *tokens, const struct select *select,
                                              size_t at);
/* Takes the first item off a list with commas. */
struct span select_next_item(const struct tokens *tokens, struct span *list);
/* The sample column that a token names, or COLUMN_COUNT. */
enum column select_column_at(const struct tokens *tokens, size_t at);
/* The same for a whole expression, in which the name may follow the table's. */
enum column select_column(const struct tokens *tokens, struct span expression);
