/* Turns the conditions of a WHERE clause into terms of a filter, where a term means exactly the same. */
#pragma once

#include "store/file/db.h"
#include "store/query/filter.h"
#include "store/sql/tokens.h"

struct conjuncts {
    struct span *at;
    size_t count, capacity;
};

/* Adds the conditions that must all hold. */
void conditions_split(const struct tokens *tokens, struct span where, struct conjuncts *conjuncts);
/* Appends one term, or returns false. The connection works out any arithmetic. */
bool condition_to_term(sqlite3 *db, const struct tokens *tokens, struct span condition,
                       struct filter *filter);
