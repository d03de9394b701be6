#include "store/query/filter_lexer.h"

#include "decode/base/text.h"
#include "decode/base/typed.h"

#include <ctype.h>

const char *const comparison_operators[] = {
    [IS] = "=",    [IS_NOT] = "!=",   [BELOW] = "<",    [AT_MOST] = "<=",
    [ABOVE] = ">", [AT_LEAST] = ">=", [CONTAINS] = "~", [LACKS] = "!~",
};

static bool is_word_character(char character)
{
    return isalnum((uint8_t)character) || character == '_';
}

size_t lexer_word(const char *at, const char *word)
{
    size_t length = strlen(word);
    return strncasecmp(at, word, length) == 0 && !is_word_character(at[length]) ? length : 0;
}

static size_t column_length(const char *at)
{
    size_t length = 0;
    while (is_word_character(at[length]) || at[length] == '-')
        length++;
    return length;
}

size_t lexer_comparison(const char *at, enum comparison *comparison)
{
    static const struct {
        const char *text;
        enum comparison comparison;
    } others[] = {{"==", IS},      {"<>", IS_NOT},   {"!==", IS_NOT}, {"≠", IS_NOT},   {"≤", AT_MOST},
                  {"≥", AT_LEAST}, {"=>", AT_LEAST}, {"=<", AT_MOST}, {"~=", CONTAINS}};
    size_t longest = 0;
    for (size_t i = 0; i < LENGTH(others); i++) {
        if (text_starts_with(at, others[i].text)) {
            *comparison = others[i].comparison;
            return strlen(others[i].text);
        }
    }
    for (enum comparison each = IS; each <= LACKS; each++) {
        if (text_starts_with(at, comparison_operators[each]) &&
            strlen(comparison_operators[each]) > longest) {
            longest = strlen(comparison_operators[each]);
            *comparison = each;
        }
    }
    return longest;
}

bool lexer_starts_term(const char *at)
{
    enum comparison ignored;
    at += typed_space(at);
    size_t length = column_length(at);
    if (!lexer_comparison(at + length + typed_space(at + length), &ignored))
        return false;
    char *word = alloc_substring(at, length), *name = typed_keyword(word, '_');
    bool known = column_find(name) < COLUMN_COUNT;
    free(word);
    free(name);
    return known;
}

/* Whether this is a < that a name goes on to close, as in array<3, int>. */
static bool closes_bracket(const char *at)
{
    const char *next = *at == '<' ? strpbrk(at + 1, "<>") : NULL;
    return next && *next == '>' && next[1] != '=' && !isdigit((uint8_t)next[1 + typed_space(next + 1)]);
}

bool lexer_resembles_term(const char *at)
{
    enum comparison comparison;
    const char *word = at + typed_space(at), *sign = word + column_length(word);
    bool named = isalpha((uint8_t)*word) && !lexer_word(word, "operator");
    sign += typed_space(sign);
    size_t length = named ? lexer_comparison(sign, &comparison) : 0;
    const char *value = sign + length + typed_space(sign + length);
    if (length && comparison_is_ordering(comparison) ? isdigit((uint8_t)*value) && !closes_bracket(sign)
                                                     : length && *value)
        return true;
    return lexer_starts_term(at);
}

static bool read_quoted(struct lexer *lexer, struct buffer *value, struct error *error)
{
    const char *quote = typed_quote(lexer->at), *text = lexer->at + strlen(quote);
    for (; !text_starts_with(text, quote); text++) {
        if (!*text)
            return FAIL(error, "the quote in %s is not closed", lexer->at);
        if (text[0] == '\\' && text[1] == 'x' && isxdigit((uint8_t)text[2]) && isxdigit((uint8_t)text[3])) {
            buffer_char(value, (char)strtoul((char[]){text[2], text[3], '\0'}, NULL, 16));
            text += 3;
        } else {
            text += text[0] == '\\' && text[1];
            buffer_char(value, *text);
        }
    }
    lexer->at = text + strlen(quote);
    return true;
}

/* The length of what looks like a bracket or a comma and is none: operator<<, operator, and Rust's ->. */
static size_t operator_length(const char *start, const char *at)
{
    static const char *const signs[] = {"<=>", "<<", ">>", "<", ">"};
    size_t length = strlen("operator");
    if (text_starts_with(at, "->"))
        return 2;
    if (!lexer_word(at, "operator") || (at > start && is_word_character(at[-1])))
        return 0;
    for (size_t i = 0; i < LENGTH(signs); i++)
        if (text_starts_with(at + length, signs[i]))
            return length + strlen(signs[i]);
    return at[length] == ',' && (!at[length + 1] || at[length + 1] == ',') ? length + 1 : 0;
}

/* Whether a name ends here, unless it is within brackets. */
static bool ends_name(const char *at, enum syntax syntax)
{
    if (*at == ',' || syntax == SYNTAX_LIST)
        return *at == ',' || *at == '\n' || *at == '\r';
    if (*at != ';' && *at != '&')
        return typed_space(at);
    at += text_starts_with(at, "&&") ? 2 : 1;
    return lexer_resembles_term(at) || (at[-1] == ';' && !at[typed_space(at)]);
}

const char *lexer_name_end(struct lexer *lexer, enum column column)
{
    const char *at = lexer->at, *first = NULL;
    size_t depth = 0;
    for (bool slashed = false; *at; at++) {
        size_t skipped = operator_length(lexer->at, at);
        if (skipped) {
            at += skipped - 1;
        } else if (ends_name(at, lexer->syntax)) {
            first = first ? first : at;
            if ((!depth && !slashed) || at < lexer->unclosed || *at == '\n' ||
                (lexer->syntax == SYNTAX_TYPED && (*at != ',' || !slashed) &&
                 lexer_starts_term(at + (*at == ','))))
                break;
            at += MAX(typed_space(at), 1) - 1;
        } else {
            slashed ^= column == COLUMN_EVENT && *at == '/';
            depth += strchr("<([{", *at) != NULL;
            depth -= depth && strchr(">)]}", *at);
            first = depth || slashed ? first : NULL;
        }
    }
    lexer->unclosed = first && at > lexer->unclosed ? at : lexer->unclosed;
    return first ? first : at;
}

static void read_name(struct lexer *lexer, enum column column, struct buffer *value)
{
    const char *end = lexer_name_end(lexer, column);
    for (const char *at = lexer->at; at < end;) {
        size_t space = typed_space(at), length = space ? space : 1;
        buffer_add(value, at, space && at + space >= end ? 0 : length);
        at += length;
    }
    lexer->at = end;
}

static const char *read_digits(const char *at, double *number)
{
    size_t length = MAX(typed_grouped_length(at), strspn(at, DIGITS));
    for (*number = 0; length--; at++)
        *number = *at == ',' ? *number : *number * 10 + (*at - '0');
    return at;
}

/* Notes where commas can only separate values: 10,20,300 and 100-200,300-400 are no one number or range. */
static void find_list(struct lexer *lexer)
{
    size_t length = strspn(lexer->at, DIGITS ",-");
    double low, high;
    const char *end = read_digits(lexer->at, &low);
    high = low;
    if (*end == '-')
        end = read_digits(end + 1, &high);
    bool scaled = *end == '.' || isalpha((uint8_t)*end);
    bool single = end + (*end == ',') >= lexer->at + length && (low <= high || scaled);
    lexer->examined = lexer->at + length;
    if (!single && !memmem(lexer->at, length, ",0", 2))
        lexer->listed = lexer->examined;
}

/* Takes the commas in 1,000 as part of the number, where they cannot be those of a list. */
static bool read_grouped(struct lexer *lexer, const struct term *term, struct buffer *value,
                         struct error *error)
{
    size_t length = typed_grouped_length(lexer->at), start = value->count;
    bool padded = memmem(lexer->at, length, ",0", 2), amount = lexer_is_amount(term->column);
    if (!length || lexer->at < lexer->listed ||
        (!amount && !padded && !comparison_is_ordering(term->comparison)))
        return true;
    struct buffer list = {0};
    for (const char *end = lexer->at + length; lexer->at < end; lexer->at++) {
        buffer_add(value, lexer->at, *lexer->at != ',');
        buffer_format(&list, *lexer->at == ',' ? "%c " : "%c", *lexer->at);
    }
    bool ok = comparison_is_ordering(term->comparison) || (amount && padded) ||
              FAIL(error, "'%.*s' could be one value of %s or several; write '%s' or '%s'", (int)length,
                   lexer->at - length, column_at(term->column)->heading.name, buffer_string(value) + start,
                   buffer_string(&list));
    buffer_free(&list);
    return ok;
}

/* Whether a time goes on after a space: with its unit, or with the time of day after a date. */
static bool time_goes_on(const char *value, const char *at)
{
    static const char *const units[] = {"ns", "us", "µs", "μs", "ms", "s"};
    for (size_t i = 0; i < LENGTH(units); i++)
        if (lexer_word(at, units[i]))
            return true;
    return strlen(value) == strlen("2026-03-01") && value[4] == '-' && value[7] == '-' &&
           isdigit((uint8_t)*at);
}

static bool read_number(struct lexer *lexer, const struct term *term, struct buffer *value,
                        struct error *error)
{
    bool is_time = term->column == COLUMN_TIME || term->column == COLUMN_WALL_TIME;
    lexer->at += *lexer->at == '~'; /* the mark of a thin value */
    if (!comparison_is_ordering(term->comparison) && lexer->at >= lexer->examined)
        find_list(lexer);
    for (;;) {
        if ((!value->count || VEC_LAST(*value) == '-') && !read_grouped(lexer, term, value, error))
            return false;
        size_t space = typed_space(lexer->at);
        if (space && is_time && time_goes_on(buffer_string(value), lexer->at + space)) {
            lexer->at += space;
            buffer_text(value, isdigit((uint8_t)*lexer->at) ? "T" : "");
        } else if (space || strchr(",;&", *lexer->at)) {
            return true;
        }
        buffer_char(value, *lexer->at++);
    }
}

bool lexer_read_value(struct lexer *lexer, const struct term *term, struct buffer *value, struct error *error)
{
    const char *start = lexer->at, *quote;
    lexer->at += lexer->syntax == SYNTAX_SAVED ? strspn(start, " ") : typed_space(start);
    value->count = 0;
    if ((quote = typed_quote(lexer->at)) && (lexer->syntax != SYNTAX_SAVED || !quote[1]) &&
        (lexer->syntax != SYNTAX_LIST || strstr(lexer->at + strlen(quote), quote)))
        return read_quoted(lexer, value, error);
    if (lexer->syntax == SYNTAX_SAVED) {
        buffer_add(value, lexer->at, strcspn(lexer->at, " ,"));
        lexer->at += value->count;
    } else if (lexer->syntax == SYNTAX_TYPED && lexer->at != start && lexer_starts_term(lexer->at)) {
        /* as in "comm= pid=1" */
    } else if (!cell_is_numeric(column_at(term->column)->heading.type)) {
        read_name(lexer, term->column, value);
    } else if (!read_number(lexer, term, value, error)) {
        return false;
    }
    return value->count || FAIL(error, "a value for %s is missing", column_at(term->column)->heading.name);
}
