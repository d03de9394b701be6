/* Filters from text. */
#include "store/query/filter_lexer.h"

#include "decode/base/text.h"
#include "decode/base/typed.h"

#include <ctype.h>

bool filter_find_column(const char *name, enum column *column, struct error *error)
{
    char *word = typed_keyword(name, '_');
    *column = column_find(word);
    free(word);
    if (*column == COLUMN_COUNT)
        return column_require(name, column, error);
    const struct heading *own = &column_at(*column)->heading;
    for (enum column i = 0;
         strcmp(name, own->name) != 0 && strcasecmp(name, own->title) != 0 && i < COLUMN_COUNT; i++)
        if (strcasecmp(name, column_at(i)->heading.title) == 0)
            return FAIL(
                error,
                "'%s' could be %s (%s), which has that heading, or %s (%s); write one of those two names",
                name, column_at(i)->heading.name, column_at(i)->heading.help, own->name, own->help);
    return true;
}

static bool read_column(struct lexer *lexer, enum column *column, struct error *error)
{
    enum comparison ignored;
    size_t length = 0;
    for (const char *at = lexer->at; *at && *at != '!' && !typed_space(at) && !lexer_comparison(at, &ignored);
         at++)
        length++;
    if (!length)
        return FAIL(error, "a column's name is missing before '%s'", lexer->at);
    char *name = alloc_substring(lexer->at, length);
    bool ok = filter_find_column(name, column, error);
    free(name);
    lexer->at += length;
    return ok;
}

static bool read_comparison(struct lexer *lexer, enum column column, enum comparison *comparison,
                            struct error *error)
{
    lexer->at += typed_space(lexer->at);
    size_t length = lexer_comparison(lexer->at, comparison);
    /* Names such as <T>::f and ~Widget begin with what could be more of the operator. */
    bool of_name = !cell_is_numeric(column_at(column)->heading.type);
    if (of_name && length == 2 && lexer->at[1] != '=' && lexer->at[0] == '=') {
        *comparison = IS;
        length = 1;
    }
    lexer->at += length;
    return length ||
           FAIL(error, "%s must be followed by one of = != < <= > >= ~ !~", column_at(column)->heading.name);
}

/* Steps to the next value of the term, if it has one. */
static bool finds_value(struct lexer *lexer, const struct term *term)
{
    const char *at = lexer->at + (lexer->syntax == SYNTAX_SAVED ? 0 : typed_space(lexer->at));
    bool comma = *at == ',';
    if (lexer->syntax == SYNTAX_SAVED) {
        lexer->at += comma;
        return comma;
    }
    while (*at == ',')
        at += 1 + typed_space(at + 1);
    /* pidof and pgrep put white space between numbers. */
    bool id = column_at(term->column)->heading.type == CELL_NUMBER && term->comparison <= IS_NOT &&
              isdigit((uint8_t)*at);
    lexer->at = at;
    return *at && (lexer->syntax == SYNTAX_LIST || id || (comma && !lexer_resembles_term(at)));
}

/* 14:05-14:06 is a valid time, in the zone that is 14 hours behind. */
static bool check_zone(const char *value, struct error *error)
{
    const char *dash = strchr(value, '-');
    size_t length = strspn(value, DIGITS ":.");
    return !dash || dash != value + length || !memchr(value, ':', length) || !strchr(dash, ':') ||
           strverscmp(dash + 1 + (dash[1] == '0'), value + (*value == '0')) <= 0 ||
           FAIL(error,
                "'%s' could be a range or a time with a zone; write 'wall_time>=%.*s wall_time<=%s', or give "
                "the date",
                value, (int)length, value, dash + 1);
}

static bool read_values(struct lexer *lexer, const struct term *term, bool widen, struct filter *filter,
                        struct error *error)
{
    const char *name = column_at(term->column)->heading.name;
    bool ok = true, typed = lexer->syntax != SYNTAX_SAVED, is_time = term->column == COLUMN_TIME,
         dated = false;
    struct buffer value = {0};
    for (bool first = true; ok && (first || finds_value(lexer, term)); first = false) {
        if (typed && !first && comparison_is_ordering(term->comparison) && !typed_quote(lexer->at))
            ok = FAIL(error, "%s%s takes one value, but a comma and '%s' follow it", name,
                      comparison_operators[term->comparison], lexer->at);
        ok = ok && lexer_read_value(lexer, term, &value, error);
        bool was_dated = dated;
        dated = ok && (is_time || term->column == COLUMN_WALL_TIME) && strchr(buffer_string(&value), ':');
        if (ok && typed && is_time && !first && dated != was_dated)
            ok = FAIL(error, "a list of times must be all on the capture's clock, or all wall-clock times");
        ok =
            ok && (!typed || !dated || check_zone(buffer_string(&value), error)) &&
            filter_add(filter, term->column, term->comparison, buffer_string(&value), widen || !first, error);
    }
    buffer_free(&value);
    return ok;
}

/* Steps over what may stand between terms, which includes what the explorer's filter line has there. */
static void skip_conjunctions(struct lexer *lexer, const struct term *before)
{
    const char *at = lexer->at + typed_space(lexer->at);
    if (before->column == COLUMN_PID && *at == '(' && strchr(at, ')') && !lexer_starts_term(at + 1))
        at = strchr(at, ')') + 1;
    for (size_t length = 1; length; at += length) {
        length = typed_space(at) + strspn(at, ",;&") + lexer_word(at, "and");
        length += text_starts_with(at, "›") ? strlen("›") : 0;
    }
    lexer->at = at;
}

static bool read_terms(struct lexer *lexer, struct filter *filter, struct error *error)
{
    struct term term = {.column = COLUMN_COUNT}, before;
    for (const char *start = lexer->at; skip_conjunctions(lexer, &term), *lexer->at;) {
        const char *word = lexer->at, *back = word;
        while (back > start && back[-1] == ' ')
            back--;
        if (lexer_word(word, "or") || lexer_word(word, "not") || strchr("|(", *word))
            return FAIL(error,
                        "a sample must match every term, so '%s' cannot be read; a comma gives a column "
                        "several values, as in pid=12,13, and != excludes them",
                        word);
        before = term;
        if (!read_column(lexer, &term.column, error) ||
            !read_comparison(lexer, term.column, &term.comparison, error)) {
            if (before.column < COLUMN_COUNT && column_at(before.column)->heading.type == CELL_TEXT &&
                !strpbrk(word, "=~") && !lexer_resembles_term(word))
                error_format(error, "put a name that has spaces in quotes; %s", error->text);
            return false;
        }
        /* pid=1,pid=2 can only mean either. */
        bool widen = back > start && back[-1] == ',' && term.column == before.column &&
                     term.comparison == before.comparison && !comparison_is_ordering(term.comparison);
        if (!read_values(lexer, &term, widen && lexer->syntax == SYNTAX_TYPED, filter, error))
            return false;
    }
    return true;
}

static bool parse(struct filter *filter, const char *text, enum syntax syntax, struct error *error)
{
    struct filter parsed = {0};
    bool ok = read_terms(&(struct lexer){text, syntax, text, text, text}, &parsed, error);
    VEC_EACH (term, parsed.terms)
        term->exact = syntax == SYNTAX_SAVED;
    if (ok)
        filter_append(filter, &parsed);
    filter_free(&parsed);
    return ok;
}

bool filter_parse(struct filter *filter, const char *text, struct error *error)
{
    char *trimmed = typed_trim(text);
    bool ok = parse(filter, trimmed, SYNTAX_TYPED, error);
    free(trimmed);
    return ok;
}

bool filter_parse_saved(struct filter *filter, const char *text, struct error *error)
{
    return parse(filter, text, SYNTAX_SAVED, error);
}

bool filter_add_list(struct filter *filter, enum column column, const char *list, struct error *error)
{
    const struct term term = {.column = column, .comparison = IS};
    char *text = cell_is_numeric(column_at(column)->heading.type) ? typed_trim(list) : alloc_string(list);
    struct lexer lexer = {text, SYNTAX_LIST, text, text, text};
    bool ok = finds_value(&lexer, &term) ? read_values(&lexer, &term, true, filter, error)
                                         : FAIL(error, "the list is empty");
    free(text);
    return ok;
}
