/* Filters to text. */
#include "store/query/filter_lexer.h"

#include "decode/base/text.h"
#include "decode/base/typed.h"

/* Whether a value is read back whole without quotes, whatever follows it. */
static bool is_plain(enum column column, const char *value)
{
    if (!*value || strchr("=<>~", *value) || typed_quote(value) || lexer_resembles_term(value) ||
        strpbrk(value, " ,'\\") || (strpbrk(value, ";&") && strchr(value, '<')) ||
        strchr(";&", value[strlen(value) - 1]))
        return false;
    struct buffer text = {0};
    buffer_format(&text, "%s,/>)]}", value);
    const char *followed = buffer_string(&text);
    struct lexer lexer = {followed, SYNTAX_TYPED, followed, followed, followed};
    bool plain = !lexer_resembles_term(followed) &&
                 lexer_name_end(&lexer, column) == followed + strlen(value) &&
                 lexer.unclosed <= followed + strlen(value);
    buffer_free(&text);
    return plain;
}

static void write_value(enum column column, const char *value, bool quoted, struct buffer *out)
{
    struct buffer protected = {0}, escaped = {0};
    for (const char *at = value; *at; at++) {
        if (*at == '"' || *at == '\\')
            buffer_char(&protected, '\\');
        buffer_char(&protected, *at);
    }
    text_escape(&escaped, buffer_string(&protected));
    buffer_format(out, !quoted && is_plain(column, buffer_string(&escaped)) ? "%s" : "\"%s\"",
                  buffer_string(&escaped));
    buffer_free(&protected);
    buffer_free(&escaped);
}

void term_write(const struct term *term, struct buffer *out)
{
    buffer_text(out, column_at(term->column)->heading.name);
    for (size_t i = 0; i < term->values.count; i++) {
        const char *value = term->values.at[i];
        bool like_group = cell_is_numeric(column_at(term->column)->heading.type) &&
                          strspn(value, DIGITS) == 3 && (lexer_is_amount(term->column) || *value == '0');
        buffer_text(out, !i ? comparison_operators[term->comparison] : like_group ? ", " : ",");
        write_value(term->column, value, i && comparison_is_ordering(term->comparison), out);
    }
}

void filter_write(const struct filter *filter, struct buffer *out)
{
    for (size_t i = 0; i < filter->terms.count; i++) {
        buffer_text(out, i ? " " : "");
        term_write(&filter->terms.at[i], out);
    }
}
