#include "store/sql/select.h"

#include "store/sql/vtab.h"

#define CLAUSES "where group having window order limit"

struct span select_next_item(const struct tokens *tokens, struct span *list)
{
    struct span item = {list->first, span_find(tokens, *list, ",")};
    list->first = MIN(item.end + 1, list->end);
    return item;
}

enum column select_column_at(const struct tokens *tokens, size_t at)
{
    if (!token_is_name(tokens, at) || token_is_any(tokens, at + 1, ". ("))
        return COLUMN_COUNT;
    char *name = token_unquote(tokens, at);
    enum column column = 0;
    while (column < COLUMN_COUNT &&
           (!vtab_has_column(column) || sqlite3_stricmp(column_at(column)->heading.name, name) != 0))
        column++;
    free(name);
    return column;
}

enum column select_column(const struct tokens *tokens, struct span expression)
{
    if (token_is_name(tokens, expression.first) && token_is(tokens, expression.first + 1, "."))
        expression.first += 2;
    return expression.first + 1 == expression.end ? select_column_at(tokens, expression.first) : COLUMN_COUNT;
}

const struct result_column *select_find_alias(const struct tokens *tokens, const struct select *select,
                                              size_t at)
{
    const struct result_column *found = NULL;
    char *name = token_unquote(tokens, at);
    VEC_EACH (result, select->results)
        if (!found && result->alias && token_is_name(tokens, at) && token_spells(tokens, result->alias, name))
            found = result;
    free(name);
    return found;
}

/* An alias without AS may be missed. It then counts as part of the expression, which is the safe side. */
static struct result_column split_alias(const struct tokens *tokens, struct span item)
{
    size_t last = item.end - 1;
    int64_t number;
    if (item.end - item.first > 2 && token_is(tokens, last - 1, "as"))
        return (struct result_column){{item.first, last - 1}, last};
    if (last > item.first && token_is_name(tokens, last) &&
        (token_is_name(tokens, last - 1) || token_is(tokens, last - 1, ")") ||
         token_integer(tokens, last - 1, &number)))
        return (struct result_column){{item.first, last}, last};
    return (struct result_column){item, 0};
}

static bool parse_from(const struct tokens *tokens, struct span rest, struct select *select)
{
    select->from = (struct span){rest.first, span_find(tokens, rest, CLAUSES)};
    size_t at = rest.first;
    if (token_spells(tokens, at, "main") && token_is(tokens, at + 1, "."))
        at += 2;
    if (!token_spells(tokens, at++, "samples"))
        return false;
    select->table = (struct span){rest.first, at};
    at += token_is(tokens, at, "as") ? 2 : token_is_name(tokens, at);
    return at == select->from.end;
}

/* Takes a clause off the front of `rest`, if it is there. */
static struct span take_clause(const struct tokens *tokens, struct span *rest, const char *word, size_t words)
{
    struct span clause = {rest->first, rest->first};
    if (rest->first < rest->end && token_is(tokens, rest->first, word)) {
        clause.first = MIN(rest->first + words, rest->end);
        rest->first = clause.end = span_find(tokens, (struct span){clause.first, rest->end}, CLAUSES);
    }
    return clause;
}

bool select_parse(const struct tokens *tokens, size_t at, struct select *select)
{
    struct span all = {at, span_find(tokens, (struct span){at, tokens->count}, ") ; " COMPOUND_OPERATORS)};
    if (token_is_any(tokens, at - 1, "all " COMPOUND_OPERATORS))
        all.end = span_find(tokens, all, "order limit");
    *select = (struct select){all, .distinct = token_is(tokens, at + 1, "distinct")};
    size_t from = span_find(tokens, all, "from");
    while (from < all.end && token_is(tokens, from - 1, "distinct")) /* IS DISTINCT FROM */
        from = span_find(tokens, (struct span){from + 1, all.end}, "from");
    if (from == all.end || !parse_from(tokens, (struct span){from + 1, all.end}, select))
        return false;
    for (struct span list = {at + 1 + token_is_any(tokens, at + 1, "distinct all"), from};
         list.first < list.end;) {
        struct span item = select_next_item(tokens, &list);
        select->has_star |= token_is(tokens, item.end - 1, "*");
        VEC_PUSH(select->results, split_alias(tokens, item));
    }
    struct span rest = {select->from.end, all.end};
    select->where = take_clause(tokens, &rest, "where", 1);
    select->group_by = take_clause(tokens, &rest, "group", 2);
    select->having = take_clause(tokens, &rest, "having", 1);
    select->order_by = take_clause(tokens, &rest, "order", 2);
    take_clause(tokens, &rest, "limit", 1);
    return rest.first == rest.end;
}
