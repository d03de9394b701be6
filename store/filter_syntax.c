/* Filters to and from text. */
#include "store/filter.h"

#include "base/text.h"

#include <ctype.h>

#define SPACE " \t\r\n"

static const char *const operators[] = {
    [IS] = "=",    [IS_NOT] = "!=",   [BELOW] = "<",    [AT_MOST] = "<=",
    [ABOVE] = ">", [AT_LEAST] = ">=", [CONTAINS] = "~", [LACKS] = "!~",
};

static void skip_space(const char **at)
{
    *at += strspn(*at, SPACE);
}

static bool read_column(const char **at, enum column *column, struct error *error)
{
    size_t length = strcspn(*at, SPACE "=!<>~");
    if (!length)
        return FAIL(error, "a column's name is missing before '%s'", *at);
    char *name = alloc_substring(*at, length);
    bool ok = column_require(name, column, error);
    free(name);
    *at += length;
    return ok;
}

static bool read_comparison(const char **at, enum column column, enum comparison *comparison,
                            struct error *error)
{
    size_t longest = 0;
    skip_space(at);
    *at += text_starts_with(*at, "==");
    for (enum comparison each = IS; each <= LACKS; each++) {
        if (text_starts_with(*at, operators[each]) && strlen(operators[each]) > longest) {
            longest = strlen(operators[each]);
            *comparison = each;
        }
    }
    *at += longest;
    return longest ||
           FAIL(error, "%s must be followed by one of = != < <= > >= ~ !~", columns[column].heading.name);
}

static bool read_quoted(const char **at, struct buffer *value, struct error *error)
{
    const char *text = *at;
    char quote = *text++;
    for (; *text != quote; text++) {
        if (!*text)
            return FAIL(error, "the quote in %s is not closed", *at);
        if (text[0] == '\\' && text[1] == 'x' && isxdigit((uint8_t)text[2]) && isxdigit((uint8_t)text[3])) {
            buffer_char(value, (char)strtoul((char[]){text[2], text[3], '\0'}, NULL, 16));
            text += 3;
        } else {
            text += text[0] == '\\' && text[1];
            buffer_char(value, *text);
        }
    }
    *at = text + 1;
    return true;
}

/* Whether another term starts here, as it does after the empty value in "comm= pid=1". */
static bool starts_term(const char *at)
{
    struct error ignored;
    enum column column;
    enum comparison comparison;
    return read_column(&at, &column, &ignored) && read_comparison(&at, column, &comparison, &ignored);
}

static bool read_value(const char **at, enum column column, struct buffer *value, struct error *error)
{
    const char *start = *at;
    skip_space(at);
    value->count = 0;
    if (**at == '"' || **at == '\'')
        return read_quoted(at, value, error);
    size_t length = *at != start && starts_term(*at) ? 0 : strcspn(*at, SPACE ",");
    buffer_add(value, *at, length);
    *at += length;
    return length || FAIL(error, "a value for %s is missing", columns[column].heading.name);
}

static bool read_term(const char **at, struct filter *filter, struct error *error)
{
    enum column column;
    enum comparison comparison = IS;
    if (!read_column(at, &column, error) || !read_comparison(at, column, &comparison, error))
        return false;
    struct buffer value = {0};
    bool ok = true;
    for (bool first = true; ok && (first || **at == ','); first = false) {
        *at += !first;
        ok = read_value(at, column, &value, error) &&
             filter_add(filter, column, comparison, buffer_string(&value), !first, error);
        skip_space(at);
    }
    buffer_free(&value);
    return ok;
}

bool filter_parse(struct filter *filter, const char *text, struct error *error)
{
    struct filter parsed = {0};
    bool ok = true;
    for (skip_space(&text); ok && *text;)
        ok = read_term(&text, &parsed, error);
    if (ok)
        filter_append(filter, &parsed);
    filter_free(&parsed);
    return ok;
}

static void write_value(const char *value, struct buffer *out)
{
    struct buffer protected = {0}, escaped = {0};
    for (const char *at = value; *at; at++) {
        if (*at == '"' || *at == '\\')
            buffer_char(&protected, '\\');
        buffer_char(&protected, *at);
    }
    text_escape(&escaped, buffer_string(&protected));
    bool plain = *value && !strchr("=<>~", *value) && !strpbrk(buffer_string(&escaped), " ,'\\");
    buffer_format(out, plain ? "%s" : "\"%s\"", buffer_string(&escaped));
    buffer_free(&protected);
    buffer_free(&escaped);
}

void term_write(const struct term *term, struct buffer *out)
{
    buffer_text(out, columns[term->column].heading.name);
    for (size_t i = 0; i < term->values.count; i++) {
        buffer_text(out, i ? "," : operators[term->comparison]);
        write_value(term->values.at[i], out);
    }
}

void filter_write(const struct filter *filter, struct buffer *out)
{
    for (size_t i = 0; i < filter->terms.count; i++) {
        buffer_text(out, i ? " " : "");
        term_write(&filter->terms.at[i], out);
    }
}
