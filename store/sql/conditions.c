#include "store/sql/conditions.h"

#include "decode/base/text.h"
#include "store/sql/functions.h"
#include "store/sql/select.h"

#include <ctype.h>

/* A column, and what it is tested for. */
struct condition {
    enum column column;
    enum {
        ONE_OF,
        WITHIN, /* two values */
        LESS,
        MORE,
        IS_NULL,
    } test;
    bool negated;
    VEC(struct span) values;
};

/* The AND that ends the first condition, or the span's end if it cannot be split. */
static size_t find_and(const struct tokens *tokens, struct span span)
{
    size_t cases = 0, betweens = 0;
    for (size_t at = span.first; at < span.end; at = token_skip(tokens, at)) {
        cases = cases + token_is(tokens, at, "case") - token_is(tokens, at, "end");
        betweens += !cases && token_is(tokens, at, "between");
        if (!cases && token_is(tokens, at, "and") && !betweens--)
            return at;
    }
    return span.end;
}

/* END can also be a name, and then there is no telling where a CASE ends. */
static bool can_split(const struct tokens *tokens, struct span span)
{
    size_t cases = 0;
    for (size_t at = span.first; at < span.end; at = token_skip(tokens, at)) {
        if (!cases && token_is_any(tokens, at, "or end"))
            return false;
        cases = cases + token_is(tokens, at, "case") - token_is(tokens, at, "end");
    }
    return true;
}

void conditions_split(const struct tokens *tokens, struct span where, struct conjuncts *conjuncts)
{
    bool splits = can_split(tokens, where);
    while (where.first < where.end) {
        struct span one = {where.first, splits ? find_and(tokens, where) : where.end};
        if (token_is(tokens, one.first, "(") && token_skip(tokens, one.first) == one.end &&
            !token_is(tokens, one.first + 1, "select"))
            conditions_split(tokens, (struct span){one.first + 1, one.end - 1}, conjuncts);
        else
            VEC_PUSH(*conjuncts, one);
        where.first = one.end + 1;
    }
}

static bool parse_comparison(const struct tokens *tokens, struct span left, struct span right,
                             struct condition *condition)
{
    size_t sign = left.end;
    bool mirrored = condition->column == COLUMN_COUNT;
    condition->column = select_column(tokens, mirrored ? right : left);
    VEC_PUSH(condition->values, mirrored ? left : right);
    condition->negated = token_is_any(tokens, sign, "!= <> <= >=");
    if (token_is_any(tokens, sign, "< >= > <="))
        condition->test = token_is_any(tokens, sign, "< >=") != mirrored ? LESS : MORE;
    return token_is_any(tokens, sign, "= == != <> < >= > <=");
}

/* Values are not looked into here. */
static bool parse(const struct tokens *tokens, struct span span, struct condition *condition)
{
    size_t at = span_find(tokens, span, "= == != <> < <= > >= not in between is isnull notnull");
    struct span left = {span.first, at};
    if (at == span.end)
        return false;
    condition->column = select_column(tokens, left);
    if (token_is(tokens, at, "is")) {
        condition->test = IS_NULL;
        condition->negated = token_is(tokens, at + 1, "not");
        return token_is(tokens, span.end - 1, "null") && at + 2 + condition->negated == span.end;
    }
    if (token_is_any(tokens, at, "isnull notnull")) {
        condition->test = IS_NULL;
        condition->negated = token_is(tokens, at, "notnull");
        return at + 1 == span.end;
    }
    condition->negated = token_is(tokens, at, "not");
    at += condition->negated;
    struct span right = {at + 1, span.end};
    if (token_is(tokens, at, "between")) {
        size_t middle = span_find(tokens, right, "and");
        condition->test = WITHIN;
        VEC_PUSH(condition->values, (struct span){right.first, middle});
        VEC_PUSH(condition->values, (struct span){middle + 1, right.end});
        return true;
    }
    if (!token_is(tokens, at, "in"))
        return !condition->negated && parse_comparison(tokens, left, right, condition);
    for (struct span list = {right.first + 1, right.end - 1}; list.first < list.end;)
        VEC_PUSH(condition->values, select_next_item(tokens, &list));
    return token_is(tokens, right.first, "(") && token_skip(tokens, right.first) == right.end &&
           condition->values.count;
}

/* A number or arithmetic on numbers, such as -1 or 1.5e9, if its value is whole. */
static bool read_integer(sqlite3 *db, const struct tokens *tokens, struct span span, int64_t *value)
{
    if (span.first + 1 == span.end && token_integer(tokens, span.first, value))
        return true;
    for (size_t at = span.first; at < span.end; at++)
        if (!isdigit((uint8_t)*token_at(tokens, at).text) && !token_is_any(tokens, at, "+ - * / ( ) <<"))
            return false;
    struct buffer sql = {0};
    buffer_text(&sql, "SELECT ");
    span_write(tokens, span, &sql);
    sqlite3_stmt *select = db_prepare(db, buffer_string(&sql), &(struct error){""});
    bool ok = select && sqlite3_step(select) == SQLITE_ROW &&
              functions_whole_number(sqlite3_column_value(select, 0), value);
    sqlite3_finalize(select);
    buffer_free(&sql);
    return ok;
}

/* Cells are unsigned, so a range that holds both -1 and 0 is two. */
static void add_signed_range(struct filter *own, const struct condition *condition, int64_t low, int64_t high)
{
    if (low <= MIN(high, -1))
        filter_add_range(own, condition->column, IS, (uint64_t)low, (uint64_t)MIN(high, -1), true);
    if (MAX(low, 0) <= high)
        filter_add_range(own, condition->column, IS, (uint64_t)MAX(low, 0), (uint64_t)high, true);
}

static bool add_numbers(sqlite3 *db, const struct tokens *tokens, struct condition *condition,
                        struct filter *own)
{
    int64_t value, low = 0;
    for (size_t i = 0; i < condition->values.count; i++, low = value) {
        if (!read_integer(db, tokens, condition->values.at[i], &value))
            return false;
        if (condition->test == ONE_OF || (condition->test == WITHIN && i))
            add_signed_range(own, condition, condition->test == ONE_OF ? value : low, value);
        if (condition->test != LESS && condition->test != MORE)
            continue;
        /* Without negation, the store's index can rule out blocks. */
        bool inclusive = condition->negated, below = (condition->test == LESS) != inclusive;
        condition->negated = false;
        if (below && (inclusive || value > INT64_MIN))
            add_signed_range(own, condition, INT64_MIN, value - !inclusive);
        if (!below && (inclusive || value < INT64_MAX))
            add_signed_range(own, condition, value + !inclusive, INT64_MAX);
    }
    return true;
}

/* SQL has bytes that are not UTF-8 as \xNN, and to a filter a function's parameters pick an overload. */
static bool add_texts(const struct tokens *tokens, const struct condition *condition, struct filter *own)
{
    const struct column_definition *column = column_at(condition->column);
    bool ok = condition->test == ONE_OF && column->heading.type == CELL_TEXT;
    VEC_EACH (value, condition->values) {
        char *text = token_unquote(tokens, value->first);
        ok = ok && value->first + 1 == value->end && *token_at(tokens, value->first).text == '\'' &&
             text_is_utf8(text) && !strpbrk(text, column->also_matches ? "\\(" : "\\");
        filter_add_name(own, condition->column, text, true);
        free(text);
    }
    return ok;
}

/* A filter on one of these does more than test the cell. */
static bool has_other_meaning(enum column column)
{
    return column == COLUMN_EVENT || column == COLUMN_STATE || column == COLUMN_SNAPSHOT ||
           column == COLUMN_WALL_TIME || column_at(column)->match_paths;
}

bool condition_to_term(sqlite3 *db, const struct tokens *tokens, struct span span, struct filter *filter)
{
    struct condition condition = {COLUMN_COUNT, .test = ONE_OF};
    struct filter own = {0};
    bool ok = parse(tokens, span, &condition) && condition.column < COLUMN_COUNT &&
              !has_other_meaning(condition.column);
    if (ok && condition.test == IS_NULL)
        VEC_PUSH(own.terms, (struct term){.column = condition.column});
    else if (ok)
        ok = cell_is_numeric(column_at(condition.column)->heading.type)
                 ? add_numbers(db, tokens, &condition, &own)
                 : add_texts(tokens, &condition, &own);
    ok = ok && own.terms.count == 1;
    if (ok) {
        /* NULL fails a test and its opposite alike. filter_add_absent would match the name "none" too. */
        own.terms.at[0].accepts_absent = condition.negated || condition.test == IS_NULL;
        own.terms.at[0].comparison = condition.negated ? IS_NOT : IS;
        own.terms.at[0].exact = true;
        filter_append(filter, &own);
    }
    filter_free(&own);
    VEC_FREE(condition.values);
    return ok;
}
